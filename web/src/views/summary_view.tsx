import type { FrameKind } from '../engine/protocol';
import { useAnswer, useData } from '../engine/use_answer';
import { inMetric, useViewer } from '../state/viewer';
import { Prose } from '../widgets/controls';
import { formatBytes, formatDuration, formatShare, kindTitles, plural } from '../widgets/format';
import { Icon } from '../widgets/icon';
import { Card, Parts, Ranking } from './cards';
import { Findings } from './findings';
import { qualityFacts, runFacts, type Fact } from './recording_facts';
import type { View } from './registry';

function Figures() {
  const { overview, options, metric, format } = useViewer();
  const { run, metrics } = overview;
  const totals = useAnswer('totals', { options, words: [] }).answer;
  const cpu = run.user + run.system;
  const heapPeak = metrics.find(({ name }) => name === 'peak-bytes')?.total;
  const cores = `of ${run.cpu_count}`;
  const figures: [string, string | 0 | undefined, string?][] = [
    [
      `Selected ${metric.name}`,
      totals && format(totals.total),
      totals?.samples ? plural(totals.samples, 'sample') : '',
    ],
    ['Elapsed', run.elapsed && formatDuration(run.elapsed)],
    ['Cores busy', cpu && run.elapsed && (cpu / run.elapsed).toFixed(2), run.cpu_count ? cores : ''],
    ['In the kernel', cpu && formatShare(run.system, cpu), 'of CPU time'],
    ['Heap peak', heapPeak && formatBytes(heapPeak)],
    ['Peak memory', run.peak_memory && formatBytes(run.peak_memory)],
  ];
  return (
    <dl class="figures">
      {figures.map(
        ([title, value, detail]) =>
          !!value && (
            <div>
              <dt>{title}</dt>
              <dd>
                {value} <small>{detail}</small>
              </dd>
            </div>
          ),
      )}
    </dl>
  );
}

/** Idle waits have a card of their own, so that they do not bury the rest. */
function Waits() {
  const viewer = useViewer();
  const all = inMetric(viewer, 'wait');
  const busy = inMetric(viewer, 'wait', true);
  const options = viewer.overview.hasWaits ? all.options : undefined;
  const [classes, idle] = [useData('wait_classes', options), useData('idle', options, { count: 1 })];
  const parts = classes?.rows.map(({ state, name, wait }) => ({ kind: `state-${state}`, title: name, value: wait }));
  return (
    <>
      {classes && !!parts?.length && (
        <Card title="Waiting" detail={`${formatDuration(classes.whole)} over all threads ${classes.remark}`}>
          <Parts parts={parts} format={formatDuration} />
          <Ranking viewer={all} table="waiting" view="flame" target={busy} />
        </Card>
      )}
      {!!idle?.rows.length && (
        <Card title="Idle" detail="threads that had nothing to do">
          <Ranking viewer={all} table="idle" view="flame" />
        </Card>
      )}
    </>
  );
}

function Modules() {
  const viewer = useViewer();
  const kinds = useData('code_kinds', viewer.options)?.rows ?? [];
  return (
    <Card title="By module">
      <Parts parts={kinds.map(({ name, value }) => ({ kind: name, title: kindTitles[name as FrameKind], value }))} />
      <Ranking viewer={viewer} table="top_modules" />
    </Card>
  );
}

function Facts({ facts }: { facts: Fact[] }) {
  return (
    <dl class="facts">
      {facts.map(({ title, text, troubling }) => (
        <>
          <dt>{title}</dt>
          <dd class={troubling ? 'troubling' : ''}>
            {troubling && <Icon name="warning" />}
            {text}
          </dd>
        </>
      ))}
    </dl>
  );
}

function Recording() {
  const { overview, metric } = useViewer();
  return (
    <Card title="Recording">
      <Facts facts={[...qualityFacts(overview, metric), ...runFacts(overview)]} />
      {overview.notes.map(({ kind, text, advice }) => (
        <p class={`note ${kind}`}>
          <Icon name={kind === 'info' ? 'info' : 'warning'} />
          <span>
            <Prose text={text} />{' '}
            <span class="quiet">
              <Prose text={advice} />
            </span>
          </span>
        </p>
      ))}
    </Card>
  );
}

/** A section with nothing to say renders nothing. */
function SummaryView() {
  const viewer = useViewer();
  return (
    <div class="summary" tabIndex={-1}>
      <div>
        <Figures />
        <Findings />
        <Card title="In your code" detail="with library cost counted in its caller">
          <Ranking viewer={viewer} table="own_code" />
        </Card>
        <Card title="Hottest functions" detail="by their own cost">
          <Ranking viewer={viewer} table="hottest" />
        </Card>
        <Waits />
        <Modules />
        <Recording />
      </div>
    </div>
  );
}

export const summaryView: View = {
  id: 'summary',
  title: 'Summary',
  icon: 'summary',
  Component: SummaryView,
  command: ({ setup }) => ['report', ...setup.files, '--view', 'summary'],
};
