/** The page's side of the worker. */
import { Signal } from '../state/signal';
import { EngineError, type Answer, type Failure, type Method, type Question } from './protocol';
import type { Operations, Reply } from './worker';

/** As bridge/request.h reads it. Equal questions give equal text. */
export function encodeQuestion<M extends Method>(method: M, { options, ...parameters }: Question<M>): string {
  const words: string[] = [method];
  for (const [name, value] of options) words.push(`--${name}`, value);
  for (const [key, value] of Object.entries<unknown>(parameters)) {
    for (const item of [value].flat()) if (item !== undefined) words.push(key, `${item as string}`);
  }
  return words.map(word => `${word.replaceAll('\0', '')}\0`).join('');
}

export interface AskOptions {
  /** Waits until all other questions are answered. */
  background?: boolean;
  /** Asked just before its turn. A question that is no longer wanted is dropped, and never settles. */
  wanted?: () => boolean;
}

interface Waiting extends AskOptions {
  run: () => Promise<void>;
}

export class Engine {
  /** Counts the changes of a growing profile. */
  readonly revision = new Signal(0);
  readonly live = new Signal(false);
  readonly busy = new Signal(true);
  readonly fatal = new Signal<Failure | undefined>(undefined);
  private readonly replies: ((reply: Reply) => void)[] = [];
  private waiting: Waiting[] = [];
  private working = false;

  constructor(private readonly worker: Worker) {
    worker.onmessage = ({ data }: MessageEvent<Reply>) => this.replies.shift()?.(data);
    worker.onerror = event => this.fatal.set({ message: event.message || 'The engine could not start' });
  }

  async call<O extends keyof Operations>(operation: O, ...argument: Parameters<Operations[O]>) {
    this.worker.postMessage([operation, ...argument]);
    const reply = await new Promise<Reply>(resolve => this.replies.push(resolve));
    if ('value' in reply) return reply.value as Awaited<ReturnType<Operations[O]>>;
    if (reply.failure.fatal) this.fatal.set(reply.failure);
    throw new EngineError(reply.failure);
  }

  /** Adds chunks to a profile that has not ended. Every view then asks again. */
  async append(pieces: Uint8Array<ArrayBuffer>[], restarts: boolean): Promise<void> {
    if (!this.live.value) return;
    await this.call('append', { pieces, restarts });
    this.revision.set(this.revision.value + 1);
  }

  /** Ends a growing profile where it is. */
  async freeze(): Promise<void> {
    if (!this.live.value) return;
    this.live.set(false);
    await this.call('end');
    this.revision.set(this.revision.value + 1);
  }

  ask<M extends Method>(method: M, question: Question<M>, options: AskOptions = {}): Promise<Answer<M>> {
    const request = encodeQuestion(method, question);
    return new Promise((resolve, reject) => {
      const run = () => this.call('ask', request).then(json => resolve(JSON.parse(json) as Answer<M>), reject);
      this.waiting.push({ ...options, run });
      this.busy.set(true);
      if (!this.working) void this.work();
    });
  }

  /** One question at a time, so that those which a drag or typing has overtaken cost nothing. */
  private async work(): Promise<void> {
    this.working = true;
    await Promise.resolve(); // the rest of this render asks first
    for (;;) {
      this.waiting = this.waiting.filter(({ wanted }) => wanted?.() ?? true);
      const urgent = this.waiting.findIndex(({ background }) => !background);
      const [next] = this.waiting.splice(Math.max(urgent, 0), 1);
      if (!next) break;
      await next.run();
    }
    this.working = false;
    setTimeout(() => this.busy.set(this.working)); // an answer may lead to a question
  }
}
