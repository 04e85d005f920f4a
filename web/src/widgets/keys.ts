export type KeyActions = Record<string, (() => void) | undefined>;

export const menuKeys = (show: () => void): KeyActions => ({ '.': show, 'Shift+F10': show, ContextMenu: show });

export const isTyping = (event: Event): boolean =>
  event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;

/** Runs the action for a key, named like 'Ctrl+c', 'Shift+Enter' or '?'. Returns whether there was one. */
export function handleKey(event: KeyboardEvent, actions: KeyActions): boolean {
  if (event.defaultPrevented) return false;
  // Some layouts need AltGr for brackets; it is part of the character.
  const plain = event.getModifierState('AltGraph');
  const name = [
    !plain && (event.ctrlKey || event.metaKey) ? 'Ctrl+' : '',
    !plain && event.altKey ? 'Alt+' : '',
    event.shiftKey && event.key.length > 1 ? 'Shift+' : '',
    event.key,
  ].join('');
  const action = actions[name];
  if (!action) return false;
  event.preventDefault();
  action();
  return true;
}
