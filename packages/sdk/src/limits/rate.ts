// Lines up the requests to each model, and lets them leave at the pace of `rateLimit` and of the server's 429s.

import { ModelError } from '../errors/errors.js';
import type { ModelCall, NextModel } from '../model/call.js';
import { billedModel, routeKey } from '../model/call.js';
import type { Feature } from '../model/feature.js';
import type { Reply } from '../model/model.js';
import { providerOf } from '../model/model.js';
import { config } from '../scope/config.js';
import { attemptsIn } from '../scope/retry.js';
import { shared } from '../scope/shared.js';
import { sleep } from '../scope/signals.js';
import { addressOf } from '../values/address.js';
import { setBounded } from '../values/bounded-map.js';
import { noteQueued, patienceIn } from './attempts.js';
import { processSlots } from './concurrency.js';
import { Pace } from './pace.js';
import { type Account, checkRateLimit, Quota, type RateLimit } from './quota.js';
import { counts } from './rate-store.js';
import { type Slots, slots } from './slots.js';

export interface RateSettings {
  /**
   * Paces the requests to each model of each provider, those of your own `Model`s and of instrumented clients too.
   * Tenants that wait get equal shares, and the wait is the span's `spancast.queued_ms`. Only an abort or a timeout
   * ends it, and then nothing is sent or charged.
   *
   * With or without it, a 429 pauses all of the process's calls to that model with that key, for its `Retry-After` or
   * until the reset that the rate-limit headers name. A `Model` of your own shows no key, and is known by its name,
   * `provider` and `baseURL`. The calls go on a little below the rate that the server was taking, which then rises
   * until, 30 s after the last such 429, there is no limit. A provider whose capacity is shared also refuses a few
   * requests at any rate. Such a stray 429 delays only its own call: every 20 requests allow for one, and up to 10 are
   * saved up, beside those of the requests in flight. Any 429 beyond that is taken for a limit, as is one among a
   * process's first 19 requests to the model.
   *
   * While the model is busy with other calls, a 429 uses none of a call's attempts, unless it has only one. Once it has
   * answered none for the retry policy's `deadlineMs`, or for 10 s if it never has, each 429 that is no stray counts as
   * an attempt of every call that waits, so all end with `RATE_LIMITED`. A call with a `fallback` left moves on rather
   * than wait over a second.
   */
  rateLimit?: RateLimit;
}

declare module '../scope/config.js' {
  interface Config extends RateSettings {}
}

const FALLBACK_WAIT_MS = 1000;

/** One model, as one key reaches it: a tenant that brings its own key is not slowed by another's 429. */
interface Lane extends Account {
  readonly pace: Pace;
  /** Held by the request that leaves next. */
  readonly turn: Slots;
}

const lanes = shared('lanes', () => new Map<string, Lane>());

export function forgetRates(): void {
  lanes.clear();
  counts.clear();
}

function laneOf(call: ModelCall): Lane {
  const id = routeKey(call);
  const known = lanes.get(id);
  if (known) return known;
  const [provider, name] = [providerOf(call.model), billedModel(call)];
  const { address, port } = addressOf(call.model.baseURL ?? '') ?? {};
  const lane = { key: JSON.stringify([provider, address, port, name]), pace: new Pace(), turn: slots(() => 1) };
  setBounded(lanes, id, lane);
  return lane;
}

function notSent({ model }: ModelCall): ModelError {
  const message =
    `The call gave up its place in line, since the model "${model.name}" keeps answering 429. ` +
    "Check the account's limits, or set a fallback.";
  return new ModelError('RATE_LIMITED', message, { status: 429, retryable: false });
}

const hasFallback = (call: ModelCall): boolean => Boolean(call.settings.fallback?.length);

async function keepPace(call: ModelCall, pace: Pace, lastStrike: number): Promise<void> {
  for (;;) {
    const { waitMs, strikes } = pace;
    if (strikes >= lastStrike || (hasFallback(call) && waitMs > FALLBACK_WAIT_MS)) throw notSent(call);
    if (waitMs === 0) return;
    await sleep(waitMs, call.scope.signal);
  }
}

/**
 * The process's slot is taken last, and while the turn is held. So no request holds one while it waits for its model,
 * and none that has had its turn waits for one, to leave with others in a burst.
 */
async function waitInLine(call: ModelCall, { pace, turn }: Lane, quota?: Quota, slot?: Slots): Promise<void> {
  const { scope, tenant } = call;
  const lastStrike = pace.strikes + attemptsIn(scope);
  if (hasFallback(call) && pace.waitMs + (turn.waiting * 1000) / pace.rate > FALLBACK_WAIT_MS) throw notSent(call);
  await turn.take(scope.signal, { tenant, cost: quota?.cost ?? 1 });
  try {
    await keepPace(call, pace, lastStrike);
    await quota?.take();
    await slot?.take(scope.signal, { tenant, cost: 1 });
  } catch (error) {
    turn.give();
    throw error;
  }
}

/** Sends now, and tells the pace how that went. */
function send(call: ModelCall, next: NextModel, pace: Pace, sent = pace.send()): Promise<Reply> {
  return next(call).then(
    (reply) => {
      pace.ended(sent, true);
      return reply;
    },
    (error) => {
      if (error instanceof ModelError && error.code === 'RATE_LIMITED' && error.retryable) {
        const isBusy = pace.refused(sent, error.retryAfterMs, patienceIn(call.scope));
        const mayRepeat = call.retriedByCaller || attemptsIn(call.scope) > 1;
        if (isBusy && mayRepeat && !hasFallback(call)) call.progress.crowdedOut = error;
      }
      pace.ended(sent, false);
      throw error;
    },
  );
}

async function sendInLine(call: ModelCall, next: NextModel, lane: Lane, quota?: Quota, slot?: Slots): Promise<Reply> {
  const { progress } = call;
  let reply: Reply | undefined;
  try {
    await noteQueued(call, waitInLine(call, lane, quota, slot));
    const sent = lane.pace.send();
    lane.turn.give();
    reply = await send(call, next, lane.pace, sent).finally(() => slot?.give());
    return reply;
  } finally {
    quota?.settle(reply?.usage ?? progress.usage, progress.billable);
  }
}

function sendPaced(call: ModelCall, next: NextModel): Promise<Reply> {
  const { rateLimit, concurrency } = config();
  const lane = laneOf(call);
  const quota = rateLimit && Quota.of(call, lane, rateLimit);
  const slot = concurrency === undefined ? undefined : processSlots;
  const linesUp = quota || slot || lane.pace.rate < Infinity;
  return linesUp ? sendInLine(call, next, lane, quota, slot) : send(call, next, lane.pace);
}

export const rateLimits: Feature = { options: { config: { rateLimit: checkRateLimit } }, model: sendPaced };
