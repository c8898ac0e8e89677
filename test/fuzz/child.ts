// Reads the cases of one target, each of which its seed alone decides.
import { writeFileSync } from 'node:fs';
import { SpancastError } from 'spancast';
import { Dice, mutate } from './mutate.js';
import { outcomeOf, type Sample } from './target.js';

export interface Job {
  readonly target: string;
  readonly seed: number;
  readonly size: number;
  /** Where the input is put, so that it outlives a crash. */
  readonly file: string;
  /** Reads each sample as it is. None may be refused, or its mutations would prove nothing. */
  readonly clean?: boolean;
}

export interface Answer {
  readonly cpuMs: number;
  readonly refused?: boolean;
  readonly fault?: string;
}

const TARGETS: Record<string, () => Promise<{ samples(): Sample[] | Promise<Sample[]> }>> = {
  replies: () => import('./targets/replies.js'),
  wires: () => import('./targets/wires.js'),
  recordings: () => import('./targets/recordings.js'),
  traces: () => import('./targets/traces.js'),
  messages: () => import('./targets/messages.js'),
  cases: () => import('./targets/cases.js'),
};

let samples: Sample[] | undefined;

async function isRefused({ target, seed, size, file, clean }: Job): Promise<boolean> {
  samples ??= await (await TARGETS[target]()).samples();
  const dice = new Dice(seed, size);
  if (clean) {
    for (const [text, read] of samples) await read(text, dice);
    return false;
  }
  let [text, read] = dice.pick(samples);
  for (let left = dice.pick([1, 1, 2, 3]); left > 0; left--) text = mutate(text, dice);
  writeFileSync(file, text);
  return (await outcomeOf(() => read(text, dice))) instanceof SpancastError;
}

process.on('message', async (job: Job) => {
  const before = process.cpuUsage();
  const outcome = await isRefused(job).then(
    (refused) => ({ refused }),
    (error) => ({ fault: `${String(error?.message).slice(0, 400)}\n${framesOf(error)}` }),
  );
  const { user, system } = process.cpuUsage(before);
  process.send?.({ ...outcome, cpuMs: (user + system) / 1000 });
});
process.on('disconnect', () => process.exit());

function framesOf(error): string {
  const frames = String(error?.stack).match(/^ +at .*/gm) ?? [];
  return error?.cause instanceof Error ? framesOf(error.cause) : frames.slice(0, 5).join('\n');
}
