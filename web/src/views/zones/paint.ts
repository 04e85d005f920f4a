/** Draws the timeline of zones. */
import { formatDuration } from '../../widgets/format';
import { clamp } from '../../widgets/measure';
import { fitLabel } from '../flame/label';
import { threadStates } from '../waits/protocol';
import { zoneColor } from './colors';
import { sameInstance } from './navigation';
import { frameZone } from './protocol';
import { boxesOf, stepsOf, type Box, type Row, type Scene } from './scene';

type Context = CanvasRenderingContext2D;
type RowOf<Kind> = Extract<Row, { kind: Kind }>;

/** Canvases lose precision far outside their edges. */
const xOf = ({ span, size }: Scene, time: number): number =>
  clamp(((time - span.from) / (span.to - span.from)) * size.width, -4, size.width + 4);

function paintLabel(context: Context, box: Box, left: number, right: number, y: number): void {
  const room = right - left - 8;
  const time = formatDuration(box.duration);
  const label = fitLabel(context, box.name === frameZone ? time : box.name, room);
  context.fillText(label, left + 4, y);
  if (label !== box.name || room < 90) return;
  const timeLeft = left + 12 + context.measureText(label).width;
  context.globalAlpha = 0.6;
  if (timeLeft + 52 < right) context.fillText(time, timeLeft, y);
  context.globalAlpha = 1;
}

function paintSpans(context: Context, scene: Scene, row: RowOf<'lane'>): void {
  const { theme, size } = scene;
  const colors = new Map<string, string>();
  let style = '';
  for (const box of boxesOf(scene.boxes, row.lane)) {
    // Edges on whole pixels need no smoothing, which is most of the cost of narrow boxes.
    const left = Math.round(xOf(scene, box.start));
    const right = Math.round(xOf(scene, box.start + box.duration));
    if (right < 0 || left > size.width) continue;
    const width = Math.max(right - left - (right - left > 3 ? 1 : 0), 1);
    if (!colors.get(box.name)) colors.set(box.name, theme.get(zoneColor(box.name)));
    const color = box.isKept ? (colors.get(box.name) ?? '') : theme.get('unmatched');
    if (style !== color) context.fillStyle = style = color;
    // A crowd is lower, so that it is not taken for one long zone.
    if (box.count > 1) context.fillRect(left, 3, width, row.height - 7);
    else context.fillRect(left, 0, width, row.height - 1);
    if (width > 24 && box.count === 1) {
      context.fillStyle = style = theme.get(box.isKept ? 'on-frame' : 'quiet');
      paintLabel(context, box, Math.max(left, 0), Math.min(right, size.width), row.height / 2);
    }
    if (box.start === scene.selected?.start && sameInstance(scene.selected, { ...box, thread: row.thread.id })) {
      Object.assign(context, { strokeStyle: theme.get('text'), lineWidth: 2 });
      context.strokeRect(left + 1, 1, Math.max(width - 2, 1), row.height - 3);
    }
  }
}

function paintMarks(context: Context, scene: Scene, row: RowOf<'lane'>): void {
  const marks = [...boxesOf(scene.boxes, row.lane)];
  context.fillStyle = scene.theme.get('accent');
  marks.forEach((mark, index) => {
    const x = xOf(scene, mark.start);
    if (x <= -4 || x >= scene.size.width + 4) return;
    context.beginPath();
    context.moveTo(x - 4, 4);
    context.lineTo(x + 4, 4);
    context.lineTo(x, row.height - 3);
    context.fill();
    const room = xOf(scene, marks[index + 1]?.start ?? Infinity) - x - 14;
    if (room > 20) context.fillText(fitLabel(context, mark.name, room), x + 7, row.height / 2);
  });
}

function paintStates(context: Context, scene: Scene, { thread, height }: RowOf<'thread'>): void {
  const { states, theme } = scene;
  const digits = states?.threads[thread.id];
  if (!states || !digits) return;
  const colors = threadStates.map(state => theme.get(`state-${state}`));
  const edge = (bucket: number) =>
    xOf(scene, clamp(states.from + (bucket * (states.to - states.from)) / digits.length, thread.start, thread.end));
  for (const { 0: run, index } of digits.matchAll(/(.)\1*/g)) {
    context.fillStyle = colors[Number(run[0])] ?? '';
    context.fillRect(edge(index), height - 12, edge(index + run.length) - edge(index), 8);
  }
}

function paintCounter(context: Context, scene: Scene, { counter, index, height }: RowOf<'counter'>): void {
  const steps = stepsOf(scene.boxes, index);
  const [least, most] = [Math.min(counter.least, 0), Math.max(counter.most, 0)];
  const yOf = (value: number) => height - 1 - ((value - least) / (most - least || 1)) * (height - 6);
  const line = new Path2D();
  steps.forEach((step, at) => {
    const x = xOf(scene, step.time);
    for (const value of step.least < step.most ? [step.most, step.least, step.value] : [step.value])
      line.lineTo(x, yOf(value));
    line.lineTo(xOf(scene, steps[at + 1]?.time ?? Infinity), yOf(step.value));
  });
  const color = scene.theme.get('accent');
  Object.assign(context, { strokeStyle: color, fillStyle: color, lineWidth: 1, lineJoin: 'bevel' });
  context.stroke(line);
  line.lineTo(scene.size.width + 4, yOf(0));
  line.lineTo(xOf(scene, steps[0]?.time ?? Infinity), yOf(0));
  context.globalAlpha = 0.14;
  context.fill(line);
}

export function paint(context: Context, scene: Scene): void {
  context.font = `12px ${scene.theme.get('sans')}`;
  context.textBaseline = 'middle';
  for (const row of scene.rows) {
    context.save();
    context.translate(0, row.top - scene.scrollTop);
    if (row.kind === 'thread') paintStates(context, scene, row);
    else if (row.kind === 'counter') paintCounter(context, scene, row);
    else if (row.laneKind === 'marks') paintMarks(context, scene, row);
    else paintSpans(context, scene, row);
    context.restore();
  }
}
