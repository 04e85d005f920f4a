/** Any view of `sear report` that has no code of its own in the page: a table, or a document with tables in it. */
import type { Block, ReportView } from '../../engine/protocol';
import { useAnswer } from '../../engine/use_answer';
import { inMetric, useViewer, type Viewer } from '../../state/viewer';
import { CopyButton, Prose } from '../../widgets/controls';
import { SearchBox } from '../../widgets/search_box';
import type { View } from '../registry';
import { ModelTable, useTable } from './model_table';

const mostRowsInDocument = 12;

/** The figures stay those of the selection; only the way to a frame leads to the view's metric. */
function useViewerOf({ metric }: ReportView): Viewer {
  const viewer = useViewer();
  return metric ? { ...inMetric(viewer, metric), options: viewer.options } : viewer;
}

function TableView({ view }: { view: ReportView }) {
  const viewer = useViewerOf(view);
  const prefix = `${view.name}-`;
  const search = viewer.setting(`${prefix}filter`);
  const table = useTable(viewer, { table: view.table }, { prefix, search, open: [] });
  return (
    <>
      <div class="toolbar">
        <SearchBox label={`Filter ${view.name}`} name={`${prefix}filter`} invalid={!!table.failure} />
        <span class="quiet clip" role="status">
          <Prose text={table.failure?.message ?? table.page?.remark ?? ''} />
        </span>
      </div>
      <ModelTable label={view.title} table={table} />
    </>
  );
}

function TableBlock({ view, block, rows }: { view: ReportView; block: number; rows: number }) {
  const table = useTable(useViewerOf(view), { view: view.name, block }, { prefix: `${view.name}-` });
  return (
    <>
      <div class="pane" style={{ height: 30 + 24 * Math.min(rows, mostRowsInDocument) }}>
        <ModelTable label={table.page?.columns.find(({ isMain }) => isMain)?.title ?? ''} table={table} />
      </div>
      <p class="quiet">{table.page?.remark}</p>
    </>
  );
}

function Words({ kind, label, text, remark, style, labelStyle, indent }: Block) {
  if (kind === 'title' || kind === 'heading') return <h3>{kind === 'title' ? `${label}: ${text}` : text + remark}</h3>;
  const isCommand = kind === 'command' || style === 'command';
  return (
    <p class={`${style}-text`} style={{ marginLeft: `${indent}ch` }}>
      {label && <code class={`${labelStyle}-text`}>{label}</code>}
      {isCommand ? (
        <code class="quiet">{text}</code>
      ) : (
        <span>
          <Prose text={`${text} ${remark}`} />
        </span>
      )}
      {isCommand && <CopyButton text={text} label={`Copy ${text}`} />}
    </p>
  );
}

function DocumentView({ view }: { view: ReportView }) {
  const { options, fullNames, setup } = useViewer();
  const { answer, pending } = useAnswer('document', { options, fullNames, files: setup.files, view: view.name });
  return (
    <div class="summary document" tabIndex={-1}>
      {!pending &&
        answer?.blocks.map((block, index) =>
          block.kind === 'gap' ? (
            <br />
          ) : block.kind === 'table' ? (
            <TableBlock view={view} block={index} rows={block.rows} />
          ) : (
            <Words {...block} />
          ),
        )}
    </div>
  );
}

/** Its command sorts as the table does, whose order is in the setting PREFIXsort. */
export const reportCommand =
  (name: string, prefix: string, usualSort = ''): View['command'] =>
  ({ setup, setting }) => {
    const sort = setting(`${prefix}sort`) || usualSort;
    return ['report', ...setup.files, '--view', name, ...(sort ? ['--sort', sort] : [])];
  };

const made = new Map<string, View>();

/** Always the same one for a name, so that its component is kept. */
export function plainView(view: ReportView): View {
  const Body = view.isDocument ? DocumentView : TableView;
  const plain = made.get(view.name) ?? {
    id: view.name,
    title: view.title,
    Component: () => <Body view={view} />,
    command: reportCommand(view.name, `${view.name}-`),
  };
  made.set(view.name, plain);
  return plain;
}
