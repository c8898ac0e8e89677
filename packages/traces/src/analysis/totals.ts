export interface Totals {
  /** Model calls, without those that a replay or the cache answered, or that failed at no charge. */
  calls: number;
  inputTokens: number;
  outputTokens: number;
  /** Undefined if the price of any call is unknown. */
  usd: number | undefined;
}

export const noTotals = (): Totals => ({ calls: 0, inputTokens: 0, outputTokens: 0, usd: 0 });

export const tokensOf = ({ inputTokens, outputTokens }: Totals): number => inputTokens + outputTokens;

export function addTotals(sum: Totals, { calls, inputTokens, outputTokens, usd }: Totals): Totals {
  sum.calls += calls;
  sum.inputTokens += inputTokens;
  sum.outputTokens += outputTokens;
  // Rounded, so that the order of the calls cannot change the sum.
  sum.usd = sum.usd === undefined || usd === undefined ? undefined : Math.round((sum.usd + usd) * 1e12) / 1e12;
  return sum;
}
