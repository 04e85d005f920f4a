/**
 * What the page can ask of the engine (bridge/methods.inc). Values are in the metric's unit, before its scale.
 * `npm run types` generates the rows of the views' tables, in tables.d.ts.
 */
import type { CallRow, FunctionRow, Metric, Note, Quality, Run, Tables } from './tables';

export type * from './tables';

/** A selecting option as on the command line, without dashes. A flag's value is ''. */
export type Option = readonly [name: string, value: string];

export type FrameKind = FunctionRow['kind'];
export const frameKinds = ['user', 'library', 'kernel', 'jit', 'synthetic'] as const satisfies FrameKind[];

/** A view of `sear report` that the profile has something for. */
export interface ReportView {
  name: string;
  title: string;
  table: keyof Tables;
  /** In which the functions of its rows have cost; '' for the selected one. */
  metric: string;
  isDocument: boolean;
}

/** 0 and '' mean unknown, and times are nanoseconds. */
export interface Overview {
  run: Run;
  quality: Quality;
  notes: Note[];
  metrics: [Metric, ...Metric[]];
  views: ReportView[];
  hasWaits: boolean;
  hasHeap: boolean;
  hasCalls: boolean;
}

/** These mirror src/views/model: a row with what it is about, and with its cells under the table's columns. */
export type Datum<Row = unknown> = Row & { subject: { function: number; file: string; line: number } };
export type Drawn<Row = unknown> = Datum<Row> & {
  cells: Cell[];
  narrowing?: Option;
  outline: { path: string; depth: number; hasChildren: boolean; open: boolean };
};

export interface Cell {
  column: number;
  text: string;
  style: string;
  isFigure: boolean;
  prefix?: string;
  note?: string;
  /** From 0 to 1. */
  bar?: number;
  /** Of a place. */
  file?: string;
  line?: number;
  /** Of a function. */
  kind?: FrameKind;
  inlined?: boolean;
}

/** One without a title goes with the one before it. `width` is in characters. */
export interface FittedColumn extends Record<'isFigure' | 'isMain' | 'ascends', boolean> {
  index: number;
  title: string;
  width: number;
  sort: string;
}

export interface Block extends Record<'label' | 'text' | 'remark' | 'style' | 'labelStyle', string> {
  kind: 'gap' | 'title' | 'selection' | 'heading' | 'text' | 'item' | 'command' | 'table';
  indent: number;
  rows: number;
}

/** A table; one that is within a row of it; or one of a document. */
export type TableSource = { table: keyof Tables; row?: number; within?: string } | { view: string; block: number };

/** One of a selection's call trees. Callers and callees have a `root` function. */
export type TreeName = { tree: 'top-down' | 'bottom-up' | 'callers' | 'callees'; root?: number; order?: string };

/** A call in a tree. bridge/node_path.h explains paths. */
export interface Place {
  found: boolean;
  path: string;
  function: number;
  depth: number;
  start: number;
  width: number;
  extent: number;
}

/** Some of a table's `count` rows, from `first`. `selected` is an index, or -1, and `current` is that row. */
export interface Page<Row = unknown> {
  count: number;
  first: number;
  selected: number;
  columns: FittedColumn[];
  rows: Drawn<Row>[];
  current?: Drawn<Row>;
  sort?: string;
  remark?: string;
}

export interface Frame {
  function: number;
  name: string;
  shortName: string;
  module: string;
  file: string;
  line: number;
  /** These three come with `actions`. The first two are patterns for a transform, or ''. */
  thisCall?: string;
  everyCall?: string;
  stack?: string[];
}

/** bridge/boxes.h explains it, and views/flame/boxes.ts reads it. */
export interface PackedBoxes {
  boxes: number[];
  names: string[];
  from: number;
  to: number;
  searching: boolean;
  /** Only in time order: whose calls these are, and the time of the left edge. */
  thread?: number;
  origin?: number;
}

export interface CodeRow {
  kind: 'heading' | 'line' | 'instruction' | 'gap';
  self: number;
  total: number;
  line: number;
  text?: string;
  file?: string;
  /** Of a heading's function, or of `callee`. */
  name?: string;
  callee?: number;
  outdated?: boolean;
  address?: string;
  targetName?: string;
  targetRow?: number;
}

export interface Annotation {
  self: number;
  total: number;
  hasText: boolean;
  rows: CodeRow[];
}

type Rows = { first: number; count: number; window: number; fullNames: boolean };
type Reported = { fullNames: boolean; files: string[]; sort?: string };
/** The row of `function`, `name` or `index` is the selected one. */
export type Browsing = {
  sort?: string;
  reversed?: boolean;
  search?: string;
  function?: number;
  name?: string;
  index?: number;
};
type Search = { search: string; scope?: string };
type Viewport = { from: number; to: number; width: number; rows: number; fullNames: boolean };
type None = Record<never, never>;

/** Each method's parameters, and its answer. */
export interface Methods {
  overview: [None, Overview];
  /** `arguments` is `words` and the options, quoted for a shell. The word {function} stands for that one's pattern. */
  totals: [{ words: string[]; function?: number }, { total: number; samples: number; arguments: string }];
  data: [TableSource & Reported & { count?: number }, { whole: number; remark: string; rows: Datum[] }];
  table: [TableSource & Reported & Rows & Browsing & { open?: string[] }, Page];
  document: [Reported & { view: string }, { blocks: Block[] }];
  activity: [{ from: number; to: number; buckets: number; tracks: string[] }, { tracks: Record<string, number[]> }];
  /** `part` names a metric, whose value each box then has too. */
  flame: [TreeName & Viewport & Search & { focus: string; part?: string }, PackedBoxes];
  chart: [Viewport & Search & { thread: number }, PackedBoxes];
  search: [TreeName & Search, { matched: number; total: number; scopeName: string }];
  nextMatch: [TreeName & Search & { path: string; backward: boolean }, Place];
  locate: [TreeName & { path: string; function: number }, Place];
  treeRows: [TreeName & Rows & { open: string[]; path: string }, Page<CallRow>];
  hotPath: [TreeName & { path: string }, { path: string; function: number }];
  outline: [TreeName, { open: string[] }];
  frame: [Partial<TreeName> & { function: number; path?: string; actions?: boolean }, Frame];
  annotation: [{ function: number; assembly: boolean }, Annotation];
  folded: [None, { text: string }];
  svg: [{ icicle: boolean; fullNames: boolean }, { text: string }];
}

export type Method = keyof Methods;
export type Question<M extends Method> = Methods[M][0] & { options: readonly Option[] };
export type Answer<M extends Method> = Methods[M][1];

/** What failed, and what to do. After a fatal one, the engine answers nothing more. */
export interface Failure {
  message: string;
  advice?: string;
  fatal?: boolean;
}

export class EngineError extends Error {
  constructor(readonly failure: Failure) {
    super(failure.message);
  }
}

export function toFailure(error: unknown): Failure {
  if (error instanceof EngineError) return error.failure;
  return { message: error instanceof Error ? error.message : String(error) };
}

/** The most that WebAssembly's 4 GiB of memory could hold of a profile's file. */
export const maxProfileBytes = 2 ** 31;

export const tooLarge: Failure = {
  message: 'This profile is too large for a browser',
  advice: 'Cut it down first, as with `sear convert FILE --time 0s-60s -o part.html`, or read it with `sear report`.',
  fatal: true,
};
