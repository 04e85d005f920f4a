/** What bridge/zones.c and bridge/zone_timeline.c answer. Times are nanoseconds from the start of the run. */
import type { Instance } from '../../engine/protocol';
import type { Span } from '../../state/options';

export const frameZone = '[frame]';

/** What identifies an instance, even while a profile grows. */
export interface InstanceKey {
  thread: number;
  start: number;
  duration: number;
}

export interface InstanceDetail extends Instance {
  name: string;
  file: string;
  line: number;
  endingThread: number;
  endingThreadName: string;
  cpu?: number;
  wait?: number;
}

/** Of lengths, or of time. */
export interface Bin extends Span {
  count: number;
  slowest?: Instance;
}

export type LaneKind = 'frames' | 'marks' | 'nested' | 'detached';

export interface ZoneThread {
  id: number;
  name: string;
  tid: number;
  start: number;
  end: number;
  firstLane: number;
  lanes: LaneKind[];
}

export interface Counter {
  name: string;
  pid: number;
  least: number;
  most: number;
}

export interface ZoneTracks {
  threads: ZoneThread[];
  counters: Counter[];
  /** Of the first zones, in the order in which they appeared. */
  names: string[];
  usualZone: string;
}

/** Each row is a flat array, with four numbers for a box or a step. bridge/zone_timeline.c says which. */
export interface ZoneBoxes {
  from: number;
  lanes: Record<number, number[]>;
  counters: Record<number, number[]>;
  names: string[];
}

/** For each thread a digit a bucket, which is an index into `threadStates`. */
export interface ZoneStates extends Span {
  threads: Record<number, string>;
}

declare module '../../engine/protocol' {
  interface Overview {
    hasZones: boolean;
  }
  interface Methods {
    zoneHistogram: [{ zone: string; bins: number }, { bins: Bin[] }];
    zoneSeries: Methods['zoneHistogram'];
    zoneInstance: [InstanceKey, { instance?: InstanceDetail }];
    zoneTracks: [object, ZoneTracks];
    zoneBoxes: [Span & { pixels: number; lanes: number[]; counters: number[] }, ZoneBoxes];
    zoneStates: [Span & { pixels: number; threads: number[] }, ZoneStates];
  }
}
