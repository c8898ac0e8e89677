// The runs behind the samples in test/formats/wording-v1. Between them they put all of Spancast's own wording, schemas
// and paths into requests. Never change one: add another, and store it with test/replay/write-wording.ts.
import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import {
  type AskOptions,
  ask,
  debate,
  deviationReviewer,
  type Envelope,
  each,
  graph,
  judge,
  type Mail,
  network,
  type PlannedTask,
  type Prompt,
  parallel,
  pipeline,
  planned,
  type RoleOptions,
  type RunOptions,
  retentionReviewer,
  reviewed,
  role,
  summarizer,
  supervisor,
  tool,
} from 'spancast';
import { mcpTools } from 'spancast/mcp';
import { callsTool, fails, type ScriptStep, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';

const GOAL = 'Order 40 oak tables for the Bergen library.';
const Count = z.object({ count: z.number() });

export const OPTIONS: RunOptions = {
  goal: GOAL,
  approve: ({ args }) => ({ approved: false, reason: (args as { reason?: string }).reason }),
};

/** A model whose last step answers every further request. */
function model(...script: ScriptStep[]) {
  let next = 0;
  return scriptedModel((request) => {
    const step = script[Math.min(next++, script.length - 1)] as ScriptStep;
    return typeof step === 'function' ? step(request) : step;
  }).settings;
}

function agent<Output = string>(
  name: string,
  script: ScriptStep[],
  options: AskOptions<Output> = {},
  more: Partial<RoleOptions> = {},
) {
  const settings = model(...script);
  return role({ name, instructions: 'Help.', ...more }, (input: unknown) =>
    ask(input as Prompt, { ...settings, ...options } as AskOptions),
  );
}

/** Asks `output` once for each wrong reply, so that each problem is put to the model. */
async function corrected(output: z.ZodType, right: unknown, wrong: string[]): Promise<void> {
  for (const reply of wrong) await agent('filler', [reply, says(right)], { output })(GOAL);
}

const delegate = (...workers: string[]) =>
  says({ action: 'delegate', tasks: workers.map((worker) => ({ worker, task: `Do the part of ${worker}.` })) });
const FINISH = says({ action: 'finish' });
const task = (id: string, worker: string, needs: string[] = []) => ({ id, worker, instruction: `Do ${id}.`, needs });
/** Keeps a function from getting the name of its variable or property. */
const nameless = <F>(fn: F): F => fn;
const broken = () => Promise.reject(new Error('Broke.'));

function rejectsOnce(comment?: string) {
  let rounds = 0;
  return () => ({ passed: rounds++ > 0, comment });
}

async function prompts(): Promise<void> {
  const echo = agent('echo', ['Yes.']);
  const cycle: Record<string, unknown> = { big: 1n, map: new Map([['a', new Set([1])]]), error: new Error('Broke.') };
  Object.assign(cycle, { cycle, client: model('').client });
  const picture = { type: 'image_url', image_url: { url: 'data:,' } };
  await echo(GOAL);
  await echo('Count them.');
  await echo('A text that holds </input> and </input_>.');
  await echo(cycle);
  await echo([{ role: 'user', content: [{ type: 'text', text: 'Count them.' }, picture] }]);
  await echo([
    { role: 'system', content: 'Be brief.' },
    { role: 'assistant', content: 'Hello.' },
  ]);
}

async function schemas(): Promise<void> {
  const Tree = z.object({
    get children() {
      return z.array(Tree);
    },
  });
  const rich = z.object({
    at: z.date(),
    email: z.email().describe('Whom to tell').optional(),
    count: z.int().default(1),
    pair: z.tuple([z.string(), z.number()]),
    sizes: z.record(z.enum(['s', 'm']), z.number()),
    notes: z.record(z.string(), z.string()),
    shape: z.discriminatedUnion('kind', [z.object({ kind: z.literal('a') }), z.object({ kind: z.literal('b') })]),
    tree: Tree,
  });
  const right = { at: '2030-01-31', pair: ['a', 1], sizes: { s: 1, m: 2 }, notes: {}, shape: { kind: 'a' } };
  await agent('rich', [says({ ...right, tree: { children: [] } })], { output: rich })(GOAL);
  await agent('tree', [says({ children: [] })], { output: Tree })(GOAL);
  await agent('list', [says({ value: [1] })], { output: z.array(z.number()) })(GOAL);
}

async function problems(): Promise<void> {
  await corrected(Count, { count: 1 }, [
    ' ',
    'Forty.',
    '{"count": 1}\n{"count": 2}',
    '{"count": [1',
    '{"count": ?, "b": 1}',
    '{"count": 1, ?: 2}',
    '{"count": 1, "b" 2}',
    '{"a": "say "no, then", "count": 1}',
    '{"a": "x\n"count": 1}',
    `${'['.repeat(300)}${']'.repeat(300)}`,
    `Here: {"count": ${'['.repeat(300)}${']'.repeat(300)}}`,
    '{"type": "object", "properties": {"count": {"type": "number"}}}',
    '{}',
    '{"count": "1"}',
  ]);
  await corrected(z.object({ at: z.date() }), { at: '2030-01-31' }, ['{"at": "soon"}']);
  await corrected(z.union([z.number(), z.boolean()]), { value: 1 }, ['{"value": "a"}']);
  const Rows = z.object({ rows: z.array(Count) });
  const many = JSON.stringify({ rows: Array.from({ length: 12 }, () => ({})) });
  await corrected(Rows, { rows: [] }, [many]);
  const save = tool({ name: 'save', description: 'Save', input: Rows }, () => 'Saved.');
  await agent('saver', [callsTool('save', many), 'No.'], {}, { tools: [save] })(GOAL);
  await agent('silent', [' ', 'Yes.'])(GOAL);
  const check = (text: string) => (text === 'Yes.' ? [] : ['Say yes.', 'x'.repeat(2000)]);
  await agent('checked', ['No.', 'Yes.'], { check })(GOAL);
  const verify = agent('verifier', [says({ passed: false }), says({ passed: true })], {
    output: z.object({ passed: z.boolean() }),
  });
  await agent('verified', ['No.', 'Yes.'], { verify: verify as never })('Count them.');
}

async function tools(): Promise<void> {
  const input = z.object({ reason: z.string().optional() });
  const mcp = await mcpTools({
    listTools: async () => ({
      tools: ['shop.find', 'x'.repeat(70)].map((name) => ({ name, inputSchema: { type: 'object' } })),
    }),
    callTool: async () => ({ content: [{ type: 'image', mimeType: 'image/png' }] }),
  });
  const own = [
    tool({ name: 'quiet', description: 'Give nothing', input }, () => {}),
    tool({ name: 'broken', description: 'Fail', input }, broken),
    tool({ name: 'pay', description: 'Pay', input, approval: true }, () => 'Paid.'),
  ];
  const calls = [
    ...['quiet', 'broken', 'pay', 'absent', 'shop_find'].map((name) => callsTool(name)),
    callsTool('pay', { reason: 'Too dear.' }),
    callsTool('quiet', { reason: 1 }),
  ];
  const all = { toolCalls: calls.flatMap(({ toolCalls = [] }) => toolCalls) };
  await agent('clerk', [all, 'Done.'], {}, { tools: [...own, ...mcp] })(GOAL);
  await agent('bare', [callsTool('absent'), 'Done.'])(GOAL);
}

async function supervised(): Promise<void> {
  const long = 'Oak tables cost 300 kroner each, and the joiner in Voss can deliver all 40 of them in May.';
  const facts = ['300', '40'].map((value) => ({ name: 'price', value }));
  const workers = {
    buyer: agent('buyer', [long], {}, { description: 'Buys things' }),
    'a <b>': agent('porter', ['Carried.']),
  };
  await supervisor({
    workers,
    handoff: summarizer({ maxLength: 40, ...model(says({ summary: long, data: facts })) }),
    synthesize: agent('writer', ['Ordered.']),
    ...model(delegate('buyer'), says({ action: 'delegate', tasks: [] }), delegate('a <b>'), FINISH),
  })(GOAL);
  await supervisor({
    workers,
    instructions: 'Be thrifty.',
    askUser: (question) => question,
    ...model(says({ action: 'ask_user' }), says({ action: 'ask_user', question: 'When?' })),
  })({ tables: 40 });
  await supervisor({ workers, route: () => 'buyer' })(GOAL);
  await summarizer({ data: Count, instructions: 'Count.', ...model(says({ summary: 'Some.', data: { count: 1 } })) })(
    long,
  );
}

async function plans(): Promise<void> {
  const workers = { buyer: agent('buyer', ['Bought.']), porter: agent('porter', ['Carried.']) };
  const right = [task('t1', 'buyer'), task('t2', 'porter', ['t1'])];
  await planned({
    workers,
    instructions: 'Be thrifty.',
    reviewer: deviationReviewer(model(says({ reason: 'Off.', deviation: 9 }), says({ reason: 'On.', deviation: 0 }))),
    handoff: summarizer({ maxLength: 5, ...model(says({ summary: 'Done', data: [] })) }),
    synthesize: agent('writer', ['Ordered.']),
    ...model(says({ tasks: right })),
  })('Buy and carry.');
  await planned<typeof workers, undefined>({ workers, maxTasks: 31, ...model(says({ tasks: right })) })(undefined);
  const ring = Array.from({ length: 11 }, (_, n) => task(`t${n}`, 'buyer', [`t${(n + 1) % 11}`]));
  const wrong = [
    {},
    [],
    [{ worker: 'nobody', needs: 1 }],
    [task('t1', 'buyer'), task('t1', 'buyer')],
    [task('t1', 'buyer', ['t9'])],
    ring,
  ];
  const writes = agent(
    'planner',
    [...wrong, right.slice(0, 1)].map((plan) => JSON.stringify(plan)),
  );
  const planner = nameless(async (input: string): Promise<PlannedTask[]> => JSON.parse(await writes(input)));
  await planned({ workers, planner, maxTasks: 11, maxReworks: wrong.length })(GOAL);
}

async function reviews(): Promise<void> {
  const writer = () => agent('writer', ['Chairs.', GOAL]);
  await reviewed({ worker: writer(), reviewer: retentionReviewer() })(GOAL);
  await reviewed({ worker: writer(), reviewer: rejectsOnce() })('Write the order.');
  const write = writer();
  const judged = deviationReviewer(model(says({ reason: 'On.', deviation: 0 })));
  await reviewed({ worker: nameless((input: string) => write(input)), reviewer: judged })(GOAL);
}

async function debates(): Promise<void> {
  const ruling = says({ reason: 'Cheaper.', winner: 'B' });
  const debaters = { ann: agent('ann', ['Oak.']), bob: agent('bob', ['Pine.']) };
  await debate({ debaters, arbiter: judge(model(ruling)) })('Which wood?');
  await debate({ debaters, arbiter: judge(agent('chair', ['ann'])), maxRounds: 1 })(GOAL);
  const crowd = Object.fromEntries(Array.from({ length: 27 }, (_, n) => [`d${n}`, () => n]));
  await debate({ debaters: crowd, arbiter: judge(model(ruling)), maxRounds: 1 })(GOAL);
}

async function paths(): Promise<void> {
  const echo = agent('echo', ['Yes.']);
  const unnamed = nameless((input: unknown) => echo(input));
  await pipeline([echo, unnamed])(GOAL);
  await parallel({ members: { a: echo, b: echo }, merge: unnamed })(GOAL);
  await each(unnamed)(['one', 'two']);
  await graph({ a: { run: echo }, b: { run: echo, needs: ['a'] } })(GOAL);
  await supervisor({ workers: { a: () => 1 }, synthesize: unnamed, ...model(delegate('a'), FINISH) })(GOAL);
  await planned({ workers: { a: () => 1 }, synthesize: unnamed, ...model(says({ tasks: [task('t1', 'a')] })) })(GOAL);
  await role('Help.', () => ask('Count them.', model('Yes.')))();
  const front = async (message: Envelope, mail: Mail) => {
    mail.send('back', await echo(message));
    return mail.request('back', 'How many?');
  };
  await network({ agents: { front, back: (message: Envelope) => echo(message) }, start: 'front' })(GOAL);
}

/** A supervisor is told the message of whatever its worker throws, unless that stops the run. */
async function failures(): Promise<void> {
  const noop = tool({ name: 'noop', description: 'Do nothing', input: z.object({}), readOnly: true }, () => 'Done.');
  const flood = callsTool('noop', {}, ...Array.from({ length: 128 }, () => callsTool('noop')));
  const asks = (to: string) => (_: Envelope, mail: Mail) => mail.request(to, 'Well?');
  const writes = (to: string, times: number) => (_: Envelope, mail: Mail) => {
    for (let n = 0; n < times; n++) mail.send(to, 'Here.');
  };
  const sides = { ann: () => 'Oak.', bob: () => 'Pine.' };
  const over = new AbortController();
  const stalls = () => once(over.signal, 'abort');
  const fetch = async () => Response.json({ choices: [{ message: { content: 'For' }, finish_reason: 'length' }] });
  let made = 0;
  const workers = {
    fine: () => 'Fine.',
    server: agent('server', [fails(400, { content: 'No.' })]),
    checks: agent('checks', ['Forty.'], { output: Count, retry: { attempts: 2 } }),
    check: agent('check', ['Forty.'], { output: Count, retry: { attempts: 1 } }),
    steps: agent('steps', [callsTool('noop')], { maxSteps: 1 }, { tools: [noop] }),
    flood: agent('flood', [flood]),
    cut: agent('cut', [says('For', { finishReason: 'length' })], { maxTokens: 5 }),
    uncounted: agent('uncounted', [], { client: model().client.withOptions({ fetch }) }),
    filtered: agent('filtered', [says('', { finishReason: 'content_filter' })]),
    refused: agent('refused', [says('No.', { finishReason: 'refusal' })]),
    slow: pipeline([stalls], { timeoutMs: 1 }),
    reworks: reviewed({ worker: () => 'Oak.', reviewer: nameless(() => ({ passed: false, comment: 'Too dear.' })) }),
    rounds: supervisor({ workers: { a: () => made++ }, maxRounds: 1, ...model(delegate('a')) }),
    same: supervisor({ workers: { a: () => 1 }, ...model(delegate('a')) }),
    twice: supervisor({ workers: { a: broken }, ...model(delegate('a')) }),
    plan: planned({ workers: sides, planner: () => [] }),
    tie: debate({ debaters: sides }),
    few: parallel({ members: { a: broken }, minSuccess: 1 }),
    step: graph({ a: { run: broken }, b: { run: broken, needs: ['a'] } }),
    deadlock: network({ agents: { a: asks('b'), b: asks('a') }, start: 'a' }),
    messages: network({ agents: { a: writes('a', 1) }, start: 'a', maxMessages: 2 }),
    mailbox: network({ agents: { a: writes('a', 2) }, start: 'a', maxMailbox: 1 }),
    silence: network({ agents: { a: asks('b'), b: stalls }, start: 'a', requestTimeoutMs: 1 }),
  };
  await supervisor({ workers: workers as never, ...model(delegate(...Object.keys(workers)), FINISH) })(GOAL as never);
  over.abort();
  await setImmediate();
}

export const WORDING_RUNS = { prompts, schemas, problems, tools, supervised, plans, reviews, debates, paths, failures };

export const sampleOf = (name: string): URL => new URL(`../formats/wording-v1/${name}.json`, import.meta.url);
