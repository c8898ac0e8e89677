// `fork` and `evaluate` on guards, conversations, tools with agents inside, and what the last release has stored.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, test } from 'node:test';
import {
  ask,
  attachment,
  compare,
  configure,
  detached,
  each,
  evaluate,
  fork,
  type Guard,
  instrument,
  type Message,
  type RunOptions,
  role,
  run,
  tool,
  withScope,
} from 'spancast';
import { callsTool, readFixture, reset, says } from 'spancast/testing';
import { z } from 'zod';
import { redactRecording } from '../../packages/sdk/src/replay/redact.js';
import { bytesRun, VALUES } from '../replay/bytes-run.js';
import { OUTPUT, sampleRun } from '../replay/sample-run.js';
import { record, tempDir } from '../replay/support.js';
import { speakerOf, support, supportModel } from '../run/support.js';
import { recordEachTest, textOf, useModel } from '../support/setup.js';

recordEachTest();
beforeEach(() => configure({ content: true }));
const budget = { tokens: 100_000 };
const SAID = 'Write to ada@real.test about order 7';

function fileOf(name: string, text: string): string {
  const file = join(tempDir(), name);
  writeFileSync(file, text);
  return file;
}

const caseOf = async (work: () => unknown, options?: RunOptions) =>
  fileOf('case.json', JSON.stringify(redactRecording((await record(work, options)).recording, []).fixture));

async function lineOf(...args: Parameters<typeof evaluate<never, unknown>>): Promise<string> {
  const [one] = (await evaluate(...args)).cases;
  return [one?.status, one?.change ?? '-', one?.usage.calls, ...(one?.unseen ?? [])].join(' ');
}

const clerk = (guard: Guard<string>) =>
  role({ name: 'clerk', instructions: 'You are clerk.', guard }, (said: string) => ask(said));
const screener = (rule: string) =>
  role({ name: 'screener', instructions: `You are screener. ${rule}` }, (said: string) =>
    ask(said, { output: z.object({ passed: z.boolean() }) }),
  );
const withScreener = () =>
  useModel((request) =>
    speakerOf(request) === 'screener' ? says({ passed: !textOf(request).includes('Refuse') }) : 'Fine.',
  );

test('a guard whose code has changed is seen', async () => {
  withScreener();
  const file = await caseOf(() => clerk(() => ({ passed: true }))(SAID));
  assert.equal(
    await lineOf(
      file,
      clerk((said) => ({ passed: said !== '' })),
    ),
    'passed same 0',
  );
  assert.equal(
    await lineOf(
      file,
      clerk(() => ({ passed: false })),
    ),
    'failed worse 0',
  );
  assert.equal(
    await lineOf(
      file,
      clerk(() => ({ passed: true, input: 'Other' })),
    ),
    'not_run - 0',
  );
});

test('a guard that asks a model is free while it is unchanged, and is asked again when it is not', async () => {
  const model = withScreener();
  const file = await caseOf(() => clerk(screener('Pass all.'))(SAID));
  assert.ok(!readFileSync(file, 'utf8').includes('ada@'));
  assert.ok(!readFileSync(file, 'utf8').includes('outline'), 'no digest of what was redacted');
  assert.equal(await lineOf(file, clerk(screener('Pass all.'))), 'passed same 0');
  assert.equal(await lineOf(file, clerk(screener('Refuse all.'))), 'not_run - 0');
  assert.equal(await lineOf(file, clerk(screener('Refuse all.')), { budget }), 'failed worse 1');
  assert.equal(await lineOf(file, clerk(screener('Be kind.')), { budget: { tokens: 1 } }), 'not_run - 0');
  assert.equal(await lineOf(file, clerk(screener('Be kind.')), { budget, update: true }), 'passed changed 1');
  await assert.rejects(fork(file, clerk(screener('Be kind.')), { at: 'screener', output: { passed: false }, budget }), {
    code: 'GUARD_REFUSED',
  });

  reset();
  assert.equal(await lineOf(file, clerk(screener('Be kind.'))), 'passed same 0');
  const { model: name, ...server } = model.settings;
  await fork(file, clerk(screener('Be fair.')), { ...server, budget });
  assert.equal(model.requests.at(-1)?.model, name, 'the recorded model is asked');
});

test('a guard that rewrote the input is run again where the case has that, and is named where it has not', async () => {
  withScreener();
  const guard = (said: string) => ({ passed: true, input: `<${said.replace('7', '#')}>` });
  assert.equal(await lineOf(await caseOf(() => clerk(guard)(SAID)), clerk(guard)), 'passed same 0 guard');

  const table = fileOf('cases.csv', `input\n${SAID}\n`);
  assert.equal(await lineOf(table, clerk(guard), { budget, update: true }), 'passed new 1');
  assert.equal(await lineOf(table, clerk(guard)), 'passed same 0');
  assert.equal(
    await lineOf(
      table,
      clerk(() => ({ passed: true })),
    ),
    'not_run - 0',
  );
});

test('a refused run is no case, since it has no input', async () => {
  const model = withScreener();
  const file = await caseOf(() => clerk(() => ({ passed: false }))(SAID));
  const unguarded = role('You are clerk.', (said: string) => ask(said));
  assert.equal(await lineOf(file, unguarded, { budget, update: true }), 'not_run - 0');
  assert.equal(model.requests.length, 0);
});

test("a tool's own call of a model is looked at", async () => {
  const model = useModel(({ tools, messages }) => (tools && messages.length === 2 ? callsTool('expert') : 'Fine.'));
  const client = instrument(model.settings.client as never) as typeof model.settings.client;
  const team = (content: string) => {
    const expert = tool({ name: 'expert', description: 'Ask', input: z.object({}), readOnly: true }, async () => {
      const reply = await client.chat.completions.create({ model: 'm', messages: [{ role: 'user', content }] });
      return reply.choices[0]?.message.content;
    });
    return role({ name: 'outer', instructions: 'outer', tools: [expert] }, (text: string) => ask(text));
  };
  const file = await caseOf(() => team('Old')('x'));
  assert.equal(await lineOf(file, team('Old')), 'passed same 0');
  assert.equal(await lineOf(file, team('New')), 'not_run - 0');
});

test('a late turn of a conversation, with a summary, a photo and an approval, is free and has no effect', async () => {
  useModel((request) => (speakerOf(request) ? supportModel(request) : 'They ask about an order.'));
  const { chat, refunded } = support({ context: { maxTokens: 4000, summarize: true } });
  const photo = attachment(Buffer.alloc(300, 7), 'image/png');
  const history: Message[] = [];
  for (let turn = 0; turn < 7; turn++) {
    const said = [{ type: 'text', text: `${SAID}, ${turn}, and a refund. ${'Please hurry. '.repeat(90)}` }, photo];
    const options = { history: structuredClone(history), approve: () => true };
    const file = await caseOf(() => chat(said), options);
    const before = refunded.length;
    assert.equal(await lineOf(file, chat), 'passed same 0', `turn ${turn}`);
    assert.equal(refunded.length, before);
    history.push(...(await run(() => chat(said), options)).messages);
  }
  assert.ok(
    history.some(({ role }) => role === 'system'),
    'a summary was made',
  );
});

test('a reply for an agent that only hands over is not taken for a change that was tried', async () => {
  useModel(supportModel);
  const { chat } = support();
  const { recording } = await record(() => chat(SAID));
  await assert.rejects(fork(recording, chat, { at: 'triage', output: 'Bye.', budget }), { code: 'UNKNOWN_STEP' });
  assert.equal((await fork(recording, chat, { at: 'billing', output: 'Bye.', budget })).output, 'Bye.');
});

const stored = (name: string) => new URL(`../formats/recording-v1/${name}.json`, import.meta.url);

test("version 1's recordings and fixtures are free cases, and can be updated", async () => {
  const model = useModel(({ messages }) =>
    messages[0]?.content === 'Write a note.' ? 'Another note.' : assert.fail(),
  );
  const { team, ran } = sampleRun();
  for (const name of ['recording', 'fixture']) {
    const file = fileOf('case.json', readFileSync(stored(name), 'utf8'));
    reset();
    assert.equal(await lineOf(file, team), 'passed same 0');
    assert.equal(await lineOf(file, team, { update: true }), 'passed same 0');
    assert.equal(await lineOf(file, team), 'passed same 0');
  }
  const { output, usage } = await fork(stored('recording'), team, {
    ...model.settings,
    model: undefined,
    at: 'note',
    budget,
  });
  assert.deepEqual([output, usage.calls, ran], [{ ...OUTPUT, note: 'Another note.' }, 1, []]);
});

test("version 1's recording of bytes and content parts replays, and tells other bytes from them", async (t) => {
  const replay = readFixture(stored('bytes'));
  assert.deepEqual((await run(bytesRun, { replay })).output, replay.output);
  const { url } = VALUES;
  t.after(() => Object.assign(VALUES, { url }));
  VALUES.url = String(url).replace('SUhE', 'AAAA');
  await assert.rejects(run(bytesRun, { replay }), { code: 'REPLAY_MISMATCH' });
});

test('detached work has no effect in a fork or a comparison, and stays within its budget', async () => {
  const model = useModel(() => 'Fine.');
  const sent: string[] = [];
  const mail = tool({ name: 'mail', description: 'Mails', input: z.string() }, (text) => sent.push(text));
  const plain = role('You are clerk.', (said: string) => ask(said));
  const mailing = (said: string) => plain(said).then((text) => detached(() => mail(text)));
  const asking = (said: string) => plain(said).then((text) => detached(() => plain(text)));
  const { recording } = await record(() => mailing('x'));
  assert.deepEqual((await fork(recording, mailing, { budget })).wouldRun, [
    { name: 'mail', args: 'Fine.', recorded: false },
  ]);
  await assert.rejects(fork(recording, asking, { budget }), { code: 'REPLAY_MISMATCH', message: /detached/ });
  const teams = {
    mails: (said: string) => detached(() => mail(said)),
    asks: (said: string) => detached(() => plain(said)),
  };
  for (const team of Object.values(teams)) {
    const options = { variants: { team, other: team }, cases: ['x'], scorers: { any: () => 1 }, budget: { tokens: 5 } };
    await compare(options).catch(({ code }) => assert.match(code, /BUDGET_EXCEEDED|EFFECT_IN_TRIAL/));
  }
  assert.deepEqual([sent.length, model.requests.length], [1, 1]);
});

test("a fixture tells two customers' parallel calls apart, though the instructions have an address too", async () => {
  useModel((request) => (textOf(request).includes('ada@') ? says('For Ada.', { delayMs: 30 }) : 'For Bob.'));
  const writer = role('Sign as help@shop.test.', (to: string) => ask(`Write to ${to}`));
  const both = role('You hand out.', (list: string[]) => Promise.all(list.map((to) => writer(to))));
  for (const team of [both, each(writer)]) {
    const file = await caseOf(() => team(['ada@real.test', 'bob@real.test']));
    assert.deepEqual((await fork(file, team, { budget })).output, ['For Ada.', 'For Bob.']);
  }
});

test("a variant that names another tenant than the caller's stays within the comparison's budget", async () => {
  const model = useModel(() => 'Fine.');
  const team = (said: string) => withScope({ tenant: 'b' }, () => role('You help.', () => ask(said))());
  const options = { variants: { team, other: team }, cases: ['x'], scorers: { any: () => 1 }, budget: { tokens: 5 } };
  await withScope({ tenant: 'a' }, () => compare(options)).catch(({ code }) => assert.equal(code, 'BUDGET_EXCEEDED'));
  assert.equal(model.requests.length, 0);
});
