import { frameKinds, type Answer } from '../engine/protocol';
import { has } from '../state/options';
import { useViewer } from '../state/viewer';
import { isWallClock } from '../views/flame/settings';
import { activeView } from '../views/registry';
import { CopyButton } from '../widgets/controls';
import { formatShare, kindTitles, plural } from '../widgets/format';

function Legend() {
  const viewer = useViewer();
  return (
    <div class="legend">
      {frameKinds.slice(0, -1).map(kind => (
        <span>
          <i class={`dot ${kind}`} />
          {kindTitles[kind]}
        </span>
      ))}
      <span title="Inlined calls are a paler shade of their kind">
        <i class="dot user inlined" />
        Inlined
      </span>
      {isWallClock(viewer) && (
        <span title="The striped part of a frame is its time off the CPU">
          <i class="dot library striped" />
          Waiting
        </span>
      )}
    </div>
  );
}

export function StatusBar({ totals }: { totals: Answer<'totals'> | undefined }) {
  const viewer = useViewer();
  const { metric, tab, format } = viewer;
  const command = totals && `sear${totals.arguments}${has(tab.options, 'invert') ? ' --invert' : ''}`;
  const isCount = metric.unit === 'count' && totals?.total === totals?.samples;
  return (
    <footer class="status-bar">
      {totals && !activeView(viewer).selectsItself && (
        <span class="totals">
          <b>{format(totals.total)}</b> {metric.name}
          {totals.total !== metric.total && ` (${formatShare(totals.total, metric.total)} of all)`}
          {!isCount && totals.samples > 0 && ` · ${plural(totals.samples, 'sample')}`}
        </span>
      )}
      {!activeView(viewer).hasOwnTimeline && <Legend />}
      <span class="spacer" />
      <code class="clip" title={command} aria-label="Equivalent command">
        {command}
      </code>
      {command && <CopyButton text={command} />}
    </footer>
  );
}
