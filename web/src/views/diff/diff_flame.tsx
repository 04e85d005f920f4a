/** The differential flame graph. The tables below it give the keyboard the same figures. */
import { useMemo, useRef, useState } from 'preact/hooks';
import { useAnswer } from '../../engine/use_answer';
import { has } from '../../state/options';
import { useViewer } from '../../state/viewer';
import { prepareCanvas, theme, useSize, type Point } from '../../widgets/measure';
import { Tip } from '../../widgets/tip';
import { fitLabel } from '../flame/label';
import { rowHeight } from '../flame/paint';
import { comparedFunction, selectCompared, selectionOf, type Box } from './protocol';

const leastLabelWidth = 24;
const leastFigureWidth = 100;
const figureWidth = 48;

function Tooltip({ box: { name, total }, at }: { box: Box; at: Point }) {
  if (!total) return null;
  const figures = {
    base: total.base,
    new: total.new,
    change: total.delta + (total.margin && ` ± ${total.margin}`),
    'of total': total.shares,
  };
  return (
    <Tip at={at} title={name} figures={Object.entries(figures)}>
      <p>
        <i class="dot" data-change={total.kind} />
        {total.kind === 'noise' ? 'within noise' : total.kind}: {total.relative}
      </p>
    </Tip>
  );
}

const ruler = prepareCanvas(document.createElement('canvas'), { width: 1, height: 1 });
ruler.font = `12px ${theme.value.get('sans')}`;

/** Shortened as in the flame graph. */
function Label({ box: { name, total }, room }: { box: Box; room: number }) {
  const figure = total && total.kind !== 'noise' && room >= leastFigureWidth && total.relative;
  return (
    <>
      {figure && <b>{figure} </b>}
      {fitLabel(ruler, name, figure ? room - figureWidth : room)}
    </>
  );
}

/** As the engine takes it for `focus`. */
function pathTo(box: Box | undefined, boxes: Box[]): string {
  const byNode = new Map(boxes.map(each => [each.node, each]));
  const steps = [];
  for (; box?.node; box = byNode.get(box.parent)) steps.push(box.function);
  return steps.reverse().join('.');
}

export function DiffFlame() {
  const viewer = useViewer();
  const { store, setting } = viewer;
  const scroller = useRef<HTMLDivElement>(null);
  const { width } = useSize(scroller);
  const [hovered, setHovered] = useState<{ box: Box; at: Point }>();
  const upward = has(viewer.tab.options, 'invert');
  const question = { ...selectionOf(viewer), upward, widths: setting('widths'), focus: setting('focus'), width };
  const { answer } = useAnswer('diffFlame', width ? question : undefined);
  const boxes = answer?.boxes ?? [];
  const selected = comparedFunction(viewer);
  const rows = boxes.reduce((most, box) => Math.max(most, box.depth + 1), 0);

  // The pointer moves often, and leaves these as they are.
  const elements = useMemo(
    () =>
      boxes.map((box, index) => (
        <div
          data-index={index}
          data-change={box.total?.kind ?? 'noise'}
          aria-current={box.function === selected}
          style={{
            left: `${100 * box.start}%`,
            width: `${100 * box.width}%`,
            top: box.depth * rowHeight,
            '--strength': `${box.total?.strength}%`,
          }}
        >
          {box.width * width >= leastLabelWidth && <Label box={box} room={box.width * width - 9} />}
        </div>
      )),
    [answer, selected],
  );

  const boxAt = ({ target }: MouseEvent) =>
    boxes[Number((target as HTMLElement).closest<HTMLElement>('[data-index]')?.dataset.index)];
  const onPointerMove = (event: PointerEvent) => {
    const box = boxAt(event);
    setHovered(box && { box, at: event });
  };
  return (
    <div class="diff-flame" ref={scroller} role="img" aria-label="Differential flame graph">
      <div
        style={{ height: rows * rowHeight }}
        onPointerMove={onPointerMove}
        onPointerLeave={() => setHovered(undefined)}
        onClick={event => selectCompared(viewer, boxAt(event) ?? { function: selected })}
        onDblClick={event => store.configure({ focus: pathTo(boxAt(event), boxes) })}
      >
        {elements}
      </div>
      {answer?.cut && <p class="quiet">There is more below. Zoom in to see it.</p>}
      {hovered && <Tooltip {...hovered} />}
    </div>
  );
}
