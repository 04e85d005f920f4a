/** The boxes of a flame graph, as bridge/boxes.h sends them. */
import { frameKinds, type FrameKind, type PackedBoxes } from '../../engine/protocol';
import type { Span } from '../../state/options';

export interface Box {
  parent: Box | undefined;
  /** A function's id, or a thread's negated. */
  step: number;
  name: string;
  /** These two are in the metric's unit; in time order, in nanoseconds. */
  start: number;
  width: number;
  /** The same as the width, except where negative values made that larger or smaller. */
  value: number;
  depth: number;
  kind: FrameKind;
  inlined: boolean;
  matched: boolean;
  /** It stands for several calls that are too narrow to draw, and has no name. */
  sliver: boolean;
  mergedStacks: number;
  /** In the wall-clock graph, how much of the width is waiting. */
  part: number;
}

type Fields = [
  parent: number,
  step: number,
  name: number,
  start: number,
  width: number,
  flags: number,
  merged: number,
  part: number,
  excess: number,
];
const fieldCount = 9;

export class Boxes {
  /** By depth, from left to right. */
  readonly rows: Box[][] = [];
  /** The root's width. */
  readonly extent: number;
  /** The root's value. */
  readonly total: number;
  /** What the engine was asked to cover. */
  readonly span: Span;

  constructor(readonly packed: PackedBoxes) {
    const all: Box[] = [];
    for (let at = 0; at < packed.boxes.length; at += fieldCount) {
      const [index, step, name, start, width, flags, mergedStacks, part, excess] = packed.boxes.slice(
        at,
        at + fieldCount,
      ) as Fields;
      const parent = all[index];
      const box = {
        parent,
        step,
        start,
        width,
        value: Math.round(width + excess),
        mergedStacks,
        part,
        name: packed.names[name] ?? '',
        depth: parent ? parent.depth + 1 : 0,
        kind: frameKinds[flags & 7] ?? 'synthetic',
        inlined: !!(flags & 8),
        matched: !!(flags & 16),
        sliver: !!(flags & 32),
      };
      all.push(box);
      (this.rows[box.depth] ??= []).push(box);
    }
    for (const row of this.rows) row.sort((a, b) => a.start - b.start);
    this.extent = all[0]?.width || 1;
    this.total = all[0]?.value ?? 0;
    this.span =
      packed.from < packed.to ? { from: packed.from / this.extent, to: packed.to / this.extent } : { from: 0, to: 1 };
  }

  spanOf({ start, width }: Box): Span {
    return { from: start / this.extent, to: (start + width) / this.extent };
  }

  at(depth: number, fraction: number): Box | undefined {
    const position = fraction * this.extent;
    return this.calls(depth).find(box => box.start <= position && position < box.start + box.width);
  }

  /** Several, in time order. */
  withPath(path: string): Box[] {
    const steps = path ? path.split('.').map(Number) : [];
    return this.calls(steps.length).filter(box => {
      for (let on = box; on.parent; on = on.parent) if (on.step !== steps[on.depth - 1]) return false;
      return true;
    });
  }

  widestChild(parent: Box): Box | undefined {
    const children = this.calls(parent.depth + 1).filter(box => box.parent === parent);
    return children.reduce((widest, box) => (widest && widest.width >= box.width ? widest : box), children[0]);
  }

  neighbour(box: Box, direction: 1 | -1): Box | undefined {
    const row = this.calls(box.depth);
    return row[row.indexOf(box) + direction];
  }

  private calls(depth: number): Box[] {
    return this.rows[depth]?.filter(box => !box.sliver) ?? [];
  }
}

export function pathOf(box: Box): string {
  const steps = [];
  for (let on = box; on.parent; on = on.parent) steps.push(on.step);
  return steps.reverse().join('.');
}
