import { useLayoutEffect, useRef } from 'preact/hooks';
import { useViewer } from '../state/viewer';
import { timelineKeys } from '../timeline/timeline';
import { savedProject, saveProject } from '../views/editor_links';
import { viewsFor } from '../views/registry';
import { Button } from '../widgets/controls';
import { attempt } from '../widgets/menu';

function Keys({ title, keys }: { title: string; keys: [string, string][] }) {
  return (
    <section>
      <h3>{title}</h3>
      <dl>
        {keys.map(([names, action]) => (
          <>
            <dt>
              {names.split(' ').map(name => (
                <kbd>{name}</kbd>
              ))}
            </dt>
            <dd>{action}</dd>
          </>
        ))}
      </dl>
    </section>
  );
}

export function Help({ onClose }: { onClose: () => void }) {
  const views = viewsFor(useViewer().overview);
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  const everywhere: [string, string][] = [
    [`1–${Math.min(views.length, 9)}`, 'Switch views'],
    ['[ ]', 'Previous and next tab'],
    ['Delete', 'Close the tab'],
    ['F6', 'Go to the timeline, and back'],
    ['Alt+←', 'Undo, as Back does'],
    ['?', 'This help'],
  ];
  const onFrame: [string, string][] = [
    ['. Shift+F10', 'All its actions, as a right click gives'],
    ['F4', 'Jump to source'],
    ['Ctrl+C', 'Copy its name'],
  ];
  return (
    <dialog
      class="help popup"
      aria-label="Help"
      ref={dialog}
      onClose={onClose}
      onClick={event => event.target === dialog.current && close()}
    >
      <header>
        <h2>Keys</h2>
        <Button label="Close help" icon="close" onClick={close} />
      </header>
      <div class="columns">
        <Keys title="Everywhere" keys={everywhere} />
        <Keys title="On a frame" keys={onFrame} />
        <Keys title="Timeline" keys={timelineKeys} />
        {views.map(({ title, keys }) => keys && <Keys title={title} keys={keys} />)}
      </div>
      <label>
        Project name for JetBrains links
        <input
          placeholder="guessed from the file's path"
          defaultValue={savedProject()}
          onInput={({ currentTarget }) => attempt(() => saveProject(currentTarget.value))}
        />
      </label>
    </dialog>
  );
}
