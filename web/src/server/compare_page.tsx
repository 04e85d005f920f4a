import { Notice } from '../widgets/controls';
import { formatShare, formatValue, plural } from '../widgets/format';
import { useApi, type Comparison, type Profile } from './api';
import { CpuChart, rangeOf } from './cpu_chart';
import { FilterBar } from './filter_bar';
import { Answer, BarCell, Listing, NameCell, ViewerLink } from './parts';
import { adjust, filterOf, isSet, Link, link, prefixed, usePlace, type Filter } from './place';
import { formatTime } from './time';

function useOnlyProfile({ id = [] }: Filter): Profile | undefined {
  return useApi<Profile>(id.length === 1 ? `/profiles/${encodeURIComponent(id[0] ?? '')}` : undefined).answer;
}

/** The chart shows the side's service over all time, so that any range can be picked from it. */
function Side({ title, prefix }: { title: string; prefix: string }) {
  const filter = filterOf(usePlace(), prefix);
  const profile = useOnlyProfile(filter);
  const service = profile ? [profile.service] : (filter.service ?? []);
  const range = profile ? { from: profile.time_ms, to: profile.time_ms + profile.duration_ms } : rangeOf(filter);
  return (
    <section class="pane" aria-label={title}>
      <h3>
        {title}
        {profile && (
          <a href={`/profiles/${profile.id}`}>
            <bdi>{profile.service}</bdi>, {formatTime(profile.time_ms)}
          </a>
        )}
      </h3>
      <div class="toolbar">
        <FilterBar {...{ prefix }} />
      </div>
      <CpuChart
        filter={{ ...filter, service, id: [], from: [], to: [] }}
        marked={range.from || range.to ? range : undefined}
        onRange={(from, to) => adjust(prefixed(prefix, { from, to, service, id: [] }))}
      />
    </section>
  );
}

interface Result {
  comparison: Comparison;
  base_profiles: number;
  new_profiles: number;
}

function Outcome({ answer, query, service }: { answer: Result; query: string; service?: string }) {
  const result = answer.comparison;
  const show = (value: number) => formatValue(value, { unit: result.unit, scale: 0 });
  const widest = Math.max(...result.functions.map(row => Math.abs(row.delta)));
  return (
    <>
      <header class="outcome">
        <div class="spacer">
          <h2 class={result.significant ? 'troubling' : ''}>
            {result.significant ? result.headline : 'No significant change'}
          </h2>
          <p>{result.summary}</p>
          <p class="quiet">
            {plural(answer.base_profiles, 'profile')} against {plural(answer.new_profiles, 'profile')}.{' '}
            {result.notes.join(' ')}
          </p>
        </div>
        <ViewerLink href={`/diff${query}`} text="Differential flame graph" />
      </header>
      {result.functions.length > 0 && (
        <Listing titles={['Change, of the base total', '#Base', '#New', 'Function', 'Module']}>
          {result.functions.map(row => (
            <tr>
              <BarCell
                kind={row.delta > 0 ? 'grown' : 'shrunk'}
                text={(row.delta > 0 ? '+' : '−') + formatShare(Math.abs(row.delta), result.base)}
                fraction={Math.abs(row.delta) / widest}
              />
              <td class="number">{show(row.base)}</td>
              <td class="number">{show(row.new)}</td>
              <td class="rest">
                <Link title="Its share over time" href={link('/function', { name: row.name, service })}>
                  <bdi>{row.name}</bdi>
                </Link>{' '}
                <small>{row.text}</small>
              </td>
              <NameCell name={row.module} quiet />
            </tr>
          ))}
        </Listing>
      )}
    </>
  );
}

export function ComparePage() {
  const place = usePlace();
  const [base, next] = [filterOf(place, 'base.'), filterOf(place, 'new.')];
  const query = isSet(base) && isSet(next) ? link('', { ...prefixed('base.', base), ...prefixed('new.', next) }) : '';
  const fetched = useApi<Result>(query && `/comparison${query}`);
  const service = useOnlyProfile(next)?.service ?? next.service?.[0];
  return (
    <>
      <div class="sides">
        <Side title="Base" prefix="base." />
        <Side title="New" prefix="new." />
      </div>
      {query ? (
        <Answer of={fetched}>{answer => <Outcome {...{ answer, query, service }} />}</Answer>
      ) : (
        <div class="sheet">
          <Notice
            message="Choose both sides"
            advice="Drag over each chart, or pick a service or label. For two single profiles, tick them in the list."
          />
        </div>
      )}
    </>
  );
}
