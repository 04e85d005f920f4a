import type { ComponentChildren } from 'preact';
import type { Failure } from '../engine/protocol';
import { capitalized } from './format';
import { Icon, type IconName } from './icon';
import { attempt, copyText } from './menu';

interface ButtonProps {
  /** Its name, which is shown unless there is an icon or other content. */
  label: string;
  hint?: string;
  icon?: IconName;
  pressed?: boolean;
  disabled?: boolean;
  onClick: (event: MouseEvent & { currentTarget: HTMLElement }) => void;
  children?: ComponentChildren;
}

export function Button({ label, hint, icon, pressed, disabled, onClick, children }: ButtonProps) {
  return (
    <button
      class={icon && !children ? 'button only-icon' : 'button'}
      aria-label={label}
      title={hint ?? label}
      aria-pressed={pressed}
      {...{ disabled, onClick }}
    >
      {icon && <Icon name={icon} />}
      {children ?? (!icon && label)}
    </button>
  );
}

interface CopyButtonProps extends Partial<ButtonProps> {
  text: string;
  /** What the text is, as in "Copied the link". */
  what?: string;
}

export function CopyButton({ text, what = 'the command', ...props }: CopyButtonProps) {
  return <Button label={`Copy ${what}`} icon="copy" onClick={() => attempt(() => copyText(text, what))} {...props} />;
}

interface Choice {
  value: string;
  label: string;
  hint?: string;
  icon?: IconName;
  /** Why it cannot be chosen. */
  unavailable?: string;
}

interface ChoicesProps {
  label: string;
  value: string;
  choices: Choice[];
  onChange: (value: string) => void;
}

export function Choices({ label, value, choices, onChange }: ChoicesProps) {
  return (
    <div class="choices" role="group" aria-label={label}>
      {choices.map(choice => (
        <Button
          label={choice.label}
          icon={choice.icon}
          hint={choice.unavailable ?? choice.hint}
          disabled={!!choice.unavailable}
          pressed={choice.value === value}
          onClick={() => onChange(choice.value)}
        />
      ))}
    </div>
  );
}

export function Select({ label, value, choices, onChange }: ChoicesProps) {
  return (
    <select aria-label={label} value={value} onChange={event => onChange(event.currentTarget.value)}>
      {choices.map(choice => (
        <option value={choice.value} title={choice.hint}>
          {choice.label}
        </option>
      ))}
    </select>
  );
}

export function Chip({ label, onRemove }: { label: string; onRemove: () => void }) {
  return (
    <span class="chip" title={label}>
      <span class="clip">{label}</span>
      <Button label={`Remove ${label}`} icon="close" onClick={onRemove} />
    </span>
  );
}

/** Text in which `backticks` mark commands. */
export function Prose({ text }: { text: string }) {
  return <>{text.split('`').map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

type NoticeProps = Failure & { alert?: boolean; children?: ComponentChildren };

/** Stands where a view would be. */
export function Notice({ message, advice, alert, children }: NoticeProps) {
  return (
    <div class="notice" role={alert ? 'alert' : 'note'}>
      <Icon name={alert ? 'warning' : 'info'} />
      <h2>{capitalized(message)}</h2>
      {advice && (
        <p>
          <Prose text={advice} />
        </p>
      )}
      {children}
    </div>
  );
}
