import { Notice } from '../widgets/controls';
import { formatShare, formatValue } from '../widgets/format';
import { Icon } from '../widgets/icon';
import { useApi, type Profile } from './api';
import { Chart } from './chart';
import { rangeOf } from './cpu_chart';
import { FilterBar } from './filter_bar';
import { Answer, BarCell, Listing, NameCell } from './parts';
import { adjust, filterOf, Link, link, usePlace } from './place';
import { formatTime } from './time';

interface Shares {
  profiles: number;
  points: {
    id: string;
    service: string;
    time_ms: number;
    flagged: boolean;
    unit: string;
    self: number;
    total: number;
    whole: number;
  }[];
}

interface Report {
  total: number;
  functions: { name: string; module: string; self: number; total: number }[];
}

const suggestionCount = 50;

function ShareChart({ name }: { name: string }) {
  const filter = filterOf(usePlace());
  const { answer, failure } = useApi<Shares>(name && link('/function', { ...filter, name }));
  const points = (answer?.points ?? []).filter(({ whole }) => whole).reverse();
  const services = [...new Set(points.map(({ service }) => service))];
  const line = (title: string, part: 'self' | 'total', service = services[0]) => ({
    name: title,
    points: points
      .filter(point => point.service === service)
      .map(point => ({
        time: point.time_ms,
        value: (100 * point[part]) / point.whole,
        flagged: point.flagged && part === 'total',
        detail: formatValue(point[part], { unit: point.unit, scale: 0 }),
        href: `/profiles/${point.id}`,
      })),
  });
  const thinned =
    answer && answer.profiles > answer.points.length
      ? `, in ${answer.points.length} of ${answer.profiles} profiles`
      : '';
  return (
    <div class="tall">
      {failure ? (
        <Notice {...failure} alert />
      ) : (
        <Chart
          title={name ? `Share of ${name}${thinned}` : 'Share over time'}
          lines={
            services.length === 1
              ? [line('With its callees', 'total'), line('Self', 'self')]
              : services.map(service => line(service, 'total', service))
          }
          range={rangeOf(filter)}
          format={share => `${Number(share.toPrecision(3))}%`}
          empty={name ? answer && 'These profiles have no samples.' : 'Type a function, or choose one below.'}
          onRange={(from, to) => adjust({ from, to })}
        />
      )}
    </div>
  );
}

function Suggestions({ name }: { name: string }) {
  const place = usePlace();
  const list = useApi<{ profiles: Profile[] }>(link('/profiles', { ...filterOf(place), limit: 1 }));
  const newest = list.answer?.profiles[0];
  const report = useApi<Report>(newest && `/profiles/${newest.id}/data?format=json`);
  if (!newest) return <Answer of={list}>{() => <Notice message="No profile matches" />}</Answer>;
  const functionTitle = `Function, in ${newest.service} at ${formatTime(newest.time_ms)}`;
  const share = (part: number, whole: number) => (
    <BarCell kind="user" text={formatShare(part, whole)} fraction={part / whole} />
  );
  return (
    <Answer of={report}>
      {({ total, functions }) => (
        <Listing titles={['Self', 'With its callees', functionTitle, 'Module']}>
          {[...functions]
            .sort((a, b) => b.self - a.self || b.total - a.total)
            .slice(0, suggestionCount)
            .map(row => (
              <tr aria-selected={row.name === name}>
                {share(row.self, total)}
                {share(row.total, total)}
                <td class="rest">
                  <Link
                    title={row.name}
                    href={link('/function', { name: row.name, service: newest.service }, place.searchParams)}
                  >
                    <bdi>{row.name}</bdi>
                  </Link>
                </td>
                <NameCell name={row.module} quiet />
              </tr>
            ))}
        </Listing>
      )}
    </Answer>
  );
}

export function FunctionPage() {
  const name = usePlace().searchParams.get('name') ?? '';
  return (
    <>
      <div class="toolbar">
        <label class="search wide">
          <Icon name="functions" />
          <input
            key={name}
            aria-label="Function"
            placeholder="Function, or /regex/"
            defaultValue={name}
            spellcheck={false}
            onChange={event => adjust({ name: event.currentTarget.value.trim() })}
          />
        </label>
        <FilterBar />
      </div>
      <ShareChart {...{ name }} />
      <Suggestions {...{ name }} />
    </>
  );
}
