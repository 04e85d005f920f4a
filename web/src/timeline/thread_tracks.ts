/** The thread list: a track for all threads, for each process and for each thread, which shows its cost over time. */
import type { Option, ProcessRow, ThreadRow } from '../engine/protocol';
import { useData } from '../engine/use_answer';
import { asGlob, includes, same, withMetric, without } from '../state/options';
import { useViewer, type Viewer } from '../state/viewer';
import { usePainter, type ThreadTrack } from './thread_painter';
import { showsStates } from './thread_states';
import type { TrackSource } from './tracks';

export const threadTitle = ({ name }: { name: string }): string => name || 'unnamed';

const processOption = (process: ProcessRow): Option => ['process', String(process.pid || asGlob(process.name))];

/** Threads and processes are chosen apart, since a sample would have to match both. */
function choose({ store, state: { filters } }: Viewer, option: Option | undefined, extend: boolean): void {
  const rest = without(filters, 'thread', 'process');
  const kept = filters.filter(other => extend && option && other[0] === option[0] && !same(other, option));
  const added = option && !(extend && includes(filters, option)) ? [option] : [];
  store.setFilters([...rest, ...kept, ...added]);
}

function useThreads(options: readonly Option[] | undefined) {
  const threads = useData('threads', options, { background: true });
  const processes = useData('processes', options, { background: true })?.rows;
  return threads && processes && { total: threads.whole, threads: threads.rows, processes };
}

/** The list and its order ignore the selected threads and time, and so stay put. Threads that only wait are last. */
function useThreadList(viewer: Viewer) {
  const options = without(viewer.options, 'thread', 'process', 'time');
  const working = useThreads(options);
  const waiting = useThreads(showsStates(viewer) ? withMetric(options, 'wait') : undefined);
  const union = <Row>(key: (row: Row) => number, ...lists: (Row[] | undefined)[]) => [
    ...new Map(lists.flatMap(list => list ?? []).map(row => [key(row), row])).values(),
  ];
  return (
    working && {
      threads: union(({ id }) => id, working.threads, waiting?.threads),
      processes: union(({ pid }) => pid, working.processes, waiting?.processes),
    }
  );
}

function useTracks(): ThreadTrack[] {
  const viewer = useViewer();
  const { options, format } = viewer;
  const { filters } = viewer.state;
  const everyThread = without(options, 'thread', 'process');
  const listed = useThreadList(viewer);
  const inRange = useThreads(everyThread);
  const chosen = useThreads(options);
  if (!listed || !inRange) return [];

  const totals = new Map([
    ['all', inRange.total],
    ...inRange.processes.map(({ pid, total }) => [`process:${pid}`, total] as const),
    ...inRange.threads.map(({ id, total }) => [`thread:${id}`, total] as const),
  ]);
  const unfiltered = everyThread.length === options.length;
  const included = new Set(chosen?.threads.flatMap(({ id, pid }) => [`thread:${id}`, `process:${pid}`]));
  const track = (id: string, title: string, detail: string, level: number, option?: Option): ThreadTrack => ({
    id,
    title,
    detail,
    level,
    value: format(totals.get(id) ?? 0),
    share: (totals.get(id) ?? 0) / (inRange.total || 1),
    isOneThread: id.startsWith('thread'),
    height: level ? 22 : 28,
    selected: option ? includes(filters, option) : unfiltered,
    included: unfiltered || included.has(id) || (!!option && includes(filters, option)),
    select: extend => choose(viewer, option, extend),
  });
  const tidUses = new Map<number, number>();
  for (const { tid } of listed.threads) tidUses.set(tid, (tidUses.get(tid) ?? 0) + 1);
  const threadTrack = (level: number) => (thread: ThreadRow) => {
    const pattern = thread.tid && tidUses.get(thread.tid) === 1 ? String(thread.tid) : `#${thread.id}`;
    return track(`thread:${thread.id}`, threadTitle(thread), String(thread.tid || ''), level, ['thread', pattern]);
  };

  const all = track('all', 'All threads merged', '', 0);
  const threads = listed.threads.filter(thread => thread.id);
  if (listed.processes.length < 2) return [all, ...threads.map(threadTrack(1))];
  const byProcess = new Map<number, ThreadRow[]>(listed.processes.map(({ pid }) => [pid, []]));
  for (const thread of threads) byProcess.get(thread.pid)?.push(thread);
  return [
    all,
    ...listed.processes.flatMap(process => {
      const own = byProcess.get(process.pid) ?? [];
      const heading = track(
        `process:${process.pid}`,
        threadTitle(process),
        `pid ${process.pid}`,
        1,
        processOption(process),
      );
      return own.length > 1 ? [heading, ...own.map(threadTrack(2))] : [{ ...heading, isOneThread: true }];
    }),
  ];
}

export const threadTracks: TrackSource = { useTracks, usePainter };
