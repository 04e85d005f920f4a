import { useLayoutEffect, useState } from 'preact/hooks';
import type { FunctionRow, TreeName } from '../engine/protocol';
import { useViewer } from '../state/viewer';
import { plural } from '../widgets/format';
import { SearchBox } from '../widgets/search_box';
import { Splitter } from '../widgets/splitter';
import { CallTree, useOpenCalls } from './call_tree';
import { frameOf, selectFrame } from './frame_actions';
import { ModelTable, useTable } from './table/model_table';
import { reportCommand } from './table/report_view';
import type { View } from './registry';

function Relatives({ title, tree }: { title: string; tree: TreeName }) {
  const calls = useOpenCalls(tree);
  const [path, setPath] = useState('');
  return (
    <section class="pane">
      <h3>{title}</h3>
      <CallTree label={title} {...{ tree, calls, path }} onSelect={frame => setPath(frame.call?.path ?? '')} />
    </section>
  );
}

function FunctionsView() {
  const viewer = useViewer();
  const { selected, setting } = viewer;
  const [listHeight, setListHeight] = useState<number>();
  const search = setting('filter');
  const choices = { prefix: '', sort: 'total', search, function: selected.function };
  const table = useTable<FunctionRow>(viewer, { table: 'functions' }, choices);
  const { page, failure, pending, sort, reversed } = table;

  // The panes below always show something: at first the user's own code, rather than what starts threads.
  useLayoutEffect(() => {
    if (pending || page?.selected !== -1 || page.first > 0 || selected.path) return;
    const own = sort === 'total' && !reversed && !search && page.rows.slice(0, 6).find(row => row.kind === 'user');
    const first = own || page.rows.find(row => row.subject.function);
    if (first) selectFrame(viewer, frameOf(first));
  }, [page, pending]);

  const root = selected.function;
  return (
    <>
      <div class="toolbar">
        <SearchBox label="Filter functions" name="filter" invalid={!!failure} />
        <span class="quiet clip" role="status">
          {failure?.message ?? (page && plural(page.count, 'function'))}
        </span>
      </div>
      <div class="pane" style={{ flex: listHeight === undefined ? '5 1 0' : `0 1 ${listHeight}px` }}>
        <ModelTable
          label="Functions"
          table={table}
          selected={pending ? undefined : page?.selected}
          onSelect={row => selectFrame(viewer, frameOf(row))}
        />
      </div>
      <Splitter label="Height of the function list" axis="y" onResize={setListHeight} />
      <div class="panes" style={{ flex: '4 1 0' }} key={root}>
        {root > 0 && <Relatives title="Back Traces" tree={{ tree: 'callers', root }} />}
        {root > 0 && <Relatives title="Merged Callees" tree={{ tree: 'callees', root }} />}
      </div>
    </>
  );
}

export const functionsView: View = {
  id: 'functions',
  title: 'Functions',
  icon: 'functions',
  Component: FunctionsView,
  frameAction: 'Show in Function List',
  command: reportCommand('functions', '', 'total'),
  keys: [
    ['a–z /', 'Filter the list'],
    ['Enter', 'Jump to source'],
  ],
};
