// What a worker does for each kind of job.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ApprovalRequiredError,
  type Budget,
  type Message,
  type RecordingStore,
  type RunOptions,
  run,
  SpancastError,
  UnsettledEffectError,
  withScope,
} from 'spancast';
import { seeded } from '../../random.js';
import { canaryOf, type Job, type Kind, RUN_LIMIT } from '../plan.js';
import { type Order, type Outcome, OWN_ERROR, UNTYPED } from '../protocol.js';
import { cashier, desk, helper, refunder } from './agents.js';
import { accessOf, DIRECT } from './clients.js';
import type { Release } from './queue.js';
import { TEAMS } from './teams.js';

export interface Stores {
  readonly budget: Budget;
  readonly recordings: RecordingStore;
}

interface Work extends Order, Stores {
  readonly prompt: string;
  readonly options: RunOptions;
  readonly random: () => number;
  readonly release: Release;
}

type Handler = (work: Work) => Promise<Outcome>;

const TIMEOUT_MS = 120_000;
const ABORTED_SHARE = 0.05;
/** An application's signal for its own end, which outlives every run. */
const stopping = new AbortController();

class OwnError extends Error {}

function outcomeOf(error: unknown): Outcome {
  if (error instanceof ApprovalRequiredError) return { ending: error.code, ids: error.pending.map(({ id }) => id) };
  if (error instanceof UnsettledEffectError) return { ending: error.code, ids: error.effects.map(({ id }) => id) };
  if (error instanceof SpancastError) return { ending: error.code };
  return error instanceof OwnError ? { ending: OWN_ERROR } : { ending: UNTYPED, text: String((error as Error)?.stack) };
}

/** Every other job makes room for the next from inside its run, while that is still going. */
async function asRun({ options, random, release }: Work, body: () => Promise<unknown>): Promise<Outcome> {
  const start = (): Promise<unknown> => {
    if (random() < 0.5) release();
    return body();
  };
  const { output, degraded } = await run(start, options);
  return { ending: degraded ? 'degraded' : 'ok', text: JSON.stringify(output) };
}

/** A third go through `run`, a third through a middleware and `run`, and a third through a middleware alone. */
const light: Handler = async (work) => {
  const { prompt, options, random, release } = work;
  const form = random();
  if (form < 1 / 3) return asRun(work, () => helper(prompt));
  if (form < 2 / 3) return withScope(options, () => asRun({ ...work, options: {} }, () => helper(prompt)));
  return { ending: 'ok', text: await withScope(options, () => helper(prompt).finally(release)) };
};

function direct(client: keyof typeof DIRECT): Handler {
  return (work) =>
    asRun(work, () =>
      DIRECT[client](work.job.tenant, work.prompt, work.random() < 0.3).catch((error) => {
        throw [error, error?.cause].find((one) => one instanceof SpancastError) ?? new OwnError();
      }),
    );
}

const team: Handler = (work) => {
  const member = TEAMS[Math.floor(work.random() * TEAMS.length)] as (typeof TEAMS)[number];
  return asRun(work, () => member(work.prompt));
};

const chat: Handler = async ({ job, history, prompt, options, recordings, release }) => {
  let outcome: Outcome = { ending: 'ABORTED' };
  const turn = async (): Promise<unknown> => {
    await helper(prompt);
    release();
    return desk(prompt);
  };
  const own = { recordings, runId: job.runId, history, conversationId: `chat-${job.id}` };
  const response = run.stream(turn, { ...options, ...own }).toResponse({
    include: ['steps', 'tool-data', 'drafts', 'unchecked'],
    onDone: ({ messages }) => {
      outcome = { ending: 'ok', messages };
    },
    explain: (error) => {
      outcome = outcomeOf(error);
      return 'Sorry.';
    },
  });
  const text = await response.text();
  return { text, ...outcome };
};

function resumed(agent: (prompt: string) => Promise<string>): Handler {
  return (work) => {
    const { job, recordings, approvals, effects } = work;
    const options = { ...work.options, recordings, runId: job.runId, resume: true, approvals, effects };
    return asRun({ ...work, options }, () => agent(work.prompt));
  };
}

/** Six items would make twelve calls under a budget for three. The run fails beside them, or ends before they start. */
const fanout: Handler = async (work) => {
  const { job, budget, prompt, random } = work;
  const [fails, leftOver] = [random() < 0.5, [] as Promise<unknown>[]];
  const item = async (index: number): Promise<void> => {
    if (!fails) await sleep(20);
    for (const step of ['a', 'b']) await helper(`${prompt}, item ${index}${step} of ${job.id}`).catch(() => {});
  };
  const fail = async (): Promise<never> => {
    await sleep(random() * 30);
    // Nobody is left to await it, once the next line has thrown.
    void helper(prompt);
    throw new OwnError();
  };
  const body = async (): Promise<unknown> => {
    leftOver.push(...[0, 1, 2, 3, 4, 5].map(item));
    return fails && Promise.all([...leftOver, fail()]);
  };
  const options = { ...work.options, budget: [budget, { tokens: RUN_LIMIT }] };
  return asRun({ ...work, options }, body).finally(() => Promise.all(leftOver));
};

const HANDLERS: Record<Kind, Handler> = {
  light,
  openai: direct('openai'),
  anthropic: direct('anthropic'),
  'ai-sdk': direct('ai-sdk'),
  team,
  chat,
  refund: resumed(refunder),
  race: resumed(cashier),
  fanout,
};

/** Only some jobs have a history or a goal, so that the others would show one that they had inherited. */
function dataOf({ tenant }: Job, random: () => number): Pick<RunOptions, 'history' | 'goal'> {
  const history: Message[] = [{ role: 'user', content: `I am ${canaryOf(tenant)}.` }];
  return { ...(random() < 0.3 && { history }), ...(random() < 0.3 && { goal: `Serve ${canaryOf(tenant)}.` }) };
}

export async function perform(order: Order, stores: Stores, release: Release): Promise<Outcome> {
  const { job } = order;
  const { id, kind, tenant } = job;
  const random = seeded(job.seed);
  const leaves = random() < ABORTED_SHARE && kind !== 'refund' && kind !== 'race' && kind !== 'fanout';
  const caller = leaves ? new AbortController() : stopping;
  const timer = leaves ? setTimeout(() => caller.abort(), random() * 30) : undefined;
  const limits = { budget: stores.budget, signal: caller.signal, timeoutMs: TIMEOUT_MS };
  const options = {
    tenant,
    ...limits,
    ...accessOf(tenant, kind === 'light' || kind === 'fanout'),
    ...dataOf(job, random),
  };
  const prompt = `Job ${id} for ${canaryOf(tenant)}`;
  try {
    return await HANDLERS[kind]({ ...order, ...stores, prompt, options, random, release });
  } catch (error) {
    return outcomeOf(error);
  } finally {
    clearTimeout(timer);
  }
}
