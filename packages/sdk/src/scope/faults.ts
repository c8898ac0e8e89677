// Observers cannot break a run, and their failures are not swallowed either.

import { SpancastError } from '../errors/errors.js';
import { messageOf } from '../errors/message.js';
import { config } from './config.js';
import { shared } from './shared.js';

const warned = shared('warned', () => new Set<string>());

function warn(error: unknown, source: string): void {
  const kind = `${source} ${error instanceof SpancastError ? error.code : ''}`;
  if (warned.has(kind)) return;
  warned.add(kind);
  process.emitWarning(`${source}: ${messageOf(error)}`, 'SpancastWarning');
}

/** Never throws. `source` is one of a fixed set of names, such as `onUsage`. */
export function reportFault(error: unknown, source: string): void {
  const { onFault = warn } = config();
  try {
    Promise.resolve(onFault(error, source)).catch(() => warn(error, source));
  } catch {
    warn(error, source);
  }
}

/** Calls a user's listener without waiting for it, and reports what it throws or rejects with. */
export function notify<Event>(listener: (event: Event) => unknown, event: Event, source: string): void {
  try {
    const result = listener(event);
    if (result !== undefined) Promise.resolve(result).catch((error) => reportFault(error, source));
  } catch (error) {
    reportFault(error, source);
  }
}
