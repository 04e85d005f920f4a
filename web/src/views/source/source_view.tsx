import { useLayoutEffect, useState } from 'preact/hooks';
import type { Annotation } from '../../engine/protocol';
import { useAnswer, useData } from '../../engine/use_answer';
import { withOption } from '../../state/options';
import { useViewer } from '../../state/viewer';
import { Choices, Notice, Select } from '../../widgets/controls';
import { Splitter } from '../../widgets/splitter';
import { editorLinks } from '../editor_links';
import { selectFrame, showFrame } from '../frame_actions';
import type { View } from '../registry';
import { costliest, Listing, onSameLine, useListedRows, type ListedRow } from './listing';

/** The costliest functions, the user's own first, and the selected one. Selects one if there is none. */
function FunctionChoice() {
  const viewer = useViewer();
  const { options, fullNames } = viewer;
  const id = viewer.selected.function;
  const costliestRows = { sort: 'self', count: 40 };
  const rows = useData('functions', options, costliestRows)?.rows;
  const frame = useAnswer('frame', { options, function: id }).answer;
  const own = useData('functions', withOption(options, 'hide-library', true), costliestRows)?.rows;
  const ownFirst = [...(own ?? []).filter(row => row.kind === 'user' && row.self), ...(rows ?? [])];
  const functions = [
    ...new Map(ownFirst.filter(row => row.kind !== 'synthetic').map(row => [row.subject.function, row])).values(),
  ];
  useLayoutEffect(() => {
    const first = functions.find(row => row.kind === 'user' && row.file) ?? functions[0];
    if (!id && own && first) selectFrame(viewer, { function: first.subject.function });
  }, [rows, own, id]);

  const choices = functions.map(row => ({ value: String(row.subject.function), label: row.name }));
  if (frame?.function && !functions.some(row => row.subject.function === frame.function)) {
    choices.unshift({ value: String(frame.function), label: fullNames ? frame.name : frame.shortName });
  }
  const onChange = (value: string) => showFrame(viewer, { function: Number(value) }, 'source');
  return <Select label="Function" value={String(frame?.function)} choices={choices} onChange={onChange} />;
}

/** One row is chosen, on either side. The other side follows to the costliest row of the same line. */
function useCursor(lines: ListedRow[], instructions: ListedRow[], firstLine: number) {
  const [choice, setChoice] = useState<{ rows: ListedRow[]; index: number }>();
  const isLine = (row: ListedRow) => row.kind === 'line';
  const valid = choice?.rows === lines || choice?.rows === instructions;
  const named = costliest(lines, row => isLine(row) && firstLine > 0 && row.line === firstLine);
  const { rows, index } = valid ? choice : { rows: lines, index: named < 0 ? costliest(lines, isLine) : named };
  const row = rows[index];
  return {
    row,
    line: rows === lines ? index : costliest(lines, other => isLine(other) && onSameLine(other, row)),
    instruction:
      rows === instructions ? index : costliest(instructions, other => !!other.address && onSameLine(other, row)),
    choose: (rows: ListedRow[]) => (index: number) => setChoice({ rows, index }),
  };
}

function lackOf(source: Annotation | undefined, assembly: Annotation | undefined): string {
  const lacking = [source?.hasText === false && 'source', assembly?.hasText === false && 'machine code'].filter(
    Boolean,
  );
  return lacking.length ? `The profile carries no ${lacking.join(' or ')} for this function` : '';
}

/** Side by side, in a narrower window than this, neither listing can be read. */
const roomForBoth = 1280;

function usualLayout(source: Annotation | undefined, assembly: Annotation | undefined): string {
  if (assembly?.hasText === false) return 'source';
  if (source?.hasText === false) return 'assembly';
  return innerWidth < roomForBoth ? 'source' : 'both';
}

function SourceView() {
  const { store, options, selected, setting, format } = useViewer();
  const ask = (assembly: boolean) =>
    selected.function ? { options, function: selected.function, assembly } : undefined;
  const source = useAnswer('annotation', ask(false)).answer;
  const assembly = useAnswer('annotation', ask(true)).answer;
  const [lines, instructions] = [useListedRows(source), useListedRows(assembly)];
  const cursor = useCursor(lines, instructions, Number(setting('line')));
  const [sourceWidth, setSourceWidth] = useState<number>();
  const layout = setting('code') || usualLayout(source, assembly);
  const shared = { total: source?.total ?? 0, related: cursor.row };

  return (
    <>
      <div class="toolbar">
        <FunctionChoice />
        <span class="clip" role="status">
          {source && (
            <>
              <b>{format(source.total)}</b> total, <b>{format(source.self)}</b> self
            </>
          )}
          <span class="quiet lack">{lackOf(source, assembly)}</span>
        </span>
        <span class="spacer" />
        {editorLinks(cursor.row?.file ?? '', cursor.row?.line ?? 0).map(
          ({ label, href, unavailable }) =>
            !unavailable && (
              <a class="button" href={href} title={`Open this line in ${label}`}>
                {label} ↗
              </a>
            ),
        )}
        <Choices
          label="Layout"
          value={layout}
          choices={[
            { value: 'source', label: 'Source' },
            { value: 'both', label: 'Both' },
            { value: 'assembly', label: 'Assembly' },
          ]}
          onChange={code => store.configure({ code })}
        />
      </div>
      {source?.rows.length === 0 ? (
        <Notice message="This function has no samples in the selection" />
      ) : (
        <div class="panes listings">
          {layout !== 'assembly' && (
            <div
              class="pane"
              style={{ flex: sourceWidth === undefined || layout !== 'both' ? '4 1 0' : `0 1 ${sourceWidth}px` }}
            >
              <Listing
                assembly={false}
                rows={lines}
                selected={cursor.line}
                onSelect={cursor.choose(lines)}
                {...shared}
              />
            </div>
          )}
          {layout === 'both' && <Splitter label="Width of the source" axis="x" onResize={setSourceWidth} />}
          {layout !== 'source' && (
            <div class="pane" style={{ flex: '3 1 0' }}>
              <Listing
                assembly
                rows={instructions}
                selected={cursor.instruction}
                onSelect={cursor.choose(instructions)}
                {...shared}
              />
            </div>
          )}
        </div>
      )}
    </>
  );
}

export const sourceView: View = {
  id: 'source',
  title: 'Source',
  icon: 'source',
  Component: SourceView,
  frameAction: 'Jump to Source',
  command: ({ setup, setting }) => [
    'annotate',
    '{function}',
    ...setup.files,
    ...(setting('code') === 'assembly' ? ['--asm'] : []),
  ],
  keys: [['Enter', 'Follow a call or a jump']],
};
