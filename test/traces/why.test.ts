import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ask,
  Budget,
  debate,
  defineTopology,
  each,
  graph,
  type Mail,
  network,
  parallel,
  pipeline,
  planned,
  type RunOptions,
  reviewed,
  role,
  SpancastError,
  supervisor,
  tool,
} from 'spancast';
import { callsTool, fails, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { advise } from '../../packages/traces/src/analysis/advice.js';
import { blame } from '../../packages/traces/src/analysis/blame/index.js';
import { diagnose } from '../../packages/traces/src/analysis/diagnosis.js';
import { stripContent } from '../../packages/traces/src/read/safe-span.js';
import { agent, critic, runOfSpans, span, Verdict, workspace } from '../cli/support.js';
import { collector } from '../otel/support.js';

const { record, runOf, spancast, json, spansOf } = workspace();
const GOAL = 'Order 40 oak tables for the Bergen library, at most 15,000 kroner in all.';
const FAITHFUL = 'The Bergen library will get 40 oak tables, and the order stays under 15,000 kroner.';
const ASTRAY = 'Penguins huddle through the polar winter, taking turns on the windy edge of their colony.';

type Team = (input: string) => unknown;

async function suspects(team: Team, goal = GOAL, options: RunOptions = {}): Promise<string[]> {
  return blame(await runOf(() => team(goal), options)).map(({ agent, kind }) => `${agent} ${kind}`);
}
const stages = (...texts: string[]) => pipeline(texts.map((text, index) => agent(`s${index + 1}`, [text])));
const thrower = (name: string) =>
  role({ name, instructions: '-' }, (_input: unknown) => Promise.reject(new Error('Broke.')));
const moves = (...rounds: [string, string][][]) =>
  scriptedModel([
    ...rounds.map((round) => says({ action: 'delegate', tasks: round.map(([worker, task]) => ({ worker, task })) })),
    says({ action: 'finish' }),
  ]).settings;
const plan = (worker: string) =>
  scriptedModel([says({ tasks: [{ id: 't1', worker, instruction: 'Do it.' }] })]).settings;

test('the root cause is named, and not those that passed it on or were cancelled by it', async () => {
  const slow = agent('slow', [says('Late', { delayMs: 60_000 })]);
  const team = pipeline([agent('first', [FAITHFUL]), parallel({ members: { slow, bad: agent('bad', [fails(401)]) } })]);
  const run = await runOf(() => team(GOAL));
  const [top, ...others] = blame(run);
  assert.deepEqual([top?.agent, top?.kind, others], ['bad', 'error', []]);
  assert.equal(run.steps.find(({ id }) => id === top?.spanId)?.kind, 'llm');
  assert.match(top?.fix ?? '', /API key/);
});

test('a wrapped error is followed to its cause', async () => {
  const nodes = graph({ a: { run: agent('a', [FAITHFUL]) }, b: { run: thrower('b'), needs: ['a'] } });
  assert.deepEqual(await suspects(nodes), ['b error']);
  const twice = moves([['w', 'Do it.']], [['w', 'Do it.']]);
  assert.deepEqual(await suspects(supervisor({ workers: { w: thrower('w') }, ...twice })), ['w error']);
  const agents = { a: (_: unknown, mail: Mail) => mail.request('b', 'Help'), b: thrower('b') };
  assert.deepEqual(await suspects(network({ agents, start: 'a' })), ['b error']);
});

test('the giver of an empty result answers for the failure that follows', async () => {
  assert.deepEqual(
    await suspects(
      pipeline([
        function strip() {
          return '';
        },
        thrower('next'),
      ]),
    ),
    ['strip error'],
  );
});

test('healed errors rank below all else', async () => {
  assert.deepEqual(await suspects(pipeline([agent('a', [fails(429), FAITHFUL]), thrower('b')])), [
    'b error',
    'a healed',
  ]);
  assert.deepEqual(await suspects(agent('a', ['prose', says({ passed: true })], { output: Verdict })), ['a healed']);
  const search = (q: string) => callsTool('search', { q });
  assert.deepEqual(await suspects(agent('a', [search('broken'), search('oak'), FAITHFUL])), ['a healed']);
  assert.deepEqual(await suspects(agent('a', [search('broken'), FAITHFUL])), ['a error']);
});

test("one item's success does not heal another's failure", async () => {
  const all = each(agent('a', [fails(400), 'Fine']), { concurrency: 1, minSuccess: 1 });
  assert.deepEqual(await suspects(() => all(['x', 'y'])), ['a degraded']);
});

test('a spent budget is laid at the door of the one that spent it', async () => {
  const usage = { inputTokens: 700, outputTokens: 3000 };
  const team = pipeline([agent('glutton', [says(FAITHFUL, { usage })]), agent('next', [FAITHFUL])]);
  assert.deepEqual(await suspects(team, GOAL, { budget: { tokens: 4200 } }), ['glutton budget']);
});

test('the fix for a spent allowance looks to the other runs that spend from it', async () => {
  const fixUnder = async (budget) => blame(await runOf(() => stages(FAITHFUL)(GOAL), { budget }))[0]?.fix ?? '';
  assert.match(await fixUnder(new Budget({ name: 'plan', tokens: 5 })), /^Other runs spend from this budget/);
  assert.match(await fixUnder({ tokens: 5 }), /^Give s1 a budget of its own/);
});

test('a timeout is laid at the door of the slowest, not of the one in flight', () => {
  const failed = {
    status: { code: 'error', message: 'The run did not finish' },
    attributes: { 'error.type': 'TIMEOUT' },
  } as const;
  const member = (name: string) => ({ 'spancast.kind': 'agent', 'gen_ai.agent.name': name });
  const run = runOfSpans([
    span(1, undefined, 'run', { ...failed, startMs: 0, endMs: 100 }),
    span(2, 1, 'a', { attributes: member('slow'), startMs: 0, endMs: 95 }),
    span(3, 1, 'b', { ...failed, attributes: { ...failed.attributes, ...member('next') }, startMs: 95, endMs: 100 }),
  ]);
  assert.match(blame(run)[0]?.evidence ?? '', /^slow accounts for 95 ms of work, 95% .* ran out in next/);
});

test('truncation is found, and outranks the failure that it led to', async () => {
  assert.deepEqual(await suspects(agent('a', [says('The Ber', { finishReason: 'length' })])), ['a truncation']);
  const call = {
    'gen_ai.operation.name': 'chat',
    'gen_ai.agent.name': 'a',
    'gen_ai.response.finish_reasons': ['length'],
  };
  const status = { code: 'error', message: 'Bad JSON' } as const;
  const run = runOfSpans([
    span(1, undefined, 'job', { status }),
    span(2, 1, 'chat', { attributes: call, endMs: 1500 }),
    span(3, 1, 'parse', { status, attributes: { 'gen_ai.agent.name': 'b' } }),
  ]);
  assert.deepEqual(
    blame(run).map(({ agent, kind }) => `${agent} ${kind}`),
    ['a truncation', 'b error'],
  );
});

test('drift is the first step that lost the goal, in any language', async () => {
  assert.deepEqual(await suspects(stages(FAITHFUL, ASTRAY, `${ASTRAY} Indeed.`)), ['s2 drift']);
  assert.deepEqual(await suspects(stages(ASTRAY, ASTRAY)), ['s1 drift']);
  assert.deepEqual(await suspects(stages(FAITHFUL, FAITHFUL.replace('40', '14'))), ['s2 drift']);
  assert.deepEqual(await suspects(stages(FAITHFUL, FAITHFUL.replace('40 ', ''))), ['s2 drift']);
  assert.deepEqual(await suspects(stages(FAITHFUL, 'The library will get some nice new furniture.')), ['s2 drift']);
  const goal = '東京の倉庫から椅子を120脚、金曜日までに大阪へ送る。';
  const sent = '椅子120脚を金曜日までに東京の倉庫から大阪へ発送します。';
  assert.deepEqual(await suspects(stages(sent, sent.replace('120', '12')), goal), ['s2 drift']);
});

test('retention is given for each step, with what it lacks', async () => {
  const { retention, suspects } = diagnose(await runOf(() => stages(FAITHFUL, FAITHFUL.replace('40', '14'))(GOAL)));
  assert.deepEqual(
    retention.map(({ agent, lostNumbers }) => [agent, lostNumbers]),
    [
      ['s1', []],
      ['s2', ['40']],
    ],
  );
  assert.match(suspects[0]?.evidence ?? '', /turned the goal's 40 into 14/);
});

test('a summary, a paraphrase, a translation, a label and a loss that is made good are no drift', async () => {
  const endings = [
    ['Bergen gets its 40 tables.'],
    ['Forty desks of hardwood are coming to the reading rooms for no more than NOK 15000.'],
    ['Библиотека Бергена получит 40 дубовых столов не дороже 15,000 крон.'],
    ['approved'],
    ['SELECT price FROM stock WHERE wood = ? AND kind = ?', FAITHFUL],
  ];
  for (const ending of endings) assert.deepEqual(await suspects(stages(FAITHFUL, ...ending)), [], ending[0]);
  const tasks = moves([['w', 'Choose exercises for a weak knee.']]);
  const worker = agent('w', ['Step-ups, bridges and slow split squats strengthen the muscles around it.']);
  const coach = supervisor({ workers: { w: worker }, synthesize: agent('s', [FAITHFUL]), ...tasks });
  assert.deepEqual(await suspects(coach), []);
  assert.deepEqual(
    await suspects(stages(`${FAITHFUL} Nordtre delivers in 6 weeks.`, 'Nordtre delivers the tables in 6 weeks.')),
    [],
  );
  const essay = 'Solar panels turn sunlight into power, and in Spain they pay for themselves quickly.';
  const outline = 'Solar panels in Spain: 200 words, on sunlight and power.';
  assert.deepEqual(await suspects(stages(outline, essay), 'Write 200 words on solar panels in Spain.'), []);
  assert.deepEqual(await suspects(stages(FAITHFUL, '{"desk":"furniture","priority":"high","action":"approve"}')), []);
});

test('a team that was kept from the goal is not held to it', async () => {
  const blind = pipeline([agent('a', [ASTRAY])], { goal: false });
  assert.deepEqual(await suspects(pipeline([agent('first', [FAITHFUL]), blind])), []);
});

test('repeats are found in tools and in what a supervisor hands out', async () => {
  const search = (q: string) => callsTool('search', { q });
  assert.deepEqual(await suspects(agent('a', [search('oak'), search('oak'), search('oak'), FAITHFUL])), ['a repeat']);
  assert.deepEqual(await suspects(agent('a', [search('oak'), search('ash'), search('elm'), FAITHFUL])), []);
  const twice = moves([['w', 'Do it.']], [['w', 'Do it.']]);
  assert.deepEqual(await suspects(supervisor({ workers: { w: agent('w', ['Done']) }, ...twice })), [
    'supervisor repeat',
  ]);
  assert.deepEqual(await suspects(() => each(agent('a', ['Same']), { concurrency: 1 })(['x', 'x', 'x'])), []);
});

test('two agents that pass a task back and forth are found, and two that make progress are not', async () => {
  const pair = (left: (n: number) => string, right: (n: number) => string, rounds: number) => {
    let n = 0;
    const a = (_: unknown, mail: Mail) => (n++ < rounds ? mail.send('b', left(n)) : 'Done');
    return network({ agents: { a, b: (_: unknown, mail: Mail) => mail.send('a', right(n)) }, start: 'a' });
  };
  const both = ['b ping_pong', 'a ping_pong'];
  assert.deepEqual(
    await suspects(
      pair(
        () => 'This is billing.',
        () => 'No, it is shipping.',
        2,
      ),
    ),
    both,
  );
  assert.deepEqual(
    await suspects(
      pair(
        (n) => `Yours ${n}`,
        (n) => `No, yours ${n}`,
        99,
      ),
    ),
    both,
  );
  assert.deepEqual(
    await suspects(
      pair(
        (n) => `Store item ${n}`,
        () => 'Stored.',
        6,
      ),
    ),
    [],
  );
});

test('an ignored comment is found, and a heeded one is healthy', async () => {
  const team = (drafts: string[], ...verdicts: (string | true)[]) =>
    reviewed({ worker: agent('w', drafts), reviewer: critic(...verdicts) });
  assert.deepEqual(await suspects(team([FAITHFUL], 'Give a date.', true)), ['w ignored_feedback']);
  assert.deepEqual(await suspects(team(['One', 'Two', 'Three'], 'Give a date.')), ['w ignored_feedback']);
  assert.deepEqual(await suspects(team([ASTRAY, FAITHFUL], 'Stay on the subject.', true)), []);
});

test('an unreviewed or degraded result is found', async () => {
  const fussy = () => ({ reviewer: critic('Shorter.', 'Warmer in tone.'), maxReworks: 1 });
  const worker = () => agent('w', ['One', 'Two']);
  assert.deepEqual(await suspects(reviewed({ worker: worker(), ...fussy(), onExhausted: 'best' })), ['w unreviewed']);
  assert.deepEqual(await suspects(reviewed({ worker: worker(), ...fussy(), onExhausted: () => 'Sorry' })), [
    'w degraded',
  ]);
  assert.deepEqual(await suspects(planned({ workers: { w: worker() }, ...fussy(), ...plan('w') })), ['w error']);
  const careless = defineTopology('careless', async (input: string, team) => {
    const output = await team.send('w', worker(), input);
    await team.review('w', critic('No.'), output);
    return output;
  });
  assert.deepEqual(await suspects(careless), ['w unreviewed']);
  assert.deepEqual(await suspects(defineTopology('stock', (_: string, team) => team.degrade())), ['stock degraded']);
});

test('an unresolved conflict is found, and one that a vote settled is healthy', async () => {
  const [a, b, c] = [agent('a', ['Oak']), agent('b', ['Ash']), agent('c', ['Oak'])];
  assert.deepEqual(await suspects(debate({ debaters: { a, b } })), ['debate conflict']);
  assert.deepEqual(await suspects(debate({ debaters: { a, b, c } })), []);
});

test('a cancelled run has no suspect, and an unfinished one names who was last at work', async () => {
  const controller = new AbortController();
  const waiter = agent('a', [
    () =>
      sleep(1)
        .then(() => controller.abort())
        .then(() => 'Late'),
  ]);
  assert.deepEqual(await suspects(waiter, GOAL, { signal: controller.signal }), []);
  const spans = await spansOf(await record(() => stages(FAITHFUL, FAITHFUL)(GOAL)));
  const lastCall = spans.findLast(({ name }) => name.startsWith('chat'));
  const [top] = blame(runOfSpans(spans.filter((one) => one === lastCall || one.endMs < (lastCall?.startMs ?? 0))));
  assert.deepEqual([top?.agent, top?.kind], ['s2', 'unfinished']);
});

test('without content, failures are still found and nothing is made up', async () => {
  const bare = async (team: Team) =>
    diagnose(
      runOfSpans(
        (await spansOf(await record(() => team(GOAL)))).map((one) => ({
          ...one,
          attributes: stripContent(one.attributes),
        })),
      ),
    );
  assert.equal((await bare(pipeline([agent('a', ['Hi']), thrower('b')]))).suspects[0]?.agent, 'b');
  const healthy = await bare(reviewed({ worker: agent('w', ['One', 'Two']), reviewer: critic('More.', true) }));
  assert.deepEqual([healthy.suspects, healthy.hasContent], [[], false]);
});

test('advice is apart from blame, and starts just past each limit', async () => {
  const kinds = async (team: Team) => {
    const run = await runOf(() => team(GOAL));
    assert.deepEqual(blame(run), []);
    return advise(run).map(({ kind }) => kind);
  };
  const built = (name: string, instructions: string, count = 0) => {
    const tools = Array.from({ length: count }, (_, n) =>
      tool({ name: `t${n}`, description: '-', input: z.object({}) }, () => n),
    );
    return role({ name, instructions, tools }, (input: string) => ask(input, scriptedModel([FAITHFUL]).settings));
  };
  assert.deepEqual(await kinds(built('a', 'x'.repeat(12_000), 8)), []);
  assert.deepEqual(await kinds(built('a', 'x'.repeat(12_004), 9)), ['many_tools', 'long_instructions']);
  const brief = 'You write short, exact purchase orders for public libraries';
  assert.deepEqual(await kinds(pipeline([built('a', `${brief}.`), built('b', `${brief} too.`)])), ['similar_roles']);
  const usage = (inputTokens: number) => ({ usage: { inputTokens, outputTokens: 0 } });
  const desk = (tokens: number, temperature?: number, total = 10_000) =>
    reviewed({
      worker: agent('writer', [says(FAITHFUL, usage(total - tokens))]),
      reviewer: agent('judge', [says({ passed: true }, usage(tokens))], { output: Verdict, temperature }),
    });
  assert.deepEqual(await kinds(desk(4000)), ['same_reviewer']);
  assert.deepEqual(await kinds(desk(4001, 0)), ['coordination']);
  assert.deepEqual(await kinds(desk(4001, 0, 9999)), []);
  assert.deepEqual(await kinds(pipeline([desk(60, 0, 100), desk(60, 0, 100)])), ['coordination']);
  assert.deepEqual(await kinds(parallel({ members: { a: agent('a', [FAITHFUL]) } })), ['one_worker']);
  assert.deepEqual(
    await kinds(supervisor({ workers: { a: agent('a', [FAITHFUL]), b: thrower('b') }, route: () => 'a' })),
    [],
  );
});

test('the command prints suspects, as text and as JSON', async () => {
  const id = await record(() => stages(FAITHFUL, ASTRAY)(GOAL));
  const { code, stdout } = await spancast(['why', id, '--exit-code']);
  assert.equal(code, 3);
  assert.match(stdout, /1\. s2 {2}drift.*Try: .*Retention of the goal.*s2 +░{10} +0%/s);
  const { suspects, advice } = await json('why', id);
  assert.deepEqual(
    [suspects[0].agent, suspects[0].kind, typeof suspects[0].evidence, advice],
    ['s2', 'drift', 'string', []],
  );
  assert.ok((await spansOf(id)).some(({ spanId }) => spanId === suspects[0].spanId));
  const healthy = await spancast(['why', await record(() => stages(FAITHFUL)(GOAL)), '--exit-code']);
  assert.deepEqual([healthy.code, /No suspect/.test(healthy.stdout)], [0, true]);
});

test("--judge adds a model's reading, within its budget, and only when asked", async (t) => {
  const model = scriptedModel(() => says({ faults: [{ step: 2, evidence: 'It says no.', fix: 'Say yes.' }] }));
  const server = await collector(t, async ({ path, body }, response) => {
    const answer = await model.fetch(`http://scripted.invalid${path}`, { body: body.toString() });
    response.writeHead(answer.status, { 'content-type': 'application/json' }).end(await answer.text());
    return undefined;
  });
  const env = { OPENAI_BASE_URL: `${server.url}/v1`, OPENAI_API_KEY: 'none', SPANCAST_MODEL: 'm' };
  const id = await record(() => stages(`${FAITHFUL} `.repeat(500), FAITHFUL.replace('will', 'will not'))(GOAL));
  assert.match((await spancast(['why', id], env)).stdout, /No suspect/);
  const tooSmall = await spancast(['why', id, '--judge-tokens', '100'], env);
  assert.deepEqual([tooSmall.code, model.requests.length], [1, 0]);
  assert.match(tooSmall.stdout, /No suspect/);
  const enough = /--judge-tokens (\d+) or more/.exec(tooSmall.stderr)?.[1] ?? '';
  const { suspects, judgeUsage } = JSON.parse(
    (await spancast(['why', id, '--judge-tokens', enough, '--json'], env)).stdout,
  );
  assert.deepEqual([suspects[0].agent, suspects[0].kind, judgeUsage.calls], ['s2', 'judged', 1]);
  assert.ok(judgeUsage.totalTokens <= Number(enough));
});

test('a promise or an object that code put into a prompt is pointed out, and one that came from outside is not', async () => {
  const found = async (team: Team, goal = GOAL, options: RunOptions = {}) =>
    advise(await runOf(() => team(goal), options)).flatMap(({ kind, message }) =>
      kind === 'stringified' ? message : [],
    );
  const echo = (name: string) => agent(name, [({ messages }) => String(messages.at(-1)?.content)]);
  const forgets = pipeline([(goal: string) => `${goal} ${Promise.resolve(1)}`, echo('first'), echo('second')]);
  assert.deepEqual(await found(forgets), [
    'The prompt of first holds [object Promise]. If code put a promise into that text, await it first.',
  ]);
  const clerk = role({ name: 'clerk', instructions: `You serve ${{}}.` }, (input: string) =>
    ask(input, scriptedModel([FAITHFUL]).settings),
  );
  assert.match((await found(clerk)).join(), /^The prompt of clerk holds \[object Object\].*JSON.stringify/);

  const question = 'Why does my page show [object Object] and [object Promise]?';
  assert.deepEqual(await found(echo('helper'), question), []);
  assert.deepEqual(await found(() => echo('helper')({ question } as never)), []);
  assert.deepEqual(await found(echo('helper'), GOAL, { history: [{ role: 'user', content: question }] }), []);
  assert.deepEqual(await found(stages(question, FAITHFUL)), []);
  const searches = agent('searcher', [callsTool('search', { q: question }), FAITHFUL]);
  assert.deepEqual(await found(searches), []);
});

for (const [code, advice] of Object.entries({
  EFFECT_IN_TRIAL: /readOnly/,
  NOT_RECORDED: /a retry cannot help/,
  EFFECT_UNKNOWN: /whether the tool had its effect/,
  RESUME_DIVERGED: /normalize/,
  RUN_IN_PROGRESS: /other attempt/,
})) {
  test(`the fix for ${code} is not to retry`, async () => {
    const refund = role({ name: 'clerk', instructions: '-' }, () =>
      Promise.reject(new SpancastError(code, 'Stopped.')),
    );
    assert.match(diagnose(await runOf(refund)).suspects[0].fix, advice);
  });
}
