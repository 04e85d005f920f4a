import type { Metric, Option } from '../engine/protocol';
import { includes, isWaitMetric, same, timeRange, withMetric, withoutIdle } from '../state/options';
import { useSignal } from '../state/signal';
import { filtersFor, useViewer } from '../state/viewer';
import { FindingsBadge } from '../views/findings';
import { qualityFacts } from '../views/recording_facts';
import { Button, Chip, Choices, Select } from '../widgets/controls';
import { formatDuration, formatMoment } from '../widgets/format';
import { Icon } from '../widgets/icon';
import { below, openMenu } from '../widgets/menu';
import { exportRows } from './export';
import { LiveBadge } from './live_badge';

/** The worst that there is to say of the recording, or else the best. It leads to the summary. */
function QualityBadge() {
  const { store, overview, metric } = useViewer();
  const facts = qualityFacts(overview, metric);
  const warned = overview.notes.some(note => note.kind === 'warning') && { text: 'See the warnings', troubling: true };
  const fact = facts.find(({ troubling }) => troubling) ?? (warned || facts.find(({ title }) => title === 'Stacks'));
  if (!fact) return null;
  return (
    <button
      class={`badge ${fact.troubling ? 'troubling' : ''}`}
      title="The recording's quality"
      onClick={() => store.configure({ view: 'summary' })}
    >
      <Icon name={fact.troubling ? 'warning' : 'check'} />
      {fact.text}
    </button>
  );
}

function FilterChips() {
  const { store, overview, state } = useViewer();
  const { filters } = state;
  const describe = (option: Option) => {
    const range = timeRange([option], overview.run.elapsed);
    return range ? `${formatMoment(range.from)} – ${formatMoment(range.to)}` : option.join(' ');
  };
  return (
    <div class="chips">
      {filters
        .filter(option => option[0] !== 'metric' && !same(option, withoutIdle))
        .map(option => (
          <Chip
            label={describe(option)}
            onRemove={() =>
              store.setFilters(
                filters.filter(other => !same(other, option) && !(option[0] === 'zone' && other[0] === 'slower-than')),
              )
            }
          />
        ))}
    </div>
  );
}

const metricHints = new Map(
  Object.entries({
    cpu: 'Time on the CPU',
    wait: 'Time off the CPU',
    wall: 'Time on the CPU and off it',
    zone: 'Time in zones, as a call tree',
    'alloc-bytes': 'All bytes allocated',
    'peak-bytes': 'Bytes held at the peak',
    'live-bytes': 'Bytes still held at the end',
    'alloc-count': 'Allocations',
    'temporary-count': "Allocations that were freed before the thread's next",
  }),
);

/** Those with a hint in the hints' order, and the others after them as the profile has them. */
function inUsualOrder(metrics: Metric[]): Metric[] {
  const names = [...metricHints.keys()];
  const rank = ({ name }: Metric) => (metricHints.has(name) ? names.indexOf(name) : names.length);
  return [...metrics].sort((a, b) => rank(a) - rank(b));
}

function MetricSwitch() {
  const viewer = useViewer();
  const { store, overview, metric, state } = viewer;
  const { metrics, hasWaits } = overview;
  const waits = hasWaits && isWaitMetric(metric.name);
  const busy = includes(state.filters, withoutIdle);
  // Idle waits would bury the rest, so they start out hidden.
  const choose = (name: string) => store.setFilters(filtersFor(viewer, name, busy || !waits));
  const Switch = metrics.length > 4 || metrics.some(({ name }) => name.length > 16) ? Select : Choices;
  return (
    <>
      {(waits || busy) && (
        <div class="switches">
          <Button
            label="Idle waits"
            hint="Show threads that had nothing to do: in a join, a pool's queue or an event loop"
            pressed={!busy}
            onClick={() => store.setFilters(withMetric(state.filters, metric.name, !busy))}
          />
        </div>
      )}
      <Switch
        label="Metric"
        value={metric.name}
        choices={inUsualOrder(metrics).map(({ name }) => ({ value: name, label: name, hint: metricHints.get(name) }))}
        onChange={choose}
      />
    </>
  );
}

export function Header({ onHelp }: { onHelp: () => void }) {
  const viewer = useViewer();
  const { run } = viewer.overview;
  return (
    <header class="header">
      {viewer.setup.home ? (
        <a class="logo" href={viewer.setup.home} aria-label="All profiles" title="All profiles" />
      ) : (
        <span class="logo" role="img" aria-label="sear" />
      )}
      <h1 class="clip" title={run.command}>
        {run.title || 'Profile'}
      </h1>
      {run.elapsed > 0 && <span class="quiet elapsed">{formatDuration(run.elapsed)}</span>}
      {useSignal(viewer.engine.live) ? <LiveBadge /> : <QualityBadge />}
      <FindingsBadge />
      <FilterChips />
      <MetricSwitch />
      <Button
        label="Export"
        icon="export"
        onClick={event => openMenu({ title: 'Export', at: below(event.currentTarget), sections: exportRows(viewer) })}
      >
        Export
      </Button>
      <Button label="Help" hint="Keys and help (?)" icon="help" onClick={onHelp} />
    </header>
  );
}
