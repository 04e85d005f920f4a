import { useAnswer } from '../engine/use_answer';
import { useViewer } from '../state/viewer';
import { Button, Choices } from '../widgets/controls';
import { attempt } from '../widgets/menu';
import { focusView } from '../widgets/search_box';
import { CallTree, useOpenCalls } from './call_tree';
import { selectFrame } from './frame_actions';
import type { View } from './registry';

function Toolbar({ onHotPath, onCollapse }: { onHotPath: () => void; onCollapse: () => void }) {
  const { store, tree } = useViewer();
  return (
    <div class="toolbar">
      <Choices
        label="Direction"
        value={tree.tree}
        choices={[
          { value: 'top-down', label: 'Top-down' },
          { value: 'bottom-up', label: 'Bottom-up' },
        ]}
        onChange={value => store.setSwitch('invert', value === 'bottom-up')}
      />
      <Button
        label="Expand hot path"
        hint="Open the costliest calls below the selection (*)"
        icon="hot"
        onClick={onHotPath}
      >
        Expand hot path
      </Button>
      <Button label="Collapse all" onClick={onCollapse} />
    </div>
  );
}

function TreeView() {
  const viewer = useViewer();
  const { options, tree, selected } = viewer;
  const calls = useOpenCalls(tree);
  const located = useAnswer('locate', { options, ...tree, ...selected });
  const path = located.pending ? undefined : located.answer?.path;
  const onHotPath = async () => {
    selectFrame(viewer, await calls.openHotPath(path ?? ''));
    focusView();
  };
  const onCollapse = () => {
    selectFrame(viewer, { function: 0 });
    calls.closeAll();
  };
  return (
    <>
      <Toolbar onHotPath={() => attempt(onHotPath)} onCollapse={onCollapse} />
      <CallTree label="Call tree" {...{ tree, calls, path }} onSelect={frame => selectFrame(viewer, frame)} />
    </>
  );
}

/** What is open belongs to one shape of tree, so another shape starts afresh. */
function FreshTreeView() {
  return <TreeView key={JSON.stringify(useViewer().tab.options)} />;
}

export const treeView: View = {
  id: 'tree',
  title: 'Call Tree',
  icon: 'tree',
  Component: FreshTreeView,
  frameAction: 'Show in Call Tree',
  command: ({ setup }) => ['report', ...setup.files, '--view', 'tree'],
  keys: [
    ['↑ ↓', 'Select a row'],
    ['→ ←', 'Expand; collapse or go to the parent'],
    ['*', 'Expand the hot path'],
  ],
};
