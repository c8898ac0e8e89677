// The server behind a client that is not `openai`'s, in the terms in which requests are read, priced and worded.
import type { OpenAI } from 'openai';
import { MAX_DELAY_MS } from '../../errors/expect.js';
import type { Model } from '../../model/model.js';
import { setBounded } from '../../values/bounded-map.js';

const CARRIES_KEY = /auth|key|token|secret/i;
const known = new Map<string, OpenAI>();

/** One object for each server and account, since budgets and rate limits learn by it. */
export function serverAt(baseURL: string, sent: Iterable<readonly [string, unknown]>): OpenAI {
  const defaultHeaders = [...sent].filter(([name]) => CARRIES_KEY.test(name) && !/idempotency/i.test(name));
  const id = JSON.stringify([baseURL, defaultHeaders]);
  const apiKey = String(defaultHeaders[0]?.[1] ?? '');
  const server =
    known.get(id) ??
    ({ baseURL, apiKey, timeout: MAX_DELAY_MS, request: undefined, _options: { defaultHeaders } } as unknown as OpenAI);
  setBounded(known, id, server);
  return server;
}

/** `model` under the provider's name that its client gives or, for an unknown server, its format. */
export function namedModel(model: Model, byClient: string | undefined, byFormat?: string): Model {
  const provider = byClient ?? (model.provider === 'openai_compatible' ? byFormat : undefined);
  return provider ? { ...model, provider } : model;
}
