// Books what a request cost: in the run, on its span, and with `onUsage`.

import type { ModelCall } from '../model/call.js';
import { billedName, type Model, providerOf, type Reply } from '../model/model.js';
import { config } from '../scope/config.js';
import { notify } from '../scope/faults.js';
import { book } from '../scope/run-state.js';
import { declareFields, type Scope } from '../scope/scope.js';
import type { Billed, TokenCounts, UsageEvent } from '../scope/usage.js';
import { ATTR } from '../telemetry/names.js';
import type { OpenSpan } from '../telemetry/span.js';
import { estimateUsage } from './estimate.js';
import { withAllExtras } from './extras.js';
import { costOf, type Rates } from './prices.js';
import { ratesOfReply } from './served.js';
import { noteResponse } from './unseen.js';

/** Ends a request, with its charge if it has one. */
export type Billing = (event: UsageEvent | undefined) => void;

declare module '../scope/scope.js' {
  interface Scope {
    /** In a worker's job: hears what a request has reserved, so that another worker can bill that if this one dies. */
    readonly onReserved: ((reserved: UsageEvent) => Billing | undefined) | undefined;
  }
}

declareFields('guard', { onReserved: undefined });

const SUMMED = [
  ['inputTokens', ATTR.inputTokens],
  ['outputTokens', ATTR.outputTokens],
  ['cacheReadTokens', ATTR.cacheReadTokens],
  ['cacheWriteTokens', ATTR.cacheWriteTokens],
  ['reasoningTokens', ATTR.reasoningTokens],
  ['usd', ATTR.usd],
] as const;

/** Enters a charge in the run's books and on its span. That covers a call's retries, so its usage is their sum. */
export function enter(scope: Scope, span: OpenSpan, event: UsageEvent): void {
  book(scope, event);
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
  /** Takes the place of `bill`. It hears of a request that cost nothing too. */
  readonly bill?: Billing | undefined;
}

export function bill(event: UsageEvent): void {
  const { onUsage } = config();
  if (onUsage) notify(onUsage, { ...event }, 'onUsage');
}

interface Charged extends Pick<ModelCall, 'params'> {
  readonly scope: Scope;
  readonly span: OpenSpan;
  readonly model: Pick<Model, 'name' | 'provider'>;
}

export function eventOf(call: Charged, usage: TokenCounts, usd: number | undefined, estimated: boolean): UsageEvent {
  const { scope, span } = call;
  const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, reasoningTokens } = usage;
  const [tenant, kind] = [scope.tenant, scope.trial?.kind];
  return {
    inputTokens,
    outputTokens,
    cacheReadTokens,
    cacheWriteTokens,
    ...(usage.cacheWrite1hTokens ? { cacheWrite1hTokens: usage.cacheWrite1hTokens } : undefined),
    reasoningTokens,
    usd,
    estimated,
    model: billedName(call.model.name, call.params),
    provider: providerOf(call.model),
    purpose: scope.purpose,
    agent: scope.role?.agent,
    role: scope.role?.name,
    ...(kind ? { tenant: undefined, trial: { kind, tenant } } : { tenant }),
    runId: scope.run?.runId,
    traceId: scope.run?.traceId ?? span.traceId,
  };
}

/** Books a request that has ended, with or without a reply. One that the server did no work for costs nothing. */
export function charge(call: ModelCall, reply: Reply | undefined, basis: Basis): UsageEvent | undefined {
  const { scope, progress, span } = call;
  if (!reply && !progress.billable) return void basis.bill?.(undefined);
  const reported = reply ? reply.usage : progress.usage;
  const usage: Billed = isCounted(reported)
    ? reported
    : withAllExtras(call, estimateUsage(call, reply, basis.reserved));
  const rates = reply ? ratesOfReply(call, reply, basis.rates) : basis.rates;
  const event = eventOf(
    call,
    usage,
    isAmount(reply?.usd) ? reply.usd : rates && costOf(rates, usage),
    usage !== reported,
  );
  if (reply && !event.estimated) noteResponse(call, reply, usage);
  enter(scope, span, event);
  (basis.bill ?? bill)(event);
  return event;
}
