const MAX_DATA_LENGTH = 2000;
/** A response that is thrown has these, and they hold credentials or the whole connection. */
const PLUMBING = /^(?:headers|config|request|req|socket|stack)$/;

/** What was thrown in the place of an error, such as a server's answer. */
function dataOf(thrown: object): string {
  const seen = new Set<unknown>();
  const json = JSON.stringify(thrown, (key, value) => {
    if (typeof value === 'bigint') return String(value);
    if (PLUMBING.test(key) || seen.has(value)) return undefined;
    if (typeof value !== 'object' || value === null) return value;
    seen.add(value);
    const bytes = value.type === 'Buffer' ? value.data?.length : value.byteLength;
    if (typeof bytes === 'number') return `[binary data, ${bytes} bytes]`;
    if (value instanceof Response) return { status: value.status, statusText: value.statusText };
    if (value instanceof Map || value instanceof Set) return [...value];
    return value instanceof Error ? { ...value, message: value.message } : value;
  });
  return json.length > MAX_DATA_LENGTH ? `${json.slice(0, MAX_DATA_LENGTH).replace(/[\ud800-\udbff]$/, '')}…` : json;
}

/** The message of anything that was thrown. */
export function messageOf(error: unknown): string {
  try {
    const message = (error as { message?: unknown } | null | undefined)?.message;
    if (typeof error !== 'object' || error === null) return String(error);
    const isError = error instanceof Error || 'stack' in error;
    if (typeof message === 'string' && (isError || Object.keys(error).length <= 1)) return message;
    const own = !isError && !Array.isArray(error) && error.toString?.();
    return own && !own.startsWith('[object ') ? own : dataOf(error);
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
