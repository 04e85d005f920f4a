/** Any table of the engine's. Its columns, figures, order and filter all come from there. */
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { Browsing, Drawn, Page, TableSource } from '../../engine/protocol';
import { useAnswer } from '../../engine/use_answer';
import { same, without } from '../../state/options';
import { noPlace } from '../../state/store';
import type { Viewer } from '../../state/viewer';
import { Table, useRowWindow, type TableProps } from '../../widgets/table';
import { frameKeys, frameOf, openFrameMenu, showFrame } from '../frame_actions';
import { outlineAttributes, toColumns, Twisty } from './cells';

interface TableChoices extends Browsing {
  /** Its order is kept in the settings PREFIXsort and PREFIXreversed. Without it, the table keeps its order. */
  prefix?: string;
  /** The rows that start open. Without it, none can be opened. */
  open?: string[];
  background?: boolean;
}

export function useTable<Row>(viewer: Viewer, source: TableSource | undefined, choices: TableChoices = {}) {
  const { options, fullNames, setup, setting, store } = viewer;
  const { prefix, background, ...browsing } = choices;
  const [window, onWindow] = useRowWindow();
  const [open, setOpen] = useState(choices.open);
  const kept = (name: string) => (prefix === undefined ? '' : setting(prefix + name));
  const order = { sort: kept('sort') || choices.sort, reversed: !!kept('reversed') };
  const question = source && {
    options,
    fullNames,
    files: setup.files,
    ...source,
    ...window,
    ...browsing,
    ...order,
    open,
  };
  const { answer, ...asked } = useAnswer('table', question, background);
  const page = answer as Page<Row> | undefined;

  const ascends = page?.columns.find(column => column.sort === page.sort)?.ascends ?? false;
  const onSort = (key: string) => {
    const reversed = key === page?.sort && !order.reversed ? 'yes' : '';
    const sort = key === choices.sort ? '' : key;
    store.configure({ [`${prefix}sort`]: sort, [`${prefix}reversed`]: reversed, function: '', path: '' });
  };
  const sorted = { key: page?.sort ?? '', ascending: ascends !== order.reversed, onSort };
  const show = ({ outline: { path } }: Drawn, shown: boolean) =>
    setOpen([...(open ?? []).filter(other => other !== path), ...(shown ? [path] : [])]);
  return {
    ...asked,
    ...order,
    viewer,
    page,
    onWindow,
    sorted: prefix === undefined ? undefined : sorted,
    show: open && show,
  };
}

/** Shows what a row stands for in the flame graph. A sample has one thread, process and module, but many labels. */
export function narrowTo({ store, state }: Viewer, { narrowing }: Drawn): void {
  if (!narrowing) return;
  const [name] = narrowing;
  const replaced = name === 'thread' || name === 'process' ? ['thread', 'process'] : name === 'where' ? [] : [name];
  const others = without(state.filters, ...replaced).filter(option => !same(option, narrowing));
  store.go([...others, narrowing], { ...noPlace, view: 'flame' });
}

interface ModelTableProps<Row> extends Partial<TableProps<Drawn<Row>>> {
  label: string;
  table: ReturnType<typeof useTable<Row>>;
  nameOf?: (row: Drawn<Row>) => ComponentChildren;
}

export function ModelTable<Row>({ table, nameOf, ...props }: ModelTableProps<Row>) {
  const { viewer, page, show } = table;
  const opens = show && page?.rows.some(({ outline }) => outline.hasChildren || outline.depth) ? show : undefined;
  const columns = toColumns<Row>(page?.columns, (row, name) => (
    <>
      {opens && <Twisty row={row} levels={row.outline.depth} onClick={() => opens(row, !row.outline.open)} />}
      {nameOf?.(row) ?? name}
    </>
  ));
  return (
    <Table
      role={opens ? 'treegrid' : 'grid'}
      {...{ columns, page }}
      sorted={table.sorted}
      rowAttributes={opens && outlineAttributes}
      keys={row => ({
        ...frameKeys(viewer, frameOf(row)),
        ...(opens && { ArrowRight: () => opens(row, true), ArrowLeft: () => opens(row, false) }),
      })}
      onWindow={table.onWindow}
      onActivate={row => (row.subject.function ? showFrame(viewer, frameOf(row), 'source') : narrowTo(viewer, row))}
      onMenu={(row, at) => row.subject.function && openFrameMenu(viewer, frameOf(row), at)}
      {...props}
    />
  );
}
