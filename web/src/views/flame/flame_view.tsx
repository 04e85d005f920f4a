import { useRef } from 'preact/hooks';
import { useData } from '../../engine/use_answer';
import { has, withMetric } from '../../state/options';
import { noPlace } from '../../state/store';
import { useViewer } from '../../state/viewer';
import { threadTitle } from '../../timeline/thread_tracks';
import { Button, Choices, Select } from '../../widgets/controls';
import { Ruler } from '../../widgets/ruler';
import { whole } from '../../widgets/zoom';
import type { View } from '../registry';
import { GraphArea, zoomedAtSelection } from './graph_area';
import { FlameSearch } from './search';
import { inTimeOrder, zoomTo } from './settings';
import { useGraph, type Graph } from './use_graph';

/** Time order shows one thread at a time. */
function ThreadChoice({ graph }: { graph: Graph }) {
  const { store, options } = useViewer();
  const threads = useData('threads', options)?.rows ?? [];
  if (threads.length < 2) return null;
  return (
    <Select
      label="Thread to show"
      value={String(graph.boxes?.packed.thread)}
      choices={threads.map(thread => ({
        value: String(thread.id),
        label: `${threadTitle(thread)} ${thread.tid || ''}`,
      }))}
      onChange={thread => store.configure({ thread, zoom: '' })}
    />
  );
}

/** In time order, CPU time alone has a gap wherever the thread was off the CPU. */
function GapFiller() {
  const { store, state, overview, metric } = useViewer();
  if (!overview.hasWaits || metric.name !== 'cpu') return null;
  const onClick = () => store.setFilters(withMetric(state.filters, 'wall'));
  return <Button label="Show waits" hint="Fill the gaps with what the thread waited for" onClick={onClick} />;
}

function Toolbar({ graph }: { graph: Graph }) {
  const viewer = useViewer();
  const { store, tab, metric, setting } = viewer;
  const inverted = has(tab.options, 'invert');
  const isWhole = graph.span.to - graph.span.from >= 1;
  return (
    <div class="toolbar">
      <Choices
        label="Order"
        value={setting('order') === 'time' && !metric.timed ? '' : setting('order')}
        choices={[
          { value: '', label: 'Widest first' },
          { value: 'name', label: 'By name' },
          { value: 'time', label: 'Time order', unavailable: metric.timed ? undefined : 'This profile has no times' },
        ]}
        onChange={order => store.configure({ order, ...noPlace })}
      />
      <Choices
        label="Shape"
        value={setting('shape')}
        choices={[
          { value: '', label: 'Flame', icon: 'flame' },
          { value: 'icicle', label: 'Icicle', icon: 'icicle' },
        ]}
        onChange={shape => store.configure({ shape })}
      />
      {inTimeOrder(viewer) ? (
        <>
          <ThreadChoice graph={graph} />
          <GapFiller />
        </>
      ) : (
        <div class="choices">
          <Button
            label="Inverted"
            hint="Start from the functions that were running, and stack their callers on them"
            pressed={inverted}
            onClick={() => store.setSwitch('invert', !inverted)}
          />
        </div>
      )}
      <div class="group" role="group" aria-label="Zoom">
        <Button
          label="Zoom out"
          icon="minus"
          disabled={isWhole}
          onClick={() => zoomTo(viewer, zoomedAtSelection(graph, 2))}
        />
        <Button label="Zoom in" icon="plus" onClick={() => zoomTo(viewer, zoomedAtSelection(graph, 0.5))} />
        <Button label="1:1" hint="Show the whole graph (0)" disabled={isWhole} onClick={() => zoomTo(viewer, whole)} />
      </div>
      <span class="spacer" />
      <FlameSearch graph={graph} />
    </div>
  );
}

function FlameView() {
  const scroller = useRef<HTMLDivElement>(null);
  const graph = useGraph(scroller);
  const { boxes, span, size } = graph;
  const time = (fraction: number) => (boxes?.packed.origin ?? 0) + fraction * (boxes?.extent ?? 0);
  return (
    <>
      <Toolbar graph={graph} />
      {boxes?.packed.origin !== undefined && (
        <Ruler span={{ from: time(span.from), to: time(span.to) }} width={size.width} />
      )}
      <GraphArea graph={graph} scroller={scroller} />
    </>
  );
}

export const flameView: View = {
  id: 'flame',
  title: 'Flame Graph',
  icon: 'flame',
  Component: FlameView,
  frameAction: 'Show in Flame Graph',
  command: ({ setup }) => ['convert', ...setup.files, '-o', 'flame.svg'],
  keys: [
    ['↑ ↓ ← →', 'Select a frame'],
    ['Enter', 'Zoom to it, as a double click does'],
    ['+ − 0', 'Zoom in, out, and back to 1:1'],
    ['Ctrl+Wheel', 'Zoom at the pointer'],
    ['Shift+← Shift+→', 'Pan, as dragging does'],
    ['a–z /', 'Search; /regex/ works too'],
    ['Enter Shift+Enter', 'Next and previous match'],
  ],
};
