import type { ComponentChildren } from 'preact';
import { useViewer } from '../state/viewer';
import { Icon } from './icon';
import { handleKey, type KeyActions } from './keys';

/** Gives the keyboard to the view's graph or first table. */
export function focusView(): void {
  document
    .querySelector<HTMLElement>('.view :is(.zone-timeline, .graph, .table, .summary)')
    ?.focus({ preventScroll: true });
}

/** Returns whether the view has a search box. */
export function focusSearch(): boolean {
  const box = document.querySelector<HTMLInputElement>('.search input');
  box?.focus();
  box?.select();
  return !!box;
}

interface SearchBoxProps {
  label: string;
  /** The setting that holds the text. */
  name: string;
  invalid?: boolean;
  keys?: KeyActions;
  children?: ComponentChildren;
}

export function SearchBox({ label, name, invalid = false, keys, children }: SearchBoxProps) {
  const { store, setting } = useViewer();
  const leave = () => {
    store.configure({ [name]: '' }, 'adjust');
    focusView();
  };
  return (
    <div class="search">
      <Icon name="search" />
      <input
        role="searchbox"
        aria-label={label}
        aria-invalid={invalid}
        placeholder={label}
        title="Part of a name, or /regex/"
        spellcheck={false}
        value={setting(name)}
        onInput={event => store.configure({ [name]: event.currentTarget.value }, 'adjust')}
        onKeyDown={event => handleKey(event, { Escape: leave, ArrowDown: focusView, Enter: focusView, ...keys })}
      />
      {children}
    </div>
  );
}
