// The first link: moves a call to the next provider, and remembers which ones are down.
import type { OpenAI } from 'openai';
import { ModelError } from '../core/errors.js';
import { invalid } from '../core/expect.js';
import { noteSent } from '../core/inputs.js';
import { checkSettings } from '../core/settings.js';
import { shared } from '../core/shared.js';
import { setBounded } from './by-model.js';
import type { ModelCall, Reply } from './call.js';
import { checkClient } from './target.js';
import { isFields } from './wires/reader.js';

type Target = ModelCall['settings'];

/** A call whose request depends on the server that it goes to. */
export interface RoutedCall extends ModelCall {
  readonly requestFor?: (baseURL: string) => ModelCall['request'];
}

type Next = (call: ModelCall) => Promise<Reply>;

/** Calls in a row that must fail, each after its retries, before a provider is passed over. */
const FAILURES_TO_OPEN = 2;
const COOL_DOWN_MS = 30_000;
/** Errors that say nothing of the provider's health. */
const REQUEST_FAULTS = new Set(['BAD_REQUEST', 'CONTEXT_TOO_LONG', 'REPLY_TOO_LARGE', 'REQUEST_NOT_SENT']);
const FALLBACK_KEYS = ['client', 'model', 'api', 'params'];

interface Breaker {
  failures: number;
  openUntil: number;
}

// By client, not by server: one tenant's spent key is no outage for the others.
const breakers = shared('breakers', () => new WeakMap<OpenAI, Map<string, Breaker>>());

/** Whether a call may try `target`. After the cool-down one call may, and the others wait for what it finds. */
function admits({ client, model }: Target): boolean {
  const breaker = breakers.get(client)?.get(model);
  if (!breaker || breaker.failures < FAILURES_TO_OPEN) return true;
  if (Date.now() < breaker.openUntil) return false;
  breaker.openUntil = Date.now() + COOL_DOWN_MS;
  return true;
}

function noteFailure({ client, model }: Target): void {
  const byModel = breakers.get(client) ?? new Map<string, Breaker>();
  breakers.set(client, byModel);
  setBounded(byModel, model, {
    failures: (byModel.get(model)?.failures ?? 0) + 1,
    openUntil: Date.now() + COOL_DOWN_MS,
  });
}

function targetsOf(first: Target): Target[] {
  const others = (first.fallback ?? []).map((entry, index) => {
    const option = `fallback[${index}]`;
    const keys = isFields(entry) ? Object.keys(entry) : [];
    if (keys.length === 0 || keys.some((key) => !FALLBACK_KEYS.includes(key))) {
      throw invalid('The model settings', option, '{ client?, model?, api?, params? }', entry);
    }
    const { client = first.client, model = first.model, api = first.api, params = first.params } = entry;
    checkClient(client, `${option}.client`);
    checkSettings({ model, api }, option, []);
    return { ...first, client, model, api, params };
  });
  return [first, ...others];
}

/** The targets in the order to try them: those that are down come last, since a long shot beats none. */
function* inOrder(targets: readonly Target[]): Generator<Target> {
  const down: Target[] = [];
  for (const target of targets) {
    if (admits(target)) yield target;
    else down.push(target);
  }
  yield* down;
}

function movedTo(settings: Target, call: RoutedCall, fallbackFrom: string): ModelCall {
  const { baseURL } = settings.client;
  const request = call.requestFor?.(baseURL) ?? call.request;
  noteSent(call.scope.inputs, baseURL, request.messages);
  return { ...call, settings, request, fallbackFrom };
}

async function tryEach(call: RoutedCall, next: Next): Promise<Reply> {
  const { progress, settings: first } = call;
  let failure: unknown;
  let from = first.model;
  for (const settings of inOrder(targetsOf(first))) {
    try {
      const reply = await next(settings === first ? call : movedTo(settings, call, from));
      // A cached or replayed reply says nothing of the provider.
      if (progress.billable) breakers.get(settings.client)?.delete(settings.model);
      return reply;
    } catch (error) {
      // A filter's verdict is not something to shop around.
      if (!(error instanceof ModelError) || error.code === 'FILTERED') throw error;
      if (!REQUEST_FAULTS.has(error.code) && !('replayed' in error)) noteFailure(settings);
      if (progress.delivered) throw error;
      Object.assign(progress, { billable: false, received: 0, usage: undefined });
      failure = error;
      from = settings.model;
    }
  }
  throw failure;
}

export function withFallback(call: RoutedCall, next: Next): Promise<Reply> {
  // Even if this server is passed over as down, so that a replay, where none is, builds the same prompts.
  noteSent(call.scope.inputs, call.settings.client.baseURL, call.request.messages);
  return call.settings.fallback?.length ? tryEach(call, next) : next(call);
}
