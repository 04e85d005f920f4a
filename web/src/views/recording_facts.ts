/** How a profile was made, and how far it can be trusted, in words. */
import type { Metric, Overview } from '../engine/protocol';
import { formatCount, formatShare, plural } from '../widgets/format';

export interface Fact {
  title: string;
  text: string;
  troubling?: boolean;
}

/** A fault that touches fewer of the samples than this is listed, but not flagged. */
const tolerated = 0.02;

const known = (facts: (Fact | false | 0 | '')[]): Fact[] => facts.filter((fact): fact is Fact => !!fact && !!fact.text);
const joined = (...parts: (string | false | 0)[]): string => parts.filter(Boolean).join(', ');

export function qualityFacts({ quality, metrics }: Overview, metric: Metric): Fact[] {
  const walked = quality.complete + quality.truncated;
  const samples = walked || (metrics.find(({ isDefault }) => isDefault)?.samples ?? 0);
  const fault = (title: string, count: number, text: string) =>
    count && { title, text, troubling: count > tolerated * samples };
  const whole = `${formatShare(quality.complete, walked)} whole stacks`;
  return known([
    !quality.finished && { title: 'File', text: 'Unfinished recording', troubling: true },
    walked && { title: 'Stacks', text: whole, troubling: quality.truncated > tolerated * samples },
    quality.truncated && { title: 'Truncated', text: plural(quality.truncated, 'sample') },
    quality.inferred && { title: 'Inferred', text: `${plural(quality.inferred, 'stack')} with an inferred frame` },
    fault('Lost', quality.lost, `${plural(quality.lost, 'sample')} lost`),
    fault('Throttled', quality.throttled, `${plural(quality.throttled, 'sample')} throttled`),
    fault('Symbols', quality.unnamed, `${plural(quality.unnamed, 'sample')} without a symbol`),
    quality.skipped_lines && {
      title: 'Input',
      text: `${plural(quality.skipped_lines, 'line')} skipped`,
      troubling: true,
    },
    metric.estimated && { title: 'Values', text: `The values of ${metric.name} are estimates` },
    metric.treeEstimated && { title: 'Call paths', text: 'Stacks estimated from call edges', troubling: true },
    quality.engine && {
      title: 'Engine',
      text: joined(
        quality.engine,
        quality.event,
        quality.rate_hz && `${formatCount(quality.rate_hz)} Hz`,
        quality.kernel ? 'with kernel stacks' : 'without kernel stacks',
      ),
    },
  ]);
}

export function runFacts({ run }: Overview): Fact[] {
  const endings = {
    unknown: '',
    exited: `Exit status ${run.status}`,
    signalled: `Signal ${run.status}`,
    detached: 'Left running',
  };
  return known([
    { title: 'Command', text: run.command },
    { title: 'Ending', text: endings[run.ending] },
    { title: 'Imported from', text: run.origin },
    {
      title: 'Machine',
      text: joined(
        run.host,
        run.architecture,
        run.cpu_count && plural(run.cpu_count, 'core'),
        run.kernel && `Linux ${run.kernel}`,
      ),
    },
    run.sinceEpoch && { title: 'Started', text: new Date(run.sinceEpoch / 1e6).toLocaleString() },
    ...run.labels.map(({ name, value }) => ({ title: name, text: value })),
  ]);
}
