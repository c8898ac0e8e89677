// The link that makes every request pay: it reserves in the budgets, sends, and books what the request cost.
import { config } from '../core/config.js';
import { notify, reportFault } from '../core/faults.js';
import { ATTR } from '../core/names.js';
import { book } from '../core/run-state.js';
import type { OpenSpan } from '../core/span.js';
import type { TokenCounts, UsageEvent } from '../core/usage.js';
import { type Need, refuseTruncated, reserve, settle } from '../policy/budget/reserve.js';
import { type BudgetAmount, isPending, NANO_PER_USD, NOTHING } from '../policy/budget/store.js';
import { costOf, loadPrices, mostCostOf, type Rates, ratesOf } from '../policy/prices.js';
import type { Link, Reply, TracedCall } from './call.js';
import { estimateUsage, type InputBound, inputBound, learnInput } from './estimate.js';

/** The output limit under a budget, where none is set. A call reserves it, so calls can still run side by side. */
const DEFAULT_MAX_TOKENS = 4096;
/** The Responses API refuses a lower limit. */
const MIN_RESPONSES_TOKENS = 16;
const LIMIT_PARAMS = ['max_tokens', 'max_completion_tokens', 'max_output_tokens', 'n_predict'];

const SUMMED = [
  ['inputTokens', ATTR.inputTokens],
  ['outputTokens', ATTR.outputTokens],
  ['cacheReadTokens', ATTR.cacheReadTokens],
  ['cacheWriteTokens', ATTR.cacheWriteTokens],
  ['reasoningTokens', ATTR.reasoningTokens],
  ['usd', ATTR.usd],
] as const;

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;

function providerOf({ span }: TracedCall): string {
  return String(span.attributes[ATTR.provider] ?? 'openai');
}

function ratesFor(call: TracedCall, model: string): Rates | undefined {
  const { client, params } = call.settings;
  return ratesOf({ model, provider: providerOf(call), baseURL: client.baseURL, serviceTier: params?.service_tier });
}

// A sum of fractions can land a hair above a whole number.
const toNano = (usd: number): number => Math.max(0, Math.ceil(usd * NANO_PER_USD - 1e-4));

function needOf({ operation, settings }: TracedCall, input: number, rates: Rates | undefined): Need {
  const { model, params, api } = settings;
  const inParams = params && LIMIT_PARAMS.map((key) => params[key]).find((value) => isCount(value) && value > 0);
  const maxTokens = operation === 'chat' ? ((inParams as number) ?? settings.maxTokens ?? DEFAULT_MAX_TOKENS) : 0;
  const choices = Math.max(1, Math.ceil(Number(params?.n)) || 1);
  const at = (limit: number): BudgetAmount => ({
    tokens: input + limit * choices,
    nanoUsd: rates ? toNano(mostCostOf(rates, input, limit * choices)) : 0,
  });
  const minTokens = Math.min(maxTokens, api === 'responses' ? MIN_RESPONSES_TOKENS : 1);
  return { model, priced: rates !== undefined, maxTokens, minTokens, at };
}

/** The call with this output limit, which `params` cannot lift. */
function limitedTo(call: TracedCall, maxTokens: number): TracedCall {
  if (call.operation !== 'chat') return call;
  call.span.set({ [ATTR.maxTokens]: maxTokens });
  let { params } = call.settings;
  for (const key of LIMIT_PARAMS) if (params && key in params) params = { ...params, [key]: maxTokens };
  return { ...call, settings: { ...call.settings, maxTokens, params } };
}

/** A span covers a call's retries, so its usage is their sum. */
function addToSpan(span: OpenSpan, event: UsageEvent): void {
  const sums: Record<string, number | boolean> = {};
  for (const [key, name] of SUMMED) {
    const value = event[key];
    if (value !== undefined) sums[name] = value + ((span.attributes[name] as number | undefined) ?? 0);
  }
  if (event.estimated) sums[ATTR.usageEstimated] = true;
  span.set(sums);
}

/** Some servers send zeros, or worse, where they have not counted. */
function isCounted(usage: TokenCounts | undefined): usage is TokenCounts {
  if (usage === undefined || !isCount(usage.inputTokens) || !isCount(usage.outputTokens)) return false;
  return usage.inputTokens + usage.outputTokens > 0;
}

/** Books a request that has ended, with or without a reply. One that the server did no work for costs nothing. */
function charge(
  call: TracedCall,
  reply: Reply | undefined,
  known: Rates | undefined,
  bound?: InputBound,
): UsageEvent | undefined {
  const { scope, settings, progress, span } = call;
  if (!reply && !progress.billable) return undefined;
  const reported = reply ? reply.usage : progress.usage;
  const usage = isCounted(reported) ? reported : estimateUsage(call, reply, bound);
  // A deployment's or an alias's name has no price, but the reply names the model behind it.
  const rates = known ?? (reply?.model ? ratesFor(call, reply.model) : undefined);
  const event: UsageEvent = {
    ...usage,
    usd: rates && costOf(rates, usage),
    estimated: usage !== reported,
    model: settings.model,
    provider: providerOf(call),
    purpose: scope.purpose,
    agent: scope.role?.agent,
    role: scope.role?.name,
    tenant: scope.tenant,
    runId: scope.run?.runId,
    traceId: scope.run?.traceId ?? span.traceId,
  };
  book(scope, event);
  addToSpan(span, event);
  const { onUsage } = config();
  if (onUsage) notify(onUsage, { ...event }, 'onUsage');
  return event;
}

/** The one way past a limit is a server that counts more than it was sent or allowed. It is said out loud. */
function reportOverrun(event: UsageEvent, reserved: number): void {
  const message =
    `The server counted ${event.inputTokens} input and ${event.outputTokens} output tokens for a call to ` +
    `"${event.model}", where ${reserved} in all were reserved. It adds input of its own or ignores the output ` +
    'limit, so a budget can be passed by that much.';
  reportFault(new Error(message), 'budget overrun');
}

async function underBudgets(call: TracedCall, next: Parameters<Link>[1], rates: Rates | undefined): Promise<Reply> {
  const { span } = call;
  const input = inputBound(call);
  const need = needOf(call, input.tokens, rates);
  const grant = await reserve(need, span);
  const limited = limitedTo(call, grant.maxTokens);
  let reply: Reply | undefined;
  try {
    reply = await next(limited);
  } finally {
    const event = charge(limited, reply, rates, input);
    const cost = event ? { tokens: event.inputTokens + event.outputTokens, nanoUsd: toNano(event.usd ?? 0) } : NOTHING;
    if (event && !event.estimated) {
      learnInput(call, input, event.inputTokens);
      const reserved = need.at(grant.maxTokens).tokens;
      if (cost.tokens > reserved) reportOverrun(event, reserved);
    }
    const settled = settle(grant, cost, span);
    if (isPending(settled)) await settled;
  }
  return grant.cutBy && reply.finishReason === 'length' ? refuseTruncated(grant.cutBy, grant.maxTokens, span) : reply;
}

export const metered: Link = async (call, next) => {
  const { settings } = call;
  const loading = loadPrices(settings.model);
  if (loading) await loading;
  const rates = ratesFor(call, settings.model);
  if (call.scope.budgets.length > 0) return underBudgets(call, next, rates);
  let reply: Reply | undefined;
  try {
    reply = await next(call);
    return reply;
  } finally {
    charge(call, reply, rates);
  }
};
