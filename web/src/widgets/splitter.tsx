import { handleKey } from './keys';
import { followDrag } from './measure';

interface SplitterProps {
  label: string;
  /** The axis along which it moves. */
  axis: 'x' | 'y';
  /** Takes the new size of the element before the splitter. */
  onResize: (size: number) => void;
}

const keyStep = 24;

export function Splitter({ label, axis, onResize }: SplitterProps) {
  const sizeBefore = (splitter: Element) =>
    splitter.previousElementSibling?.[axis === 'x' ? 'clientWidth' : 'clientHeight'] ?? 0;
  return (
    <div
      class={`splitter ${axis}`}
      role="separator"
      aria-label={label}
      aria-orientation={axis === 'x' ? 'vertical' : 'horizontal'}
      tabIndex={0}
      onPointerDown={event => {
        const start = sizeBefore(event.currentTarget);
        event.preventDefault();
        followDrag(event, moved => onResize(start + moved[axis]));
      }}
      onKeyDown={event => {
        const by = (step: number) => () => onResize(sizeBefore(event.currentTarget) + step);
        handleKey(event, {
          ArrowUp: by(-keyStep),
          ArrowLeft: by(-keyStep),
          ArrowDown: by(keyStep),
          ArrowRight: by(keyStep),
        });
      }}
    />
  );
}
