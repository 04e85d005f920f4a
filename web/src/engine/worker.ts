/** Runs the engine off the page's thread. Each message is an operation; they run in order, and each gets a reply. */
import { Module } from './module';
import { EngineError, toFailure, type Failure } from './protocol';

type Bytes = Uint8Array<ArrayBuffer>;

function fromBase64(text: string): Bytes {
  const native = (Uint8Array as { fromBase64?: (text: string) => Bytes }).fromBase64;
  if (native) return native(text);
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return bytes;
}

function inflate(pieces: Bytes[]): Response {
  return new Response(new Blob(pieces).stream().pipeThrough(new DecompressionStream('gzip')));
}

let module: Module;
const embedded: Bytes[] = [];
const appended: Bytes[] = [];
const inflater = new DecompressionStream('gzip');
const compressed = inflater.writable.getWriter();
let inflating: Promise<Failure | undefined>;

/** Feeds the engine as the pieces inflate, so that the whole file is never in memory. */
async function feedInflated(): Promise<Failure | undefined> {
  const reader = inflater.readable.getReader();
  for (;;) {
    const read = await reader.read().catch(() => undefined);
    if (!read) return { message: 'its compressed data does not match its checksum' };
    if (read.done) return undefined;
    module.feed(read.value);
  }
}

// A failure to write is one to read too, and feedInflated() reports it.
const ignore = (): void => undefined;

const operations = {
  async start(code: string): Promise<void> {
    module = await Module.create(await inflate([fromBase64(code)]).arrayBuffer());
    inflating = feedInflated().catch(toFailure);
  },

  expect({ rowCounts, spanCount }: { rowCounts: number[]; spanCount: number }): void {
    for (const count of rowCounts) module.exports.bridge_expect_rows(count);
    module.exports.bridge_expect_spans(spanCount);
  },

  /** The next piece of the page's gzip member, in base64. */
  addEmbedded(text: string): void {
    const piece = fromBase64(text);
    embedded.push(piece);
    compressed.write(piece).catch(ignore);
  },

  async closeEmbedded(): Promise<void> {
    compressed.close().catch(ignore);
    const failure = await inflating;
    if (failure) throw new EngineError(failure);
  },

  /** Further uncompressed chunks of a growing file, or those of another in its place. */
  append({ pieces, restarts }: { pieces: Bytes[]; restarts: boolean }): void {
    if (restarts) {
      appended.length = 0;
      module.exports.bridge_restart();
    }
    appended.push(...pieces);
    for (const piece of pieces) module.feed(piece);
  },

  end(): void {
    module.end();
  },

  /** Another run for the comparison: a gzip member in base64. */
  async addRun({ isNew, text }: { isNew: boolean; text: string }): Promise<void> {
    module.addRun(isNew, new Uint8Array(await inflate([fromBase64(text)]).arrayBuffer()));
  },

  ask(request: string): string {
    return module.ask(request);
  },

  /** The profile as a .sear file. */
  async file(): Promise<Blob> {
    return embedded.length ? inflate(embedded).blob() : new Blob(appended);
  },
};

export type Operations = typeof operations;
export type Reply = { value: unknown } | { failure: Failure };

async function run(operation: keyof Operations, argument: never): Promise<Reply> {
  try {
    return { value: await operations[operation](argument) };
  } catch (error) {
    const failure = toFailure(error);
    return { failure: error instanceof WebAssembly.RuntimeError ? { ...failure, fatal: true } : failure };
  }
}

let last = Promise.resolve();
onmessage = ({ data }: MessageEvent<[keyof Operations, never]>) => {
  last = last.then(async () => postMessage(await run(...data)));
};
