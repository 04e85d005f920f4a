/** What the engine finds wrong, with the way from each finding to its evidence. */
import { useState } from 'preact/hooks';
import type { Datum, Finding } from '../engine/protocol';
import { useData } from '../engine/use_answer';
import { filtersFor, useViewer, withFilters, type Viewer } from '../state/viewer';
import { Button, CopyButton, Prose } from '../widgets/controls';
import { plural } from '../widgets/format';
import { Icon } from '../widgets/icon';
import { FrameButton } from './cards';
import { frameOf, showFrame } from './frame_actions';
import { Location } from './table/cells';

const shownAtFirst = 4;
/** Beyond this many samples, findings wait until the summary is opened, so that they hold up no other view. */
const quickSamples = 500_000;

function useFindings({ options }: Viewer, wanted = true): Datum<Finding>[] {
  return useData('findings', wanted ? options : undefined, { background: true })?.rows ?? [];
}

const sentence = (text: string): string => text && `${text}. `;

function FindingRow({ finding }: { finding: Datum<Finding> }) {
  const { kind, tag, headline, evidence, advice, next } = finding;
  const viewer = useViewer();
  const about =
    finding.metric === viewer.metric.name ? viewer : withFilters(viewer, filtersFor(viewer, finding.metric));
  const frame = frameOf(finding);
  return (
    <li class="finding" data-kind={kind}>
      <span class="kind">{tag}</span>
      <div>
        <h4>{headline}</h4>
        <p>
          {sentence(evidence)}
          <span class="quiet">
            <Prose text={sentence(advice)} />
          </span>
        </p>
        <div class="leads">
          {kind === 'lock' && viewer.overview.hasWaits && (
            <Button label="Show the locks" onClick={() => viewer.store.configure({ view: 'locks' })} />
          )}
          {frame.function > 0 && <Button label="Show in the graph" onClick={() => showFrame(about, frame, 'flame')} />}
          {frame.function > 0 && finding.file && (
            <FrameButton viewer={about} frame={frame} view="source" class="button">
              <Location {...finding} />
            </FrameButton>
          )}
          <span class="spacer" />
          <code class="quiet clip" title={next}>
            {next}
          </code>
          {next && <CopyButton text={next} label={`Copy ${next}`} hint="Copy the command" />}
        </div>
      </div>
    </li>
  );
}

export function Findings() {
  const findings = useFindings(useViewer());
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? findings : findings.slice(0, shownAtFirst);
  if (!findings.length) return null;
  return (
    <section class="card findings" aria-label="Findings">
      <h3>
        Findings <small>with the most at stake first</small>
      </h3>
      <ol>
        {shown.map(finding => (
          <FindingRow finding={finding} />
        ))}
      </ol>
      {shown.length < findings.length && (
        <Button label={`Show ${findings.length - shown.length} more`} onClick={() => setShowsAll(true)} />
      )}
    </section>
  );
}

export function FindingsBadge() {
  const viewer = useViewer();
  const samples = viewer.overview.metrics.reduce((sum, metric) => sum + metric.samples, 0);
  const findings = useFindings(viewer, samples <= quickSamples && viewer.overview.quality.finished);
  if (!findings[0]) return null;
  return (
    <button
      class="badge found"
      title={findings[0].headline}
      onClick={() => viewer.store.configure({ view: 'summary' })}
    >
      <Icon name="hot" />
      {plural(findings.length, 'finding')}
    </button>
  );
}
