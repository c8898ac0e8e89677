/** The message of anything that was thrown. */
export function messageOf(error: unknown): string {
  try {
    const message = (error as { message?: unknown } | null | undefined)?.message;
    return typeof message === 'string' ? message : String(error);
  } catch {
    return 'an error that cannot be printed';
  }
}

/** How far down an error's `cause` chain one is looked for. */
const MAX_CAUSES = 10;

/** Whether `error`, or an error that it wraps, passes `test`. */
export function hasCause(error: unknown, test: (cause: unknown) => boolean): boolean {
  let cause = error;
  for (let depth = 0; depth < MAX_CAUSES; depth++) {
    if (test(cause)) return true;
    cause = (cause as { cause?: unknown } | null | undefined)?.cause;
    if (cause === undefined) break;
  }
  return false;
}
