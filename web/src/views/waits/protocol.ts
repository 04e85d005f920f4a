/** The states of threads, in the order in which the engine gives their times. */
import type { WaitClass } from '../../engine/protocol';

export type ThreadState = WaitClass['state'];

export const stateTitles: Record<ThreadState, string> = {
  running: 'Running',
  runnable: 'Wants a CPU',
  lock: 'Lock',
  io: 'I/O',
  sleep: 'Sleep',
  blocked: 'Other wait',
  idle: 'Idle',
};

export const threadStates = Object.keys(stateTitles) as ThreadState[];

declare module '../../engine/protocol' {
  interface Methods {
    /** As `activity`, but a bucket has a value for each of `threadStates`. That for running is 0. */
    waitStates: Methods['activity'];
  }
}
