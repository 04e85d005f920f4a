/** The flame graph itself: pointer and keys on top of the canvas. */
import type { RefObject } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Span } from '../../state/options';
import { useViewer } from '../../state/viewer';
import { handleKey, menuKeys } from '../../widgets/keys';
import { followDrag, useTheme, type Point } from '../../widgets/measure';
import { focusSearch } from '../../widgets/search_box';
import { panned, wheeled, whole, zoomed } from '../../widgets/zoom';
import { frameKeys, openFrameMenu } from '../frame_actions';
import { pathOf, type Box } from './boxes';
import { FlameCanvas } from './canvas';
import { edgesOf, rowHeight, rowTop } from './paint';
import { inTimeOrder, isIcicle, zoomTo } from './settings';
import { Tooltip } from './tooltip';
import { frameOf, type Graph } from './use_graph';

/** Zooms about the selected box, if there is one in view. */
export function zoomedAtSelection({ boxes, selected, span }: Graph, factor: number): Span {
  const { from, to } = boxes && selected ? boxes.spanOf(selected) : span;
  const anchor = ((from + to) / 2 - span.from) / (span.to - span.from);
  return zoomed(span, factor, anchor > 0 && anchor < 1 ? anchor : 0.5);
}

export function GraphArea({ graph, scroller }: { graph: Graph; scroller: RefObject<HTMLDivElement> }) {
  const viewer = useViewer();
  const theme = useTheme();
  const { boxes, span, size, offset, selected } = graph;
  const icicle = isIcicle(viewer);
  /** The tooltip follows the pointer, or after a key the selection. */
  const [pointer, setPointer] = useState<Point | 'keyboard'>();
  const direct = useRef(false);
  const dragged = useRef(false);
  useLayoutEffect(() => void (direct.current = false));
  useLayoutEffect(() => graph.setOffset(Math.abs(scroller.current?.scrollTop ?? 0)), [icicle, boxes]);

  const corner = (): Point => scroller.current?.getBoundingClientRect() ?? { x: 0, y: 0 };
  function boxAt({ x, y }: Point): Box | undefined {
    const [left, top] = [x - corner().x, y - corner().y];
    const depth = Math.floor(((icicle ? top : size.height - top) + offset) / rowHeight);
    return boxes?.at(depth, span.from + (left / size.width) * (span.to - span.from));
  }

  function pointOn(box: Box): Point {
    const [left, right] = boxes ? edgesOf({ boxes, span, size }, box) : [0, 0];
    const top = rowTop({ icicle, size, offset }, box.depth);
    return { x: corner().x + Math.min(left + 24, (left + right) / 2), y: corner().y + top + rowHeight / 2 };
  }

  function steer(moved: Span | undefined): void {
    if (!moved) return;
    direct.current = true;
    zoomTo(viewer, moved, 'adjust');
  }

  function showMenu(box: Box | undefined, at: Point): void {
    if (!box) return;
    graph.select(box);
    setPointer(undefined);
    const searchHere = () => {
      viewer.store.configure({ scope: pathOf(box) });
      focusSearch();
    };
    openFrameMenu(viewer, frameOf(viewer, box), at, [
      { label: 'Zoom to Frame', shortcut: 'Enter', run: () => graph.focus(box) },
      ...(inTimeOrder(viewer) ? [] : [{ label: 'Search in Subtree', run: searchHere }]),
    ]);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const move = (next: (box: Box) => Box | undefined) => () => {
      const box = selected ? next(selected) : boxes?.rows[0]?.[0];
      setPointer('keyboard');
      if (!box) return;
      graph.select(box);
      graph.showRow({ depth: box.depth, room: 2 });
    };
    const [toChild, toParent] = [move(box => boxes?.widestChild(box)), move(box => box.parent)];
    handleKey(event, {
      ArrowUp: icicle ? toParent : toChild,
      ArrowDown: icicle ? toChild : toParent,
      ArrowLeft: move(box => boxes?.neighbour(box, -1)),
      ArrowRight: move(box => boxes?.neighbour(box, 1)),
      'Shift+ArrowLeft': () => zoomTo(viewer, panned(span, -0.25), 'adjust'),
      'Shift+ArrowRight': () => zoomTo(viewer, panned(span, 0.25), 'adjust'),
      '+': () => zoomTo(viewer, zoomedAtSelection(graph, 0.5)),
      '=': () => zoomTo(viewer, zoomedAtSelection(graph, 0.5)),
      '-': () => zoomTo(viewer, zoomedAtSelection(graph, 2)),
      '0': () => zoomTo(viewer, whole),
      Enter: () => selected && graph.focus(selected),
      Escape: () =>
        pointer === 'keyboard' ? setPointer(undefined) : viewer.store.configure({ search: '', scope: '' }),
      ...menuKeys(() => selected && showMenu(selected, pointOn(selected))),
      ...(selected && frameKeys(viewer, frameOf(viewer, selected))),
    });
  }

  function onPointerDown(event: PointerEvent): void {
    dragged.current = false;
    if (event.offsetX >= size.width) return; // on the scroll bar
    const top = scroller.current?.scrollTop ?? 0;
    const onMove = (moved: Point) => {
      steer(panned(span, -moved.x / size.width));
      scroller.current?.scrollTo({ top: top - moved.y });
    };
    followDrag(event, onMove, wasDragged => (dragged.current = wasDragged));
  }

  const onBox = (action: (box: Box) => void) => (event: MouseEvent) => {
    const box = boxAt(event);
    if (box && !dragged.current) action(box);
  };
  const hovered = pointer && pointer !== 'keyboard' ? boxAt(pointer) : undefined;
  const explained = pointer === 'keyboard' ? selected : hovered;
  return (
    <div class="flame">
      {boxes && (
        <FlameCanvas scene={{ boxes, span, size, icicle, offset, theme, selected, hovered }} direct={direct.current} />
      )}
      <div
        class={`graph ${icicle ? '' : 'upward'}`}
        ref={scroller}
        role="application"
        aria-label="Flame graph"
        tabIndex={0}
        data-drawn={boxes && ''}
        onScroll={event => graph.setOffset(Math.abs(event.currentTarget.scrollTop))}
        onWheel={event => steer(wheeled(span, event, event.currentTarget))}
        onPointerMove={event => setPointer(event.buttons ? undefined : event)}
        onPointerLeave={() => setPointer(undefined)}
        onBlur={() => setPointer(undefined)}
        onClick={onBox(graph.select)}
        onDblClick={onBox(graph.focus)}
        onContextMenu={event => {
          event.preventDefault();
          showMenu(boxAt(event), event);
        }}
        {...{ onKeyDown, onPointerDown }}
      >
        <div style={{ height: ((boxes?.rows.length ?? 0) + 1) * rowHeight }} />
      </div>
      <span class="unseen" aria-live="polite">
        {selected?.name}
      </span>
      {boxes && explained && pointer && (
        <Tooltip box={explained} total={boxes.total} at={pointer === 'keyboard' ? pointOn(explained) : pointer} />
      )}
    </div>
  );
}
