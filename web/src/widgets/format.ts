/** Numbers and names for people, spelled as `sear report` spells them. */
import type { FrameKind, Metric } from '../engine/protocol';

const grouped = (value: number, digits: number) =>
  value.toFixed(digits).replace(/^-?\d+/, whole => whole.replace(/\B(?=(\d{3})+$)/g, ','));

export const formatCount = (count: number): string => grouped(count, 0);

export const plural = (count: number, noun: string): string => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

/** Three digits, in the largest unit that it fills. */
function inUnits(value: number, step: number, units: string[]): string {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit < units.length - 1; unit++) value /= step;
  const size = Math.abs(value);
  return `${grouped(value, !unit || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

export function formatDuration(nanoseconds: number): string {
  const seconds = Math.round(Math.abs(nanoseconds) / 1e9);
  if (seconds < 120) return inUnits(nanoseconds, 1000, ['ns', 'µs', 'ms', 's']);
  const sign = nanoseconds < 0 ? '-' : '';
  const [count, large, small] = seconds < 3600 ? [seconds, 'm', 's'] : [Math.round(seconds / 60), 'h', 'm'];
  return `${sign}${Math.floor(count / 60)}${large} ${String(count % 60).padStart(2, '0')}${small}`;
}

/** With no digit lost, as an option takes it. */
export function formatExactDuration(nanoseconds: number): string {
  const whole = Math.round(nanoseconds);
  const [unit, size] = Object.entries({ s: 1e9, ms: 1e6, us: 1e3 }).find(([, size]) => whole >= size) ?? ['ns', 1];
  return whole ? `${whole / size}${unit}` : '0s';
}

/** A moment on a time axis. */
export const formatMoment = (nanoseconds: number): string =>
  formatExactDuration(nanoseconds).replace(/[a-z]+$/, unit => ` ${unit.replace('u', 'µ')}`);

export const formatBytes = (bytes: number): string => inUnits(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);

export function formatValue(value: number, { unit, scale }: Pick<Metric, 'unit' | 'scale'>): string {
  const scaled = value / 10 ** scale;
  if (unit === 'nanoseconds') return formatDuration(scaled);
  if (unit === 'bytes') return formatBytes(scaled);
  return scale ? grouped(scaled, scale).replace(/\.?0+$/, '') : formatCount(scaled);
}

/** Only nothing is 0, and only the whole is 100. */
export function formatShare(part: number, whole: number): string {
  if (!whole) return '–';
  if (part === whole) return '100%';
  const text = ((100 * part) / whole).toFixed(1);
  if (part && Number(text) === 0) return '<0.1%';
  return text === '100.0' ? '>99.9%' : `${text}%`;
}

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export const baseName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

export const formatLocation = (file: string, line: number): string => (line && file ? `${file}:${line}` : file);

export const kindTitles: Record<FrameKind, string> = {
  user: 'Your code',
  library: 'Libraries',
  kernel: 'Kernel',
  jit: 'JIT',
  synthetic: 'Other',
};
