// dialects.test.ts runs this file again under `experimentalDecorators`.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { context, trace } from '@opentelemetry/api';
import { Agent, ask, describe, Retry, Role, retry, role, roles, run, Tool, Traced, tool, traced } from 'spancast';
import { callsTool, fails, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { recordEachTest, useModel } from '../support/setup.js';

const recorder = recordEachTest();
const names = () => recorder.spans.map(({ name }) => name);
const span = (name) => recorder.spans.find((s) => s.name === name);

/** Another library's decorator, in either dialect. */
const foreign = (change) => (target, _place, descriptor?) =>
  descriptor ? { ...descriptor, value: change(descriptor.value) } : change(target);

test('the dialect is the one that was asked for', () => {
  let arity;
  const probe = (...args) => void (arity = args.length);
  class Probe {
    @probe method() {}
  }
  new Probe().method();
  assert.equal(arity, process.env.DIALECT === 'legacy' ? 3 : 2);
});

test('a decorated class stays as it was: private fields, sync returns, lazy thenables, sync throws', () => {
  let started = false;
  const lazy = { then: () => (started = true) };
  const failure = new RangeError('no');
  @Traced()
  class Box {
    #n = 2;
    size() {
      return this.#n;
    }
    query() {
      return lazy;
    }
    fail(_a, _b) {
      throw failure;
    }
    async later() {}
    get double() {
      return this.#n * 2;
    }
    static make() {
      return new Box();
    }
  }
  const box = Box.make();
  assert.ok(box instanceof Box);
  assert.equal(box.size(), 2);
  assert.equal(box.double, 4);
  assert.equal(box.query(), lazy);
  assert.equal(started, false);
  assert.throws(
    () => box.fail(1, 2),
    (error) => error === failure,
  );
  assert.deepEqual(
    [Box.name, box.fail.name, box.fail.length, box.later.constructor.name],
    ['Box', 'fail', 2, 'AsyncFunction'],
  );
  assert.deepEqual(Object.keys(Box.prototype), []);
  assert.deepEqual(names(), ['Box.make', 'Box.size', 'Box.query', 'Box.fail']);
  assert.equal(span('Box.fail').error, 'RangeError');
  assert.equal(span('Box.fail').attributes['error.type'], 'RangeError');
});

test('a promise subclass is returned untouched, and a promise keeps its own properties', async () => {
  class Lazy extends Promise {}
  const lazy = Lazy.resolve(1);
  const cancel = () => {};
  assert.equal(traced(() => lazy)(), lazy);
  assert.equal(traced(() => Object.assign(Promise.resolve(), { cancel }))().cancel, cancel);
});

test('an async generator made under P and read under Q stays under P, and ends once on a break', async () => {
  useModel(['one two']);
  class Feed {
    @Role('You write.')
    async *lines() {
      await sleep(100);
      yield await ask('go');
      yield 'never read';
    }
  }
  const tracer = trace.getTracer('app');
  const [p, q] = [tracer.startSpan('P'), tracer.startSpan('Q')];
  const lines = context.with(trace.setSpan(context.active(), p), () => new Feed().lines());
  assert.equal(typeof lines[Symbol.asyncIterator], 'function');
  await context.with(trace.setSpan(context.active(), q), async () => {
    for await (const line of lines) {
      tracer.startSpan(`read ${line}`).end();
      break;
    }
  });
  p.end();
  q.end();
  assert.equal(recorder.tree(), 'P\n  invoke_agent Feed\n    chat scripted\nQ\n  read one two');
  assert.ok(span('invoke_agent Feed').durationMs >= 95);
});

test('a sync generator ends its span when it is done, and passes on what it is sent', () => {
  class Counter {
    @Traced()
    *count() {
      const step = yield 1;
      return step + 1;
    }
  }
  const counter = new Counter().count();
  assert.deepEqual(counter.next(), { value: 1, done: false });
  assert.deepEqual(names(), []);
  assert.deepEqual(counter.next(5), { value: 6, done: true });
  assert.deepEqual(names(), ['Counter.count']);
});

test('decorators on one method make one span with the retries inside, in any order', async () => {
  const calls = { a: 0, b: 0, c: 0 };
  const flaky = async (key) => (++calls[key] < 3 ? Promise.reject(new Error('flaky')) : key);
  @Traced()
  class Orders {
    @Traced() @Retry() @Role('r') a() {
      return flaky('a');
    }
    @Role('r') @Retry() @Traced() b() {
      return flaky('b');
    }
    @Retry() @Traced({ attributes: { team: 'x' } }) c() {
      return flaky('c');
    }
  }
  const orders = new Orders();
  assert.deepEqual([await orders.a(), await orders.b(), await orders.c()], ['a', 'b', 'c']);
  assert.deepEqual(names(), ['invoke_agent Orders', 'invoke_agent Orders', 'Orders.c']);
  assert.deepEqual(
    recorder.spans.map((s) => [s.events.length, s.error]),
    Array(3).fill([2, undefined]),
  );
  assert.equal(span('Orders.c').attributes.team, 'x');
});

test("other decorators' metadata survives in both orders", () => {
  const guard = foreign((fn) => {
    Reflect.defineMetadata('roles', ['admin'], fn);
    return fn;
  });
  @Agent()
  @Traced()
  class Admin {
    @Traced() @guard a() {}
    @guard @Traced() b() {}
    @guard c() {}
  }
  for (const key of ['a', 'b', 'c']) assert.deepEqual(Reflect.getMetadata('roles', Admin.prototype[key]), ['admin']);
});

test("a tool under another library's wrapper is found, and is called through that wrapper", async () => {
  const model = useModel([callsTool('find'), 'done']);
  const shout = foreign(
    (fn) =>
      function (...args) {
        return fn.apply(this, args).toUpperCase();
      },
  );
  class Desk {
    @Role({ instructions: 'i', tools: ['find'] }) help() {
      return ask('x');
    }
    @shout @Tool({ description: 'd', input: z.object({}) }) find() {
      return 'found';
    }
  }
  await new Desk().help();
  assert.equal(model.requests[1].messages.at(-1).content, 'FOUND');
});

test('one key serves several roles, each with its own instructions and temperature; the nearest setting wins', async () => {
  const model = useModel(() => 'ok');
  @Agent({ name: 'desk', model: 'agent-model', temperature: 0.5, params: { seed: 1, top_p: 0.5 } })
  class Desk {
    constructor(readonly tone = 'dry') {}
    @Role({ instructions: (self) => `Be ${self.tone}.`, temperature: 0 }) draft() {
      return ask('a');
    }
    @Role({ instructions: 'Polish.', model: undefined, params: { seed: 2 } }) polish() {
      return ask('b', { model: 'ask-model' });
    }
  }
  const desk = new Desk();
  const { usage } = await run(async () => [await desk.draft(), await desk.polish()], {
    model: 'run-model',
    maxTokens: 50,
  });
  const seen = model.requests.map((r) => [
    r.messages[0].content,
    r.model,
    r.temperature,
    r.seed,
    r.top_p,
    r.max_tokens ?? r.max_completion_tokens,
  ]);
  assert.deepEqual(seen, [
    ['Be dry.', 'agent-model', 0, 1, 0.5, 50],
    ['Polish.', 'ask-model', 0.5, 2, 0.5, 50],
  ]);
  assert.deepEqual([Object.keys(usage.byAgent), Object.keys(usage.byRole)], [['desk'], ['desk.draft', 'desk.polish']]);
});

test('an injected client is used, and a missing one is an error rather than the default server', async () => {
  const fallback = useModel([]);
  const own = scriptedModel(['mine']);
  @Agent({ client: (self) => self.client })
  class Desk {
    constructor(readonly client) {}
    @Role('i') async help() {
      return ask('x');
    }
  }
  assert.equal(await new Desk(own.client).help(), 'mine');
  await assert.rejects(new Desk(undefined).help(), /client is injected/);
  assert.equal(fallback.requests.length, 0);
});

test('a subclass inherits roles, tools and settings, and may override them', async () => {
  const model = useModel([callsTool('find'), 'base', 'sub']);
  @Agent({ name: 'base', temperature: 0.2 })
  @Retry({ attempts: 2 })
  class Base {
    @Role({ instructions: 'Help.', tools: ['find'], description: 'Helps' }) help() {
      return ask('x');
    }
    @Tool({ description: 'Finds', input: z.object({}), readOnly: true }) find() {
      return 'from base';
    }
  }
  @Agent({ model: 'big' })
  class Sub extends Base {
    override find() {
      return 'from sub';
    }
    @Role('Other.') other() {
      return ask('y');
    }
  }
  await new Sub().help();
  await new Sub().other();
  assert.equal(model.requests[1].messages.at(-1).content, 'from sub');
  assert.deepEqual([model.requests[2].model, model.requests[2].temperature], ['big', 0.2]);
  assert.deepEqual(
    recorder.ofKind('agent').map((s) => s.name),
    ['invoke_agent Sub', 'invoke_agent Sub'],
  );
  assert.deepEqual(describe(Base), {
    name: 'base',
    description: undefined,
    roles: [{ name: 'help', method: 'help', description: 'Helps', instructions: 'Help.', tools: ['find'] }],
    tools: [{ name: 'find', method: 'find', description: 'Finds', readOnly: true }],
  });
  assert.deepEqual(
    describe(new Sub()).roles.map((r) => r.name),
    ['help', 'other'],
  );
  for (const other of [class {}, {}, null, 7, Object.create(null)]) assert.equal(describe(other), undefined);
});

test('@Role on a class is the role of run(), and @Retry on a class covers its roles', async () => {
  const model = useModel([fails(500), fails(500), 'never']);
  @Retry({ attempts: 2 })
  @Role('You critique.')
  class Critic {
    run(text) {
      return ask(text);
    }
  }
  await assert.rejects(new Critic().run('x'), { status: 500 });
  assert.equal(model.requests.length, 2);
  assert.equal(model.requests[0].messages[0].content, 'You critique.');
});

test('roles() binds every method, with names and descriptions', async () => {
  useModel(['hi']);
  class Desk {
    #greeting = 'hello';
    @Role({ instructions: 'i', name: 'writer', description: 'Writes' }) draft() {
      return ask(this.#greeting);
    }
    plain() {
      return this.#greeting;
    }
  }
  const { draft, plain } = roles(new Desk());
  assert.deepEqual([draft.name, draft.description, await draft(), plain()], ['writer', 'Writes', 'hi', 'hello']);
  assert.throws(() => roles(Desk), /roles\(new Desk\(\)\)/);
});

test('the plain-function forms combine as the decorators do', async () => {
  const model = useModel([callsTool('add', { a: 1, b: 2 }), 'three']);
  let failures = 1;
  const add = tool(
    { name: 'add', description: 'Adds', input: z.object({ a: z.number(), b: z.number() }) },
    traced(
      retry(({ a, b }) => {
        if (failures-- > 0) throw new Error('busy');
        return a + b;
      }),
    ),
  );
  const sum = traced(role({ name: 'adder', instructions: 'Add.', tools: [add] }, (question) => ask(question)));
  assert.equal(await sum('1 + 2?'), 'three');
  assert.equal(model.requests[1].messages.at(-1).content, '3');
  assert.equal(recorder.tree(), 'invoke_agent adder\n  chat scripted\n  execute_tool add\n  chat scripted');
  assert.equal(span('execute_tool add').events.length, 1);
});

test("an injected instance's tools can be listed", async () => {
  const model = useModel([callsTool('stock'), 'ok']);
  class Store {
    #count = 7;
    @Tool({ description: 'd', input: z.object({}) }) stock() {
      return this.#count;
    }
  }
  class Desk {
    store = new Store();
    @Role({ instructions: 'i', tools: (self) => [self.store] }) help() {
      return ask('x');
    }
  }
  await new Desk().help();
  assert.equal(model.requests[1].messages.at(-1).content, '7');
});

test('mistakes get errors that say the fix', async () => {
  useModel([]);
  class Desk {
    @Role({ instructions: 'i', tools: ['lokup'] }) help() {
      return ask('x');
    }
    @Tool({ description: 'd', input: z.object({}) }) lookup() {}
  }
  await assert.rejects(new Desk().help(), { code: 'UNKNOWN_TOOL', message: /"lokup".*choose from: lookup/ });
  const { help } = new Desk();
  assert.throws(() => help(), { code: 'UNBOUND_METHOD', message: /roles\(instance\)/ });
  await assert.rejects(ask('x'), { code: 'ASK_OUTSIDE_ROLE', message: /@Role/ });
  assert.throws(() => Role({ instructions: 'i', maxToken: 5 }), /no option "maxToken".*maxTokens/);
  assert.throws(() => Role({ name: 'x' }), /needs instructions/);
  assert.throws(() => Retry({ attempts: 0 }), /attempts must be a whole number of at least 1, but is 0/);
  assert.throws(() => Retry({ retries: 2 }), /no option "retries"/);
  assert.throws(() => tool({ description: 'd', input: z.object({}) }, () => {}), /A tool has no name/);
  assert.throws(() => {
    @Role('i')
    class NoRun {}
    return NoRun;
  }, /run\(\) method/);
  assert.throws(() => {
    class Field {
      @Traced() go = () => {};
    }
    return Field;
  }, /not on a field.*traced\(/);
  assert.throws(() => {
    @Traced
    class Bare {}
    return Bare;
  }, /missing its parentheses/);
});
