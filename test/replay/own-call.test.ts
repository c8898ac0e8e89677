// The calls of tools by the program's own loop, with what programs give and get that no model could.
import assert from 'node:assert/strict';
import { AsyncResource } from 'node:async_hooks';
import { Readable } from 'node:stream';
import { describe, test } from 'node:test';
import { ask, configure, memoryRecordings, Retry, role, run as runPlain, Tool, tool } from 'spancast';
import { z } from 'zod';
import { until } from '../support/limits.js';
import { recordEachTest, useModel } from '../support/setup.js';
import { offering, record as recordPlain } from './support.js';

const spans = recordEachTest();
const toolOf = (fn, more = {}) =>
  tool({ name: 'work', description: 'Works', input: z.any(), ...more }, fn) as typeof fn;
const OFFERED = ['work', 'pay', 'order'];
const run = (team, options = {}) => runPlain(offering(OFFERED, team), options);
const record = (team) => recordPlain(offering(OFFERED, team));
const onSpans = (): string => JSON.stringify(spans.spans.map(({ attributes }) => attributes));

class Entity {
  peers: Entity[] = [];
}

const VALUES = {
  'a getter that throws': () => ({
    get rows() {
      throw new Error('Not loaded.');
    },
  }),
  'a long chain': () => Array.from({ length: 20_000 }).reduce((next) => ({ next }), {}),
  'entities that all refer to each other': () => {
    const all = Array.from({ length: 16 }, () => new Entity());
    for (const one of all) one.peers = all.slice();
    return all[0];
  },
};

for (const [name, make] of Object.entries(VALUES)) {
  test(`a tool takes and gives ${name}`, async (t) => {
    t.mock.method(process, 'emitWarning', () => {});
    const value = make();
    for (const work of [toolOf((given) => given), toolOf(async (given) => given)]) {
      const team = async () => (await work(value)) === value;
      configure({ content: false });
      assert.equal((await run(team)).output, true);
      configure({ content: true });
      assert.equal((await record(team)).output, true);
    }
  });
}

test('a query builder that a look-up gives can be built on, in a resume too', async () => {
  class Query {
    constructor(readonly text: string) {}
    where = (more: string) => new Query(`${this.text} where ${more}`);
    then = (resolve) => resolve(this.text);
  }
  const orders = toolOf(() => new Query('orders'), { readOnly: true });
  const team = async () => await orders({}).where('open');
  assert.equal((await run(team)).output, 'orders where open');
  const { output, recording } = await record(team);
  assert.deepEqual([output, (await run(team, { resume: recording })).output], Array(2).fill('orders where open'));
});

test('a tool that gives a generator or a stream of text ends its span', async () => {
  useModel(() => 'Hello.');
  const rows = toolOf(() =>
    (function* () {
      yield 1;
    })(),
  );
  const greet = toolOf(() => ask.stream('Greet.'));
  const team = role('Help.', async () => {
    const chunks: unknown[] = [...rows({})];
    for await (const chunk of greet({})) chunks.push(chunk);
    return chunks.join('');
  });
  assert.equal((await run(team)).output, '1Hello.');
  assert.equal((await record(team)).output, '1Hello.');
});

describe('a resume', () => {
  test('knows a call whose stream is another, and keeps no credential of it', async () => {
    let calls = 0;
    const upload = toolOf(async () => ++calls);
    const team = (highWaterMark: number) => () =>
      upload({ password: 'canary-secret', body: Readable.from(['a'], { highWaterMark }) });
    const { recording } = await record(team(1));
    assert.equal((await run(team(2), { resume: recording })).output, 1);
    assert.doesNotMatch(JSON.stringify(recording), /canary-secret/);
  });

  test("gives a look-up's error its class", async () => {
    class NotFound extends Error {}
    const find = toolOf(async () => Promise.reject(new NotFound()), { readOnly: true });
    const team = () => find({}).catch((error) => error instanceof NotFound);
    assert.equal((await run(team, { resume: (await record(team)).recording })).output, true);
  });

  test('makes an idempotent call again, with its key, for a result that is more than data', async () => {
    const keys: string[] = [];
    const open = toolOf(async (_args, { idempotencyKey }) => ({ n: keys.push(idempotencyKey), total: () => 40 }), {
      idempotent: true,
    });
    const team = async () => (await open({})).total();
    assert.equal((await run(team, { resume: (await record(team)).recording })).output, 40);
    assert.deepEqual(keys, [keys[0], keys[0]]);
  });
});

test("the credentials inside a client's response are kept nowhere", async () => {
  configure({ content: true });
  class Reply {
    status = 'sent';
    config = { headers: { authorization: 'Bearer canary-of-the-client' } };
  }
  const { recording } = await record(async () => (await toolOf(async () => new Reply())({})).status);
  assert.match(JSON.stringify(recording.calls), /sent/);
  assert.doesNotMatch(JSON.stringify(recording) + onSpans(), /canary-of-the-client/);
});

test('a call that nobody waits for is made, even if the run then fails', async () => {
  const sent: string[] = [];
  const alert = toolOf(async (text) => void sent.push(text));
  const calls: Promise<unknown>[] = [];
  const team = async () => {
    calls.push(alert('down'));
    throw new Error('Down.');
  };
  await assert.rejects(run(team, { recordings: memoryRecordings(), runId: 'one' }), /Down/);
  await Promise.all(calls);
  assert.deepEqual(sent, ['down']);
  await until(() => spans.open.length === 0);
});

test('an async tool starts at once where no store must know of it first', async () => {
  configure({ content: true });
  const seen: number[] = [];
  const note = toolOf(async ({ page }) => void seen.push(page));
  await run(() => {
    const args = { page: 0 };
    return Promise.all([1, 2].map((page) => note(Object.assign(args, { page }))));
  });
  assert.deepEqual(seen, [1, 2]);
});

test('a tool that no model was offered is plain code, which is neither recorded nor answered', async () => {
  class Order {}
  const placed: Order[] = [];
  const place = toolOf(async () => placed[placed.push(new Order()) - 1], { name: 'place' });
  const { recording } = await record(() => place({ card: 'canarycard' }));
  assert.doesNotMatch(JSON.stringify(recording) + onSpans(), /canarycard/);
  assert.equal((await run(() => place({ card: 'another' }), { resume: recording })).output, placed[1]);
  assert.equal(placed.length, 2);
});

test('what a guard has masked is not kept with a call', async () => {
  configure({ content: true });
  useModel(() => 'Fine.');
  const guard = (said: string) => ({ passed: true, input: said.replace('canarycard', '[card]') });
  const clerk = role({ name: 'clerk', instructions: 'Help.', guard }, (said: string) =>
    offering(OFFERED, () => ask(said))(),
  );
  let calls = 0;
  const audit = toolOf(async () => ++calls);
  const desk = role({ name: 'desk', instructions: 'Route.' }, async (said: string) => {
    await clerk(said);
    await audit({ said });
  });
  const team = () => desk('My card is canarycard, thanks');
  const { recording } = await recordPlain(team);
  assert.deepEqual(`${JSON.stringify(recording)}${onSpans()}`.match(/.{60}canarycard/g), null);
  await runPlain(team, { resume: recording });
  assert.equal(calls, 1);
});

test("a method keeps its `this` through another tool's call of it, a retry, a resume and the run's end", async () => {
  class Shop {
    paid: string[] = [];
    @Tool({ description: 'Pays', input: z.string() })
    async pay(id: string) {
      this.paid.push(id);
      return id;
    }
    @Tool({ description: 'Orders', input: z.string() })
    async order(id: string) {
      return this.pay(id);
    }
    @Retry({ attempts: 3 })
    async sell() {
      throw new Error(`Failed after ${await this.order('A')}.`);
    }
  }
  const shop = new Shop();
  let later = () => shop.pay('never');
  const team = () => {
    later = AsyncResource.bind(() => shop.pay('late'));
    return shop.sell().catch(({ message }) => message);
  };
  const { recording } = await record(team);
  assert.equal((await run(team, { resume: recording })).output, 'Failed after A.');
  await later();
  assert.deepEqual(shop.paid, ['A', 'late']);
});
