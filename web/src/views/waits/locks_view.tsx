import { useLayoutEffect, useState } from 'preact/hooks';
import type { Deadlock, Drawn, LockRow } from '../../engine/protocol';
import { useData } from '../../engine/use_answer';
import { inMetric, useViewer, type Viewer } from '../../state/viewer';
import { Button, Notice } from '../../widgets/controls';
import { Icon } from '../../widgets/icon';
import { focusView } from '../../widgets/search_box';
import { Splitter } from '../../widgets/splitter';
import { FrameButton } from '../cards';
import type { View } from '../registry';
import { Location } from '../table/cells';
import { ModelTable, narrowTo, useTable } from '../table/model_table';
import { reportCommand } from '../table/report_view';

function DeadlockAlert({ viewer, deadlock }: { viewer: Viewer; deadlock: Deadlock }) {
  return (
    <section class="deadlock" role="alert">
      <h3>
        <Icon name="warning" /> {deadlock.title}
      </h3>
      {deadlock.threads.map(link => (
        <FrameButton viewer={viewer} frame={{ function: link.id, position: link }} view="source" class="link">
          <span class="clip">
            <b>{link.name}</b> {link.tid} waits in {link.stack.at(-1)} for <b>{link.lock}</b>, {link.holder}
          </span>
          <Location {...link} />
        </FrameButton>
      ))}
    </section>
  );
}

interface StacksProps {
  label: 'Waiters' | 'Holders';
  /** In which their frames have cost. */
  viewer: Viewer;
  row: number;
  absent?: string;
}

function Stacks({ label, viewer, row, absent }: StacksProps) {
  const { options } = inMetric(viewer, 'wait');
  const source = { table: 'locks', row, within: label.toLowerCase() } as const;
  const table = useTable({ ...viewer, options }, source, { open: ['0'] });
  return table.page?.count === 0 ? <p class="quiet absent">{absent}</p> : <ModelTable {...{ label, table }} />;
}

function LockDetails({ viewer, lock, row }: { viewer: Viewer; lock: Drawn<LockRow>; row: number }) {
  const absent = lock.kind === 'mutex' ? 'No holder was seen' : 'Holders are known only for mutexes';
  return (
    <div class="panes" key={lock.outline.path}>
      <section class="pane">
        <h3>
          Waiters
          <Button
            label="Show in Flame Graph"
            hint="Show only the waits for this lock"
            onClick={() => narrowTo(viewer, lock)}
          />
        </h3>
        <Stacks label="Waiters" {...{ viewer, row }} />
      </section>
      <section class="pane" style={{ flexGrow: 1.2 }}>
        <h3>
          Holders <small>and where they were while others waited</small>
        </h3>
        <Stacks label="Holders" viewer={inMetric(viewer, 'wall')} {...{ row, absent }} />
      </section>
    </div>
  );
}

function LocksView() {
  const viewer = inMetric(useViewer(), 'wait');
  const [listHeight, setListHeight] = useState<number>();
  const chosen = Math.max(Math.floor(Number(viewer.setting('lock'))) || 0, 0);
  const table = useTable<LockRow>(viewer, { table: 'locks' }, { prefix: 'locks-', index: chosen });
  const deadlocks = useData('deadlocks', viewer.options)?.rows;
  const { page } = table;
  useLayoutEffect(focusView, [!page]);
  if (!page) return null;
  if (!page.current)
    return (
      <Notice message="No thread waited for a lock" advice="A lock that is free when it is taken costs no wait." />
    );
  return (
    <>
      <div class="deadlocks">
        {deadlocks?.map(deadlock => (
          <DeadlockAlert {...{ viewer, deadlock }} />
        ))}
      </div>
      <div class="pane state-lock" style={{ flex: `0 1 ${listHeight ?? 36 + 24 * Math.min(page.count, 6)}px` }}>
        <ModelTable
          label="Locks"
          table={table}
          selected={table.pending ? undefined : page.selected}
          onSelect={(_, index) => viewer.store.configure({ lock: index ? String(index) : '' }, 'adjust')}
        />
      </div>
      <Splitter label="Height of the list of locks" axis="y" onResize={setListHeight} />
      <LockDetails viewer={viewer} lock={page.current} row={Number(page.current.outline.path)} />
    </>
  );
}

export const locksView: View = {
  id: 'locks',
  title: 'Locks',
  icon: 'lock',
  Component: LocksView,
  suits: overview => overview.hasWaits,
  command: reportCommand('locks', 'locks-'),
  keys: [
    ['Enter', "Show a lock's waits in the flame graph, or a frame's source"],
    ['→ ←', 'Open and close a stack'],
  ],
};
