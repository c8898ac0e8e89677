// One seeded run: a team, a request and perhaps a fault.
import { ConfigError, currentRun, run } from 'spancast';
import { type Agent, BUDGET_TOKENS, Cast, type Fault, type Random } from './cast.js';
import type { Scenario } from './scenario.js';
import { TEAMS } from './teams.js';

export type Topology = keyof typeof TEAMS;

export interface Trial {
  readonly seed: number;
  readonly topology: Topology;
  readonly fault: Fault | undefined;
  readonly culprit: string | undefined;
  readonly traceId: string;
}

export const TOPOLOGIES = Object.keys(TEAMS) as Topology[];
const STALL_TIMEOUT_MS = 500;
const REVIEWING: Topology[] = ['reviewed', 'planned', 'nested'];
/** In a debate a wrong answer is outvoted, which is no fault of the run. */
const CARRYING = TOPOLOGIES.filter((topology) => topology !== 'debate');

/** Where a fault can happen, if not everywhere. */
export const HABITATS: Partial<Record<Fault, readonly Topology[]>> = {
  'empty result': ['pipeline'],
  'repeated task': ['supervisor', 'nested'],
  'ping-pong': ['network'],
  'ignored comment': REVIEWING,
  'never approved': REVIEWING,
  conflict: ['debate'],
  'off topic': CARRYING,
  vague: CARRYING,
  'wrong number': CARRYING.filter((topology) => topology !== 'each'),
};

/** Not the generator of bench/random.ts: this one's sequence defines the held-out runs. */
function picker(seed: number): Random {
  let state = seed;
  return (items) => {
    state = (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 0x9e3779b9) >>> 0;
    state = Math.imul(state ^ (state >>> 13), 0x297a2d39) >>> 0;
    return items[Math.floor((state / 2 ** 32) * items.length)] as never;
  };
}

function canHave({ traits, text }: Agent, { fault, scenario }: Cast): boolean {
  if (fault === 'ignored comment' || fault === 'never approved') return traits.includes('reviewed');
  if (fault === 'wrong number') return text?.includes(scenario.number[0]) === true;
  return fault !== 'empty result' || traits.includes('relay');
}

/** Gives nothing where the fault had no effect, as when the overspender was the last to call. */
export async function runTrial(
  scenarios: readonly Scenario[],
  seed: number,
  topology: Topology,
  fault?: Fault,
): Promise<Trial | undefined> {
  const pick = picker(seed);
  const cast = new Cast(pick(scenarios), pick, fault);
  const team = TEAMS[topology](cast);
  if (fault) cast.culprit ??= pick(cast.agents.filter((agent) => canHave(agent, cast)))?.name;
  const { goal } = cast.scenario;
  const limits = {
    retry: { attempts: 3, baseDelayMs: 1 },
    ...(fault === 'overspending' && { budget: { tokens: BUDGET_TOKENS }, maxTokens: 500 }),
    ...(fault === 'stall' && { timeoutMs: STALL_TIMEOUT_MS }),
  };
  let traceId = '';
  let failure: unknown;
  const start = (): Promise<unknown> => {
    traceId = currentRun()?.traceId ?? '';
    return team(goal);
  };
  await run(start, { goal, ...limits }).catch((error) => {
    failure = error;
  });
  if (failure && (!fault || failure instanceof ConfigError)) throw failure;
  if (fault && (!cast.struck || (fault === 'overspending' && !failure))) return undefined;
  return { seed, topology, fault, culprit: cast.culprit, traceId };
}
