import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { placeNear, type Point } from './measure';

interface TipProps {
  at: Point;
  title?: string;
  children?: ComponentChildren;
  /** By their titles. Those that are false or undefined are left out. */
  figures?: [string, string | false | undefined][];
}

/** A tooltip beside the pointer. */
export function Tip({ at, title, children, figures }: TipProps) {
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => void (element.current && placeNear(element.current, at, 14)));
  return (
    <div class="tooltip popup" role="tooltip" ref={element}>
      {title !== undefined && <h4>{title}</h4>}
      {children}
      {figures && (
        <dl>
          {figures.map(
            ([name, figure]) =>
              typeof figure === 'string' && (
                <div>
                  <dt>{name}</dt>
                  <dd>{figure}</dd>
                </div>
              ),
          )}
        </dl>
      )}
    </div>
  );
}

/** Where the pointer is over the element that gets the handlers, unless it drags. */
export function useHover() {
  const [pointer, setPointer] = useState<Point & { offsetX: number }>();
  const handlers = {
    onPointerMove: ({ x, y, offsetX, buttons }: PointerEvent) => setPointer(buttons ? undefined : { x, y, offsetX }),
    onPointerLeave: () => setPointer(undefined),
  };
  return [pointer, handlers] as const;
}
