// What the soak does: its tenants, their canaries and limits, and the seeded list of jobs.
import { seeded } from '../random.js';

export const TENANTS = 50;

/** Each kind of job, with its share of the default mix in thousandths. */
export const MIX = {
  light: { share: 950, what: "one call of a role, through the application's own `Model`" },
  openai: { share: 10, what: 'a call of the `openai` client, streamed or not' },
  anthropic: { share: 10, what: "the same of Anthropic's" },
  'ai-sdk': { share: 6, what: 'the same of the AI SDK' },
  team: { share: 6, what: 'one of the topologies, a tool loop or a typed answer' },
  chat: { share: 4, what: 'two streamed turns of a conversation with a hand-over' },
  refund: { share: 5, what: 'an approval that is answered twice' },
  race: { share: 5, what: 'two resumes at once of a run with an effect' },
  fanout: { share: 4, what: 'work that outlives its run, as after a rejected `Promise.all`' },
} as const;

export type Kind = keyof typeof MIX;
export const KINDS = Object.keys(MIX) as Kind[];
export type Shares = Partial<Record<Kind, number>>;

export const DEFAULT_SHARES: Shares = Object.fromEntries(KINDS.map((kind) => [kind, MIX[kind].share]));
export const evenly = (kinds: readonly Kind[]): Shares => Object.fromEntries(kinds.map((kind) => [kind, 1]));

export interface Job {
  readonly id: number;
  readonly kind: Kind;
  readonly tenant: string;
  /** All tenants count their runs alike, so each id is used by all of them at about the same time. */
  readonly runId: string;
  /** Seeds the job's own choices. */
  readonly seed: number;
}

export const tenantOf = (id: number): string => `t${String(id % TENANTS).padStart(2, '0')}`;

export const jobOf = (id: number, kind: Kind, seed: number): Job => ({
  id,
  kind,
  tenant: tenantOf(id),
  runId: `run-${Math.floor(id / TENANTS)}`,
  seed,
});

/** Gives the jobs, one for each call. */
export function dealer(shares: Shares, seed: number): (id: number) => Job {
  const random = seeded(seed);
  const deck = KINDS.flatMap((kind) => Array<Kind>(shares[kind] ?? 0).fill(kind));
  return (id) => jobOf(id, deck[Math.floor(random() * deck.length)] as Kind, Math.floor(random() * 2 ** 31));
}

/** Stands in all that is a tenant's: prompts, history, goals and its API key. */
export const canaryOf = (tenant: string): string => `canary-${tenant}`;

/** The tenants whose canaries `text` holds, in order. */
export const canariesIn = (text: string): string[] => (text.match(/canary-t\d\d/g) ?? []).map((one) => one.slice(-3));

/** The output limit of every call. The server bills all of it, which leaves a reservation the least to spare. */
export const MAX_TOKENS = 200;

/** The literal budget of a `fanout` job, which is about a third of what its work would take. */
export const RUN_LIMIT = 4 * MAX_TOKENS;

/** One tenant in five has too little for its jobs. They run out one after another, all through the soak. */
export function limitOf(tenant: string, jobs: number): number {
  const number = Number(tenant.slice(1));
  if (number % 5 !== 4) return 1e12;
  return Math.round((3 + ((jobs / TENANTS) * number) / TENANTS) * MAX_TOKENS);
}
