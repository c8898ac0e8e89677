// The most that a call can cost, for its budgets to reserve, and the call as it is sent within what they grant.
import type { TokenCounts } from '../core/usage.js';
import { formatAmount } from '../policy/budget/errors.js';
import type { Grant, Need, Size } from '../policy/budget/reserve.js';
import { type BudgetAmount, toNanoUsd } from '../policy/budget/store.js';
import { mostCostOf, type Rates } from '../policy/prices.js';
import type { ModelCall } from './call.js';
import { extrasOf } from './extras.js';
import type { Dialect } from './providers.js';
import { type Unseen, unseenOf } from './unseen.js';
import { dialectFor } from './wires/lessons.js';

/** The highest output limits for a model whose own maximum is unknown: at first, and when it is asked again. */
const UNKNOWN_MAXIMUM = { first: 128_000, again: 1_000_000 };
/** The Responses API refuses a lower limit. */
const MIN_RESPONSES_TOKENS = 16;
export const LIMIT_PARAMS = ['max_tokens', 'max_completion_tokens', 'max_output_tokens', 'n_predict'];

export interface CallNeed extends Need {
  readonly dialect: Dialect;
  readonly rates: Rates | undefined;
  /** The tokens of what the request shows. */
  readonly bound: number;
  readonly unseen: Unseen;
  /** Whether the caller set no output limit, so that any limit is the budget's. */
  readonly open: boolean;
  readonly tokensAt: (size: Size) => TokenCounts;
}

function ownLimit({ operation, settings: { maxTokens, params } }: ModelCall): number | undefined {
  if (operation !== 'chat') return 0;
  const given = [maxTokens, ...LIMIT_PARAMS.map((key) => params?.[key])];
  const limits = given.filter((limit): limit is number => Number.isInteger(limit) && Number(limit) > 0);
  return limits.length > 0 ? Math.min(...limits) : undefined;
}

function explain(cost: string, { output }: Unseen, cutAt: number | undefined): string {
  if (cutAt !== undefined) return `the reply was cut off at ${formatAmount(cutAt, 'tokens')}, with no room for more`;
  if (output === 0) return `the next call's input alone may take up to ${cost}`;
  const reasoning = `${formatAmount(output, 'tokens')} of reasoning that no output limit bounds on this model`;
  return `the next call may take up to ${cost}, with ${reasoning}`;
}

/** `cutAt` is the limit at which the call's share of the room has cut off an earlier reply. */
export function needOf(call: ModelCall, bound: number, rates: Rates | undefined, cutAt?: number): CallNeed {
  const { model, params } = call.settings;
  const dialect = dialectFor(call);
  const unseen = unseenOf(call, dialect);
  const own = ownLimit(call);
  const maxTokens = own ?? dialect.maxOutput ?? UNKNOWN_MAXIMUM[cutAt === undefined ? 'first' : 'again'];
  const least = Math.max((cutAt ?? 0) + 1, dialect.api === 'responses' ? MIN_RESPONSES_TOKENS : 1);
  const choices = Math.max(1, Math.ceil(Number(params?.n)) || 1);
  const extras = extrasOf(call);
  const tokensAt = (size: Size): TokenCounts => ({
    inputTokens: bound + unseen.input + (unseen.cap ? 0 : size.spareTokens),
    outputTokens: (size.maxTokens + unseen.output + (unseen.cap ? size.spareTokens : 0)) * choices,
  });
  const at = (size: Size): BudgetAmount => {
    const { inputTokens, outputTokens } = tokensAt(size);
    const nanoUsd = rates ? toNanoUsd(mostCostOf(rates, inputTokens, outputTokens, extras)) : 0;
    return { tokens: inputTokens + outputTokens, nanoUsd };
  };
  return {
    model,
    priced: rates !== undefined,
    maxTokens,
    minTokens: Math.min(maxTokens, least),
    spareTokens: unseen.spareTokens,
    shares: own === undefined && cutAt === undefined,
    at,
    explain: (cost) => explain(cost, unseen, cutAt),
    dialect,
    rates,
    bound,
    unseen,
    open: own === undefined,
    tokensAt,
  };
}

/** The output limit to send. There is none where the reservation covers all that the model can write. */
export function limitOf(call: ModelCall, { need, maxTokens }: Grant<CallNeed>): number | undefined {
  return call.operation !== 'chat' || (need.open && maxTokens === need.dialect.maxOutput) ? undefined : maxTokens;
}

/** The call with this output limit, which `params` cannot lift, and with no more reasoning than was granted. */
export function limitedTo<Call extends ModelCall>(
  call: Call,
  maxTokens: number | undefined,
  { need, spareTokens }: Grant<CallNeed>,
): Call {
  let { params } = call.settings;
  for (const key of LIMIT_PARAMS) if (maxTokens && params && key in params) params = { ...params, [key]: maxTokens };
  const { cap } = need.unseen;
  if (cap && spareTokens < need.spareTokens) params = { ...params, [cap.field]: Math.min(spareTokens, cap.highest) };
  return { ...call, settings: { ...call.settings, maxTokens, params } };
}
