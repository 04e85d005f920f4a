/** Reads what src/render/page/html_page_native.c put in the page, and hands it to the engine. */
import { Engine } from './engine';
import { followProfile } from './follow';
import { EngineError, maxProfileBytes, toFailure, tooLarge, type Failure, type Option } from './protocol';

export interface Setup {
  /** The selection to show at first. */
  options: Option[];
  /** The profile's files, for command lines. */
  files: string[];
  /** How many rows each of its metrics has. */
  rowCounts: number[];
  spanCount: number;
  /** Of a comparison. The last is the page's own profile. */
  runs: { isNew: boolean; file: string }[];
  /** Where the logo leads, on a server. */
  home?: string;
  /** The page holds no profile, and fetches one that grows. */
  follow: boolean;
  /** Of the profile, uncompressed. */
  size: number;
  /** How many elements hold it. */
  pieces: number;
}

const textOf = (id: string): string => document.getElementById(id)?.textContent ?? '';

export const readSetup = (): Setup => JSON.parse(textOf('setup')) as Setup;

export function startEngine(): Engine {
  const script = new Blob([textOf('worker')], { type: 'text/javascript' });
  return new Engine(new Worker(URL.createObjectURL(script)));
}

/** Calls `take` for each piece as soon as the browser has parsed it. Resolves to their number, at the page's end. */
function watchPieces(take: (text: string) => void): Promise<number> {
  const pieces = document.getElementsByClassName('profile-data');
  let count = 0;
  const takeWhole = () => {
    for (let piece; (piece = pieces[count])?.nextSibling; count++) take(piece.textContent);
  };
  const observer = new MutationObserver(takeWhole);
  observer.observe(document.body, { childList: true });
  takeWhole();
  return new Promise(resolve => {
    const end = () => {
      observer.disconnect();
      takeWhole();
      resolve(count);
    };
    if (document.readyState === 'loading') document.addEventListener('DOMContentLoaded', end);
    else end();
  });
}

function damaged(reason: string): Failure {
  return {
    message: `This page's profile is damaged: ${reason}`,
    advice: 'Get the file again, or write it anew with `sear convert FILE -o profile.html`.',
  };
}

export async function loadProfile(engine: Engine, setup: Setup): Promise<void> {
  if (setup.size > maxProfileBytes) throw new EngineError(tooLarge);
  const started = engine.call('start', textOf('engine'));
  if (setup.follow) return started.then(() => followProfile(engine));
  const added: Promise<unknown>[] = [engine.call('expect', setup).catch(toFailure)];
  const [count] = await Promise.all([
    watchPieces(text => added.push(engine.call('addEmbedded', text).catch(toFailure))),
    started,
  ]);
  try {
    if (count < setup.pieces) throw new Error('the file was cut short');
    if ((await Promise.all(added)).some(Boolean)) throw new Error('its data is not base64');
    await engine.call('closeEmbedded');
    await engine.call('end');
    const runs = document.getElementsByClassName('run-data');
    for (const [index, { isNew }] of setup.runs.slice(0, -1).entries())
      await engine.call('addRun', { isNew, text: runs[index]?.textContent ?? '' });
  } catch (error) {
    const failure = toFailure(error);
    throw new EngineError(failure.fatal ? failure : damaged(failure.message));
  }
}
