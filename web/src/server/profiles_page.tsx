import { useEffect, useState } from 'preact/hooks';
import { Button, Notice } from '../widgets/controls';
import { formatCount, formatDuration, formatValue, plural } from '../widgets/format';
import { Icon } from '../widgets/icon';
import { change, isAdmin, useApi, type Profile } from './api';
import { CpuChart } from './cpu_chart';
import { FilterBar } from './filter_bar';
import { Answer, Confirmed, Listing, ViewerLink } from './parts';
import { adjust, filterOf, isSet, Link, link, usePlace } from './place';
import { formatTime } from './time';

const titles = ['', 'Time', 'Service', 'Labels', '#Duration', '#Total', '#Cores', '#Samples', 'Against the one before'];

function Verdict({ profile: { id, compared_with, comparison, flagged } }: { profile: Profile }) {
  if (!comparison) return null;
  return (
    <Link
      class={flagged ? 'badge troubling' : 'quiet'}
      title={comparison.summary}
      href={link('/compare', { 'base.id': compared_with, 'new.id': id })}
    >
      {flagged && <Icon name="warning" />}
      <bdi class="clip">{flagged || !comparison.metric ? comparison.headline : 'No change'}</bdi>
    </Link>
  );
}

function Row({ profile, isChosen, onChoose }: { profile: Profile; isChosen: boolean; onChoose: () => void }) {
  const { id, service, title, duration_ms, cpu_ns, labels } = profile;
  const shown = usePlace().searchParams.getAll('label');
  return (
    <tr aria-selected={isChosen} class={profile.flagged ? 'flagged' : ''}>
      <td>
        <input type="checkbox" aria-label={`Choose ${title}`} checked={isChosen} onChange={onChoose} />
      </td>
      <td>
        <a class="time" href={`/profiles/${id}`}>
          {formatTime(profile.time_ms)}
        </a>
      </td>
      <td class="name" title={`${title}, ${profile.format}, from ${profile.uploader}`}>
        <button onClick={() => adjust({ service, cursor: '' })}>
          <bdi>{service}</bdi>
        </button>
        {title !== service && !profile.schedule && (
          <small>
            <bdi>{title}</bdi>
          </small>
        )}
      </td>
      <td class="labels">
        {Object.entries(labels)
          .sort()
          .map(([key, value]) => (
            <button
              class="tag"
              onClick={() => adjust({ label: [...new Set([...shown, `${key}=${value}`])], cursor: '' })}
            >
              <bdi class="clip">
                {key}={value}
              </bdi>
            </button>
          ))}
      </td>
      <td class="number">{duration_ms ? formatDuration(duration_ms * 1e6) : ''}</td>
      <td class="number">
        {formatValue(profile.total, profile)}{' '}
        <small>
          <bdi>{profile.metric}</bdi>
        </small>
      </td>
      <td class="number">{duration_ms && cpu_ns ? (cpu_ns / 1e6 / duration_ms).toFixed(2) : ''}</td>
      <td class="number quiet">{formatCount(profile.samples)}</td>
      <td class="verdict">
        <Verdict {...{ profile }} />
      </td>
    </tr>
  );
}

function ChosenActions({ chosen, clear }: { chosen: Profile[]; clear: () => void }) {
  const [base, next] = [...chosen].sort((a, b) => a.time_ms - b.time_ms);
  const subject = plural(chosen.length, 'profile');
  const remove = () => Promise.all(chosen.map(({ id }) => change('DELETE', `/profiles/${id}`))).then(clear);
  return (
    <>
      {isAdmin && (
        <Confirmed action="Delete" {...{ subject }} consequence="Their links will stop working." run={remove} />
      )}
      {chosen.length === 1 && (
        <a class="button" href={`/api/v1/profiles/${base?.id}/data`}>
          <Icon name="export" />
          Download
        </a>
      )}
      {chosen.length === 2 && (
        <Link class="button" href={link('/compare', { 'base.id': base?.id, 'new.id': next?.id })}>
          <Icon name="compare" />
          Compare
        </Link>
      )}
      <ViewerLink href={link('/merged', { id: chosen.map(({ id }) => id) })} text={`View ${subject}`} />
    </>
  );
}

export function ProfilesPage() {
  const place = usePlace();
  const filter = filterOf(place);
  const cursor = place.searchParams.get('cursor') ?? '';
  const list = useApi<{ profiles: Profile[]; next?: string }>(link('/profiles', { ...filter, cursor }), true);
  const [chosen, setChosen] = useState<Profile[]>([]);
  const isChosen = ({ id }: Profile) => chosen.some(other => other.id === id);
  const toggle = (profile: Profile) =>
    setChosen(isChosen(profile) ? chosen.filter(({ id }) => id !== profile.id) : [...chosen, profile]);
  const onlyFlagged = !!filter.flagged?.length;
  useEffect(() => setChosen([]), [link('', filter)]);
  if (list.answer && !list.answer.profiles.length && !isSet(filter) && !cursor)
    return (
      <Notice
        message="No profiles yet"
        advice={`${isAdmin ? 'Drop a profile here, send' : 'Send'} one with \`sear upload\`, or start an agent.`}
      />
    );
  return (
    <>
      <div class="toolbar">
        <FilterBar />
        <Button
          label="Changed"
          hint="Only those that differ from the one before"
          icon="warning"
          pressed={onlyFlagged}
          onClick={() => adjust({ flagged: onlyFlagged ? '' : 'true', cursor: '' })}
        >
          Changed
        </Button>
        <span class="spacer" />
        {chosen.length ? (
          <ChosenActions {...{ chosen }} clear={() => setChosen([])} />
        ) : (
          <ViewerLink href={link('/merged', filter)} text="View all merged" />
        )}
      </div>
      <CpuChart {...{ filter }} onRange={(from, to) => adjust({ from, to, cursor: '' })} />
      <Answer of={list}>
        {({ profiles, next }) =>
          !profiles.length ? (
            <Notice message="No profile matches" />
          ) : (
            <>
              <Listing {...{ titles }}>
                {profiles.map(profile => (
                  <Row
                    key={profile.id}
                    {...{ profile }}
                    isChosen={isChosen(profile)}
                    onChoose={() => toggle(profile)}
                  />
                ))}
              </Listing>
              <nav class="pages" aria-label="Pages" key={cursor}>
                {cursor && (
                  <Link class="button" href={link('/', filter)}>
                    <Icon name="left" />
                    Newest
                  </Link>
                )}
                {next && (
                  <Link class="button" href={link('/', { ...filter, cursor: next })}>
                    Older
                    <Icon name="right" />
                  </Link>
                )}
              </nav>
            </>
          )
        }
      </Answer>
    </>
  );
}
