import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useSignal } from '../state/signal';
import { useViewer } from '../state/viewer';
import { encodeQuestion } from './engine';
import { toFailure } from './protocol';
import type { Answer, Datum, Failure, Method, Option, Question, Tables } from './protocol';

export interface Asked<M extends Method> {
  /** The latest answer. While `pending`, it is that of an earlier question, so that views do not flicker. */
  answer?: Answer<M>;
  failure?: Failure;
  pending: boolean;
}

/** Asks the engine, and again whenever the question or the profile changes. Without a question, it asks nothing. */
export function useAnswer<M extends Method>(
  method: M,
  question: Question<M> | undefined,
  background = false,
): Asked<M> {
  const { engine } = useViewer();
  const revision = useSignal(engine.revision);
  const key = question && `${revision} ${encodeQuestion(method, question)}`;
  const [settled, setSettled] = useState<{ key?: string; answer?: Answer<M>; failure?: Failure }>({});
  const latest = useRef(key);

  useLayoutEffect(() => {
    latest.current = key;
    if (!question) return;
    engine.ask(method, question, { background, wanted: () => latest.current === key }).then(
      answer => setSettled({ key, answer }),
      (error: unknown) => setSettled({ key, failure: toFailure(error) }),
    );
    return () => (latest.current = undefined);
  }, [key]);

  return question ? { ...settled, pending: settled.key !== key } : { pending: false };
}

/** The rows of a table as data; all of them, unless `count` is given. Without options, it asks nothing. */
export function useData<T extends keyof Tables>(
  table: T,
  options: readonly Option[] | undefined,
  { background, ...choice }: { sort?: string; count?: number; background?: boolean } = {},
) {
  const { fullNames, setup } = useViewer();
  const question = options && { options, table, fullNames, files: setup.files, ...choice };
  return useAnswer('data', question, background).answer as
    | { whole: number; remark: string; rows: Datum<Tables[T]>[] }
    | undefined;
}
