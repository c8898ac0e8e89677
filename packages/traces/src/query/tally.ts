// The figures of one group of `stats`.
import { groupBy } from '../analysis/lists.js';
import type { ScoreMean, Work } from '../read/model.js';
import type { RunFacts } from './catalog.js';

export interface Figures {
  /** Those that the group took part in. */
  readonly runs: number;
  /** What the failures and the times are of: runs, a role's steps, or calls. */
  readonly count: number;
  readonly failed: number;
  readonly retries: number;
  /** Undefined where nothing has ended. */
  readonly p50Ms: number | undefined;
  readonly p95Ms: number | undefined;
  readonly inputTokens: number;
  readonly outputTokens: number;
  /** Undefined if the price of any call is unknown. */
  readonly usd: number | undefined;
  /** The cost that is known. */
  readonly pricedUsd: number;
  /** The mean of each score, over the runs that have it. */
  readonly scores: { readonly name: string; readonly mean: number; readonly runs: number }[];
  /** When the first and the last of the runs started. */
  readonly firstMs: number | undefined;
  readonly lastMs: number | undefined;
}

/** A reply that fits its schema at once leaves no verdict, so the mean of these would say nothing. */
const ONLY_FAILURES = 'schema';

export const meanOf = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0) / values.length;

/** Takes the runs one after the other. */
export class Tally {
  /** One value for each run that has it. The steps of a run are not independent, so a test must count runs. */
  readonly samples = { failed: [] as number[], durationMs: [] as number[], usd: [] as number[] };
  readonly scores = new Map<string, number[]>();
  /** The runs that it took part in. */
  readonly runs: RunFacts[] = [];
  readonly #totals = { count: 0, failed: 0, retries: 0, inputTokens: 0, outputTokens: 0 };
  readonly #durationsMs: number[] = [];
  #pricedUsd = 0;
  #isPriced = true;
  #firstMs: number | undefined;
  #lastMs: number | undefined;
  #run: RunFacts | undefined;
  #ofRun = { ended: 0, failed: 0, ms: 0, usd: 0 };
  readonly #verdicts: ScoreMean[] = [];

  constructor(readonly key: readonly (string | undefined)[]) {}

  /** The runs come the latest first. */
  enter(run: RunFacts, scores: readonly ScoreMean[]): this {
    if (run === this.#run) return this;
    this.#leave();
    this.#run = run;
    this.runs.push(run);
    this.#firstMs = run.startMs;
    this.#lastMs ??= run.startMs;
    for (const { name, value, verdict } of scores) if (!verdict) this.#score(name, value);
    return this;
  }

  /** Adds `count` runs, steps or calls. One that has not ended has no duration. */
  time(count: number, durationsMs: readonly number[], failed: number, verdicts: readonly ScoreMean[]): void {
    this.#totals.count += count;
    this.#totals.failed += failed;
    this.#ofRun.failed += failed;
    for (const ms of durationsMs) {
      this.#durationsMs.push(ms);
      this.#ofRun.ended++;
      this.#ofRun.ms += ms;
    }
    for (const score of verdicts) if (score.verdict && score.name !== ONLY_FAILURES) this.#verdicts.push(score);
  }

  charge({ retries, inputTokens, outputTokens, usd }: Work): void {
    this.#totals.retries += retries;
    this.#totals.inputTokens += inputTokens;
    this.#totals.outputTokens += outputTokens;
    this.#pricedUsd += usd ?? 0;
    this.#isPriced &&= usd !== undefined;
    this.#ofRun.usd += usd ?? Number.NaN;
  }

  #score(name: string, value: number): void {
    this.scores.get(name)?.push(value) ?? this.scores.set(name, [value]);
  }

  #leave(): void {
    const { ended, failed, ms, usd } = this.#ofRun;
    if (ended > 0) {
      this.samples.failed.push(failed / ended);
      this.samples.durationMs.push(ms / ended);
      if (!Number.isNaN(usd)) this.samples.usd.push(usd);
    }
    this.#ofRun = { ended: 0, failed: 0, ms: 0, usd: 0 };
    if (this.#verdicts.length === 0) return;
    for (const [name, same] of groupBy(this.#verdicts.splice(0), (score) => score.name)) {
      this.#score(name, meanOf(same.map(({ value }) => value)));
    }
  }

  /** After the last run. */
  figures(): Figures {
    this.#leave();
    const sorted = new Float64Array(this.#durationsMs).sort();
    const percentile = (share: number): number | undefined => sorted[Math.ceil(sorted.length * share) - 1];
    const pricedUsd = Math.round(this.#pricedUsd * 1e9) / 1e9;
    const scores = [...this.scores].map(([name, values]) => ({ name, mean: meanOf(values), runs: values.length }));
    return {
      runs: this.runs.length,
      ...this.#totals,
      p50Ms: percentile(0.5),
      p95Ms: percentile(0.95),
      usd: this.#isPriced ? pricedUsd : undefined,
      pricedUsd,
      scores: scores.sort((a, b) => a.name.localeCompare(b.name)),
      firstMs: this.#firstMs,
      lastMs: this.#lastMs,
    };
  }
}
