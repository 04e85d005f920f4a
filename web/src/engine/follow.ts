/** Feeds the engine from a file that is still being written, which `sear view --follow` serves in pieces. */
import type { Engine } from './engine';
import { EngineError, toFailure } from './protocol';

const intervalMs = 250;
/** After this many failures in a row the server is taken to be gone. */
const patience = 20;

interface News {
  pieces: Uint8Array<ArrayBuffer>[];
  /** Another file has taken the name, and the pieces are from its start. */
  restarts: boolean;
  finished: boolean;
}

const sleep = (milliseconds: number) => new Promise(resolve => setTimeout(resolve, milliseconds));

class Feed {
  private place = { generation: '0', offset: '0' };

  /** All that is new. A failure leaves the place as it was. */
  async read(): Promise<News> {
    const token = new URLSearchParams(location.search).get('token') ?? '';
    let [place, pieces]: [typeof this.place, News['pieces']] = [this.place, []];
    for (;;) {
      const response = await fetch(`chunks?${new URLSearchParams({ token, ...place }).toString()}`);
      if (!response.ok) throw new EngineError({ message: await response.text() });
      const [generation = '', offset = '', state] = response.headers.get('Sear-Place')?.split(' ') ?? [];
      if (generation !== place.generation) pieces = [];
      pieces.push(new Uint8Array(await response.arrayBuffer()));
      place = { generation, offset };
      if (state === 'more') continue;
      const restarts = generation !== this.place.generation;
      this.place = place;
      return { pieces: pieces.filter(piece => piece.length), restarts, finished: state === 'finished' };
    }
  }
}

async function keepFeeding(engine: Engine, feed: Feed): Promise<void> {
  for (let failures = 0; failures < patience && engine.live.value; ) {
    // News would overtake the questions in hand, and the slower views would never get an answer.
    await sleep(intervalMs);
    for (let waited = 0; engine.busy.value && waited < 1000; waited += 25) await sleep(25);
    const news = await feed.read().catch((error: unknown) => {
      if (error instanceof EngineError) throw error;
    });
    failures = news ? 0 : failures + 1;
    if (news?.pieces.length) await engine.append(news.pieces, news.restarts);
    if (news?.finished) break;
  }
  await engine.freeze();
}

/** Resolves once the engine has what the file holds now, and then goes on by itself. */
export async function followProfile(engine: Engine): Promise<void> {
  const feed = new Feed();
  let news = await feed.read();
  while (!news.pieces.length) news = await sleep(intervalMs).then(() => feed.read());
  engine.live.set(true);
  await engine.append(news.pieces, false);
  if (news.finished) await engine.freeze();
  else keepFeeding(engine, feed).catch((error: unknown) => engine.fatal.set(toFailure(error)));
}
