/** The server's API, as docs/openapi.json describes it, and what src/http/server/api/pages.c put in the page. */
import { useEffect, useState } from 'preact/hooks';
import { EngineError, toFailure, type Failure } from '../engine/protocol';
import { Signal, useSignal } from '../state/signal';

export type Role = 'admin' | 'read' | 'upload' | 'agent';

export interface Token {
  name: string;
  role: Role;
  created_ms: number;
  revoked_ms: number;
}

export interface Change {
  name: string;
  module: string;
  base: number;
  new: number;
  delta: number;
  text: string;
}

export interface Comparison {
  headline: string;
  summary: string;
  notes: string[];
  significant: boolean;
  metric: string;
  unit: string;
  base: number;
  functions: Change[];
}

export interface Profile {
  id: string;
  service: string;
  time_ms: number;
  duration_ms: number;
  uploader: string;
  schedule: string;
  host: string;
  labels: Record<string, string>;
  title: string;
  format: string;
  metric: string;
  unit: string;
  scale: number;
  total: number;
  samples: number;
  cpu_ns: number;
  compared_with: string;
  flagged: boolean;
  comparison: Comparison | null;
  url: string;
}

export interface Run {
  host: string;
  time_ms: number;
  error: string;
}

export interface Schedule {
  name: string;
  agent: string;
  target_kind: string;
  target: string;
  every_ms: number;
  for_ms: number;
  rate_hz: number;
  waits: boolean;
  runs: Run[];
}

export interface Host {
  host: string;
  version: string;
  seen_ms: number;
  online: boolean;
  spooled: number;
  dropped: number;
  error: string;
}

export interface Agent extends Token {
  hosts: Host[];
  errors: (Run & { schedule: string })[];
}

interface Setup {
  status: number;
  session?: Token & { csrf: string };
  failure?: Failure;
}

export const setup = JSON.parse(document.getElementById('setup')?.textContent ?? '{}') as Setup;
export const isAdmin = setup.session?.role === 'admin';

export const pending = new Signal(0);

/** `path` is from the root. A body that is no file goes as JSON. */
export async function send<T>(method: string, path: string, body?: object): Promise<T> {
  const isFile = body instanceof Blob;
  const headers = {
    'X-CSRF-Token': setup.session?.csrf ?? '',
    'Content-Type': isFile ? 'application/octet-stream' : 'application/json',
  };
  pending.set(pending.value + 1);
  try {
    const response = await fetch(path, { method, headers, body: isFile ? body : JSON.stringify(body) }).catch(() => {
      throw new EngineError({ message: 'The server does not answer' });
    });
    if (response.status === 401 && setup.session) location.reload();
    const answer = (await response.json().catch(() => ({}))) as T & { error?: string; advice?: string };
    if (response.ok) return answer;
    throw new EngineError({
      message: answer.error ?? `The server gave HTTP ${response.status}`,
      advice: answer.advice,
    });
  } finally {
    pending.set(pending.value - 1);
  }
}

const generation = new Signal(0);

/** A request that changes something. Every list is then read again. */
export async function change<T>(method: string, path: string, body?: object): Promise<T> {
  const answer = await send<T>(method, `/api/v1${path}`, body);
  generation.set(generation.value + 1);
  return answer;
}

export interface Fetched<T> {
  answer?: T;
  failure?: Failure;
}

export const settle = <T>(request: Promise<T>): Promise<Fetched<T>> =>
  request.then(
    answer => ({ answer }),
    (error: unknown) => ({ failure: toFailure(error) }),
  );

const refreshMs = 5000;

/** The answer to a GET; the last one stays until the next has come. A `live` one is asked again while it shows. */
export function useApi<T>(path: string | undefined, live = false): Fetched<T> {
  const [fetched, setFetched] = useState<Fetched<T>>({});
  const changes = useSignal(generation);
  useEffect(() => {
    if (!path) return setFetched({});
    let isCurrent = true;
    const ask = () => void settle(send<T>('GET', `/api/v1${path}`)).then(result => isCurrent && setFetched(result));
    ask();
    const timer = live ? setInterval(() => document.hidden || ask(), refreshMs) : undefined;
    return () => {
      isCurrent = false;
      clearInterval(timer);
    };
  }, [path, changes]);
  return fetched;
}
