/** Zones, thread states and counters over time, from the whole run down to nanoseconds. */
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { useAnswer } from '../../engine/use_answer';
import type { Span } from '../../state/options';
import { useViewer } from '../../state/viewer';
import { formatMoment } from '../../widgets/format';
import { handleKey } from '../../widgets/keys';
import { followDrag, prepareCanvas, useSize, useTheme, type Point } from '../../widgets/measure';
import { Ruler } from '../../widgets/ruler';
import { useHover } from '../../widgets/tip';
import { panned, wheeled, zoomed } from '../../widgets/zoom';
import type { Navigation } from './navigation';
import { paint } from './paint';
import type { ZoneTracks } from './protocol';
import { hitAt, layOut, type Row, type Scene } from './scene';
import { formatNumber, HitTip } from './tooltips';

/** As --zone-label in the style sheet. */
const labelWidth = 168;

/** More than is in view, on a grid: a small pan or zoom then needs no new answer, and a larger one has no bare edge. */
function stretchToAsk({ from, to }: Span, width: number): Span & { pixels: number } {
  const step = 2 ** Math.ceil(Math.log2(Math.max((to - from) / 4, 1)));
  const [first, last] = [Math.floor(from / step) - 1, Math.ceil(to / step) + 1];
  return { from: first * step, to: last * step, pixels: Math.ceil((last - first) * width * 0.35) };
}

/** Far into a run the digits of a moment would not fit, so the ruler counts from a round one. */
function Axis({ span, width }: { span: Span; width: number }) {
  const unit = 1000 ** Math.ceil(Math.log10(span.to - span.from) / 3);
  const base = span.from > 100 * (span.to - span.from) ? Math.floor(span.from / unit) * unit : 0;
  return (
    <div class="zone-axis">
      <span class="number quiet">{base > 0 && `${formatMoment(base)} +`}</span>
      <Ruler span={{ from: span.from - base, to: span.to - base }} width={width} />
    </div>
  );
}

const laneTitles = { frames: 'frames', marks: 'marks', nested: 'zones', detached: 'not nested' };

function Label({ row }: { row: Row }) {
  const style = { top: row.top, height: row.height };
  if (row.kind === 'lane') {
    return row.isFirstOfKind ? (
      <div class="zone-label lane" style={style}>
        {laneTitles[row.laneKind]}
      </div>
    ) : null;
  }
  const [title, detail] =
    row.kind === 'thread'
      ? [row.thread.name || 'unnamed', row.thread.tid || '']
      : [row.counter.name, `${formatNumber(row.counter.least)} to ${formatNumber(row.counter.most)}`];
  return (
    <div
      class={`zone-label ${row.kind}`}
      style={style}
      title={row.kind === 'counter' ? `${title}, of pid ${row.counter.pid}` : title}
    >
      <bdi class="clip">{title}</bdi>
      <small class="clip">{detail}</small>
    </div>
  );
}

function useScene(rows: Row[], scrollTop: number, size: Scene['size'], { span, instance }: Navigation): Scene {
  const { options, overview } = useViewer();
  const shown = rows.filter(({ top, height }) => top + height > scrollTop - 40 && top < scrollTop + size.height + 40);
  const stretch = size.width && shown.length ? stretchToAsk(span, size.width) : undefined;
  const lanes = shown.flatMap(row => (row.kind === 'lane' ? [row.lane] : []));
  const counters = shown.flatMap(row => (row.kind === 'counter' ? [row.index] : []));
  const threads = shown.flatMap(row => (row.kind === 'thread' ? [row.thread.id] : []));
  const boxes = useAnswer('zoneBoxes', stretch && { options, ...stretch, lanes, counters }).answer;
  const asksStates = overview.hasWaits && threads.length ? stretch : undefined;
  const states = useAnswer(
    'zoneStates',
    asksStates && { options: [['metric', 'wait']], ...asksStates, threads },
  ).answer;
  return { rows: shown, scrollTop, span, size, boxes, states, selected: instance, theme: useTheme() };
}

export function ZoneTimeline({ tracks, navigation }: { tracks: ZoneTracks | undefined; navigation: Navigation }) {
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const outer = useSize(scroller);
  const size = { width: Math.max(outer.width - labelWidth, 0), height: outer.height };
  const [scrollTop, setScrollTop] = useState(0);
  const [pointer, hoverHandlers] = useHover();
  const rows = useMemo(() => (tracks ? layOut(tracks) : []), [tracks]);
  const scene = useScene(rows, scrollTop, size, navigation);
  const { span, instance } = navigation;

  useLayoutEffect(() => {
    const frame = requestAnimationFrame(() => canvas.current && paint(prepareCanvas(canvas.current, size), scene));
    return () => cancelAnimationFrame(frame);
  }, [
    rows,
    scrollTop,
    span.from,
    span.to,
    outer,
    scene.boxes,
    scene.states,
    scene.theme,
    instance?.start,
    instance?.duration,
  ]);

  // An instance that was chosen elsewhere may be on a thread that is out of view.
  useLayoutEffect(() => {
    const own = rows.filter(row => row.kind !== 'counter' && row.thread.id === instance?.thread);
    const isInView = own.some(
      ({ kind, top }) => kind === 'lane' && top >= scrollTop && top < scrollTop + size.height - 20,
    );
    if (own[0] && !isInView) scroller.current?.scrollTo({ top: own[0].top });
  }, [instance?.thread, instance?.start, !tracks]);

  const hitOf = ({ x, y }: Point) => {
    const { left = 0, top = 0 } = canvas.current?.getBoundingClientRect() ?? {};
    return hitAt(scene, { x: x - left, y: y - top });
  };
  const onPointerDown = (press: PointerEvent) => {
    const hit = hitOf(press);
    const pixel = (span.to - span.from) / size.width;
    followDrag(
      press,
      ({ x, y }) => {
        navigation.show({ from: span.from - x * pixel, to: span.to - x * pixel });
        scroller.current?.scrollTo({ top: scrollTop - y });
      },
      dragged => {
        if (dragged) return;
        if (hit?.kind === 'span' && hit.box.count === 1) navigation.select(hit.key, hit.box.name);
        else navigation.select(undefined);
      },
    );
  };
  const onDblClick = (event: MouseEvent) => {
    const hit = hitOf(event);
    if (hit?.kind === 'span' && hit.box.count === 1) navigation.goTo(hit.key);
    else navigation.move(shown => zoomed(shown, 0.1, event.offsetX / size.width));
  };
  const keys = {
    ArrowLeft: () => navigation.move(shown => panned(shown, -0.2)),
    ArrowRight: () => navigation.move(shown => panned(shown, 0.2)),
    '+': () => navigation.move(shown => zoomed(shown, 0.5)),
    '-': () => navigation.move(shown => zoomed(shown, 2)),
    '0': navigation.reset,
    Enter: instance && (() => navigation.goTo(instance)),
    Escape: () => navigation.select(undefined),
  };

  const hit = pointer && hitOf(pointer);
  const last = rows.at(-1);
  return (
    <>
      <Axis span={span} width={size.width} />
      <div
        class="zone-timeline"
        ref={scroller}
        role="application"
        aria-label="Zones over time"
        tabIndex={0}
        onScroll={event => setScrollTop(event.currentTarget.scrollTop)}
        onKeyDown={event => handleKey(event, keys)}
        onWheel={event =>
          navigation.move(shown => (canvas.current ? wheeled(shown, event, canvas.current) : undefined))
        }
      >
        <div style={{ height: last ? last.top + last.height + 6 : 0 }}>
          {scene.rows.map(row => (
            <Label key={row.top} row={row} />
          ))}
          <canvas ref={canvas} style={size} {...{ onPointerDown, onDblClick }} {...hoverHandlers} />
        </div>
      </div>
      {pointer && hit && <HitTip at={pointer} hit={hit} />}
    </>
  );
}
