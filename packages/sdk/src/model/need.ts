// The most that a call can cost, for its budgets to reserve.
import type { Need } from '../policy/budget/reserve.js';
import { type BudgetAmount, toNanoUsd } from '../policy/budget/store.js';
import { mostCostOf, type Rates } from '../policy/prices.js';
import type { ModelCall } from './call.js';
import { dialectFor } from './wires/lessons.js';

/** The output limit under a budget, where none is set. A call reserves it, so calls can still run side by side. */
const DEFAULT_MAX_TOKENS = 4096;
/** The Responses API refuses a lower limit. */
const MIN_RESPONSES_TOKENS = 16;
export const LIMIT_PARAMS = ['max_tokens', 'max_completion_tokens', 'max_output_tokens', 'n_predict'];

export interface CallNeed extends Need {
  readonly inputTokens: number;
  readonly rates: Rates | undefined;
}

function outputLimit({ operation, settings }: ModelCall): number {
  if (operation !== 'chat') return 0;
  const { maxTokens, params } = settings;
  if (!params && maxTokens === undefined) return DEFAULT_MAX_TOKENS;
  const given = [maxTokens, ...LIMIT_PARAMS.map((key) => params?.[key])];
  const lowest = Math.min(...given.filter((limit): limit is number => Number.isInteger(limit) && Number(limit) > 0));
  return lowest === Infinity ? DEFAULT_MAX_TOKENS : lowest;
}

export function needOf(call: ModelCall, inputTokens: number, rates: Rates | undefined): CallNeed {
  const { model, params } = call.settings;
  const maxTokens = outputLimit(call);
  const choices = Math.max(1, Math.ceil(Number(params?.n)) || 1);
  const at = (limit: number): BudgetAmount => ({
    tokens: inputTokens + limit * choices,
    nanoUsd: rates ? toNanoUsd(mostCostOf(rates, inputTokens, limit * choices)) : 0,
  });
  const minTokens = Math.min(maxTokens, dialectFor(call).api === 'responses' ? MIN_RESPONSES_TOKENS : 1);
  return { model, priced: rates !== undefined, maxTokens, minTokens, at, inputTokens, rates };
}

/** The call with this output limit, which `params` cannot lift. */
export function limitedTo<Call extends ModelCall>(call: Call, maxTokens: number): Call {
  let { params } = call.settings;
  for (const key of LIMIT_PARAMS) if (params && key in params) params = { ...params, [key]: maxTokens };
  return { ...call, settings: { ...call.settings, maxTokens, params } };
}
