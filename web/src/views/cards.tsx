/** What the summary's cards are made of. */
import type { ComponentChildren } from 'preact';
import type { Drawn, Tables } from '../engine/protocol';
import type { Viewer } from '../state/viewer';
import { formatShare } from '../widgets/format';
import { handleKey } from '../widgets/keys';
import { below } from '../widgets/menu';
import { frameKeys, frameOf, openFrameMenu, showFrame, type FrameRef } from './frame_actions';
import { CellView, kindOf } from './table/cells';
import { useTable } from './table/model_table';

export function Card({ title, detail, children }: { title: string; detail?: string; children: ComponentChildren }) {
  return (
    <section class="card" aria-label={title}>
      <h3>
        {title} <small>{detail}</small>
      </h3>
      {children}
    </section>
  );
}

interface FrameButtonProps {
  viewer: Viewer;
  frame: FrameRef;
  /** Where a click shows the frame. */
  view: string;
  class?: string;
  children: ComponentChildren;
}

/** A frame with its menu and keys; by default as a `.ranked` row. */
export function FrameButton({ viewer, frame, view, class: style = 'ranked', children }: FrameButtonProps) {
  return (
    <button
      class={style}
      onClick={() => showFrame(viewer, frame, view)}
      onContextMenu={event => {
        event.preventDefault();
        openFrameMenu(viewer, frame, event);
      }}
      onKeyDown={event => {
        const at = below(event.currentTarget);
        handleKey(event, { ...frameKeys(viewer, frame), '.': () => openFrameMenu(viewer, frame, at) });
      }}
    >
      {children}
    </button>
  );
}

interface RankingProps {
  viewer: Viewer;
  table: keyof Tables;
  /** Where a click shows a row's frame, and in which window if not in this one. */
  view?: string;
  target?: Viewer;
}

const mostRanked = 8;

/** The first rows of a table whose columns are a share, a value, a bar, a name and what else is known. */
export function Ranking({ viewer, table, view = 'functions', target = viewer }: RankingProps) {
  const rows = useTable<{ state?: string }>(viewer, { table }).page?.rows.slice(0, mostRanked);
  const content = (row: Drawn<{ state?: string }>) => {
    const kind = row.state ? `state-${row.state}` : kindOf(row);
    const [share, value, bar] = [0, 1, 2].map(column => row.cells.find(cell => cell.column === column));
    const [name, ...tags] = row.cells.filter(cell => !cell.isFigure);
    const place = tags.pop();
    return [
      ...[bar, share, value].map(cell => <CellView {...{ cell, kind }} />),
      <span class="frame">
        <CellView cell={name} isName />
        {tags.map(({ text }) => (
          <span class="tag">{text}</span>
        ))}
      </span>,
      <CellView cell={place} />,
    ];
  };
  return (
    <>
      {rows?.map(row =>
        row.subject.function ? (
          <FrameButton viewer={target} frame={frameOf(row)} view={view}>
            {content(row)}
          </FrameButton>
        ) : (
          <div class="ranked">{content(row)}</div>
        ),
      )}
    </>
  );
}

interface PartsProps {
  parts: { kind: string; title: string; value: number }[];
  /** By default, values are shown as shares. */
  format?: (value: number) => string;
}

/** One bar that is divided among the parts, and its legend. */
export function Parts({ parts, format }: PartsProps) {
  const total = parts.reduce((sum, { value }) => sum + value, 0);
  return (
    <>
      <div class="stacked">
        {parts.map(({ kind, value }) => (
          <i class={kind} style={{ flexGrow: value / total }} />
        ))}
      </div>
      <div class="legend">
        {parts.map(({ kind, title, value }) => (
          <span>
            <i class={`dot ${kind}`} />
            {title} <b>{format?.(value) ?? formatShare(value, total)}</b>
          </span>
        ))}
      </div>
    </>
  );
}
