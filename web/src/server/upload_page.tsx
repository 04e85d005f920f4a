import { useEffect, useState } from 'preact/hooks';
import { Signal, useSignal } from '../state/signal';
import { CopyButton } from '../widgets/controls';
import { formatBytes } from '../widgets/format';
import { Icon } from '../widgets/icon';
import { change, settle, type Fetched, type Profile } from './api';
import { Field, Trouble } from './parts';
import { go, link } from './place';

type Stored = Profile & { warnings: string[] };
type Upload = Fetched<Stored> & { file: File };

const uploads = new Signal<Upload[]>([]);
const choices = { service: '', labels: '', source: false };

async function upload(files: File[]): Promise<void> {
  const label = choices.labels.split(',').map(text => text.trim());
  uploads.set([...files.map(file => ({ file })), ...uploads.value]);
  for (const file of files) {
    const parameters = {
      name: file.name,
      service: choices.service.trim(),
      label,
      source: choices.source ? 'true' : '',
    };
    const result = await settle(change<Stored>('POST', link('/profiles', parameters), file));
    uploads.set(uploads.value.map(each => (each.file === file ? { file, ...result } : each)));
  }
}

/** Takes files that are dropped on any page. */
export function DropTarget() {
  const [isOver, setOver] = useState(false);
  useEffect(() => {
    addEventListener('dragover', event => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      setOver(true);
    });
    addEventListener('dragleave', event => event.relatedTarget || setOver(false));
    addEventListener('drop', event => {
      const files = [...(event.dataTransfer?.files ?? [])];
      setOver(false);
      if (!files.length) return;
      event.preventDefault();
      if (location.pathname !== '/upload') go('/upload');
      void upload(files);
    });
  }, []);
  return isOver ? <div class="dropping">Drop to upload</div> : null;
}

function Result({ file, answer: stored, failure }: Upload) {
  return (
    <li>
      <header>
        <b class="clip">{file.name}</b>
        <small>
          {formatBytes(file.size)}
          {stored && `, ${stored.format}`}
        </small>
        <span class="spacer" />
        {!stored && !failure && <span class="quiet">Uploading…</span>}
        {stored && (
          <CopyButton text={stored.url} what="the link">
            Copy the link
          </CopyButton>
        )}
        {stored && (
          <a class="button primary" href={`/profiles/${stored.id}`}>
            Open
          </a>
        )}
      </header>
      {(failure ? [failure.message] : stored?.warnings)?.map(text => (
        <Trouble>{text}</Trouble>
      ))}
    </li>
  );
}

export function UploadPage() {
  const onChange = ({ currentTarget: input }: { currentTarget: HTMLInputElement }) => {
    void upload([...(input.files ?? [])]);
    input.value = '';
  };
  return (
    <div class="sheet">
      <div class="form narrow">
        <div class="fields">
          <Field label="Service">
            <input
              placeholder="A recording's program, else “uploads”"
              defaultValue={choices.service}
              onInput={event => (choices.service = event.currentTarget.value)}
            />
          </Field>
          <Field label="Labels">
            <input
              placeholder="version=1.4, branch=main"
              defaultValue={choices.labels}
              onInput={event => (choices.labels = event.currentTarget.value)}
            />
          </Field>
        </div>
        <label class="check">
          <input
            type="checkbox"
            defaultChecked={choices.source}
            onChange={event => (choices.source = event.currentTarget.checked)}
          />
          Keep the source code in recordings
        </label>
        <label class="drop">
          <input class="unseen" type="file" multiple {...{ onChange }} />
          <Icon name="upload" />
          <b>Drop profiles here, or click to choose them</b>
          <span class="quiet">
            sear, perf script, pprof, folded stacks, speedscope, Firefox, Chrome, callgrind and more
          </span>
        </label>
        <p class="quiet">
          A file is sent whole, and the server takes the source out. <code>sear upload</code> does that before sending,
          and names the addresses of a <code>perf.data</code> from the binaries beside it.
        </p>
        <ul class="uploads">
          {useSignal(uploads).map(each => (
            <Result {...each} />
          ))}
        </ul>
      </div>
    </div>
  );
}
