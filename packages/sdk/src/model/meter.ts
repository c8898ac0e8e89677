// The link that makes every request pay: it reserves in the budgets, sends, and books what the request cost.
import { config } from '../core/config.js';
import { notify, reportFault } from '../core/faults.js';
import { ATTR } from '../core/names.js';
import { book } from '../core/run-state.js';
import type { OpenSpan } from '../core/span.js';
import type { TokenCounts, UsageEvent } from '../core/usage.js';
import { refuseTruncated, reserve, settle } from '../policy/budget/reserve.js';
import { isPending, NOTHING, toNanoUsd } from '../policy/budget/store.js';
import { costOf, loadPrices, type Rates, ratesOf } from '../policy/prices.js';
import type { Link, Reply, TracedCall } from './call.js';
import { estimateUsage, inputBound, learnSurplus, surplusOf } from './estimate.js';
import { limitedTo, needOf } from './need.js';
import { serverOf } from './providers.js';

const SUMMED = [
  ['inputTokens', ATTR.inputTokens],
  ['outputTokens', ATTR.outputTokens],
  ['cacheReadTokens', ATTR.cacheReadTokens],
  ['cacheWriteTokens', ATTR.cacheWriteTokens],
  ['reasoningTokens', ATTR.reasoningTokens],
  ['usd', ATTR.usd],
] as const;

/** `params` go into the request as they are, so a model named there is the one that is billed. */
function billedModel({ settings: { model, params } }: TracedCall): string {
  return typeof params?.model === 'string' ? params.model : model;
}

function ratesFor(call: TracedCall, model = billedModel(call)): Rates | undefined {
  const { client, params } = call.settings;
  const { provider } = serverOf(client);
  return ratesOf({ model, provider, baseURL: client.baseURL, serviceTier: params?.service_tier });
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

const isCount = (value: number): boolean => Number.isSafeInteger(value) && value >= 0;

/** Some servers send zeros, or worse, where they have not counted. */
function isCounted(usage: TokenCounts | undefined): usage is TokenCounts {
  if (usage === undefined || !isCount(usage.inputTokens) || !isCount(usage.outputTokens)) return false;
  return usage.inputTokens + usage.outputTokens > 0;
}

interface Basis {
  /** Those in force when the request was sent. */
  readonly rates: Rates | undefined;
  /** The input that was reserved, if any was. */
  readonly inputTokens?: number;
}

/** Books a request that has ended, with or without a reply. One that the server did no work for costs nothing. */
function charge(call: TracedCall, reply: Reply | undefined, basis: Basis): UsageEvent | undefined {
  const { scope, settings, progress, span } = call;
  if (!reply && !progress.billable) return undefined;
  const reported = reply ? reply.usage : progress.usage;
  const usage = isCounted(reported) ? reported : estimateUsage(call, reply, basis.inputTokens);
  // A deployment's or an alias's name has no price, but the reply names the model behind it.
  const rates = basis.rates ?? (reply?.model ? ratesFor(call, reply.model) : undefined);
  // Field by field: a spread with more keys after it is many times slower, and this runs for every request.
  const event: UsageEvent = {
    inputTokens: usage.inputTokens,
    outputTokens: usage.outputTokens,
    cacheReadTokens: usage.cacheReadTokens,
    cacheWriteTokens: usage.cacheWriteTokens,
    reasoningTokens: usage.reasoningTokens,
    usd: rates && costOf(rates, usage),
    estimated: usage !== reported,
    model: billedModel(call),
    provider: serverOf(settings.client).provider,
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

async function underBudgets(call: TracedCall, next: Parameters<Link>[1]): Promise<Reply> {
  const { span } = call;
  const bound = inputBound(call);
  const grant = await reserve(() => needOf(call, bound + surplusOf(call), ratesFor(call)), span);
  const { need, maxTokens, cutBy } = grant;
  const limited = call.operation === 'chat' ? limitedTo(call, maxTokens) : call;
  let reply: Reply | undefined;
  try {
    if (limited !== call) span.set({ [ATTR.maxTokens]: maxTokens });
    reply = await next(limited);
  } finally {
    const event = charge(limited, reply, need);
    let cost = NOTHING;
    if (event) {
      cost = { tokens: event.inputTokens + event.outputTokens, nanoUsd: toNanoUsd(event.usd ?? 0) };
      if (!event.estimated && event.inputTokens > bound) learnSurplus(call, event.inputTokens);
      const reserved = need.at(maxTokens).tokens;
      if (cost.tokens > reserved) reportOverrun(event, reserved);
    }
    const settled = settle(grant, cost, span);
    if (isPending(settled)) await settled;
  }
  return cutBy && reply.finishReason === 'length' ? refuseTruncated(cutBy, maxTokens, span) : reply;
}

function withoutBudgets(call: TracedCall, next: Parameters<Link>[1]): Promise<Reply> {
  const basis = { rates: ratesFor(call) };
  return next(call).then(
    (reply) => {
      charge(call, reply, basis);
      return reply;
    },
    (error) => {
      charge(call, undefined, basis);
      throw error;
    },
  );
}

export const metered: Link = (call, next) => {
  const send = call.scope.budgets.length > 0 ? underBudgets : withoutBudgets;
  const loading = loadPrices(billedModel(call));
  return loading ? loading.then(() => send(call, next)) : send(call, next);
};
