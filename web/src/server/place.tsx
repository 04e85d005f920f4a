/** The URL holds all that a page shows, so that any of it can be shared. */
import type { AnchorHTMLAttributes } from 'preact';
import { Signal, useSignal } from '../state/signal';

const place = new Signal(new URL(location.href));
addEventListener('popstate', () => place.set(new URL(location.href)));

export const usePlace = (): URL => useSignal(place);

export function go(url: string): void {
  history.pushState(null, '', url);
  place.set(new URL(location.href));
}

export type Changes = Record<string, string | number | string[] | undefined>;

/** A path with these parameters, but for the empty ones. */
export function link(path: string, changes: Changes, from?: URLSearchParams): string {
  const query = new URLSearchParams(from);
  for (const [name, values] of Object.entries(changes)) {
    query.delete(name);
    for (const value of [values ?? []].flat()) if (value !== '') query.append(name, String(value));
  }
  return String(query) ? `${path}?${String(query)}` : path;
}

export const adjust = (changes: Changes): void => go(link(place.value.pathname, changes, place.value.searchParams));

/** The parameters that choose profiles. */
export type Filter = Record<string, string[]>;

const filterNames = ['id', 'service', 'label', 'agent', 'schedule', 'from', 'to', 'flagged'];

/** Its names are without their `prefix`. */
export const filterOf = ({ searchParams }: URL, prefix = ''): Filter =>
  Object.fromEntries(filterNames.map(name => [name, searchParams.getAll(prefix + name)]));

export const isSet = (filter: Filter): boolean => Object.values(filter).some(values => values.length);

export const prefixed = (prefix: string, changes: Changes): Changes =>
  Object.fromEntries(Object.entries(changes).map(([name, value]) => [prefix + name, value]));

/** Leads to another of these pages without loading it again. */
export function Link(props: AnchorHTMLAttributes<HTMLAnchorElement> & { href: string }) {
  const onClick = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(props.href);
  };
  return <a {...props} onClick={onClick} />;
}
