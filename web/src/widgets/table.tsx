/** A table of any length, which has elements only for the rows in view. */
import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Icon } from './icon';
import { handleKey, menuKeys, type KeyActions } from './keys';
import { clamp, useSize, type Point } from './measure';

const rowHeight = 24;
const headerHeight = 28;
/** Rows are fetched in blocks, with one to spare at each end. */
const block = 16;

export interface Column<Row> {
  title: string;
  /** As a grid track. */
  width: string;
  class?: string;
  /** Its key, if the table can be sorted by it. */
  sort?: string;
  cell: (row: Row) => ComponentChildren;
}

export interface RowWindow {
  first: number;
  count: number;
  /** The table's width, in characters. */
  window: number;
}

/** In pixels: that of a digit, with a little to spare. */
export const characterWidth = 7.6;

/** The rows to fetch for a table: give the setter to it as `onWindow`. */
export const useRowWindow = () =>
  useState<RowWindow>({ first: 0, count: 4 * block, window: Math.floor(innerWidth / characterWidth) });

export interface TableProps<Row> {
  label: string;
  role?: 'grid' | 'treegrid';
  columns: Column<Row>[];
  /** Of all `count` rows, those from `first`. */
  page: { count: number; first: number; rows: Row[] } | undefined;
  /** An index, or -1; undefined while it is not known. */
  selected?: number;
  sorted?: { key: string; ascending: boolean; onSort: (key: string) => void };
  rowAttributes?: (row: Row) => Record<`${'aria' | 'data'}-${string}`, unknown>;
  /** Keys for the selected row. */
  keys?: (row: Row) => KeyActions;
  onWindow?: (window: RowWindow) => void;
  onSelect?: (row: Row, index: number) => void;
  onActivate?: (row: Row) => void;
  onMenu?: (row: Row, at: Point) => void;
}

function Header<Row>({ columns, sorted }: Pick<TableProps<Row>, 'columns' | 'sorted'>) {
  return (
    <div class="row heading" role="row">
      {columns.map(({ title, sort, class: style }) => {
        const direction = sort && sort === sorted?.key ? (sorted.ascending ? 'ascending' : 'descending') : undefined;
        return (
          <div role="columnheader" class={style} aria-sort={direction}>
            {sort && sorted ? (
              <button onClick={() => sorted.onSort(sort)}>
                {title}
                {direction && <Icon name={sorted.ascending ? 'up' : 'down'} />}
              </button>
            ) : (
              title
            )}
          </div>
        );
      })}
    </div>
  );
}

/** A row that is far off comes to the middle; a near one just into view. */
function scrollToRow(scroller: HTMLElement, index: number): void {
  const room = scroller.clientHeight - headerHeight - rowHeight;
  const top = index * rowHeight;
  const nearest = clamp(scroller.scrollTop, top - room, top);
  scroller.scrollTop = Math.abs(nearest - scroller.scrollTop) > 2 * rowHeight ? top - room / 2 : nearest;
}

export function Table<Row>(props: TableProps<Row>) {
  const { columns, page, selected, onSelect, onMenu } = props;
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(scroller);
  const [topRow, setTopRow] = useState(0);
  // The cursor moves at once. `owed` means that its row has yet to arrive, and so has not been reported.
  const [cursor, setCursor] = useState({ index: -1, owed: false });
  const count = page?.count ?? 0;
  const rowAt = (index: number) => page?.rows[index - page.first];
  const current = rowAt(cursor.index);

  const visible = Math.ceil(height / rowHeight);
  const first = Math.max(0, (Math.floor(topRow / block) - 1) * block);
  const wanted = (Math.ceil(visible / block) + 3) * block;
  const window = Math.floor((width || innerWidth) / characterWidth);
  useLayoutEffect(() => props.onWindow?.({ first, count: wanted, window }), [first, wanted, window]);

  useLayoutEffect(() => {
    if (selected !== undefined && !cursor.owed) setCursor({ index: selected, owed: false });
  }, [selected]);
  useLayoutEffect(() => {
    if (!scroller.current || cursor.index < 0) return;
    scrollToRow(scroller.current, cursor.index);
    setTopRow(Math.floor(scroller.current.scrollTop / rowHeight));
  }, [cursor.index]);
  useLayoutEffect(() => {
    if (cursor.owed && current) moveTo(cursor.index);
  });

  function moveTo(wantedIndex: number): void {
    if (!count) return;
    const index = clamp(wantedIndex, 0, count - 1);
    const row = rowAt(index);
    setCursor({ index, owed: !row });
    if (row) onSelect?.(row, index);
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.target !== scroller.current) return;
    const by = (rows: number) => () => moveTo(cursor.index + rows);
    const showMenu = () => {
      const box = document.getElementById(`${id}-${cursor.index}`)?.getBoundingClientRect();
      if (current && box) onMenu?.(current, { x: box.left + box.width / 3, y: box.bottom });
    };
    handleKey(event, {
      ArrowDown: by(1),
      ArrowUp: by(-1),
      PageDown: by(visible - 2),
      PageUp: by(2 - visible),
      Home: by(-count),
      End: by(count),
      Enter: () => current && props.onActivate?.(current),
      ...(onMenu && menuKeys(showMenu)),
      ...(current && props.keys?.(current)),
    });
  }

  function renderRow(index: number) {
    const row = rowAt(index);
    if (!row) return null;
    const onContextMenu = (event: MouseEvent) => {
      event.preventDefault();
      moveTo(index);
      onMenu?.(row, event);
    };
    return (
      <div
        key={index}
        id={`${id}-${index}`}
        class="row"
        role="row"
        style={{ top: index * rowHeight }}
        aria-rowindex={index + 2}
        aria-selected={index === cursor.index}
        onClick={() => moveTo(index)}
        onDblClick={() => props.onActivate?.(row)}
        onContextMenu={onMenu && onContextMenu}
        {...props.rowAttributes?.(row)}
      >
        {columns.map(column => (
          <div role="gridcell" class={column.class}>
            {column.cell(row)}
          </div>
        ))}
      </div>
    );
  }

  return (
    <div
      class="table"
      ref={scroller}
      role={props.role ?? 'grid'}
      tabIndex={0}
      aria-label={props.label}
      aria-rowcount={count + 1}
      aria-activedescendant={current ? `${id}-${cursor.index}` : undefined}
      style={{ '--columns': columns.map(column => column.width).join(' ') }}
      onScroll={event => setTopRow(Math.floor(event.currentTarget.scrollTop / rowHeight))}
      onKeyDown={onKeyDown}
    >
      <Header columns={columns} sorted={props.sorted} />
      <div class="rows" role="rowgroup" style={{ height: count * rowHeight }}>
        {Array.from({ length: clamp(count - first, 0, wanted) }, (_, offset) => renderRow(first + offset))}
      </div>
    </div>
  );
}
