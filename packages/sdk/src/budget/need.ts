// The most that a call can cost, for its budgets to reserve, and the call as it is sent within what they grant.

import { type ModelCall, traitsOf } from '../model/call.js';
import { LIMIT_PARAMS, type Traits } from '../model/model.js';
import { hostedEffect } from '../model/request-shapes.js';
import type { TokenCounts } from '../scope/usage.js';
import { formatAmount } from '../values/amounts.js';
import type { Bound } from './estimate.js';
import { extrasOf } from './extras.js';
import { mostCostOf } from './prices.js';
import type { Grant, Need, Size } from './reserve.js';
import { type Reckoning, reckoningFor } from './served.js';
import { type BudgetAmount, toNanoUsd } from './store.js';
import { type Unseen, unseenOf } from './unseen.js';

/** The highest output limits for a model whose own maximum is unknown: at first, and when it is asked again. */
const UNKNOWN_MAXIMUM = { first: 128_000, again: 1_000_000 };
/** The Responses API refuses a lower limit. */
const MIN_RESPONSES_TOKENS = 16;
const UNTOLD = ', at the highest prices, since no reply has named the model yet and `prices` has none for it';

export interface CallNeed extends Need, Pick<Reckoning, 'provisional'> {
  readonly traits: Traits;
  /** The tokens of what the request shows. */
  readonly bound: number;
  readonly unseen: Unseen;
  /** Whether the caller set no output limit, so that any limit is the budget's. */
  readonly open: boolean;
  readonly tokensAt: (size: Size) => TokenCounts;
  /** The most that so many tokens can cost. */
  readonly mostFor: (counts: TokenCounts) => BudgetAmount;
}

function ownLimit({ operation, maxTokens, params }: ModelCall): number | undefined {
  if (operation !== 'chat') return 0;
  const given = [maxTokens, ...LIMIT_PARAMS.map((key) => params?.[key])];
  const limits = given.filter((limit): limit is number => Number.isInteger(limit) && Number(limit) > 0);
  return limits.length > 0 ? Math.min(...limits) : undefined;
}

function explain(cost: string, { output }: Unseen, cutAt: number | undefined, imageTokens = 0): string {
  if (cutAt !== undefined) return `the reply was cut off at ${formatAmount(cutAt, 'tokens')}, with no room for more`;
  const images = imageTokens > 0 ? `, with ${formatAmount(imageTokens, 'tokens')} reserved for its images` : '';
  if (output === 0) return `the next call's input alone may take up to ${cost}${images}`;
  const reasoning = `${formatAmount(output, 'tokens')} of reasoning that no output limit bounds on this model`;
  return `the next call may take up to ${cost}, with ${reasoning}`;
}

/** `cutAt` is the limit at which the call's share of the room has cut off an earlier reply. */
export function needOf(call: ModelCall, { tokens: bound, imageTokens }: Bound, cutAt?: number): CallNeed {
  const { rates, provisional } = reckoningFor(call);
  const { model, params } = call;
  const traits = traitsOf(call);
  const unseen = unseenOf(call, traits);
  const own = ownLimit(call);
  const maxTokens = own ?? traits.maxOutput ?? UNKNOWN_MAXIMUM[cutAt === undefined ? 'first' : 'again'];
  const least = Math.max((cutAt ?? 0) + 1, traits.api === 'responses' ? MIN_RESPONSES_TOKENS : 1);
  const choices = Math.max(1, Math.ceil(Number(params?.n)) || 1);
  const extras = extrasOf(call);
  const tokensAt = (size: Size): TokenCounts => ({
    inputTokens: bound + unseen.input + (unseen.cap ? 0 : size.spareTokens),
    outputTokens: (size.maxTokens + unseen.output + (unseen.cap ? size.spareTokens : 0)) * choices,
  });
  const mostFor = ({ inputTokens, outputTokens }: TokenCounts): BudgetAmount => {
    const usd = rates.reduce((most, one) => Math.max(most, mostCostOf(one, inputTokens, outputTokens, extras)), 0);
    return { tokens: inputTokens + outputTokens, nanoUsd: toNanoUsd(usd) };
  };
  return {
    model: model.name,
    priced: rates.length > 0,
    maxTokens,
    minTokens: Math.min(maxTokens, least),
    spareTokens: unseen.spareTokens,
    shares: own === undefined && cutAt === undefined,
    once: hostedEffect(call.params) !== undefined || (Boolean(call.onText ?? call.outlet) && !call.takeBack),
    at: (size) => mostFor(tokensAt(size)),
    explain: (cost, unit) => explain(cost, unseen, cutAt, imageTokens) + (provisional && unit === 'usd' ? UNTOLD : ''),
    traits,
    provisional,
    bound,
    unseen,
    open: own === undefined,
    tokensAt,
    mostFor,
  };
}

/** The output limit to send. There is none where the reservation covers all that the model can write. */
export function limitOf(call: ModelCall, { need, maxTokens }: Grant<CallNeed>): number | undefined {
  return call.operation !== 'chat' || (need.open && maxTokens === need.traits.maxOutput) ? undefined : maxTokens;
}

/** The call with this output limit, which `params` cannot lift, and with no more reasoning than was granted. */
export function limitedTo<Call extends ModelCall>(
  call: Call,
  maxTokens: number | undefined,
  { need, spareTokens }: Grant<CallNeed>,
): Call {
  let { params } = call;
  for (const key of LIMIT_PARAMS)
    if (maxTokens && typeof params?.[key] === 'number') params = { ...params, [key]: maxTokens };
  const { cap } = need.unseen;
  if (cap && spareTokens < need.spareTokens) params = { ...params, [cap.field]: Math.min(spareTokens, cap.highest) };
  return { ...call, maxTokens, params };
}
