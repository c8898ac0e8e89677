import type { Purpose } from './names.js';

/** As the GenAI conventions count: input includes the cache's tokens, and output includes reasoning. */
export interface TokenCounts {
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly cacheReadTokens?: number;
  readonly cacheWriteTokens?: number;
  readonly reasoningTokens?: number;
}

/** One charged request. */
export interface UsageEvent extends TokenCounts {
  /** Undefined when the model's price is unknown. */
  readonly usd: number | undefined;
  /** True when the server reported no usage, and the counts are estimates. */
  readonly estimated: boolean;
  readonly model: string;
  readonly provider: string;
  readonly purpose: Purpose;
  readonly agent: string | undefined;
  readonly role: string | undefined;
  readonly tenant: string | undefined;
  readonly runId: string | undefined;
  readonly traceId: string | undefined;
}

export interface Totals {
  inputTokens: number;
  outputTokens: number;
  totalTokens: number;
  calls: number;
  /** How many of the calls were charged an estimate. */
  estimatedCalls: number;
  /** Undefined once any call's price is unknown: never a total that is too low. */
  usd: number | undefined;
}

export interface Usage extends Totals {
  byAgent: Record<string, Totals>;
  /** Keyed `agent.role`. */
  byRole: Record<string, Totals>;
  byModel: Record<string, Totals>;
  byPurpose: Partial<Record<Purpose, Totals>>;
}

export function noTotals(): Totals {
  return { inputTokens: 0, outputTokens: 0, totalTokens: 0, calls: 0, estimatedCalls: 0, usd: 0 };
}

export function addTo(totals: Totals, event: UsageEvent): void {
  totals.inputTokens += event.inputTokens;
  totals.outputTokens += event.outputTokens;
  totals.totalTokens += event.inputTokens + event.outputTokens;
  totals.calls += 1;
  if (event.estimated) totals.estimatedCalls += 1;
  totals.usd = totals.usd === undefined || event.usd === undefined ? undefined : totals.usd + event.usd;
}

function split(
  events: readonly UsageEvent[],
  keyOf: (event: UsageEvent) => string | undefined,
): Record<string, Totals> {
  const groups = new Map<string, Totals>();
  for (const event of events) {
    const key = keyOf(event);
    if (key === undefined) continue;
    const totals = groups.get(key) ?? noTotals();
    groups.set(key, totals);
    addTo(totals, event);
  }
  return Object.fromEntries(groups);
}

export function summarize(events: readonly UsageEvent[]): Usage {
  const totals = noTotals();
  for (const event of events) addTo(totals, event);
  return {
    ...totals,
    byAgent: split(events, ({ agent }) => agent),
    byRole: split(events, ({ agent, role }) => role && `${agent}.${role}`),
    byModel: split(events, ({ model }) => model),
    byPurpose: split(events, ({ purpose }) => purpose),
  };
}
