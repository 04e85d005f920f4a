/** What bridge/waits.c answers. Times are nanoseconds. */
import type { FrameKind } from '../../engine/protocol';

/** As in src/query/waits/waits.h. */
export const threadStates = ['running', 'runnable', 'lock', 'io', 'sleep', 'blocked', 'idle'] as const;
export type ThreadState = (typeof threadStates)[number];

export const stateTitles: Record<ThreadState, string> = {
  running: 'Running',
  runnable: 'Wants a CPU',
  lock: 'Lock',
  io: 'I/O',
  sleep: 'Sleep',
  blocked: 'Other wait',
  idle: 'Idle',
};

/** The state of a thread in a wait of each class, unless it is idle. */
export const classStates = {
  lock: 'lock',
  condition: 'blocked',
  io: 'io',
  sleep: 'sleep',
  poll: 'blocked',
  join: 'blocked',
  preempted: 'runnable',
  other: 'blocked',
} as const satisfies Record<string, ThreadState>;
export type WaitClass = keyof typeof classStates;

export interface WaitFrame {
  function: number;
  name: string;
  kind: FrameKind;
  inlined: boolean;
  file: string;
  line: number;
}

/** The last line of the user's own code in a stack, and what it calls. */
export type WaitPlace = WaitFrame & { callee: string };

export interface WaitSite {
  place: WaitPlace;
  wait: number;
  pool: string;
  class: WaitClass;
  fileKind: string;
}

export interface LockRow {
  name: string;
  kind: string;
  idle: boolean;
  wait: number;
  longest: number;
  count: number;
  pool: string;
  threadCount: number;
}

export interface LockStack {
  place: WaitPlace;
  wait: number;
  /** Of a holder: 'running', 'unlocking', or the class of its own wait. */
  state: string;
  /** From the root. */
  frames: WaitFrame[];
}

/** Each thread waits for a lock that the next one holds. */
export interface Deadlock {
  start: number;
  duration: number;
  links: { thread: string; tid: number; lock: string; place: WaitPlace }[];
}

interface WaitSummary {
  /** Without the idle waits. */
  classes: Record<WaitClass, number>;
  activeTotal: number;
  idleTotal: number;
  active: WaitSite[];
  idle: WaitSite[];
}

declare module '../../engine/protocol' {
  interface Methods {
    /** As `activity`, but a bucket has a value for each of `threadStates`. That for running is 0. */
    waitStates: Methods['activity'];
    waits: [{ fullNames: boolean }, WaitSummary];
    /** `total` leaves out the idle locks. */
    locks: [
      { first: number; count: number; fullNames: boolean },
      { total: number; first: number; count: number; rows: LockRow[]; deadlocks: Deadlock[] },
    ];
    lock: [
      { index: number; fullNames: boolean },
      { name: string; kind: string; wait: number; waiters: LockStack[]; holders: LockStack[] },
    ];
  }
}
