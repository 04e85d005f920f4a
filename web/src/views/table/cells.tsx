/** The cells of any view's table. The engine has spelled them already. */
import type { ComponentChildren } from 'preact';
import type { Cell, Drawn, FittedColumn, FrameKind } from '../../engine/protocol';
import { baseName, kindTitles } from '../../widgets/format';
import { Icon } from '../../widgets/icon';
import { characterWidth, type Column } from '../../widgets/table';

export function FrameName({ row }: { row: { name: string; kind: FrameKind; inlined?: boolean } }) {
  return (
    <>
      <i class={`dot ${row.kind} ${row.inlined ? 'inlined' : ''}`} title={kindTitles[row.kind]} />
      <bdi class="name clip" title={row.name}>
        {row.name}
      </bdi>
      {row.inlined && <span class="tag">inlined</span>}
    </>
  );
}

/** Where there is no room, the file's name gives way to the line. */
export function Location({ file, line }: { file: string; line: number }) {
  return (
    <span class="location quiet" title={file}>
      <span class="clip">{baseName(file)}</span>
      {file && line > 0 && `:${line}`}
    </span>
  );
}

interface CellProps {
  cell: Cell | undefined;
  /** A class that sets --kind, for a bar. */
  kind?: string;
  isName?: boolean;
  width?: number;
}

export function CellView({ cell, kind = '', isName, width }: CellProps) {
  const style = { flex: width && `0 0 ${width * characterWidth}px` };
  if (!cell) return <span style={style} />;
  if (cell.bar !== undefined) {
    return (
      <span class={`bar ${kind}`} style={style} aria-hidden="true">
        <i style={{ width: `${100 * cell.bar}%` }} />
      </span>
    );
  }
  if (cell.isFigure) {
    return (
      <span class={`number ${cell.style}-text`} style={style}>
        {cell.text.replace(' us', ' µs')}
      </span>
    );
  }
  if (cell.file) return <Location file={cell.file} line={cell.line ?? 0} />;
  if (cell.kind) return <FrameName row={{ ...cell, name: cell.text, kind: cell.kind }} />;
  return (
    <bdi class={`clip ${isName ? 'name' : ''} ${cell.style}-text`} title={cell.text}>
      {cell.prefix}
      {cell.text}
      {cell.note && <span class="quiet">{cell.note}</span>}
    </bdi>
  );
}

export const kindOf = (row: Drawn): string | undefined => row.cells.find(cell => cell.kind)?.kind;

export const outlineAttributes = ({ outline }: Drawn) => ({
  'aria-level': outline.depth + 1,
  'aria-expanded': outline.hasChildren ? outline.open : undefined,
});

const indent = 14;
/** As a multiple of a digit's. */
const letterWidth = 1.15;
/** Other text gives way before a name does. */
const nameWidth = 'minmax(min(215px, 36%), 1fr)';

export function Twisty({ row, levels, onClick }: { row: Drawn; levels: number; onClick: () => void }) {
  return (
    <span
      class="twisty"
      style={{ marginLeft: `min(${levels * indent}px, max(100% - 220px, ${Math.min(levels, 1) * indent}px))` }}
      onClick={() => row.outline.hasChildren && onClick()}
      onDblClick={event => event.stopPropagation()}
    >
      {row.outline.hasChildren && <Icon name={row.outline.open ? 'down' : 'right'} />}
    </span>
  );
}

/** `nameOf` gets what the main column would hold, and may add to it. */
export function toColumns<Row>(
  fitted: FittedColumn[] = [],
  nameOf: (row: Drawn<Row>, name: ComponentChildren) => ComponentChildren,
): Column<Drawn<Row>>[] {
  const groups: [FittedColumn, ...FittedColumn[]][] = [];
  for (const column of fitted) {
    const last = groups.at(-1);
    if (last && !column.title) last.push(column);
    else groups.push([column]);
  }
  return groups.map(group => {
    const [{ title, sort, isMain, isFigure }] = group;
    const pixels = characterWidth * group.reduce((sum, { width }) => sum + width + 2, 0);
    const content = (row: Drawn<Row>) =>
      group.flatMap(({ index, width }) => {
        const cells = row.cells.filter(cell => cell.column === index);
        return isFigure ? (
          <CellView cell={cells[0]} kind={kindOf(row)} width={width} />
        ) : (
          cells.map((cell, place) => <CellView cell={cell} isName={isMain && !place} />)
        );
      });
    return {
      title,
      sort,
      width: isMain ? nameWidth : isFigure ? `${pixels}px` : `minmax(0, ${pixels * letterWidth}px)`,
      class: isMain ? 'frame' : !isFigure ? '' : group.length > 1 ? 'number parts' : 'number',
      cell: row => (isMain ? nameOf(row, content(row)) : content(row)),
    };
  });
}
