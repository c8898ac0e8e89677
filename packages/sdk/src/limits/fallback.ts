// Moves a call to the next provider, and remembers which ones are down.

import { isDeepStrictEqual } from 'node:util';
import { ModelError } from '../errors/errors.js';
import { invalid } from '../errors/expect.js';
import type { ModelCall, NextModel } from '../model/call.js';
import { forgetRequest } from '../model/call.js';
import { serverOf } from '../model/chain.js';
import type { Feature } from '../model/feature.js';
import type { Model, Reply } from '../model/model.js';
import { checkSettings, modelOf, optionsIn } from '../model/options.js';
import type { ClientSettings, ModelSettings } from '../model/settings.js';
import { noteSent } from '../scope/inputs.js';
import { shared } from '../scope/shared.js';
import { fieldsOf } from '../values/json.js';
import type { Message } from '../values/message.js';

/** Where a call goes when the provider before it fails. What is left out stays as it was. */
export interface Fallback extends Pick<ModelSettings, 'model' | 'params'>, ClientSettings {}

export interface FallbackSettings {
  /**
   * The providers to try, in order, when a request fails after its retries. If all fail, the last one's error is thrown.
   * Each has its chat span, and the later ones carry `spancast.fallback.from`.
   *
   * A request does not move once its caller has been given text, or for a filter, a refusal, a truncated reply, an
   * abort or a spent budget. After two failed calls in a row, a client and model go to the end of the list, and every
   * 30 s one call tries them again. That is remembered for each client object, so make clients once. A request that
   * moves passes your links again.
   */
  fallback?: readonly Fallback[];
}

declare module '../model/settings.js' {
  interface ModelSettings extends FallbackSettings {}
}

/** Calls in a row that must fail, each after its retries, before a provider is passed over. */
const FAILURES_TO_OPEN = 2;
const COOL_DOWN_MS = 30_000;
/** Errors that say nothing of the provider's health. */
const REQUEST_FAULTS = new Set(['BAD_REQUEST', 'CONTEXT_TOO_LONG', 'REPLY_TOO_LARGE', 'REQUEST_NOT_SENT']);
const FALLBACK_KEYS = ['client', 'model', 'api', 'params'];

// By model, which is one client's, and not by server: one tenant's spent key is no outage for the others.
const breakers = shared('breakers', () => new WeakMap<Model, { failures: number; openUntil: number }>());

function checkFallbacks(entries: readonly Fallback[], owner: string): void {
  if (!Array.isArray(entries)) throw invalid(owner, 'fallback', 'a list of { client?, model? }', entries);
  for (const [index, entry] of entries.entries()) {
    const keys = Object.keys(fieldsOf(entry));
    if (keys.length === 0 || keys.some((key) => !FALLBACK_KEYS.includes(key))) {
      throw invalid(owner, `fallback[${index}]`, '{ client?, model?, api?, params? }', entry);
    }
    checkSettings(entry, `${owner}: fallback[${index}]`, []);
  }
}

/** Whether a call may try `model`. After the cool-down one call may, and the others wait for what it finds. */
function admits(model: Model): boolean {
  const breaker = breakers.get(model);
  if (!breaker || breaker.failures < FAILURES_TO_OPEN) return true;
  if (Date.now() < breaker.openUntil) return false;
  breaker.openUntil = Date.now() + COOL_DOWN_MS;
  return true;
}

function noteFailure(model: Model): void {
  breakers.set(model, { failures: (breakers.get(model)?.failures ?? 0) + 1, openUntil: Date.now() + COOL_DOWN_MS });
}

function messagesOf({ model, settings, messages, messagesFor }: ModelCall): readonly Message[] {
  return messagesFor?.(serverOf(model, settings)) ?? messages;
}

/** The calls in the order to try them: those to providers that are down come last, since a long shot beats none. */
function* inOrder(first: ModelCall, others: readonly ModelCall[]): Generator<ModelCall> {
  const down: ModelCall[] = [];
  for (const [index, call] of [first, ...others].entries()) {
    if (!admits(call.model)) {
      down.push(call);
      continue;
    }
    // A call is recorded under the prompt that it is first sent with, which must not depend on who is down.
    const leads = index > 0 && down.length === index;
    if (leads && !isDeepStrictEqual(messagesOf(call), first.messages)) yield* down.splice(0, 1);
    yield call;
  }
  yield* down;
}

async function tryEach(first: ModelCall, others: readonly ModelCall[], next: NextModel): Promise<Reply> {
  const { progress } = first;
  let failure: unknown;
  let from = first.model.name;
  let left = others.length;
  for (const call of inOrder(first, others)) {
    try {
      const sent = call === first ? call : { ...call, messages: messagesOf(call), moved: { from, first } };
      if (call !== first) progress.fallbacks = [...(progress.fallbacks ?? []), others.indexOf(call)];
      // With nowhere left to go, the last one waits its turn as any call does.
      const reply = await next(left-- > 0 ? sent : { ...sent, settings: { ...sent.settings, fallback: undefined } });
      // A cached or replayed reply says nothing of the provider.
      if (progress.billable) breakers.delete(call.model);
      return reply;
    } catch (error) {
      // A filter's verdict is not something to shop around.
      if (!(error instanceof ModelError) || error.code === 'FILTERED') throw error;
      if (!REQUEST_FAULTS.has(error.code) && !('replayed' in error)) noteFailure(call.model);
      if (progress.delivered) throw error;
      forgetRequest(progress);
      failure = error;
      from = call.model.name;
    }
  }
  throw failure;
}

async function withFallbacks(first: ModelCall, next: NextModel): Promise<Reply> {
  const others = (first.settings.fallback ?? []).map((entry) => {
    const settings = { ...first.settings, ...optionsIn(entry, 'setting') };
    return { ...first, settings, model: modelOf(settings), params: settings.params };
  });
  try {
    return await tryEach(first, others, next);
  } finally {
    for (const call of others.filter((_, index) => first.progress.fallbacks?.includes(index))) {
      noteSent(call.scope.inputs, serverOf(call.model, call.settings), messagesOf(call));
    }
  }
}

export const fallbacks: Feature = {
  options: { setting: { fallback: checkFallbacks } },
  model: (call, next) => (call.settings.fallback?.length ? withFallbacks(call, next) : next(call)),
};
