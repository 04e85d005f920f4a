import { plural } from '../widgets/format';
import { useApi } from './api';
import { Chart, type Line, type Range } from './chart';
import { link, type Filter } from './place';
import { parseMoment } from './time';

interface Series {
  step_ms: number;
  points: {
    service: string;
    time_ms: number;
    profiles: number;
    flagged: number;
    cpu_ms: number;
    duration_ms: number;
  }[];
}

export const rangeOf = (filter: Filter): Range => ({
  from: parseMoment(filter.from?.[0]),
  to: parseMoment(filter.to?.[0]),
});

interface CpuChartProps {
  filter: Filter;
  marked?: Range;
  onRange: (from: number, to: number) => void;
}

/** The cores that each service kept busy, on average over the profiles of each step. */
export function CpuChart({ filter, marked, onRange }: CpuChartProps) {
  const { answer } = useApi<Series>(link('/series', filter), true);
  const lines = new Map<string, Line>();
  const step = answer?.step_ms ?? 1;
  for (const { service, time_ms: time, profiles, flagged, cpu_ms, duration_ms } of answer?.points ?? []) {
    if (!duration_ms) continue;
    const line = lines.get(service) ?? { name: service, points: [] };
    const to = Math.min(time - (time % step) + step, rangeOf(filter).to ?? Infinity);
    const href = link('/merged', { ...filter, service, from: time, to });
    line.points.push({
      time,
      href,
      value: cpu_ms / duration_ms,
      flagged: flagged > 0,
      detail: plural(profiles, 'profile'),
    });
    lines.set(service, line);
  }
  return (
    <Chart
      title="CPU, in cores"
      lines={[...lines.values()]}
      range={rangeOf(filter)}
      format={cores => String(Number(cores.toPrecision(3)))}
      empty={answer && 'No profile here has both CPU time and a duration.'}
      {...{ marked, onRange }}
    />
  );
}
