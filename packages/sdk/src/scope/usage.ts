import { entryOf } from '../values/collections.js';
/** What tokens were spent on. Reviews and a supervisor's thinking are `coordination`; redone work is `retry`. */
export type Purpose = 'work' | 'coordination' | 'retry';

/** As the GenAI conventions count: input includes the cache's tokens, and output includes reasoning. */
export interface TokenCounts {
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly cacheReadTokens?: number;
  readonly cacheWriteTokens?: number;
  /** Those of `cacheWriteTokens` that are kept for an hour, which costs more. */
  readonly cacheWrite1hTokens?: number;
  readonly reasoningTokens?: number;
}

export type TrialKind = NonNullable<UsageEvent['trial']>['kind'];

/**
 * One charged request.
 *
 * ```ts
 * import { ask, configure, role, run } from 'spancast';
 *
 * configure({
 *   model: 'house-model',
 *   prices: { 'house-model': { input: 0.2, output: 0.8 } },
 *   onUsage: ({ tenant, usd }) => tenant && console.log(`bill ${tenant} $${usd}`),
 * });
 *
 * const answer = role('You answer briefly.', (question: string) => ask(question));
 * await run(() => answer('What is a span?'), { tenant: 'acme', budget: { usd: 0.05 } });
 * ```
 */
export interface UsageEvent extends TokenCounts {
  /** Undefined when the model's price is unknown. */
  readonly usd: number | undefined;
  /**
   * True when the server reported no usage, and the counts are estimates. After an abort that may be the request's
   * whole reservation, so do not pass it on to a customer as it is.
   */
  readonly estimated: boolean;
  readonly model: string;
  readonly provider: string;
  readonly purpose: Purpose;
  readonly agent: string | undefined;
  readonly role: string | undefined;
  /** Whom to bill. Undefined in a trial. */
  readonly tenant: string | undefined;
  /** Set for a developer's trial, with the tenant that it ran for. The forks of `why --confirm` are of the kind `fork`. */
  readonly trial?: { readonly kind: 'fork' | 'evaluate' | 'compare'; readonly tenant: string | undefined };
  readonly runId: string | undefined;
  readonly traceId: string | undefined;
  /** @internal Set for a call that was seen, and of which nothing else is known. */
  readonly unmetered?: true;
}

export interface Totals {
  inputTokens: number;
  outputTokens: number;
  totalTokens: number;
  calls: number;
  /** How many of the calls were charged an estimate. */
  estimatedCalls: number;
  /** Model calls that went around Spancast. They are in no other figure. */
  unmeteredCalls: number;
  /** Undefined once any call is unmetered or its price is unknown: never a total that is too low. */
  usd: number | undefined;
}

/**
 * What a run has used, in all and split by agent, role, model and purpose. `usd` is undefined when a price is unknown.
 */
export interface Usage extends Totals {
  byAgent: Record<string, Totals>;
  /** Keyed `agent.role`. */
  byRole: Record<string, Totals>;
  byModel: Record<string, Totals>;
  byPurpose: Partial<Record<Purpose, Totals>>;
}

export function noTotals(): Totals {
  return { inputTokens: 0, outputTokens: 0, totalTokens: 0, calls: 0, estimatedCalls: 0, unmeteredCalls: 0, usd: 0 };
}

export function addTo(totals: Totals, event: UsageEvent): void {
  totals.inputTokens += event.inputTokens;
  totals.outputTokens += event.outputTokens;
  totals.totalTokens += event.inputTokens + event.outputTokens;
  totals[event.unmetered ? 'unmeteredCalls' : 'calls'] += 1;
  if (event.estimated) totals.estimatedCalls += 1;
  totals.usd = totals.usd === undefined || event.usd === undefined ? undefined : totals.usd + event.usd;
}

const GROUPS = {
  byAgent: ({ agent }: UsageEvent) => agent,
  byRole: ({ agent, role }: UsageEvent) => role && `${agent}.${role}`,
  byModel: ({ model }: UsageEvent) => model || undefined,
  byPurpose: ({ purpose }: UsageEvent) => purpose,
};

type Group = keyof typeof GROUPS;

interface Tally {
  readonly totals: Totals;
  readonly groups: Readonly<Record<Group, Map<string, Totals>>>;
}

// A run's list only grows, so each event is added once however often the usage is read.
const tallies = new WeakMap<readonly UsageEvent[], Tally>();

export function summarize(events: readonly UsageEvent[]): Usage {
  const { totals, groups } = entryOf(tallies, events, () => ({
    totals: noTotals(),
    groups: { byAgent: new Map(), byRole: new Map(), byModel: new Map(), byPurpose: new Map() },
  }));
  for (const event of events.slice(totals.calls + totals.unmeteredCalls)) {
    addTo(totals, event);
    for (const group of Object.keys(GROUPS) as Group[]) {
      const key = GROUPS[group](event);
      if (key !== undefined) addTo(entryOf(groups[group], key, noTotals), event);
    }
  }
  const copy = (group: Group): Record<string, Totals> =>
    Object.fromEntries(Array.from(groups[group], ([key, own]) => [key, { ...own }]));
  return {
    ...totals,
    byAgent: copy('byAgent'),
    byRole: copy('byRole'),
    byModel: copy('byModel'),
    byPurpose: copy('byPurpose'),
  };
}

/** Token counts with what else a price rests on. The audio tokens are part of the input and the output. */
export interface Billed extends TokenCounts {
  readonly audioInputTokens?: number;
  readonly audioOutputTokens?: number;
  /** Calls of the hosted web search. */
  readonly searches?: number;
}
