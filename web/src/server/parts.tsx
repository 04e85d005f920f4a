/** What several pages share. */
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { toFailure, type Failure } from '../engine/protocol';
import { Button, CopyButton, Notice } from '../widgets/controls';
import { capitalized } from '../widgets/format';
import { Icon } from '../widgets/icon';
import type { Fetched } from './api';
import { formatAgo, formatTime } from './time';

/** Shows the answer once it has come, or else what went wrong. */
export function Answer<T>({ of, children }: { of: Fetched<T>; children: (answer: T) => ComponentChildren }) {
  return <div class="sheet">{of.failure ? <Notice {...of.failure} alert /> : of.answer && children(of.answer)}</div>;
}

/** A title that starts with # is a number's. `empty` stands in for a table without rows. */
export function Listing({ titles, empty, children }: { titles: string[]; empty?: Failure; children: VNode[] }) {
  if (empty && !children.length) return <Notice {...empty} />;
  return (
    <table class="listing">
      <thead>
        <tr>
          {titles.map(title => (
            <th class={title.startsWith('#') ? 'number' : ''}>{title.replace(/^#/, '')}</th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}

export const NameCell = ({ name, quiet }: { name?: string; quiet?: boolean }) => (
  <td class={quiet ? 'quiet name' : 'name'}>
    <bdi>{name}</bdi>
  </td>
);

/** A number beside a bar, which takes its color from the class `kind`. */
export const BarCell = ({ kind, text, fraction }: { kind: string; text: string; fraction: number }) => (
  <td class={kind}>
    <span class="portion">
      <span class="number">{text}</span>
      <span class="bar">
        <i style={{ width: `${100 * fraction}%` }} />
      </span>
    </span>
  </td>
);

export const ViewerLink = ({ href, text }: { href: string; text: string }) => (
  <a class="button primary" {...{ href }}>
    <Icon name="flame" />
    {text}
  </a>
);

export const Ago = ({ time }: { time?: number }) =>
  time ? <span title={formatTime(time)}>{formatAgo(time)}</span> : <span class="quiet">Never</span>;

export const Trouble = ({ children }: { children: ComponentChildren }) => (
  <p class="trouble">
    <Icon name="warning" />
    <span>{children}</span>
  </p>
);

export function Copyable({ text, what }: { text: string; what: string }) {
  return (
    <div class="copyable">
      <code>{text}</code>
      <CopyButton {...{ text, what }} />
    </div>
  );
}

export function Field({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    <label class="field">
      <span>{label}</span>
      {children}
    </label>
  );
}

interface FormProps {
  action: string;
  /** Gets the value of each named control. */
  onSubmit: (value: (name: string) => string) => Promise<unknown>;
  children?: ComponentChildren;
}

export function Form({ action, onSubmit, children }: FormProps) {
  const [state, setState] = useState<Failure | 'busy'>();
  const submit = (event: SubmitEvent & { currentTarget: HTMLFormElement }) => {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    setState('busy');
    onSubmit(name => ((data.get(name) as string | null) ?? '').trim()).then(
      () => setState(undefined),
      (error: unknown) => setState(toFailure(error)),
    );
  };
  return (
    <form class="form" onSubmit={submit}>
      {children}
      {typeof state === 'object' && (
        <div role="alert">
          <Trouble>{capitalized(state.message)}</Trouble>
        </div>
      )}
      <button class="button primary" disabled={state === 'busy'}>
        {action}
      </button>
    </form>
  );
}

function Dialog({ title, onClose, children }: { title: string; onClose: () => void; children: ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog class="popup dialog" ref={dialog} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      {children}
      <Button label="Close" icon="close" onClick={onClose} />
    </dialog>
  );
}

interface ConfirmedProps {
  action: string;
  subject: string;
  consequence: string;
  run: () => Promise<unknown>;
}

/** A button for what cannot be undone. */
export function Confirmed({ action, subject, consequence, run }: ConfirmedProps) {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <Button label={`${action} ${subject}`} onClick={() => setAsking(true)}>
        {action}
      </Button>
      {isAsking && (
        <Dialog title={`${action} ${subject}?`} onClose={() => setAsking(false)}>
          <Form action={action} onSubmit={() => run().then(() => setAsking(false))}>
            <p class="quiet">{consequence}</p>
          </Form>
        </Dialog>
      )}
    </>
  );
}

/** The page's main action, which opens a dialog. */
export function NewButton({ title, children }: { title: string; children: (close: () => void) => ComponentChildren }) {
  const [isOpen, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      <button class="button primary" onClick={() => setOpen(true)}>
        <Icon name="plus" />
        {title}
      </button>
      {isOpen && (
        <Dialog title={title} onClose={close}>
          {children(close)}
        </Dialog>
      )}
    </>
  );
}
