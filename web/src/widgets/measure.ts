/** Sizes, and canvases that follow them. */
import type { RefObject } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { Signal, useSignal } from '../state/signal';

export interface Size {
  width: number;
  height: number;
}

export interface Point {
  x: number;
  y: number;
}

export const clamp = (value: number, low: number, high: number): number => Math.max(low, Math.min(value, high));

/** The element's inner size, without scroll bars. It must be there from the first render. */
export function useSize(element: RefObject<HTMLElement>): Size {
  const [size, setSize] = useState<Size>({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const target = element.current;
    if (!target) return;
    const measure = () => {
      const { clientWidth: width, clientHeight: height } = target;
      setSize(old => (old.width === width && old.height === height ? old : { width, height }));
    };
    measure();
    const observer = new ResizeObserver(measure);
    observer.observe(target);
    return () => observer.disconnect();
  }, []);
  return size;
}

/** Clears the canvas, and readies it to be drawn on in CSS pixels. */
export function prepareCanvas(canvas: HTMLCanvasElement, size: Size, scale = devicePixelRatio) {
  const [width, height] = [Math.round(size.width * scale), Math.round(size.height * scale)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext('2d') as CanvasRenderingContext2D;
  context.setTransform(scale, 0, 0, scale, 0, 0);
  // Any spacing turns ligatures off, as the style sheet does elsewhere.
  context.letterSpacing = '0.001px';
  context.clearRect(0, 0, size.width, size.height);
  return context;
}

/** The style sheet's variables, for drawing. */
export interface Theme {
  dark: boolean;
  get: (variable: string) => string;
}

const darkScheme = matchMedia('(prefers-color-scheme: dark)');

function readTheme(): Theme {
  const style = getComputedStyle(document.documentElement);
  // Reading a variable is slow enough to matter over thousands of boxes.
  const values: Record<string, string> = {};
  const get = (variable: string) => (values[variable] ??= style.getPropertyValue(`--${variable}`).trim());
  return { dark: darkScheme.matches, get };
}

export const theme = new Signal(readTheme());
darkScheme.addEventListener('change', () => theme.set(readTheme()));

export const useTheme = (): Theme => useSignal(theme);

/** Follows a press of the main button. `move` is called only once the pointer has left its place. */
export function followDrag(press: PointerEvent, move: (moved: Point) => void, end?: (dragged: boolean) => void): void {
  if (press.button) return;
  const stop = new AbortController();
  let dragged = false;
  const onMove = (event: PointerEvent) => {
    const moved = { x: event.clientX - press.clientX, y: event.clientY - press.clientY };
    dragged ||= Math.hypot(moved.x, moved.y) > 3;
    if (dragged) move(moved);
  };
  const onEnd = () => {
    stop.abort();
    end?.(dragged);
  };
  addEventListener('pointermove', onMove, { signal: stop.signal });
  addEventListener('pointerup', onEnd, { signal: stop.signal });
  addEventListener('pointercancel', onEnd, { signal: stop.signal });
}

/** Moves a floating element to the point, or to its other side where the window ends. */
export function placeNear(element: HTMLElement, { x, y }: Point, gap: number): void {
  const { offsetWidth: width, offsetHeight: height } = element;
  const top = y + gap + height > innerHeight - 4 ? y - gap - height : y + gap;
  element.style.left = `${clamp(x + gap, 4, innerWidth - width - 8)}px`;
  element.style.top = `${clamp(top, 4, innerHeight - height - 4)}px`;
}
