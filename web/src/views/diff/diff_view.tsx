/** Two sides compared: the verdict, the flame graph, and the tables. */
import { useState } from 'preact/hooks';
import type { Answer } from '../../engine/protocol';
import { useAnswer } from '../../engine/use_answer';
import { has } from '../../state/options';
import { useViewer } from '../../state/viewer';
import { Button, Choices, Notice } from '../../widgets/controls';
import { capitalized } from '../../widgets/format';
import { attempt, copyText } from '../../widgets/menu';
import { SearchBox } from '../../widgets/search_box';
import { Splitter } from '../../widgets/splitter';
import type { View } from '../registry';
import { DiffFlame } from './diff_flame';
import { DiffFunctions, DiffLines } from './diff_tables';
import { changeKinds, selectCompared, selectionOf } from './protocol';

function Verdict({ verdict, outcome, causes, notes }: Answer<'diff'>) {
  const viewer = useViewer();
  return (
    <header class="verdict" data-outcome={outcome}>
      <h2>{verdict}</h2>
      <ol>
        {causes.map(cause => (
          <li class="clip" title={`${cause.name} ${cause.text}`}>
            <button onClick={() => selectCompared(viewer, cause)}>
              <i class="dot" data-change={cause.total?.kind} />
              <b>{cause.name}</b>
            </button>{' '}
            {cause.text}
          </li>
        ))}
      </ol>
      <small>{notes.join(' ')}</small>
    </header>
  );
}

function Toolbar() {
  const viewer = useViewer();
  const { engine, store, tab, setting } = viewer;
  const inverted = has(tab.options, 'invert');
  const copy = async () =>
    copyText((await engine.ask('diffExport', { ...selectionOf(viewer), svg: false })).text, 'the comparison');
  return (
    <div class="toolbar">
      <Choices
        label="Widths"
        value={setting('widths')}
        choices={[
          { value: '', label: 'Both', hint: 'Widths are the mean of both sides, so removed code shows too' },
          { value: 'base', label: 'Base' },
          { value: 'new', label: 'New' },
        ]}
        onChange={widths => store.configure({ widths })}
      />
      <div class="choices">
        <Button label="Inverted" pressed={inverted} onClick={() => store.setSwitch('invert', !inverted)} />
      </div>
      <Button
        label="1:1"
        hint="Show the whole graph. A double click zooms in"
        disabled={!setting('focus')}
        onClick={() => store.configure({ focus: '' })}
      />
      <div class="legend">
        {changeKinds.map(kind => (
          <span>
            <i class="dot" data-change={kind} />
            {capitalized(kind)}
          </span>
        ))}
      </div>
      <span class="spacer" />
      <Button label="Copy as Markdown" icon="copy" onClick={() => attempt(copy)} />
      <SearchBox label="Filter functions" name="filter" />
    </div>
  );
}

function DiffView() {
  const viewer = useViewer();
  const [height, setHeight] = useState<number>();
  const { answer, failure } = useAnswer('diff', selectionOf(viewer));
  if (failure) return <Notice {...failure} alert />;
  if (!answer) return null;
  return (
    <>
      <Verdict {...answer} />
      <Toolbar />
      <div class="pane" style={{ flex: height === undefined ? '6 1 0' : `0 1 ${height}px` }}>
        <DiffFlame />
      </div>
      <Splitter label="Height of the graph" axis="y" onResize={setHeight} />
      <div class="panes" style={{ flex: '5 1 0' }}>
        <DiffFunctions />
        <DiffLines />
      </div>
    </>
  );
}

export const diffView: View = {
  id: 'diff',
  title: 'Comparison',
  icon: 'compare',
  Component: DiffView,
  suits: overview => overview.isComparison,
  hasOwnTimeline: true,
  selectsItself: true,
  command: ({ setup }) => [
    'diff',
    ...setup.runs.flatMap(({ isNew, file }) => [isNew ? '--new' : '--base', file || 'FILE']),
  ],
  keys: [['a–z /', 'Filter the functions']],
};
