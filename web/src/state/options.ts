/** Lists of selecting options. */
import type { Option } from '../engine/protocol';
import { formatExactDuration } from '../widgets/format';

export const transformTitles: Readonly<Record<string, string>> = {
  'focus-subtree': 'Focus on Subtree',
  'focus-call': 'Focus on Call',
  'exclude-subtree': 'Exclude Subtree',
  'exclude-call': 'Exclude Call',
};

const switches = ['no-inline', 'hide-library', 'merge-templates', 'collapse-recursion', 'merge-threads', 'invert'];

export const isTransform = ([name]: Option): boolean => Object.hasOwn(transformTitles, name);
export const isSwitch = ([name]: Option): boolean => switches.includes(name);

export function valueOf(options: readonly Option[], name: string): string | undefined {
  return options.find(option => option[0] === name)?.[1];
}

export const has = (options: readonly Option[], name: string): boolean => valueOf(options, name) !== undefined;

export const same = (a: Option, b: Option): boolean => a[0] === b[0] && a[1] === b[1];

export const includes = (options: readonly Option[], option: Option): boolean =>
  options.some(other => same(other, option));

export function without(options: readonly Option[], ...names: string[]): Option[] {
  return options.filter(([name]) => !names.includes(name));
}

/** With `name` set to `value`; true for a flag. */
export function withOption(options: readonly Option[], name: string, value: string | boolean): Option[] {
  const rest = without(options, name);
  return value === false ? rest : [...rest, [name, value === true ? '' : value]];
}

export const withoutIdle: Option = ['where', 'idle=no'];

export const isWaitMetric = (name: string): boolean => name === 'wait' || name === 'wall';

/** For another metric. Idle waits are kept unless `busy`. */
export function withMetric(options: readonly Option[], name: string, busy = false): Option[] {
  const rest = options.filter(option => !same(option, withoutIdle));
  return withOption(busy ? [...rest, withoutIdle] : rest, 'metric', name);
}

/** A pattern that matches only this name. */
export const asGlob = (name: string): string => name.replace(/[*?[\\]/g, '\\$&');

export interface Span {
  from: number;
  to: number;
}

const nanosecondsIn: Record<string, number> = { ns: 1, us: 1e3, ms: 1e6, s: 1e9, m: 6e10, h: 3.6e12, d: 8.64e13 };

/** What --time selects of a run of this length. */
export function timeRange(options: readonly Option[], duration: number): Span | undefined {
  const [from, to] = (valueOf(options, 'time')?.split('-') ?? []).map(text => {
    const [, number, unit] = /^([\d.]+)(\w*)$/.exec(text) ?? [];
    return number === undefined ? undefined : Number(number) * (nanosecondsIn[unit ?? ''] ?? 1);
  });
  return from === undefined && to === undefined ? undefined : { from: from ?? 0, to: to ?? duration };
}

export function withTimeRange(options: readonly Option[], range: Span | undefined): Option[] {
  return withOption(options, 'time', !!range && `${formatExactDuration(range.from)}-${formatExactDuration(range.to)}`);
}
