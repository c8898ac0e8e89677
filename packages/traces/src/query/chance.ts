// Whether two sets of runs differ by more than chance. The test is exact for any distribution and any number of runs.

/** The chance of a split of hits between two sets that is no likelier than this one: Fisher's test, two-sided. */
export function fisher(hitsA: number, sizeA: number, hitsB: number, sizeB: number): number {
  const hits = hitsA + hitsB;
  const [least, most] = [Math.max(0, hits - sizeB), Math.min(hits, sizeA)];
  const logs = new Float64Array(most - least + 1);
  let peak = 0;
  for (let inA = least, log = 0; inA < most; inA++) {
    log += Math.log(((sizeA - inA) * (hits - inA)) / ((inA + 1) * (sizeB - hits + inA + 1)));
    logs[inA - least + 1] = log;
    peak = Math.max(peak, log);
  }
  const seen = (logs[hitsA - least] as number) + 1e-7;
  let [all, rare] = [0, 0];
  for (const log of logs) {
    const weight = Math.exp(log - peak);
    all += weight;
    if (log <= seen) rare += weight;
  }
  return rare / all;
}

/**
 * Mood's test: whether one set has more of the values that lie above the middle of both. For failures and thumbs that
 * is a test of the two rates. `rises` tells whether `after` is the higher.
 */
export function differenceOf(before: readonly number[], after: readonly number[]): { p: number; rises: boolean } {
  const both = new Float64Array(before.concat(after)).sort();
  const middle = both[both.length >> 1] as number;
  // Values that equal the middle go to the side that makes the halves more even.
  const [below, above] = [both.indexOf(middle), both.length - 1 - both.lastIndexOf(middle)];
  const isHigh = (value: number): boolean => (below > above ? value >= middle : value > middle);
  const [highBefore, highAfter] = [before.filter(isHigh).length, after.filter(isHigh).length];
  return {
    p: fisher(highBefore, before.length, highAfter, after.length),
    rises: highAfter / after.length > highBefore / before.length,
  };
}

/** Holm's rule: those that pass when the chance of any false one among them all is at most `level`. */
export function beyondChance<Test extends { readonly p: number }>(tests: readonly Test[], level: number): Test[] {
  const sorted = tests.toSorted((a, b) => a.p - b.p);
  const firstMiss = sorted.findIndex(({ p }, rank) => p > level / (sorted.length - rank));
  return firstMiss < 0 ? sorted : sorted.slice(0, firstMiss);
}
