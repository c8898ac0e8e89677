import { setTimeout as sleep } from 'node:timers/promises';

/** Whether `condition` came true within `ms`. */
export async function until(condition: () => unknown, ms: number): Promise<boolean> {
  const deadline = Date.now() + ms;
  while (!(await condition())) {
    if (Date.now() > deadline) return false;
    await sleep(50);
  }
  return true;
}
