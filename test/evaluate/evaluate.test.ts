import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { ask, compare, configure, containsScorer, equalScorer, evaluate, pipeline, role, tool } from 'spancast';
import { callsTool, fails, replayFixture, reset, type ScriptedRequest, says } from 'spancast/testing';
import { z } from 'zod';
import { readRows } from '../../packages/sdk/src/evaluate/rows.js';
import { redactRecording } from '../../packages/sdk/src/replay/redact.js';
import { record, tempDir } from '../replay/support.js';
import { recordEachTest, textOf, useModel } from '../support/setup.js';

recordEachTest();
const budget = { tokens: 100_000 };
const usage = { inputTokens: 100, outputTokens: 10 };
const scorers = { contains: containsScorer() };

/** An agent answers with its instructions around the prompt. The judge passes an answer that is kind. */
function script(request: ScriptedRequest) {
  const [instructions, prompt] = [request.messages[0]?.content, request.messages.at(-1)?.content];
  if (!request.response_format && !textOf(request).includes('JSON'))
    return says(`${instructions}(${prompt})`, { usage });
  const passed = /Answer:\n"kind/.test(String(prompt));
  return says({ reason: passed ? 'It is kind.' : 'It is curt.', passed }, { usage });
}
const stage = (name: string, instructions: string) => role({ name, instructions }, (text: string) => ask(text));
const desk = (tone: string) => pipeline([stage('sort', 'sort'), stage('write', tone)], { goal: false });

async function folderOf(cases: Record<string, [work: () => unknown, expect?: unknown]>) {
  const folder = tempDir();
  for (const [name, [work, expect]] of Object.entries(cases)) {
    const { fixture } = redactRecording({ ...(await record(work)).recording, expect }, []);
    writeFileSync(join(folder, `${name}.json`), JSON.stringify(fixture));
  }
  return folder;
}

function fileOf(name: string, content: string | Buffer, folder = tempDir()) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const linesOf = ({ cases }: Awaited<ReturnType<typeof evaluate>>) =>
  cases.map(({ name, status, change, usage }) => `${name} ${status} ${change} ${usage.calls}`);

describe('evaluate', () => {
  it('is free and offline where nothing has changed, and pays for what has', async () => {
    useModel(script);
    const folder = await folderOf({
      a: [() => desk('curt')('a'), 'kind'],
      b: [() => desk('curt')('b'), 'curt'],
      c: [() => desk('curt')('c'), 'sort(c)'],
      d: [() => desk('curt')('d')],
    });
    reset();
    const before = await evaluate(folder, desk('curt'), { scorers });
    assert.deepEqual(linesOf(before), ['a failed same 0', 'b passed same 0', 'c passed same 0', 'd passed same 0']);

    const unpaid = await evaluate(folder, desk('kind'), { scorers });
    assert.deepEqual([unpaid.passed, ...new Set(unpaid.cases.map(({ status }) => status))], [false, 'not_run']);
    assert.match(unpaid.report, /give a budget[\s\S]+- "curt"\n +\+ "kind"/);

    useModel(script);
    const after = await evaluate(folder, desk('kind'), { scorers, budget, concurrency: 4 });
    assert.deepEqual(linesOf(after), [
      'a passed better 1',
      'b failed worse 1',
      'c passed changed 1',
      'd failed changed 1',
    ]);
    assert.match(after.report, /^FAILED +worse +100% +0% +110 +unknown +b$/m);
    assert.match(
      after.report,
      /2 of 4 cases passed, 2 failed, 1 better, 1 worse\.\n4 live calls, 440 tokens.+saved 440 tokens/,
    );
  });

  it("keeps the new runs and the judge's verdicts with `update`, so that the suite is green with no model", async () => {
    const model = useModel(script);
    const folder = await folderOf({ a: [() => desk('curt')('a'), 'It is kind.'], b: [() => desk('curt')('b')] });
    const unjudged = await evaluate(folder, desk('curt'));
    assert.deepEqual(linesOf(unjudged), ['a not_run undefined 0', 'b passed same 0']);
    assert.equal(model.requests.length, 4);

    const red = await evaluate(folder, desk('curt'), { budget, update: true });
    assert.deepEqual(
      [red.cases[0]?.problem, red.cases.map(({ updated }) => updated)],
      ['expect: It is curt.', [true, false]],
    );
    const green = await evaluate(folder, desk('kind'), { budget, update: true });
    assert.deepEqual(linesOf(green), ['a passed better 2', 'b passed changed 1']);

    reset();
    const offline = await evaluate(folder, desk('kind'), { update: true });
    assert.deepEqual(linesOf(offline), ['a passed same 0', 'b passed same 0']);
    assert.deepEqual([offline.passed, offline.cases.some(({ updated }) => updated)], [true, false]);
    assert.equal((await replayFixture(join(folder, 'a.json'), desk('kind'))).output, 'kind(sort(a))');
    assert.deepEqual(readdirSync(folder), ['a.json', 'b.json']);
  });

  it('never passes a case that could not be run, and still runs the free ones once the budget is spent', async () => {
    useModel(script);
    const team = (tone: string) => (text: string) =>
      stage('write', text === 'z' ? 'curt' : tone)(text).catch(() => 'kind');
    const names = ['a', 'b', 'c', 'z'];
    const folder = await folderOf(Object.fromEntries(names.map((name) => [name, [() => team('curt')(name), '(']])));
    fileOf('torn.json', readFileSync(join(folder, 'a.json')).subarray(0, 200), folder);
    fileOf('sheet.xlsx', 'PK', folder);
    fileOf('README.md', '# Cases', folder);
    configure({ countTokens: () => 10 });
    const options = { scorers, update: true, budget: { tokens: 280 } };
    const { cases, usage, junit } = await evaluate(folder, team('kind'), options);
    assert.deepEqual(
      cases.map(({ name, status, updated }) => `${name} ${status} ${updated}`),
      [
        'a passed true',
        'b passed true',
        'c not_run false',
        'sheet.xlsx not_run false',
        'torn.json not_run false',
        'z passed false',
      ],
    );
    assert.ok(usage.totalTokens <= 280);
    assert.match(junit, /<testsuite name=".+" tests="6" failures="0" errors="3"/);

    useModel(() => fails(401));
    assert.deepEqual(linesOf(await evaluate(folder, team('other'), { budget, only: 'c' })), ['c not_run undefined 0']);
    const broken = { broken: () => assert.fail('a bug in the scorer') };
    assert.equal((await evaluate(folder, team('curt'), { scorers: broken, only: 'z' })).cases[0]?.status, 'not_run');
    await assert.rejects(evaluate(tempDir(), team('curt')), /has no cases/);
    await assert.rejects(evaluate(folder, team('curt'), { only: 'nothing' }), /no case with "nothing"/);
    await assert.rejects(evaluate(folder, team('curt'), { signal: AbortSignal.abort() }), { code: 'ABORTED' });
  });

  it('fails a run that throws, and calls one better that no longer does', async () => {
    useModel(script);
    const buggy = async (text: string) => assert.fail(`<\x1b[2J${await desk('curt')(text)}&`);
    const folder = await folderOf({ bad: [() => buggy('a')], good: [() => desk('curt')('b')] });
    const { report, junit, ...failing } = await evaluate(folder, buggy);
    assert.deepEqual(linesOf(failing as never), ['bad failed same 0', 'good failed worse 0']);
    assert.ok(!(report + junit).includes('\x1b'));
    assert.match(junit, /<failure message="The run failed: &#60;\ufffd\[2Jcurt\(sort\(b\)\)&#38;">/);
    assert.deepEqual(linesOf(await evaluate(folder, desk('curt'), { update: true })), [
      'bad passed better 0',
      'good passed same 0',
    ]);
  });

  it('has no effect, sees an effect that has changed, and redacts what a live tool brings in', async () => {
    const sent: unknown[] = [];
    const input = z.object({ to: z.string() });
    const mail = tool({ name: 'mail', description: 'Mail', input }, (args) => sent.push(args));
    const find = tool(
      { name: 'find', description: 'Find', input: z.object({}), readOnly: true },
      () => 'boss@real.test',
    );
    useModel(({ messages }) => {
      const [instructions, last] = [messages[0]?.content, messages.at(-1)];
      if (last?.role === 'user')
        return instructions === 'Mail.' ? callsTool('mail', { to: last.content }) : callsTool('find');
      return String(last?.content).includes('@') ? callsTool('mail', { to: last?.content }) : 'Sent.';
    });
    const clerk = (instructions: string) => async (to: string) =>
      `${await role({ name: 'clerk', instructions, tools: [mail, find] }, (text: string) => ask(text))(to)} help@shop.test`;
    const folder = await folderOf({ a: [() => clerk('Mail.')('ada@real.test')] });
    assert.deepEqual(linesOf(await evaluate(folder, clerk('Mail.'))), ['a passed same 0']);

    const changed = await evaluate(folder, clerk('Escalate.'), { budget });
    assert.deepEqual(linesOf(changed), ['a failed changed 3']);
    assert.deepEqual(changed.cases[0]?.wouldRun, [{ name: 'mail', args: { to: 'boss@real.test' }, recorded: false }]);

    await evaluate(folder, clerk('Escalate.'), { budget, update: true });
    const text = readFileSync(join(folder, 'a.json'), 'utf8');
    assert.deepEqual([text.includes('.test'), JSON.parse(text).input], [false, 'person1@example.com']);
    assert.deepEqual(linesOf(await evaluate(folder, clerk('Escalate.'))), ['a passed same 0']);
    assert.deepEqual(sent, [{ to: 'ada@real.test' }]);
  });

  it('says which agents it could not look at', async () => {
    useModel((request) => (request.tools && request.messages.length === 2 ? callsTool('expert') : script(request)));
    const expert = tool({ name: 'expert', description: 'Ask', input: z.object({}) }, () =>
      stage('inner', 'inner')('q'),
    );
    const outer = role({ name: 'outer', instructions: 'outer', tools: [expert] }, (text: string) => ask(text));
    const { report } = await evaluate(await folderOf({ a: [() => outer('x')] }), outer);
    assert.match(report, /A change would not show in: expert\./);
  });

  it('runs the rows of a table, and finds their recordings again when they are moved or added to', async () => {
    useModel(script);
    const folder = tempDir();
    fileOf('cases.csv', 'input,expect\nada@real.test,ada@real.test\nb,sort(b)\n', folder);
    const unpaid = await evaluate(folder, desk('kind'), { scorers });
    assert.match(unpaid.cases[0]?.problem ?? '', /no recording yet/);
    const first = await evaluate(folder, desk('kind'), { scorers, budget, update: true });
    assert.deepEqual(linesOf(first), ['cases.csv:2 passed new 2', 'cases.csv:3 passed new 2']);

    fileOf('cases.csv', 'id,input,expect\nnew,c,\nb,b,other\nada,ada@real.test,ada@real.test\n', folder);
    assert.deepEqual(linesOf(await evaluate(folder, desk('kind'), { scorers, budget })), [
      'cases.csv:new failed new 2',
      'cases.csv:b failed same 0',
      'cases.csv:ada passed same 0',
    ]);
  });

  it('gives each scorer the sample, and reads a verdict, a truth or a number', async () => {
    useModel(script);
    const folder = await folderOf({ a: [() => desk('curt')('a'), 'x'] });
    const samples: unknown[] = [];
    const own = { silent: (sample: unknown) => void samples.push(sample), low: () => 0.4, right: { run: () => true } };
    const { cases } = await evaluate(folder, desk('kind'), { scorers: own, budget });
    assert.deepEqual(samples[0], {
      input: 'a',
      output: 'kind(sort(a))',
      recorded: 'curt(sort(a))',
      expect: 'x',
      toolCalls: [],
    });
    assert.deepEqual(
      [cases[0]?.scores.map(({ passed }) => passed), cases[0]?.problem],
      [[false, true], 'low: scored 0.4'],
    );
    assert.equal((await evaluate(folder, desk('curt'), { scorers: own, minScore: 0.4 })).passed, true);
    assert.match((await evaluate(folder, desk('curt'), { scorers: { odd: () => 7 } })).report, /"odd" gives must be/);
  });

  it('lends compare() its tables and scorers', async () => {
    useModel(script);
    const cases = fileOf('cases.jsonl', '{"input":"a","expect":"kind"}\n{"input":"b","expect":"sort"}\n');
    const { variants } = await compare({ variants: { curt: desk('curt'), kind: desk('kind') }, cases, scorers });
    assert.deepEqual(
      variants.map(({ quality }) => quality.mean),
      [0.5, 1],
    );
  });
});

describe('The ready scorers', () => {
  const passes = (scorer: ReturnType<typeof equalScorer>, output: unknown, expect: unknown) =>
    scorer({ input: '', recorded: undefined, output, expect })?.passed;

  it('equal reads a cell as the data that it stands for', () => {
    const pairs = [
      ['a\n', 'a'],
      [42, '42'],
      ['42', 42],
      [{ a: 1, b: [2] }, '{"b":[2],"a":1}'],
      ['A', 'a'],
      [{ a: 1 }, { a: '1' }],
      ['a', undefined],
    ];
    assert.deepEqual(
      pairs.map(([output, expect]) => passes(equalScorer(), output, expect)),
      [true, true, true, true, false, false, undefined],
    );
  });

  it('contains looks past case, spacing and the escapes of JSON', () => {
    const pairs = [
      ['14\u00a0Days', '14 days'],
      [{ text: 'say "hi"' }, '"hi"'],
      ['a b', ['b', 'a']],
      ['a b', ['a', 'c']],
    ];
    assert.deepEqual(
      pairs.map(([output, expect]) => passes(containsScorer(), output, expect)),
      [true, true, true, false],
    );
  });
});

describe('A table of cases', () => {
  const wanted = [
    ['Grüße, "Ada"', '12,50 €'],
    ['two\nlines', undefined],
  ];
  const clean = 'input,expect\n"Grüße, ""Ada""","12,50 €"\n"two\nlines",\n';
  const read = async (name: string, content: string | Buffer) =>
    (await readRows(fileOf(name, content))).map(({ input, expect }) => [input, expect]);

  it('reads the same however it was saved', async () => {
    for (const [name, content] of [
      ['a.csv', clean],
      ['a.CSV', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
      ['a.csv', `\`\`\`csv\n${clean}\`\`\`\n`],
      ['a.csv', Buffer.from(clean.replace('€', '\x80'), 'latin1')],
      [
        'a.csv',
        'sep=;\nCases of March;;\n\nNote; Question ;Expected output;\nx;"Grüße, ""Ada""";12,50 €;\n;;;\n;"two\nlines"',
      ],
      ['a.tsv', Buffer.from('\ufeffInput\tExpected\r\nGrüße, "Ada"\t12,50 €\r\n"two\r\nlines"\t\r\n', 'utf16le')],
      ['a.jsonl', '\ufeff{"Input":"Grüße, \\"Ada\\"","expected":"12,50 €"}\r\n\r\n"two\\nlines"'],
      [
        'a.json',
        JSON.stringify(
          wanted.map(([input, expect]) => ({ input, expect })),
          null,
          2,
        ),
      ],
    ] as const) {
      assert.deepEqual(await read(name, content), wanted, String(content));
    }
    assert.deepEqual(await read('a.csv', 'input\nHello, world\n'), [['Hello, world', undefined]]);
  });

  it('names the line and the fix where it cannot', async () => {
    for (const [name, content, message] of [
      ['a.csv', 'text,label\na,question\nb,other\n', /no column "input"/],
      ['a.csv', 'input,expect\na,b\nHello, world,c\n', /a\.csv:3 has more cells/],
      ['a.csv', 'input,expect\n"a\nb",c\n,d\n', /a\.csv:4 has no "input"/],
      ['a.csv', 'input,expect\n"a,b\nc,d\n', /cannot be read as CSV.+Quote Not Closed/],
      ['a.csv', 'input,Input\na,b\n', /two columns/],
      ['a.csv', 'input,expect\n', /has no cases/],
      ['a.jsonl', '{"input":"a"}\n{"input":\n', /a\.jsonl:2 is no JSON/],
    ] as const) {
      await assert.rejects(read(name, content), message);
    }
  });
});
