import { createContext } from 'preact';
import { useContext, useLayoutEffect, useState } from 'preact/hooks';
import type { AnswerOf, InputOf, RouteName } from '../src/server/routes.js';
import type { Setup } from '../src/shapes.js';

const LIVE_MS = { local: 1000, server: 5000 };
/** A slow answer is asked for less often, so that watching takes a small share of the machine. */
const REST_FACTOR = 4;

/** Undefined in an exported file, which has no server. */
export const Studio = createContext<{ setup: Setup; reload(): void } | undefined>(undefined);

export async function call<Name extends RouteName>(
  name: Name,
  input: InputOf<Name>,
  signal?: AbortSignal,
): Promise<AnswerOf<Name>> {
  const request = { method: 'POST', body: JSON.stringify(input), signal };
  const response = await fetch(`/api/${name}${location.search}`, request).catch((cause) => {
    throw new Error('The studio does not answer. Start it again with "npx spancast studio".', { cause });
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export interface Answer<Data> {
  /** The last answer, which stays while the next is awaited. */
  readonly data: Data | undefined;
  readonly error: string | undefined;
  /** Whether `data` answers an earlier question. */
  readonly isStale: boolean;
  reload(): void;
}

/** Asks whenever `input` changes, and again and again while `isLive` holds and the page is seen. */
export function useAnswer<Name extends RouteName>(
  name: Name,
  input: InputOf<Name>,
  isLive: (data: AnswerOf<Name> | undefined) => boolean = () => false,
): Answer<AnswerOf<Name>> {
  const question = JSON.stringify(input);
  const pauseMs = LIVE_MS[useContext(Studio)?.setup.isServer ? 'server' : 'local'];
  const [state, setState] = useState<{ data?: AnswerOf<Name>; error?: string; question?: string }>({});
  const [round, setRound] = useState(0);

  useLayoutEffect(() => {
    const left = new AbortController();
    let timer: number | undefined;
    let data: AnswerOf<Name> | undefined;
    function later(ms: number): void {
      timer = window.setTimeout(() => (document.hidden ? later(pauseMs) : ask()), ms);
    }
    async function ask(): Promise<void> {
      const startMs = performance.now();
      let error: string | undefined;
      try {
        data = await call(name, input, left.signal);
      } catch (thrown) {
        error = (thrown as Error).message;
      }
      if (left.signal.aborted) return;
      setState((before) => ({
        data: data ?? (before.question === question ? before.data : undefined),
        error,
        question,
      }));
      if (isLive(data)) later(Math.max(pauseMs, (performance.now() - startMs) * REST_FACTOR));
    }
    ask();
    return () => {
      left.abort();
      clearTimeout(timer);
    };
  }, [question, round]);

  const { data, error } = state;
  return { data, error, isStale: state.question !== question, reload: () => setRound((last) => last + 1) };
}
