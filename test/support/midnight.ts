import { setTimeout as sleep } from 'node:timers/promises';

const DAY_MS = 86_400_000;

/**
 * Waits for the next day in UTC if that begins within `ms`, since a budget's period would end with it. For a test whose
 * clock cannot be mocked, because Redis or another process reads it too.
 */
export async function clearOfMidnight(ms = 120_000): Promise<void> {
  const leftMs = DAY_MS - (Date.now() % DAY_MS);
  if (leftMs < ms) await sleep(leftMs + 1000);
}
