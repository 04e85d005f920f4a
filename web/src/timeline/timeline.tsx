/** The thread list and the timeline, which share their rows. */
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useViewer } from '../state/viewer';
import { Button } from '../widgets/controls';
import { formatDuration } from '../widgets/format';
import { handleKey } from '../widgets/keys';
import { clamp, prepareCanvas, useSize, useTheme } from '../widgets/measure';
import { Ruler } from '../widgets/ruler';
import { Splitter } from '../widgets/splitter';
import { Tip, useHover } from '../widgets/tip';
import { showsStates, StateLegend } from './thread_states';
import { useTimeRange } from './time_range';
import { trackSources, type Track, type TrackPainter } from './tracks';

/** As --track-label in the style sheet. */
const labelWidth = 248;
const overscan = 100;

export const timelineKeys: [string, string][] = [
  ['↑ ↓', 'Select a thread'],
  ['Shift+↑ Shift+↓', 'Add one, as Ctrl+click does'],
  ['→ ←', 'Select a time range, and move it'],
  ['Shift+→ Shift+←', 'Widen or narrow it'],
  ['+ − 0', 'Zoom to it, out, and to the whole run'],
  ['Esc', 'Clear it'],
];

interface Row {
  track: Track;
  source: number;
  top: number;
}

function TrackRow({ row: { track, top }, width, paint }: { row: Row; width: number; paint: TrackPainter | undefined }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const theme = useTheme();
  const size = { width, height: track.height };
  useLayoutEffect(
    () => void (canvas.current && paint?.(prepareCanvas(canvas.current, size), track, size, theme)),
    [paint, theme],
  );
  const [pointer, hoverHandlers] = useHover();
  const explanation = pointer && paint?.explain?.(track, pointer.offsetX / width);
  return (
    <div
      class={`track level-${track.level}`}
      role="option"
      aria-selected={track.selected}
      style={{ top, height: track.height }}
    >
      <div class="label" onClick={event => track.select?.(event.ctrlKey || event.metaKey || event.shiftKey)}>
        <bdi class="clip" title={track.title}>
          {track.title}
        </bdi>
        <small>{track.detail}</small>
        <span class="number">{track.value}</span>
      </div>
      <canvas ref={canvas} style={size} {...hoverHandlers} />
      {explanation && <Tip at={pointer}>{explanation}</Tip>}
    </div>
  );
}

function useRows(folded: boolean): Row[] {
  let end = 0;
  return trackSources.flatMap(({ useTracks }, source) =>
    useTracks()
      .filter(({ level }) => !folded || !level)
      .map(track => ({ track, source, top: (end += track.height) - track.height })),
  );
}

/** Whole rows, in about a sixth of the window. The last row is never the only one left out. */
function usualHeight(rows: Row[]): number {
  return rows.slice(0, -1).find(({ top }) => top >= innerHeight / 6 - 10)?.top ?? Infinity;
}

export function Timeline() {
  const viewer = useViewer();
  const { metric, store, setting } = viewer;
  const scroller = useRef<HTMLDivElement>(null);
  const lanes = useRef<HTMLDivElement>(null);
  const size = useSize(scroller);
  const width = Math.max(size.width - labelWidth, 0);
  const [scrollTop, setScrollTop] = useState(0);
  const [chosenHeight, setHeight] = useState<number>();
  const time = useTimeRange(width);
  const folded = !!setting('folded');

  const rows = useRows(folded);
  const shown = rows.filter(({ top }) => top > scrollTop - overscan && top < scrollTop + size.height + overscan);
  const painters = trackSources.map(({ usePainter }, index) =>
    usePainter(
      shown.filter(row => row.source === index).map(row => row.track),
      metric.timed ? time.shown : undefined,
      width,
    ),
  );
  const fullHeight = rows.reduce((sum, { track }) => sum + track.height, 0);

  const selectNext = (direction: number, extend: boolean) => () => {
    const choices = rows.filter(({ track }) => track.select);
    const selected = choices.map(({ track }) => track.selected);
    const row = choices[(direction > 0 ? selected.lastIndexOf(true) : selected.indexOf(true)) + direction];
    row?.track.select?.(extend);
    if (row) scroller.current?.scrollTo({ top: clamp(scrollTop, row.top + row.track.height - size.height, row.top) });
  };
  const trackKeys = {
    ArrowDown: selectNext(1, false),
    ArrowUp: selectNext(-1, false),
    'Shift+ArrowDown': selectNext(1, true),
    'Shift+ArrowUp': selectNext(-1, true),
  };
  const onPointerDown = (event: PointerEvent) => {
    const x = event.clientX - (lanes.current?.getBoundingClientRect().left ?? 0);
    if (metric.timed && x >= 0 && x < width) time.startDrag(event, x, () => time.keys.Escape?.());
  };

  const { range } = time;
  return (
    <>
      <section
        class={`timeline ${metric.timed ? 'timed' : ''}`}
        aria-label="Timeline"
        hidden={!metric.timed && rows.length < 2 && !folded}
        onPointerDown={onPointerDown}
        onWheel={event => metric.timed && lanes.current && time.onWheel(event, lanes.current)}
      >
        <header>
          <div class="label">
            <Button
              label="Threads"
              icon={folded ? 'right' : 'down'}
              hint="Fold or unfold the thread list"
              onClick={() => store.configure({ folded: folded ? '' : 'yes' })}
            >
              Threads
            </Button>
            <span class="spacer" />
            {range && <Button label="Zoom to the range" icon="search" onClick={time.zoomToRange} />}
            {time.isZoomed && <Button label="Show the whole run" icon="expand" onClick={time.zoomOut} />}
          </div>
          {metric.timed && <Ruler span={time.shown} width={width} />}
        </header>
        <div
          class="tracks"
          ref={scroller}
          role="listbox"
          aria-label="Threads"
          aria-multiselectable
          tabIndex={0}
          style={{ height: clamp(chosenHeight ?? usualHeight(rows), 28, fullHeight) }}
          onScroll={event => setScrollTop(event.currentTarget.scrollTop)}
          onKeyDown={event => handleKey(event, { ...trackKeys, ...(metric.timed && time.keys) })}
        >
          <div style={{ height: fullHeight }}>
            {shown.map(row => (
              <TrackRow key={row.track.id} row={row} width={width} paint={painters[row.source]} />
            ))}
          </div>
        </div>
        {showsStates(viewer) && !folded && <StateLegend />}
        <div class="lanes" ref={lanes} style={{ width }}>
          {range && metric.timed && (
            <div class="range" style={{ left: time.x(range.from), width: time.x(range.to) - time.x(range.from) }}>
              <span>{formatDuration(range.to - range.from)}</span>
            </div>
          )}
        </div>
      </section>
      <Splitter
        label="Height of the timeline"
        axis="y"
        onResize={height => setHeight(height - (lanes.current?.offsetHeight ?? 0) + size.height)}
      />
    </>
  );
}
