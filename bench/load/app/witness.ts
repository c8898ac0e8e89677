// Counts what happens in a worker, apart from the parts of Spancast that are to account for it.
import type { Counts, Surprises } from '../protocol.js';

/** Where faults come from while the collector, the disk or Redis is away. */
const EXPECTED_SOURCES = ['span export', 'flush', 'pruning the store', 'budget store', 'recordings store'];

const seen = { started: 0, ended: 0, dropped: {} as Record<string, number> };
const [unhandled, faults]: [Surprises, Surprises] = [{ count: 0 }, { count: 0 }];

function note(surprises: Surprises, what: string): void {
  surprises.count++;
  surprises.first ??= what;
}

process.on('unhandledRejection', (error) => note(unhandled, String((error as Error)?.stack)));
process.on('warning', (warning) => note(faults, String(warning.stack)));

export const spanCounter = {
  onStart: (): unknown => seen.started++,
  onEnd: (): unknown => seen.ended++,
  forceFlush: async (): Promise<void> => {},
  shutdown: async (): Promise<void> => {},
};

export function onFault(error: unknown, source: string): void {
  const { reason, count } = error as { reason?: string; count?: number };
  if (reason && count) seen.dropped[reason] = (seen.dropped[reason] ?? 0) + count;
  else if (!EXPECTED_SOURCES.includes(source)) note(faults, `${source}: ${error}`);
}

export const counts = (): Counts => ({ ...seen, unhandled, faults });
