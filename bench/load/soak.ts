// One soak: deals the jobs, brings the faults, and gathers the evidence.
import { atRest, type Evidence, gather, type Rest } from './evidence.js';
import { CYCLE, type Fault, OUTAGE } from './faults.js';
import { dealer, KINDS, type Shares } from './plan.js';
import { type Scene, type SceneOptions, withScene } from './scene.js';

export interface SoakOptions extends SceneOptions {
  readonly shares: Shares;
  readonly faults: readonly Fault[];
  readonly onProgress?: (text: string) => void;
}

const PROGRESS_MS = 15_000;

/** Gives a function that deals the jobs up to a number, and resolves when all that they set off is over. */
function conductor(scene: Scene, { atOnce, seed, shares, faults }: SoakOptions): (last: number) => Promise<void> {
  const deal = dealer(shares, seed);
  const events = CYCLE.filter(({ fault }) => faults.includes(fault));
  const due = new Map(events.map((event) => [Math.floor(event.at * scene.cycleJobs), event]));
  /** The latest event of each fault, which the next one waits for. */
  const latest = new Map<Fault, Promise<unknown>>();
  let next = 0;

  function bringFault(id: number): void {
    const event = due.get(id % scene.cycleJobs);
    if (!event) return;
    const happening = Promise.resolve(latest.get(event.fault)).then(() => event.happen(scene));
    latest.set(event.fault, happening);
    scene.pending.push(happening);
    if (!event.isUncounted) scene.ledgers.faults.add(event.fault);
  }

  return async (last) => {
    const lane = async (): Promise<void> => {
      while (next < last) {
        bringFault(next);
        await scene.customers.serve(deal(next++));
      }
    };
    await Promise.all(Array.from({ length: atOnce }, lane));
    while (scene.pending.length > 0) await scene.pending.shift();
  };
}

/** After how many jobs the workers rest on the way: at each tenth of a long soak, and at the middle of a short one. */
function restsOf(jobs: number, cycleJobs: number): number[] {
  const parts = 2 * Math.min(5, Math.ceil(jobs / 1000));
  // A rest would cut an outage short.
  const isInOutage = (part: number): boolean => part > OUTAGE.from && part <= OUTAGE.to;
  return Array.from({ length: parts - 1 }, (_, index) => Math.floor((jobs * (index + 1)) / parts)).filter(
    (dealt) => !isInOutage((dealt % cycleJobs) / cycleJobs),
  );
}

export function soak(options: SoakOptions): Promise<Evidence> {
  const { jobs, shares, onProgress } = options;
  return withScene(options, async (scene) => {
    const { fleet, ledgers, customers } = scene;
    const startedAt = performance.now();
    const seconds = (): number => (performance.now() - startedAt) / 1000;
    const report = (): void => {
      const faults = [...ledgers.faults].map(([fault, count]) => `${count} ${fault}`).join(', ');
      onProgress?.(
        `${Math.round(seconds())} s: ${ledgers.jobs.total} of ${jobs} jobs; faults: ${faults || 'none yet'}`,
      );
    };
    const progress = setInterval(report, PROGRESS_MS).unref();
    const dealUpTo = conductor(scene, options);

    // What is loaded at its first use is no growth.
    const kinds = KINDS.filter((kind) => shares[kind]);
    await Promise.all(fleet.living.flatMap((one) => kinds.map((kind) => customers.serve(scene.extraJob(kind), one))));
    const rests: Rest[] = [];
    for (const dealt of restsOf(jobs, scene.cycleJobs)) {
      await dealUpTo(dealt);
      rests.push(await atRest(scene, dealt));
    }
    await dealUpTo(jobs);
    const evidence = await gather(scene, jobs, rests);
    clearInterval(progress);
    return { ...evidence, seconds: seconds() };
  });
}
