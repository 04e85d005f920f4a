/** What can be done with a frame, in any view. */
import type { Datum, Frame, TreeName } from '../engine/protocol';
import { transformTitles, without } from '../state/options';
import { Signal } from '../state/signal';
import type { Viewer } from '../state/viewer';
import type { KeyActions } from '../widgets/keys';
import type { Point } from '../widgets/measure';
import { attempt, copyText, openMenu, type MenuRow } from '../widgets/menu';
import { editorLinks } from './editor_links';
import { activeView, viewsFor } from './registry';

/** A function, and perhaps one call of it in a tree. A thread's node has function 0. */
export interface FrameRef {
  function: number;
  call?: { tree: TreeName; path: string; mergedStacks?: number };
  /** Where the source and the editor should open, if not at the function's start. */
  position?: { file: string; line: number };
  /** The names from the root to it, if it is in a stack that no tree has. */
  stack?: string[];
}

/** What a table's row is about. */
export const frameOf = ({ subject, stack }: Datum & { stack?: string[] }): FrameRef => ({
  function: subject.function,
  position: subject.file ? subject : undefined,
  stack,
});

/** Set when the user asks to be shown the selected frame. A view that has to move for that clears it. */
export const revealWanted = new Signal(false);

function selection({ function: id, call, position }: FrameRef) {
  return {
    function: id ? String(id) : '',
    path: call && !call.tree.root ? call.path : '',
    line: String(position?.line || ''),
  };
}

export function selectFrame({ store }: Viewer, frame: FrameRef): void {
  revealWanted.set(false);
  store.configure(selection(frame), 'adjust');
}

export function showFrame({ store, state }: Viewer, frame: FrameRef, view: string): void {
  revealWanted.set(true);
  store.go(state.filters, { ...selection(frame), view, filter: '' });
}

/** A frame without a call of its own gets the stack of the function's heaviest call. */
async function describe({ engine, options }: Viewer, { function: id, call, stack }: FrameRef): Promise<Frame> {
  const tree = call?.tree ?? { tree: 'top-down' };
  const path = call?.path ?? (await engine.ask('locate', { options, ...tree, function: id, path: '' })).path;
  const frame = await engine.ask('frame', { options, ...tree, function: id, path, actions: true });
  const name = id ? frame.name : (frame.stack?.at(-1) ?? 'all');
  return {
    ...frame,
    name,
    stack: stack ?? frame.stack,
    shortName: id ? frame.shortName : name,
    thisCall: call && frame.thisCall,
  };
}

/** Opens a tab with the call's subtree as it was before --collapse-recursion. */
export async function unfoldRecursion(viewer: Viewer, frame: FrameRef): Promise<void> {
  const { thisCall, everyCall } = await describe(viewer, frame);
  const options = without(viewer.tab.options, 'collapse-recursion', 'invert');
  viewer.store.openTab([...options, ['focus-subtree', thisCall || everyCall || '']]);
}

function transformRows({ store, tab }: Viewer, { thisCall, everyCall }: Frame): MenuRow[] {
  return Object.entries(transformTitles).map(([option, label]) => {
    const variant = (label: string, pattern: string | undefined, lack: string) => ({
      label,
      unavailable: pattern ? undefined : lack,
      run: () => store.openTab([...tab.options, [option, pattern ?? '']]),
    });
    return {
      label,
      variants: [
        variant('This call', thisCall, 'Only a top-down tree names one call, and not below collapsed recursion'),
        variant('Every call', everyCall, 'This is not a function'),
      ],
    };
  });
}

function showRows(viewer: Viewer, frame: FrameRef): MenuRow[] {
  const here = activeView(viewer);
  const isInSidePane = !!frame.call?.tree.root;
  return viewsFor(viewer.overview)
    .filter(view => view.frameAction && (view !== here || isInSidePane))
    .map(view => ({
      label: view.frameAction ?? '',
      shortcut: view.id === 'source' ? 'F4' : undefined,
      run: () => showFrame(viewer, frame, view.id),
    }));
}

export function openFrameMenu(viewer: Viewer, frame: FrameRef, at: Point, ownRows: MenuRow[] = []): void {
  attempt(async () => {
    const described = await describe(viewer, frame);
    const { file, line } = frame.position ?? described;
    const unfold = { label: 'Unfold Recursion in a New Tab', run: () => unfoldRecursion(viewer, frame) };
    const ofFunction = (rows: MenuRow[]) => (frame.function ? rows : []);
    openMenu({
      title: described.shortName,
      at,
      sections: [
        [...ownRows, ...(frame.call?.mergedStacks ? [unfold] : [])],
        ofFunction([...showRows(viewer, frame), { label: 'Open in Editor', variants: editorLinks(file, line) }]),
        ofFunction(transformRows(viewer, described)),
        [
          { label: 'Copy Frame', shortcut: 'Ctrl+C', run: () => copyText(described.name, 'the frame') },
          { label: 'Copy Stack up to Frame', run: () => copyText(described.stack?.join('\n') ?? '', 'the stack') },
        ],
      ],
    });
  });
}

export function frameKeys(viewer: Viewer, frame: FrameRef): KeyActions {
  if (!frame.function) return {};
  const copy = () => attempt(async () => copyText((await describe(viewer, frame)).name, 'the frame'));
  return {
    F4: () => showFrame(viewer, frame, 'source'),
    'Ctrl+c': getSelection()?.toString() ? undefined : copy,
  };
}
