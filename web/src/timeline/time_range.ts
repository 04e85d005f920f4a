/** The part of the run that the timeline shows, and the part that is selected. */
import { useState } from 'preact/hooks';
import { timeRange, withTimeRange, type Span } from '../state/options';
import { useViewer } from '../state/viewer';
import type { KeyActions } from '../widgets/keys';
import { clamp, followDrag } from '../widgets/measure';
import { roundStep } from '../widgets/ruler';
import { spanFromText, spanToText, wheeled, whole, zoomed } from '../widgets/zoom';

/** A press within this many pixels of the range's edge moves that edge. */
const grip = 5;

/** `width` is that of the lanes, in pixels. Spans are in nanoseconds. */
export function useTimeRange(width: number) {
  const { store, state, overview, setting } = useViewer();
  const duration = Math.max(overview.run.elapsed, 1);
  const zoom = spanFromText(setting('timeline'));
  const shown = { from: zoom.from * duration, to: zoom.to * duration };
  const pixel = (shown.to - shown.from) / Math.max(width, 1);
  const [draft, setDraft] = useState<Span>();
  const range = draft ?? timeRange(state.filters, duration);

  /** Rounds to about a pixel, so that the command line is short. */
  function between(a: number, b: number): Span | undefined {
    const step = roundStep(pixel / 2);
    const [from = 0, to = 0] = [a, b]
      .map(time => Math.round(clamp(time, 0, duration + step) / step) * step)
      .sort((x, y) => x - y);
    return from < to ? { from, to } : undefined;
  }
  const select = (span: Span | undefined) => store.setFilters(withTimeRange(store.value.filters, span));
  const show = (span: Span | undefined) => span && store.configure({ timeline: spanToText(span) }, 'adjust');
  const zoomToRange = () => show(range && { from: range.from / duration, to: Math.min(range.to / duration, 1) });

  /** `x` is where in the lanes the press is. `onClick` is called if it turns out to be no drag. */
  function startDrag(press: PointerEvent, x: number, onClick: () => void): void {
    const time = shown.from + x * pixel;
    const near = (edge: number) => Math.abs(edge - time) <= grip * pixel;
    const anchor = range && near(range.from) ? range.to : range && near(range.to) ? range.from : time;
    let dragged: Span | undefined;
    followDrag(
      press,
      moved => setDraft((dragged = between(anchor, clamp(time + moved.x * pixel, shown.from, shown.to)))),
      wasDragged => {
        if (wasDragged) select(dragged);
        else onClick();
        setDraft(undefined);
      },
    );
  }

  const step = (shown.to - shown.from) / 20;
  const { from, to } = range ?? { from: shown.from - step, to: shown.from };
  const slide = (by: number) => () => {
    const start = clamp(from + by, 0, duration - (to - from));
    select(between(start, start + to - from));
  };
  const stretch = (by: number) => () => select(between(Math.max(from, 0), Math.max(to + by, from + step / 2)));
  const keys: KeyActions = {
    ArrowRight: slide(step),
    ArrowLeft: slide(-step),
    'Shift+ArrowRight': stretch(step),
    'Shift+ArrowLeft': stretch(-step),
    Escape: () => select(undefined),
    '+': () => (range ? zoomToRange() : show(zoomed(zoom, 0.5))),
    '-': () => show(zoomed(zoom, 2)),
    '0': () => show(whole),
  };

  return {
    shown,
    range,
    keys,
    startDrag,
    zoomToRange,
    isZoomed: zoom.to - zoom.from < 1,
    zoomOut: () => show(whole),
    onWheel: (event: WheelEvent, lanes: Element) => show(wheeled(zoom, event, lanes)),
    /** Where a time lies in the lanes. */
    x: (time: number) => clamp((time - shown.from) / pixel, 0, width),
  };
}
