// Confidence intervals that stay honest on a handful of cases.

/**
 * A 95% t interval over the cases. For scores, one made-up value is added at each end of the range, so that a few equal
 * ones do not pass for certainty. It errs on the wide side for scores that vary little.
 */
export interface Interval {
  readonly mean: number;
  readonly low: number;
  readonly high: number;
}

export function mean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** The chance that Student's t lies within ±t, by its finite series for whole degrees of freedom. */
function within(t: number, degrees: number): number {
  const angle = Math.atan(t / Math.sqrt(degrees));
  const isOdd = degrees % 2 === 1;
  let term = isOdd ? Math.cos(angle) : 1;
  let sum = 0;
  for (let power = isOdd ? 1 : 0; power <= degrees - 2; power += 2) {
    sum += term;
    term *= (Math.cos(angle) ** 2 * (power + 1)) / (power + 2);
  }
  return isOdd ? (2 / Math.PI) * (angle + Math.sin(angle) * sum) : Math.sin(angle) * sum;
}

export function criticalT(confidence: number, degrees: number): number {
  let [low, high] = [0, 1e4];
  while (high - low > 1e-6) {
    const middle = (low + high) / 2;
    if (within(middle, degrees) < confidence) low = middle;
    else high = middle;
  }
  return high;
}

function marginOf(values: readonly number[], confidence: number, degrees: number): number {
  const centre = mean(values);
  const variance = mean(values.map((value) => (value - centre) ** 2));
  return criticalT(confidence, degrees) * Math.sqrt(variance / (values.length - 1));
}

/** A t interval for the mean of values that have no bounds, such as costs. Fewer than three show no spread to go by. */
export function openIntervalOf(values: readonly number[], confidence: number): Interval {
  const centre = mean(values);
  const margin = values.length < 3 ? Number.POSITIVE_INFINITY : marginOf(values, confidence, values.length - 1);
  return { mean: centre, low: centre - margin, high: centre + margin };
}

/**
 * A t interval for the mean of values from `floor` to 1. One made-up value at each end of the range joins them, so
 * that five equal values do not pass for certainty.
 */
export function intervalOf(values: readonly number[], floor: number, confidence: number): Interval {
  const observed = mean(values);
  if (values.length < 2) return { mean: observed, low: floor, high: 1 };
  const padded = [...values, floor, 1];
  const centre = mean(padded);
  const margin = marginOf(padded, confidence, values.length - 1);
  return { mean: observed, low: Math.max(floor, centre - margin), high: Math.min(1, centre + margin) };
}
