// Bounds the reading of an error's body, which the client would read to its end, however long that takes.
import { bytesOf } from './bytes.js';

const MAX_ERROR_BYTES = 1_000_000;
const ERROR_BODY_MS = 2000;

/** The start of a body: what has come when it ends, breaks or meets a bound. */
async function startOf(response: Response, waitMs: number): Promise<string> {
  const bytes = bytesOf(response);
  const pieces: Uint8Array[] = [];
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<{ done: true }>((resolve) => {
    timer = setTimeout(resolve, waitMs, { done: true });
  });
  for (let size = 0; size < MAX_ERROR_BYTES; ) {
    const next = await Promise.race([late, bytes.read().catch(() => ({ done: true }) as const)]);
    if (next.done) break;
    pieces.push(next.value);
    size += next.value.length;
  }
  clearTimeout(timer);
  bytes.cancel().catch(() => {});
  return new TextDecoder().decode(Buffer.concat(pieces).subarray(0, MAX_ERROR_BYTES));
}

/** Has `text()` of a refusal end well within `silenceMs`, so that the refusal is not taken for silence. */
export function boundErrorBody(response: Response, silenceMs: number): Response {
  if (response.ok || !response.body) return response;
  const value = (): Promise<string> => startOf(response, Math.min(ERROR_BODY_MS, silenceMs / 2));
  return Object.defineProperty(response, 'text', { value, configurable: true });
}
