/** How often the most frequent traced calls were made. A click narrows the views to one of them. */
import type { Option } from '../engine/protocol';
import { useAnswer, useData } from '../engine/use_answer';
import { includes, without, type Span } from '../state/options';
import { useViewer } from '../state/viewer';
import { formatBytes, formatCount, formatDuration, plural } from '../widgets/format';
import { paintSteps } from './thread_painter';
import type { Track, TrackPainter, TrackSource } from './tracks';

declare module '../engine/protocol' {
  interface Methods {
    callRates: [Span & typeof mostFrequent & { buckets: number }, { rates: Record<string, number[]> }];
  }
}

const pixelsPerBucket = 3;
const mostFrequent = { sort: 'count', count: 6 };

const isChoice = ([name, value]: Option) => name === 'where' && /^(sys)?call=/.test(value);

/** The tracks stay as they are while one of them, or a time, is chosen. */
function useWholeRun() {
  const { overview, options } = useViewer();
  const whole = without(options, 'time').filter(option => !isChoice(option));
  const calls = useData('traced', overview.hasCalls ? whole : undefined, { ...mostFrequent, background: true });
  return { whole, calls: calls?.rows };
}

function useTracks(): Track[] {
  const { state, store, metric } = useViewer();
  const { filters } = state;
  const others = filters.filter(option => !isChoice(option));
  return (useWholeRun().calls ?? []).map(({ name, label, count }) => {
    const choice: Option = ['where', `${label}=${name}`];
    const selected = includes(filters, choice);
    // Only the metrics of calls have this label.
    const canChoose = selected || metric.name.startsWith('call');
    return {
      id: `call:${label}:${name}`,
      title: name,
      detail: 'calls',
      value: formatCount(count),
      level: 0,
      height: 22,
      selected,
      included: selected || others.length === filters.length,
      select: canChoose ? () => store.setFilters(selected ? others : [...others, choice]) : undefined,
    };
  });
}

function usePainter(shown: Track[], zoomed: Span | undefined, width: number): TrackPainter {
  const { from, to } = zoomed ?? { from: 0, to: 0 };
  const { whole, calls } = useWholeRun();
  const buckets = Math.ceil(width / pixelsPerBucket);
  const question = shown.length && buckets && to ? { options: whole, from, to, buckets, ...mostFrequent } : undefined;
  const rates = useAnswer('callRates', question, true).answer?.rates;
  const countsOf = ({ title }: Track) => (rates && Object.hasOwn(rates, title) && rates[title]) || [];
  const paint: TrackPainter = (context, track, size, theme) => {
    context.fillStyle = theme.get('kernel');
    paintSteps(context, countsOf(track), Math.max(...countsOf(track)), size);
  };
  paint.explain = (track, fraction) => {
    const call = calls?.find(({ name }) => name === track.title);
    const count = countsOf(track)[Math.floor(fraction * buckets)] ?? 0;
    return (
      call && (
        <>
          <h4>
            {call.name} <small>{formatCount(Math.round((count * buckets * 1e9) / (to - from)))} a second</small>
          </h4>
          <p>
            {plural(call.count, 'call')}
            {call.errors > 0 && `, ${formatCount(call.errors)} failed`}
            {call.bytes > 0 && `, ${formatBytes(call.bytes)}`}
            {call.p99 > 0 && `; p50 ${formatDuration(call.p50)}, p99 ${formatDuration(call.p99)}`}
          </p>
          {call.file && <p>Longest on {call.file}</p>}
        </>
      )
    );
  };
  return paint;
}

export const callTracks: TrackSource = { useTracks, usePainter };
