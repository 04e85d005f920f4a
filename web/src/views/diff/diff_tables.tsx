/** The change by function, and by line of the selected one. */
import { useLayoutEffect } from 'preact/hooks';
import { useAnswer } from '../../engine/use_answer';
import { useViewer } from '../../state/viewer';
import { baseName } from '../../widgets/format';
import { Table, useRowWindow, type Column } from '../../widgets/table';
import { FrameName } from '../table/cells';
import { highlight } from '../source/highlight';
import { comparedFunction, selectCompared, selectionOf, type Change, type Compared, type Line } from './protocol';

function Delta({ change }: { change: Change | undefined }) {
  return (
    change && (
      <span
        class="delta"
        data-change={change.kind}
        title={`${change.base} → ${change.new}, ${change.shares} of the total`}
      >
        {change.kind === 'noise' && '~'}
        {change.delta}
        <b>{change.relative}</b>
      </span>
    )
  );
}

const costColumns = (cost: 'self' | 'total', title: string): Column<Compared>[] => [
  { title: `Base ${cost}`, width: '84px', class: 'number quiet', sort: `base-${cost}`, cell: row => row[cost]?.base },
  {
    title: `${title} change`,
    width: '144px',
    class: 'number',
    sort: `${cost}-change`,
    cell: row => <Delta change={row[cost]} />,
  },
];

const functionColumns: Column<Compared>[] = [
  ...costColumns('self', 'Self'),
  ...costColumns('total', 'Total'),
  { title: 'Total share', width: '118px', class: 'number quiet', sort: 'total', cell: row => row.total?.shares },
  {
    title: 'Function',
    width: 'minmax(0, 1fr)',
    class: 'frame',
    sort: 'name',
    cell: row => <FrameName row={row} />,
  },
];

export function DiffFunctions() {
  const viewer = useViewer();
  const { store, setting } = viewer;
  const [window, setWindow] = useRowWindow();
  const [sort, reversed, search] = [setting('rank'), !!setting('backwards'), setting('filter')];
  const question = { ...selectionOf(viewer), ...window, sort, reversed, search, function: comparedFunction(viewer) };
  const { answer: page, failure, pending } = useAnswer('diffFunctions', question);
  useLayoutEffect(() => {
    if (!pending && page?.rows[0] && question.function < 0) selectCompared(viewer, page.rows[0]);
  }, [page, pending]);

  // A third click returns to the ranking.
  const onSort = (key: string) =>
    store.configure({
      rank: key === sort && reversed ? '' : key,
      backwards: key === sort && !reversed ? 'yes' : '',
      compared: '',
    });
  return (
    <div class="pane diff-functions">
      {failure && <p class="absent quiet">{failure.message}</p>}
      <Table
        label="Changed functions"
        columns={functionColumns}
        page={page}
        selected={pending ? undefined : page?.selected}
        sorted={{ key: sort, ascending: (sort === 'name') !== reversed, onSort }}
        onWindow={setWindow}
        onSelect={row => selectCompared(viewer, row)}
      />
    </div>
  );
}

const lineColumns: Column<Line>[] = [
  { title: 'Change', width: '144px', class: 'number', cell: row => <Delta change={row.total} /> },
  { title: 'Line', width: '62px', class: 'number gutter', cell: row => `${row.mark}${row.line || '?'}` },
  {
    title: 'Source',
    width: 'minmax(0, 1fr)',
    cell: row => (
      <code class="clip" title={row.text}>
        {highlight(row.text)}
      </code>
    ),
  },
];

/** Without the indentation that all share. */
function outdent(rows: Line[]): Line[] {
  const least = rows.reduce((least, { text }) => (text.trim() ? Math.min(least, text.search(/\S/)) : least), 80);
  return rows.map(row => ({ ...row, text: row.text.slice(least) }));
}

export function DiffLines() {
  const viewer = useViewer();
  const selected = comparedFunction(viewer);
  const { answer } = useAnswer('diffLines', selected < 0 ? undefined : { ...selectionOf(viewer), function: selected });
  const rows = outdent(answer?.rows ?? []);
  return (
    <section class="pane diff-lines">
      <h3 class="clip">
        {answer?.name} <small>{baseName(answer?.file ?? '')}</small>
      </h3>
      {rows.length ? (
        <Table
          key={answer?.function}
          label="Changed lines"
          columns={lineColumns}
          page={{ count: rows.length, first: 0, rows }}
          selected={rows.findIndex(row => row.total && row.total.kind !== 'noise')}
          rowAttributes={row => ({ 'data-mark': row.mark })}
        />
      ) : (
        answer && <p class="absent quiet">The profiles have no source lines for this function.</p>
      )}
    </section>
  );
}
