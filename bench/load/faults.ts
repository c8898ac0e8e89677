// What goes wrong around the workers, and when.
import type { Ledgers } from './ledgers/ledgers.js';
import type { Scene } from './scene.js';

export const FAULTS = ['collector', 'disk', 'failover', 'kill'] as const;
export type Fault = (typeof FAULTS)[number];

/** Kills a busy worker at the worst moment: the bank has paid, and the worker has not heard of it. */
async function kill(scene: Scene): Promise<void> {
  const { fleet, ledgers, customers } = scene;
  const victim = fleet.at('victim');
  // The model may answer without a payment.
  while (!victim.wasKilled) {
    const job = scene.extraJob('race');
    await new Promise<void>((resolve) => {
      ledgers.bank.onPaid.set(job.id, (worker) => {
        if (worker !== victim.settings.name) return;
        victim.kill();
        resolve();
      });
      scene.pending.push(customers.pay(job, victim).then(resolve));
    });
    ledgers.bank.onPaid.delete(job.id);
  }
  await fleet.start('victim');
}

const collector =
  (state: Ledgers['collector']['state']) =>
  ({ ledgers }: Scene): void => {
    ledgers.collector.state = state;
  };

export interface Event {
  /** The part of a cycle's jobs that have been dealt. */
  readonly at: number;
  readonly fault: Fault;
  readonly happen: (scene: Scene) => unknown;
  /** Set where it only ends or leads up to the fault. */
  readonly isUncounted?: true;
}

/** The part of a cycle in which the collector or a disk is out of order. */
export const OUTAGE = { from: 0.5, to: 0.8 };

export const CYCLE: readonly Event[] = [
  { at: 0.15, fault: 'failover', happen: ({ redis, fleet }) => redis.failOver((port) => fleet.moveRedis(port)) },
  { at: 0.3, fault: 'kill', happen: kill },
  { at: OUTAGE.from, fault: 'collector', happen: collector('slow'), isUncounted: true },
  { at: 0.55, fault: 'disk', happen: ({ fleet }) => fleet.at('storing').setDisk('full') },
  { at: 0.6, fault: 'collector', happen: collector('down') },
  { at: 0.75, fault: 'disk', happen: ({ fleet }) => fleet.at('storing').setDisk('free'), isUncounted: true },
  { at: OUTAGE.to, fault: 'collector', happen: collector('up'), isUncounted: true },
];
