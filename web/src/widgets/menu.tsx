/** The one pop-up menu, and the one passing message. */
import { useLayoutEffect, useRef } from 'preact/hooks';
import { toFailure } from '../engine/protocol';
import { Signal, useSignal } from '../state/signal';
import { handleKey } from './keys';
import { placeNear, type Point } from './measure';

export interface MenuItem {
  label: string;
  shortcut?: string;
  /** Why it cannot be chosen. */
  unavailable?: string;
  run?: () => void | Promise<void>;
  href?: string;
}

/** An item, or one action with several variants side by side. */
export type MenuRow = MenuItem | { label: string; variants: MenuItem[] };

interface Menu {
  title: string;
  at: Point;
  sections: MenuRow[][];
}

const menu = new Signal<Menu | undefined>(undefined);
const toast = new Signal('');
let toastTimer: number | undefined;

export const openMenu = (opened: Menu): void => menu.set(opened);

export function announce(text: string): void {
  toast.set(text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.set(''), 2500);
}

/** Runs something that the user asked for, and says so if it fails. */
export function attempt(action: () => void | Promise<void>): void {
  (async () => action())().catch((error: unknown) => announce(toFailure(error).message));
}

function Item({ item, name }: { item: MenuItem; name: string }) {
  const onClick = () => {
    menu.set(undefined);
    if (item.run) attempt(item.run);
  };
  const onPointerMove = (event: { currentTarget: HTMLElement }) => event.currentTarget.focus();
  const Tag = item.unavailable ? 'span' : item.href ? 'a' : 'button';
  const own = item.unavailable ? { 'aria-disabled': true } : { onClick, onPointerMove, href: item.href };
  return (
    <Tag role="menuitem" aria-label={name} tabIndex={-1} title={item.unavailable} {...own}>
      {item.label}
      {item.shortcut && <kbd>{item.shortcut}</kbd>}
    </Tag>
  );
}

function Row({ row }: { row: MenuRow }) {
  if (!('variants' in row)) return <Item item={row} name={row.label} />;
  return (
    <div class="variants" role="group">
      <span>{row.label}</span>
      {row.variants.map(item => (
        <Item item={item} name={`${row.label}: ${item.label}`} />
      ))}
    </div>
  );
}

function OpenMenu({ title, at, sections }: Menu) {
  const element = useRef<HTMLDivElement>(null);
  const close = () => menu.set(undefined);
  const move = (by: number) => () => {
    const items = [...(element.current?.querySelectorAll<HTMLElement>('a, button') ?? [])];
    items.at((items.indexOf(document.activeElement as HTMLElement) + by) % items.length)?.focus();
  };

  useLayoutEffect(() => {
    const before = document.activeElement as HTMLElement | null;
    if (element.current) placeNear(element.current, at, 2);
    move(1)();
    return () => {
      // The chosen action may have given the keyboard to something else.
      if (document.activeElement?.matches('body, .overlay *')) before?.focus({ preventScroll: true });
    };
  }, [at]);

  const onKeyDown = (event: KeyboardEvent) => {
    const [next, previous] = [move(1), move(-1)];
    event.stopPropagation();
    handleKey(event, {
      ArrowDown: next,
      ArrowRight: next,
      ArrowUp: previous,
      ArrowLeft: previous,
      Escape: close,
      Tab: close,
    });
  };
  return (
    <div
      class="overlay"
      onPointerDown={event => event.target === event.currentTarget && close()}
      onContextMenu={event => event.preventDefault()}
    >
      <div class="menu popup" role="menu" aria-label={title} ref={element} onKeyDown={onKeyDown}>
        <h3 class="clip">{title}</h3>
        {sections
          .filter(rows => rows.length)
          .map(rows => (
            <section>
              {rows.map(row => (
                <Row row={row} />
              ))}
            </section>
          ))}
      </div>
    </div>
  );
}

export function Overlays() {
  const opened = useSignal(menu);
  const text = useSignal(toast);
  return (
    <>
      {opened && <OpenMenu {...opened} />}
      <div class="toast" role="status">
        {text}
      </div>
    </>
  );
}

export function below(element: Element): Point {
  const { left, bottom } = element.getBoundingClientRect();
  return { x: left, y: bottom };
}

export async function copyText(text: string, what: string): Promise<void> {
  if (isSecureContext) {
    await navigator.clipboard.writeText(text);
  } else {
    // A page from `sear view --listen` has no navigator.clipboard.
    const supply = (event: ClipboardEvent) => {
      event.clipboardData?.setData('text/plain', text);
      event.preventDefault();
    };
    document.addEventListener('copy', supply, { once: true });
    document.execCommand('copy');
  }
  announce(`Copied ${what}`);
}
