// The link that answers a request from an earlier or a running equal one.

import type { LRUCache } from 'lru-cache';
import { detailOf, ModelError } from '../errors/errors.js';
import { expectKnown, expectNumber } from '../errors/expect.js';
import type { ModelCall, NextModel } from '../model/call.js';
import { serverOf } from '../model/chain.js';
import type { Feature } from '../model/feature.js';
import type { Reply } from '../model/model.js';
import { shared } from '../scope/shared.js';
import { throwIfAborted, unlessAborted } from '../scope/signals.js';
import { ATTR } from '../telemetry/names.js';
import { canonical, digest } from '../values/json.js';

const DEFAULT_TTL_MS = 5 * 60_000;
const MAX_ENTRIES = 10_000;
const MAX_CHARACTERS = 32_000_000;

export type CacheSetting = boolean | { ttlMs?: number };

export interface CacheSettings {
  /**
   * Answers a request from an earlier or a running equal one, at no charge: for five minutes, or for `ttlMs`.
   *
   * - Requests are equal when their tenant, server, API key, model, messages, tools, schema, `temperature`, `maxTokens`
   *   and `params` are. Debaters never share a reply.
   * - A cached reply goes through the caller's checks again, and one that fails them is dropped. Truncated replies,
   *   refusals and errors are not kept. Tools always run.
   * - The call has its span, with `spancast.source` set to `cache` and no usage. A stream gets the text in one piece.
   * - The cache is in this process. It holds at most 10,000 replies and 32 million characters of JSON, and the reply
   *   that was used longest ago goes first.
   */
  cache?: CacheSetting;
}

declare module '../model/settings.js' {
  interface ModelSettings extends CacheSettings {}
}

interface Entry {
  /** The reply as JSON, so that no caller can change another's. */
  readonly json: string;
  readonly at: number;
  readonly ttlMs: number;
  rejected: boolean;
}

/** What a request leaves for the calls that waited for it. With neither, they ask for themselves. */
interface Shared {
  readonly entry?: Entry;
  readonly error?: ModelError;
}

interface State {
  entries?: LRUCache<string, Entry>;
  readonly inFlight: Map<string, Promise<Shared>>;
}

const state = shared('cache', (): State => ({ inFlight: new Map() }));

/** Forgets every cached reply. */
export function clearCache(): void {
  state.entries?.clear();
}

async function loadEntries(): Promise<LRUCache<string, Entry>> {
  const { LRUCache } = await import('lru-cache');
  state.entries ??= new LRUCache<string, Entry>({
    max: MAX_ENTRIES,
    maxSize: MAX_CHARACTERS,
    sizeCalculation: ({ json }) => json.length,
  });
  return state.entries;
}

/** Equal for calls that ask the same of the same model and account, whatever the streaming or the order of keys. */
function keyOf(call: ModelCall): string {
  const { scope, model, operation, temperature, maxTokens, params = {}, messages, tools, output } = call;
  const who = [
    scope.tenant,
    scope.voice,
    serverOf(model, {}),
    model.wire?.account(),
    model.wire?.traits(call).api,
    model.name,
  ];
  return digest(canonical({ who, operation, temperature, maxTokens, params, messages, tools, output }));
}

function dropIfRejected(call: ModelCall, key: string, entry: Entry): void {
  call.onRejected.push(() => {
    entry.rejected = true;
    if (state.entries?.peek(key) === entry) state.entries.delete(key);
  });
}

function serve(call: ModelCall, key: string, entry: Entry): Reply {
  const reply: Reply = JSON.parse(entry.json);
  dropIfRejected(call, key, entry);
  call.span.set({ [ATTR.source]: 'cache' });
  if (call.onText && reply.text !== '') {
    call.progress.delivered = true;
    call.onText(reply.text);
  }
  return reply;
}

async function lead(call: ModelCall, next: NextModel, key: string, ttlMs: number): Promise<Reply> {
  const keep = (reply: Reply): { reply: Reply; entry: Entry } => {
    const entry = { json: JSON.stringify({ ...reply, usage: undefined }), at: Date.now(), ttlMs, rejected: false };
    if (reply.finishReason === 'stop' || reply.finishReason === 'tool_calls') state.entries?.set(key, entry);
    dropIfRejected(call, key, entry);
    return { reply, entry };
  };
  // An abort, a timeout or a spent budget is this caller's own. So is a stream that it could not retry.
  const share = (error: unknown): Shared => (error instanceof ModelError && !call.progress.delivered ? { error } : {});
  const request = next(call)
    .then(keep)
    .finally(() => state.inFlight.delete(key));
  state.inFlight.set(key, request.catch(share));
  return (await request).reply;
}

async function throughCache(call: ModelCall, next: NextModel, ttlMs: number): Promise<Reply> {
  const entries = state.entries ?? (await loadEntries());
  const key = keyOf(call);
  // Work is done again because its result would not do, so the reply that led to it must be replaced.
  const isRework = call.scope.purpose === 'retry';
  // Each round ends a request that another call led, so the loop ends.
  for (;;) {
    throwIfAborted(call.scope.signal);
    const kept = isRework ? undefined : entries.get(key);
    if (kept && Date.now() - kept.at < Math.min(ttlMs, kept.ttlMs)) return serve(call, key, kept);
    const request = state.inFlight.get(key);
    if (!request) return lead(call, next, key, ttlMs);
    const { entry, error } = await unlessAborted(request, call.scope.signal);
    if (entry && !entry.rejected) return serve(call, key, entry);
    if (error) {
      // A copy, which names this caller's trace.
      throw new ModelError(error.code, error.summary, { ...error, cause: error.cause, detail: detailOf(error) });
    }
  }
}

function checkCache(cache: CacheSetting, owner: string): void {
  if (typeof cache === 'boolean') return;
  expectKnown(owner, cache, ['ttlMs'], 'cache');
  expectNumber(owner, 'cache.ttlMs', cache.ttlMs, { min: 1 });
}

export const responseCache: Feature = {
  options: { setting: { cache: checkCache } },
  model(call, next) {
    const { cache } = call.settings;
    return cache ? throughCache(call, next, (cache !== true && cache.ttlMs) || DEFAULT_TTL_MS) : next(call);
  },
};
