// How errors compound along a chain, and what checks buy back. The model is simulated; all else is the real sdk.
import { type AskOptions, ask, CheckError, pipeline, role, run } from 'spancast';
import { type ScriptedRequest, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { seeded } from '../random.js';

const RUNS = 4000;
const RIGHT = 0.9;
const MISSED = 0.2;
const Sum = z.object({ sum: z.number() });
const Verdict = z.object({ passed: z.boolean(), comment: z.string() });

export type Checker = 'none' | 'code' | 'model';

/** Adds 7, or by mistake 8, so that no two mistakes cancel out. As a checker, it misses one fault in five. */
function simulate(random: () => number): (request: ScriptedRequest) => ReturnType<typeof says> {
  return ({ messages }) => {
    const text = messages.map(({ content }) => content).join('\n');
    const given = Number(/Add 7 to (\d+)/.exec(text)?.[1]);
    if (!text.startsWith('You check')) return says({ sum: given + (random() < RIGHT ? 7 : 8) });
    const passed = text.includes(`{"sum":${given + 7}}`) || random() < MISSED;
    return says({ passed, comment: passed ? 'It is right.' : 'The sum is wrong.' });
  };
}

function chainOf(steps: number, checker: Checker): (start: number) => Promise<number> {
  const verify = role('You check a sum.', (output: unknown) => ask(output as object, { output: Verdict }));
  const add = role('You do one step of a calculation.', async (given: number) => {
    const checks: Record<Checker, Pick<AskOptions<{ sum: number }>, 'check' | 'verify'>> = {
      none: {},
      code: { check: ({ sum }) => (sum === given + 7 ? [] : ['The sum is wrong.']) },
      model: { verify },
    };
    return (await ask(`Add 7 to ${given}.`, { output: Sum, ...checks[checker] })).sum;
  });
  return pipeline(Array.from({ length: steps }, () => add));
}

export interface ChainResult {
  /** Shares of the runs: a right result, a wrong one, and a CheckError. */
  readonly right: number;
  readonly wrong: number;
  readonly stopped: number;
  readonly tokens: number;
}

export async function measureChain(steps: number, checker: Checker, runs: number): Promise<ChainResult> {
  const random = seeded(steps);
  const chain = chainOf(steps, checker);
  const counts = { right: 0, wrong: 0, stopped: 0 };
  let tokens = 0;
  const attempt = (): Promise<keyof typeof counts> =>
    chain(100).then(
      (sum) => (sum === 100 + 7 * steps ? 'right' : 'wrong'),
      (error) => (error instanceof CheckError ? 'stopped' : Promise.reject(error)),
    );
  for (let count = 0; count < runs; count++) {
    const { output, usage } = await run(attempt, {
      ...scriptedModel(simulate(random)).settings,
      retry: { attempts: 3 },
    });
    counts[output]++;
    tokens += usage.totalTokens;
  }
  return {
    right: counts.right / runs,
    wrong: counts.wrong / runs,
    stopped: counts.stopped / runs,
    tokens: tokens / runs,
  };
}

/** The chance that a chain is right, when a fault is caught with chance `caught` and a step has three attempts. */
export function inTheory(steps: number, checker: Checker): number {
  const again = (1 - RIGHT) * { none: 0, code: 1, model: 1 - MISSED }[checker];
  return (RIGHT * (1 + again + again ** 2)) ** steps;
}

export async function chains(): Promise<void> {
  const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;
  console.log(`${RUNS} runs a row\n| steps | checker | right | in theory | wrong | stopped | tokens | extra |`);
  for (const steps of [3, 6]) {
    let unchecked: number | undefined;
    for (const checker of ['none', 'code', 'model'] as const) {
      const { right, wrong, stopped, tokens } = await measureChain(steps, checker, RUNS);
      unchecked ??= tokens;
      const shares = [right, inTheory(steps, checker), wrong, stopped].map(percent);
      console.log(`| ${[steps, checker, ...shares, tokens.toFixed(0), percent(tokens / unchecked - 1)].join(' | ')} |`);
    }
  }
}
