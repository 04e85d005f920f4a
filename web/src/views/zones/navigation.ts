/** The stretch of time and the instance that the view of zones shows, and the ways from there to other views. */
import { useSignal } from '../../state/signal';
import { without, withMetric, withTimeRange, type Span } from '../../state/options';
import { useViewer, type Viewer } from '../../state/viewer';
import { spanAt } from '../../widgets/zoom';
import { frameZone, type InstanceDetail, type InstanceKey } from './protocol';

const narrowestNs = 20;
const followedNs = 3e9;

export const zoneTitle = (name: string): string => (name === frameZone ? 'Frames' : name);

const keyToText = ({ thread, start, duration }: InstanceKey): string => `${thread}_${start}_${duration}`;

export const sameInstance = (a: InstanceKey | undefined, b: InstanceKey | undefined): boolean =>
  !!a && !!b && keyToText(a) === keyToText(b);

function readNumbers(text: string, count: number): number[] | undefined {
  const numbers = text.split('_').map(Number);
  return text && numbers.length === count && numbers.every(Number.isFinite) ? numbers : undefined;
}

export type Navigation = ReturnType<typeof useNavigation>;

/** Without a setting it shows the whole run, or the end of one that grows. */
export function useNavigation() {
  const { store, overview, engine, setting } = useViewer();
  const duration = Math.max(overview.run.elapsed, narrowestNs);
  const isLive = useSignal(engine.live);
  const [from = isLive ? Math.max(duration - followedNs, 0) : 0, to = duration] = readNumbers(setting('span'), 2) ?? [];
  const span: Span = to > from ? { from, to } : { from: 0, to: duration };
  const [thread, start = 0, length = 0] = readNumbers(setting('instance'), 3) ?? [];

  const spanToText = (wanted: Span): string => {
    const width = Math.max(wanted.to - wanted.from, narrowestNs);
    const fitted = spanAt((wanted.from + wanted.to - width) / 2 / duration, width / duration);
    if (!isLive && width >= duration) return '';
    return [fitted.from, fitted.to].map(end => Number((end * duration).toFixed(width < 1e4 ? 2 : 0))).join('_');
  };
  const around = ({ start, duration }: InstanceKey): Span => ({
    from: start - duration / 4,
    to: start + duration * 1.25,
  });

  return {
    span,
    duration,
    isLive,
    isMoved: !!setting('span'),
    instance: thread === undefined ? undefined : { thread, start, duration: length },
    show: (wanted: Span) => store.configure({ span: spanToText(wanted) }, 'adjust'),
    /** `change` works in fractions of the run, as widgets/zoom.ts does. */
    move(change: (span: Span) => Span | undefined): void {
      const moved = change({ from: span.from / duration, to: span.to / duration });
      const isAtLimit =
        moved && span.to - span.from < narrowestNs + 0.1 && (moved.to - moved.from) * duration < narrowestNs - 0.1;
      if (moved && !isAtLimit) this.show({ from: moved.from * duration, to: moved.to * duration });
    },
    reset: () => store.configure({ span: '' }),
    select: (key: InstanceKey | undefined, zone?: string) =>
      store.configure({ instance: key ? keyToText(key) : '', ...(zone !== undefined && { zone }) }, 'adjust'),
    goTo: (key: InstanceKey) => store.configure({ instance: keyToText(key), span: spanToText(around(key)) }),
  };
}

/** With the waits, where there are any: a slow zone is as often blocked as busy. */
function showFlameGraph({ store, overview }: Viewer, filters: Viewer['options']): void {
  store.go(overview.hasWaits ? withMetric(filters, 'wall') : filters, { view: 'flame' });
}

export function explainZone(viewer: Viewer, zone: string, slowerThan?: string): void {
  const rest = without(viewer.state.filters, 'zone', 'slower-than');
  showFlameGraph(viewer, [...rest, ['zone', zone], ...(slowerThan ? [['slower-than', slowerThan] as const] : [])]);
}

export function explainInstance(viewer: Viewer, { thread, endingThread, start, duration }: InstanceDetail): void {
  const rest = without(viewer.state.filters, 'zone', 'slower-than', 'thread', 'process');
  const threads = [...new Set([thread, endingThread])].map(id => ['thread', `#${id}`] as const);
  showFlameGraph(
    viewer,
    withTimeRange([...rest, ...threads], { from: Math.max(start, 0), to: start + Math.max(duration, 1) }),
  );
}
