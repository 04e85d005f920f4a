/** What every part of the window works from. */
import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Engine } from '../engine/engine';
import type { Setup } from '../engine/load';
import type { Metric, Option, Overview, TreeName } from '../engine/protocol';
import { formatValue } from '../widgets/format';
import { has, isWaitMetric, valueOf, withMetric, without } from './options';
import { activeTab, type State, type Tab } from './state';
import type { Store } from './store';

export interface Session {
  engine: Engine;
  store: Store;
  setup: Setup;
  overview: Overview;
}

export interface Viewer extends Session {
  state: State;
  tab: Tab;
  metric: Metric;
  /** For questions to the engine. --invert is left to `tree`, so that both directions share one query. */
  options: readonly Option[];
  tree: TreeName;
  fullNames: boolean;
  /** The frame that all views have selected: a function, or 0, and perhaps one call of it. */
  selected: { function: number; path: string };
  /** One of the active tab's settings; '' is its default. */
  setting: (name: string) => string;
  format: (value: number) => string;
}

function findMetric({ metrics }: Overview, name: string | undefined): Metric {
  return (
    metrics.find(metric => metric.name === name) ??
    metrics.find(metric => name === 'cpu' && metric.isCpuTime) ??
    metrics.find(metric => metric.isDefault) ??
    metrics[0]
  );
}

export function deriveViewer(session: Session, state: State): Viewer {
  const tab = activeTab(state);
  const metric = findMetric(session.overview, valueOf(state.filters, 'metric'));
  const setting = (name: string) => tab.settings[name] ?? '';
  return {
    ...session,
    state,
    tab,
    metric,
    options: [...state.filters, ...without(tab.options, 'invert')],
    tree: { tree: has(tab.options, 'invert') ? 'bottom-up' : 'top-down' },
    fullNames: setting('names') === 'full',
    selected: { function: Number(setting('function')) || 0, path: setting('path') },
    setting,
    format: value => formatValue(value, metric),
  };
}

/** The window as it would be with other filters. Showing one of its frames in a view makes them the window's. */
export const withFilters = (viewer: Viewer, filters: readonly Option[]): Viewer =>
  deriveViewer(viewer, { ...viewer.state, filters });

/** The window's filters for another metric, without a time range if that has no times. `busy` hides idle waits. */
export function filtersFor({ overview, state }: Viewer, metric: string, busy = true): Option[] {
  const timed = overview.metrics.some(other => other.name === metric && other.timed);
  const filters = timed ? state.filters : without(state.filters, 'time');
  return withMetric(filters, metric, busy && overview.hasWaits && isWaitMetric(metric));
}

/** With a metric of its own, and unless `busy` all of that metric's rows. */
export const inMetric = (viewer: Viewer, metric: string, busy = false): Viewer =>
  withFilters(viewer, withMetric(viewer.state.filters, metric, busy));

export const ViewerContext = createContext<Viewer>(undefined as never);

export const useViewer = (): Viewer => useContext(ViewerContext);
