/** Draws boxes on a canvas. */
import type { FrameKind } from '../../engine/protocol';
import type { Span } from '../../state/options';
import { prepareCanvas, type Size, type Theme } from '../../widgets/measure';
import type { Box, Boxes } from './boxes';
import { fitLabel } from './label';

export const rowHeight = 20;

export interface Scene {
  boxes: Boxes;
  span: Span;
  size: Size;
  icicle: boolean;
  /** How far the root is scrolled out of view. */
  offset: number;
  theme: Theme;
  selected?: Box;
  hovered?: Box;
}

/** Hue, saturation and lightness. The kinds differ in the last two as well, so that no reader needs hue alone. */
const shades: Record<'light' | 'dark', Record<FrameKind, [number, number, number]>> = {
  light: {
    user: [33, 96, 66],
    library: [207, 62, 76],
    kernel: [318, 36, 66],
    jit: [163, 46, 52],
    synthetic: [220, 10, 84],
  },
  dark: {
    user: [31, 84, 60],
    library: [207, 42, 62],
    kernel: [318, 30, 56],
    jit: [163, 44, 46],
    synthetic: [220, 8, 54],
  },
};

/** From -1 to 1, and the same for a name wherever it is. */
function variation(name: string): number {
  let hash = 0;
  for (let i = Math.max(0, name.length - 24); i < name.length; i++)
    hash = Math.imul(hash ^ name.charCodeAt(i), 0x9e3779b1);
  return Math.round(hash / 2 ** 29) / 4;
}

function fillOf(box: Box, dark: boolean): string {
  const [hue, saturation, lightness] = shades[dark ? 'dark' : 'light'][box.kind];
  const shift = variation(box.name);
  const light = lightness + 2 * shift;
  const tinted = box.inlined ? light + (100 - light) * (dark ? 0.36 : 0.46) : light;
  return `hsl(${hue + (box.kind === 'user' ? 8 : 4) * shift} ${saturation}% ${tinted}%)`;
}

export function rowTop({ icicle, size, offset }: Pick<Scene, 'icicle' | 'size' | 'offset'>, depth: number): number {
  return icicle ? depth * rowHeight - offset : size.height - (depth + 1) * rowHeight + offset;
}

/** Where a box lies on the canvas, cut to its sides. */
export function edgesOf({ boxes, span, size }: Pick<Scene, 'boxes' | 'span' | 'size'>, box: Box): [number, number] {
  const x = (position: number) => ((position / boxes.extent - span.from) / (span.to - span.from)) * size.width;
  return [Math.max(x(box.start), 0), Math.min(x(box.start + box.width), size.width)];
}

let stripes: CanvasPattern | null | undefined;

/** What marks waiting. Unlike a colour, it leaves the frame's kind to be seen. */
function waitingStripes(context: CanvasRenderingContext2D): CanvasPattern | string {
  if (stripes === undefined) {
    const tile = prepareCanvas(document.createElement('canvas'), { width: 8, height: 8 }, 2);
    tile.strokeStyle = '#1c1e2426';
    tile.lineWidth = 1.8;
    tile.stroke(new Path2D('M-2 10l12-12M-4 4l8-8M4 12l8-8'));
    stripes = context.createPattern(tile.canvas, 'repeat');
    stripes?.setTransform(new DOMMatrix().scale(0.5));
  }
  return stripes ?? 'transparent';
}

function paintRow(context: CanvasRenderingContext2D, scene: Scene, row: Box[], top: number): void {
  const { theme, boxes } = scene;
  const [muted, mutedText, text] = [theme.get('unmatched'), theme.get('quiet'), theme.get('on-frame')];
  const scale = context.getTransform().a;
  const snap = (x: number) => Math.round(x * scale) / scale;
  for (const box of row) {
    const [from, to] = edgesOf(scene, box);
    if (to <= from) continue;
    const left = snap(from);
    const width = Math.max(snap(to) - left - (to - from > 3 ? 1 : 0), box.matched ? 1.5 : 1 / scale);
    const faded = boxes.packed.searching && !box.matched;
    context.fillStyle = faded ? muted : fillOf(box, theme.dark);
    context.globalAlpha = box.sliver && !box.matched ? 0.5 : 1;
    if (width < 8) {
      context.fillRect(left, top, width, rowHeight - 1);
      continue;
    }
    context.beginPath();
    context.roundRect(left, top, width, rowHeight - 1, 2.5);
    context.fill();
    if (box.part > 0 && !faded) {
      const waiting = width * Math.min(box.part / box.width, 1);
      context.fillStyle = waitingStripes(context);
      context.fillRect(left + width - waiting, top, waiting, rowHeight - 1);
    }
    if (width < 24) continue;
    context.fillStyle = faded ? mutedText : text;
    const mark = box.mergedStacks ? '↻ ' : '';
    context.fillText(mark + fitLabel(context, box.name, width - (mark ? 24 : 8)), left + 5, top + 14);
  }
  context.globalAlpha = 1;
}

function outline(context: CanvasRenderingContext2D, scene: Scene, box: Box | undefined, thickness: number): void {
  if (!box) return;
  const [from, to] = edgesOf(scene, box);
  if (to <= from) return;
  const inset = thickness / 2;
  context.strokeStyle = scene.theme.get('text');
  context.lineWidth = thickness;
  context.beginPath();
  const width = Math.max(Math.round(to) - Math.round(from) - 1 - thickness, 1);
  context.roundRect(Math.round(from) + inset, rowTop(scene, box.depth) + inset, width, rowHeight - 1 - thickness, 2);
  context.stroke();
}

export function paint(context: CanvasRenderingContext2D, scene: Scene): void {
  context.font = `12px ${scene.theme.get('sans')}`;
  const first = Math.floor(scene.offset / rowHeight);
  const rows = scene.boxes.rows.slice(first, first + Math.ceil(scene.size.height / rowHeight) + 1);
  rows.forEach((row, index) => paintRow(context, scene, row, rowTop(scene, first + index)));
  outline(context, scene, scene.hovered, 1);
  outline(context, scene, scene.selected, 2);
}
