// A call under budgets: it reserves in them, sends, and books what the request cost.

import { ModelError } from '../errors/errors.js';
import { forgetRequest, type ModelCall, type NextModel } from '../model/call.js';
import { refusedLimit } from '../model/limit-refusal.js';
import type { Reply } from '../model/model.js';
import { hostedEffect } from '../model/request-shapes.js';
import { reportFault } from '../scope/faults.js';
import type { UsageEvent } from '../scope/usage.js';
import { ATTR, EVENT } from '../telemetry/names.js';
import { formatAmount } from '../values/amounts.js';
import { fieldsOf, listOf } from '../values/json.js';
import { charge, eventOf } from './charge.js';
import { type Bound, countedBound, inputBound } from './estimate.js';
import { type CallNeed, limitedTo, limitOf, needOf } from './need.js';
import { refuseTruncated } from './refusal.js';
import { type Grant, LEAST_SHARE, reserve } from './reserve.js';
import { settle } from './room.js';
import { ratesAsked } from './served.js';
import { NOTHING, toNanoUsd } from './store.js';
import { inUnit } from './terms.js';
import { learnSurplus, surplusOf } from './unseen.js';

/** Some servers stop a few tokens short of the limit. One that stops earlier has met a limit of its own. */
const NEAR_LIMIT = 0.9;
/** Others stop a few tokens past it. */
const PAST_LIMIT_TOKENS = 16;

function checkPrice(grant: Grant<CallNeed>, { usd = 0, model }: UsageEvent): void {
  const reserved = grant.need.at(grant).nanoUsd;
  if (!grant.need.priced || toNanoUsd(usd) <= reserved) return;
  const message =
    `A call to "${model}" cost ${formatAmount(usd, 'usd')}, where ${formatAmount(inUnit(reserved, 'usd'), 'usd')} was reserved. ` +
    'Another model or tier served it, or a gateway charges more. Set its highest price in configure({ prices }).';
  reportFault(new Error(message), 'budget overrun');
}

/** The one way past a limit is a server that counts more than was reserved. It is learnt from, and said out loud. */
function checkOverrun(call: ModelCall, grant: Grant<CallNeed>, roughBound: number, event: UsageEvent): void {
  const { need } = grant;
  const { inputTokens, outputTokens } = need.tokensAt(grant);
  // All of the input may be the server's own, since the bound is only the most.
  if (event.inputTokens > roughBound) learnSurplus(call, { input: event.inputTokens });
  else if (event.inputTokens > need.bound) learnSurplus(call, { miscounted: true });
  if (event.outputTokens > outputTokens + PAST_LIMIT_TOKENS) learnSurplus(call, { output: event.outputTokens });
  if (event.inputTokens + event.outputTokens <= inputTokens + outputTokens) {
    checkPrice(grant, event);
    return;
  }
  const message =
    `The server counted ${event.inputTokens} input and ${event.outputTokens} output tokens for a call to ` +
    `"${event.model}", where ${inputTokens + outputTokens} in all were reserved. It adds input of its own or ignores ` +
    'the output limit, so a budget can be passed by that much.';
  reportFault(new Error(message), 'budget overrun');
}

/** Whether the server has ended the request itself. After anything else it may have gone on working. */
const endedByServer = (error: unknown): boolean =>
  error instanceof ModelError && !['REPLY_CUT', 'IDLE_TIMEOUT', 'REPLY_TOO_LARGE'].includes(error.code);

/** Sends the call within its grant, and settles that. A limit of the budget's that the server refuses is changed. */
async function spend(
  call: ModelCall,
  next: NextModel,
  grant: Grant<CallNeed>,
  roughBound: number,
): Promise<{ reply: Reply; limit: number | undefined }> {
  const { span, progress } = call;
  const { need } = grant;
  let limit = limitOf(call, grant);
  const rates = ratesAsked(call);
  const most = (): number | undefined => (need.priced ? inUnit(need.at(grant).nanoUsd, 'usd') : undefined);
  const bill = call.scope.onReserved?.(eventOf(call, need.tokensAt(grant), most(), true));
  let reply: Reply | undefined;
  // No room in the budget would let a reply pass such a limit.
  let isServersLimit = false;
  try {
    reply = await next(limitedTo(call, limit, grant)).catch((error) => {
      const refusal = need.open && limit && !progress.billable ? refusedLimit(error, limit) : undefined;
      if (!refusal || !(refusal.aboveMaximum || (need.shares && grant.maxTokens > LEAST_SHARE))) throw error;
      // A model that cannot write as much as was reserved needs no limit, unless it says what would fit.
      limit = refusal.aboveMaximum ? refusal.fitting : LEAST_SHARE;
      isServersLimit = refusal.aboveMaximum;
      const name = limit ? 'lower_token_limit' : 'no_token_limit';
      span.event(EVENT.requestAdapted, { [ATTR.adaptation]: name });
      if (refusal.maxOutput) call.model.wire?.learnMaxOutput(call, refusal.maxOutput);
      return next(limitedTo(call, limit, grant));
    });
    return { reply, limit: isServersLimit ? undefined : limit };
  } catch (error) {
    // Usage that came part of the way is not the whole.
    if (!endedByServer(error)) progress.usage = undefined;
    throw error;
  } finally {
    if (limit) span.set({ [ATTR.maxTokens]: limit });
    const reserved = need.tokensAt({ ...grant, maxTokens: limit ?? grant.maxTokens });
    const event = charge(call, reply, { rates, reserved, bill });
    if (event && !event.estimated) checkOverrun(call, grant, roughBound, event);
    // A cost that stays unknown still takes its room, at the rates that were reserved.
    const cost = event && { ...need.mostFor(event), ...(event.usd !== undefined && { nanoUsd: toNanoUsd(event.usd) }) };
    await settle(grant.holds, cost ?? NOTHING, span);
  }
}

function isCutAt(limit: number, { finishReason, raw, usage }: Reply): boolean {
  // `finishReason` is that of the first choice, and a direct call may have more.
  const bodies = raw && ('body' in raw ? [raw.body] : raw.events);
  const cutOff = (body: unknown): boolean =>
    listOf(fieldsOf(body).choices).some(({ finish_reason }) => finish_reason === 'length');
  if (finishReason !== 'length' && !bodies?.some(cutOff)) return false;
  return !usage?.outputTokens || usage.outputTokens >= limit * NEAR_LIMIT;
}

const canAskAgain = (call: ModelCall): boolean =>
  (!call.progress.delivered || call.takeBack !== undefined) && !hostedEffect(call.params);

/** Makes a call whose reply was cut off ready to be sent again, or throws where it cannot be. */
function startOver(call: ModelCall, limit: number): void {
  const { progress, takeBack, model } = call;
  if (!canAskAgain(call)) {
    throw new ModelError(
      'TRUNCATED',
      `The reply of "${model.name}" was cut off at ${formatAmount(limit, 'tokens')}, its share of the budget's ` +
        'room, and cannot be asked for again, since it was streamed or may have had effects. ' +
        'Set maxTokens to the most that it may take.',
    );
  }
  if (progress.delivered) takeBack?.();
  forgetRequest(progress);
  progress.delivered = false;
}

export async function underBudgets(call: ModelCall, next: NextModel): Promise<Reply> {
  const roughBound = inputBound(call);
  let counting: Promise<Bound> | undefined;
  let cutAt: number | undefined;
  const needNow = async (counted: boolean): Promise<CallNeed> => {
    if (counted && !surplusOf(call).miscounted) counting ??= countedBound(call);
    const { tokens = roughBound, imageTokens } = (await counting) ?? {};
    return needOf(call, { tokens: Math.min(roughBound, tokens), imageTokens }, cutAt);
  };
  // The second round takes all the room that is left, so it is the last.
  for (;;) {
    const grant = await reserve(needNow, call.span);
    const { reply, limit } = await spend(call, next, grant, roughBound);
    if (limit === undefined || !isCutAt(limit, reply)) return reply;
    // The reply may have shown that the model is cheaper than was reckoned with, which leaves room for more.
    const mayFit =
      grant.need.provisional && grant.cutBy?.[0].unit === 'usd' && cutAt === undefined && canAskAgain(call);
    if (grant.cutBy && !mayFit) return refuseTruncated(grant.cutBy, limit, call.span);
    if (!grant.cutBy && !grant.need.shares) return reply;
    startOver(call, limit);
    cutAt = limit;
  }
}
