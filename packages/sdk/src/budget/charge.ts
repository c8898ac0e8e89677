// Books what a request cost: in the run, on its span, and with `onUsage`.

import type { ModelCall } from '../model/call.js';
import { billedModel } from '../model/call.js';
import type { Reply } from '../model/model.js';
import { providerOf } from '../model/model.js';
import { config } from '../scope/config.js';
import { notify } from '../scope/faults.js';
import { book } from '../scope/run-state.js';
import type { Billed, TokenCounts, UsageEvent } from '../scope/usage.js';
import { ATTR } from '../telemetry/names.js';
import type { OpenSpan } from '../telemetry/span.js';
import { estimateUsage } from './estimate.js';
import { withAllExtras } from './extras.js';
import { costOf, type Rates } from './prices.js';
import { ratesOfReply } from './served.js';
import { noteResponse } from './unseen.js';

const SUMMED = [
  ['inputTokens', ATTR.inputTokens],
  ['outputTokens', ATTR.outputTokens],
  ['cacheReadTokens', ATTR.cacheReadTokens],
  ['cacheWriteTokens', ATTR.cacheWriteTokens],
  ['reasoningTokens', ATTR.reasoningTokens],
  ['usd', ATTR.usd],
] as const;

/** A span covers a call's retries, so its usage is their sum. */
function addToSpan(span: OpenSpan, event: UsageEvent): void {
  const sums: Record<string, number | boolean> = {};
  for (const [key, name] of SUMMED) {
    const value = event[key];
    if (value !== undefined) sums[name] = value + ((span.attributes[name] as number | undefined) ?? 0);
  }
  // A span without it stands for one request.
  if (ATTR.inputTokens in span.attributes) sums[ATTR.totalCalls] = Number(span.attributes[ATTR.totalCalls] ?? 1) + 1;
  if (event.estimated) sums[ATTR.usageEstimated] = true;
  span.set(sums);
}

const isCount = (value: number): boolean => Number.isSafeInteger(value) && value >= 0;

const isAmount = (usd: unknown): usd is number => Number.isFinite(usd) && (usd as number) >= 0;

/** Some servers send zeros, or worse, where they have not counted. */
function isCounted(usage: TokenCounts | undefined): usage is TokenCounts {
  if (usage === undefined || !isCount(usage.inputTokens) || !isCount(usage.outputTokens)) return false;
  return usage.inputTokens + usage.outputTokens > 0;
}

interface Basis {
  /** Those of the request, when it was sent. */
  readonly rates: Rates | undefined;
  /** What a budget reserved, if one did. */
  readonly reserved?: TokenCounts;
}

/** Books a request that has ended, with or without a reply. One that the server did no work for costs nothing. */
export function charge(call: ModelCall, reply: Reply | undefined, basis: Basis): UsageEvent | undefined {
  const { scope, progress, span } = call;
  if (!reply && !progress.billable) return undefined;
  const reported = reply ? reply.usage : progress.usage;
  const usage: Billed = isCounted(reported)
    ? reported
    : withAllExtras(call, estimateUsage(call, reply, basis.reserved));
  const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, reasoningTokens } = usage;
  const rates = reply ? ratesOfReply(call, reply, basis.rates) : basis.rates;
  const [tenant, kind] = [scope.tenant, scope.trial?.kind];
  const event: UsageEvent = {
    inputTokens,
    outputTokens,
    cacheReadTokens,
    cacheWriteTokens,
    ...(usage.cacheWrite1hTokens ? { cacheWrite1hTokens: usage.cacheWrite1hTokens } : undefined),
    reasoningTokens,
    usd: isAmount(reply?.usd) ? reply.usd : rates && costOf(rates, usage),
    estimated: usage !== reported,
    model: billedModel(call),
    provider: providerOf(call.model),
    purpose: scope.purpose,
    agent: scope.role?.agent,
    role: scope.role?.name,
    ...(kind ? { tenant: undefined, trial: { kind, tenant } } : { tenant }),
    runId: scope.run?.runId,
    traceId: scope.run?.traceId ?? span.traceId,
  };
  if (reply && !event.estimated) noteResponse(call, reply, usage);
  book(scope, event);
  addToSpan(span, event);
  const { onUsage } = config();
  if (onUsage) notify(onUsage, { ...event }, 'onUsage');
  return event;
}
