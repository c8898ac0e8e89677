const LEAST_THINKING_TOKENS = 1024;

/** The thinking budget for an output limit that a budget has lowered, which must be above it. 0 where none fits. */
export function thinkingWithin(limit: number, asked: number): number {
  if (asked < limit) return asked;
  const half = Math.floor(limit / 2);
  return half >= LEAST_THINKING_TOKENS ? half : 0;
}
