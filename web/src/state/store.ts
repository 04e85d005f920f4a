/** The state, kept in step with the browser's history. */
import type { Option } from '../engine/protocol';
import { withOption } from './options';
import { Signal } from './signal';
import { activeTab, stateFromFragment, stateToFragment, type Settings, type State, type Tab } from './state';

/** A `step` is one that Back undoes. An `adjust`ment, such as moving the selection, joins the last step. */
export type Change = 'step' | 'adjust';

/** Browsers limit how often the URL may change. */
const urlDelayMs = 120;

/** Settings that name a place in one tree, and so mean nothing in another. */
export const noPlace: Settings = { zoom: '', focus: '', scope: '' };

export class Store extends Signal<State> {
  private urlTimer: number | undefined;

  constructor(private readonly initial: State) {
    super(stateFromFragment(location.hash) ?? initial);
    addEventListener('popstate', () => {
      this.cancelUrl();
      this.set(stateFromFragment(location.hash) ?? initial);
    });
  }

  reset(): void {
    this.change(this.initial);
  }

  setFilters(filters: readonly Option[]): void {
    this.go(filters, { zoom: '' });
  }

  /** Both `setFilters` and `configure`, as one step. */
  go(filters: readonly Option[], settings: Settings): void {
    const zoom: Settings = filters === this.value.filters ? {} : { zoom: '' };
    this.change({ filters, tabs: this.tabsWith({ ...zoom, ...settings }) });
  }

  /** Turns one of the active tab's switches on or off. */
  setSwitch(name: string, on: boolean): void {
    this.change({ tabs: this.tabsWith(noPlace, withOption(activeTab(this.value).options, name, on)) });
  }

  /** Changes some of the active tab's settings; '' restores the default. */
  configure(settings: Settings, change?: Change): void {
    this.change({ tabs: this.tabsWith(settings) }, change);
  }

  /** Opens a tab that looks like the active one, with other options. */
  openTab(options: readonly Option[]): void {
    const { tabs } = this.value;
    const tab = this.tabWith({ ...noPlace, function: '', path: '' }, options);
    this.change({ tabs: [...tabs, tab], active: tabs.length });
  }

  showTab(index: number): void {
    const count = this.value.tabs.length;
    this.change({ active: (index + count) % count });
  }

  closeTab(index: number): void {
    if (index === 0) return;
    const { tabs, active } = this.value;
    const [first, ...others] = tabs;
    others.splice(index - 1, 1);
    this.change({ tabs: [first, ...others], active: active >= index ? active - 1 : active });
  }

  /** The active tab, with these changes. */
  private tabWith(changes: Settings, options = activeTab(this.value).options): Tab {
    const entries = Object.entries({ ...activeTab(this.value).settings, ...changes });
    return { options, settings: Object.fromEntries(entries.filter(([, value]) => value)) };
  }

  private tabsWith(changes: Settings, options?: readonly Option[]): State['tabs'] {
    const tabs: [Tab, ...Tab[]] = [...this.value.tabs];
    tabs[this.value.active] = this.tabWith(changes, options);
    return tabs;
  }

  private change(changes: Partial<State>, change: Change = 'step'): void {
    const state = { ...this.value, ...changes };
    if (stateToFragment(state) === stateToFragment(this.value)) return;
    if (change === 'step' && this.urlTimer !== undefined) this.writeUrl('replaceState');
    this.set(state);
    if (change === 'step') this.writeUrl('pushState');
    else this.urlTimer ??= setTimeout(() => this.writeUrl('replaceState'), urlDelayMs);
  }

  private cancelUrl(): void {
    clearTimeout(this.urlTimer);
    this.urlTimer = undefined;
  }

  private writeUrl(how: 'pushState' | 'replaceState'): void {
    this.cancelUrl();
    try {
      history[how](null, '', stateToFragment(this.value));
    } catch {
      // A sandboxed frame may refuse. The window works without its history.
    }
  }
}
