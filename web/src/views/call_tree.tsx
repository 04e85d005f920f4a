/** A call tree as a table: for the tree view, back traces and merged callees. */
import { useLayoutEffect, useState } from 'preact/hooks';
import type { CallRow, Drawn, TreeName } from '../engine/protocol';
import { useAnswer } from '../engine/use_answer';
import { useViewer, type Viewer } from '../state/viewer';
import { plural } from '../widgets/format';
import { Icon } from '../widgets/icon';
import { attempt } from '../widgets/menu';
import { Table, useRowWindow } from '../widgets/table';
import { frameKeys, openFrameMenu, unfoldRecursion, type FrameRef } from './frame_actions';
import { outlineAttributes, toColumns, Twisty } from './table/cells';

type TreeRow = Drawn<CallRow>;

/** Deep in a tree, the rows in view lose the indentation that they share, but for this many levels. */
const keptLevels = 8;

const parentOf = (path: string): string => path.slice(0, Math.max(path.lastIndexOf('.'), 0));
const isWithin = (path: string, ancestor: string): boolean => `${path}.`.startsWith(`${ancestor}.`);

/** Which calls are open. A path in the list stands for all those on the way to it as well. */
export function useOpenCalls(tree: TreeName) {
  const { engine, options } = useViewer();
  const [chosen, setChosen] = useState<string[]>();
  const outline = useAnswer('outline', chosen ? undefined : { options, ...tree });
  const paths = chosen ?? outline.answer?.open;
  const change = (update: (paths: string[]) => string[]) => setChosen(old => update(old ?? paths ?? []));
  const open = (path: string) => {
    if (!path || paths?.some(other => isWithin(other, path))) return;
    change(all => [...all.filter(other => !isWithin(path, other)), path]);
  };
  return {
    paths,
    open,
    close: (path: string) => change(all => [...all.filter(other => !isWithin(other, path)), parentOf(path)]),
    closeAll: () => setChosen([]),
    /** Resolves to the call at its end. */
    async openHotPath(path: string): Promise<FrameRef> {
      const end = await engine.ask('hotPath', { options, ...tree, path });
      open(parentOf(end.path));
      return { function: end.function, call: { tree, path: end.path } };
    },
  };
}

interface CallTreeProps {
  label: string;
  tree: TreeName;
  calls: ReturnType<typeof useOpenCalls>;
  /** The selected call; undefined while it is not known. */
  path: string | undefined;
  onSelect: (frame: FrameRef) => void;
}

function RecursionMark({ viewer, frame, count }: { viewer: Viewer; frame: FrameRef; count: number }) {
  const label = `${plural(count, 'recursive stack')} merged. Unfold in a new tab`;
  const onClick = (event: Event) => {
    event.stopPropagation();
    attempt(() => unfoldRecursion(viewer, frame));
  };
  return (
    <button class="tag recursion" tabIndex={-1} aria-label={label} title={label} onClick={onClick}>
      <Icon name="recursion" />
      {plural(count, 'stack')}
    </button>
  );
}

export function CallTree({ label, tree, calls, path, onSelect }: CallTreeProps) {
  const viewer = useViewer();
  const { options, fullNames } = viewer;
  const [window, setWindow] = useRowWindow();
  const question = calls.paths && { options, ...tree, ...window, fullNames, open: calls.paths, path: path ?? '' };
  const { answer: page, pending } = useAnswer('treeRows', question);
  useLayoutEffect(() => void (calls.paths && calls.open(parentOf(path ?? ''))), [path, !calls.paths]);

  const frameOf = (row: TreeRow): FrameRef => ({
    function: row.subject.function,
    call: { tree, path: row.outline.path, mergedStacks: row.merged_stacks },
  });
  const toggle = (row: TreeRow) => (row.outline.open ? calls.close(row.outline.path) : calls.open(row.outline.path));
  const openHotPath = async (row: TreeRow) => onSelect(await calls.openHotPath(row.outline.path));
  const selectParent = (row: TreeRow) => {
    const parent = parentOf(row.outline.path);
    if (parent) onSelect({ function: Math.max(Number(parent.split('.').at(-1)), 0), call: { tree, path: parent } });
  };

  const hiddenLevels = Math.max(0, Math.min(...(page?.rows.map(row => row.depth) ?? [])) - keptLevels);
  const columns = toColumns<CallRow>(page?.columns, (row, name) => (
    <>
      <Twisty row={row} levels={row.depth - hiddenLevels} onClick={() => toggle(row)} />
      {name}
      {row.merged_stacks > 0 && <RecursionMark viewer={viewer} frame={frameOf(row)} count={row.merged_stacks} />}
    </>
  ));

  return (
    <Table
      label={label}
      role="treegrid"
      columns={columns}
      page={page}
      selected={pending || path === undefined ? undefined : page?.selected}
      rowAttributes={outlineAttributes}
      keys={row => ({
        ...frameKeys(viewer, frameOf(row)),
        ArrowRight: () => row.outline.hasChildren && calls.open(row.outline.path),
        ArrowLeft: () => (row.outline.open ? calls.close(row.outline.path) : selectParent(row)),
        '*': () => attempt(() => openHotPath(row)),
      })}
      onWindow={setWindow}
      onSelect={row => onSelect(frameOf(row))}
      onActivate={row => row.outline.hasChildren && toggle(row)}
      onMenu={(row, at) =>
        openFrameMenu(viewer, frameOf(row), at, [
          { label: 'Expand Hot Path', shortcut: '*', run: () => openHotPath(row) },
        ])
      }
    />
  );
}
