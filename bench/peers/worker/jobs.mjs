// Each job takes a contestant and gives a function that does one turn. Each checks that the work was really done.
import assert from 'node:assert/strict';
import { setImmediate as immediate, setTimeout as sleep } from 'node:timers/promises';
import { anthropicMessage, completion, GOOD, lookUp, model, PROMPT, STEPS, streamOf } from './task.mjs';
import { isStored, spans } from './tracing.mjs';

const TURN_MICROS = Number(process.env.TURN_MS) * 1000;
// V8 optimises a function after a number of calls, so equal time would leave the slower contestants less warm.
const WARM_UP = { requests: 30_000, mostMicros: Number(process.env.WARM_UP_S) * 1_000_000 };

const prompts = (count) => Array.from({ length: count }, (_, index) => `${PROMPT} #${index}`);

/** User and system time, on all threads. */
function cpuMicros() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

/** A turn starts where the last one ended, so that garbage collection and exports between turns are paid for too. */
async function cpuTurns(operation, { group, unitMicros = 1, turnMicros = TURN_MICROS }) {
  let mark = cpuMicros();
  const turn = async (micros = turnMicros) => {
    const start = mark;
    let count = 0;
    do {
      for (let i = 0; i < group; i++) {
        const result = operation();
        if (result?.then) await result;
      }
      count += group;
      await immediate();
      mark = cpuMicros();
    } while (mark - start < micros);
    return { value: (mark - start) / count / unitMicros, count };
  };
  const warmBy = mark + WARM_UP.mostMicros;
  await turn(WARM_UP.mostMicros / 4);
  while (model.requests > 0 && model.requests < WARM_UP.requests && mark < warmBy) await turn();
  return turn;
}

/** A store must have each of `texts`. */
async function checkTraced(mode, texts) {
  const isDone = () => (mode === 'stored' ? texts.every(isStored) : spans.ended > 0);
  for (let waited = 0; !isDone(); waited++) {
    assert.ok(waited < 20, `the spans are ${mode}`);
    await sleep(500);
  }
}

async function repeated(operation, mode, { output, requests = 1, asked = PROMPT, answer = 'positive', ...pace }) {
  assert.deepEqual(await operation(PROMPT), output);
  assert.equal(model.requests, requests);
  await checkTraced(mode, [asked, answer]);
  return cpuTurns(() => operation(PROMPT), { group: 10, ...pace });
}

const STRUCTURED = JSON.parse(GOOD);
const LONG = { group: 1, unitMicros: 1000 };

/** 99 turns of about 120 characters from the user and 400 from the model. */
const HISTORY = Array.from({ length: 99 }, (_, turn) => [
  { role: 'user', content: `Question ${turn}: ${'how long does the battery last? '.repeat(3)}Thank you.` },
  { role: 'assistant', content: `Answer ${turn}: ${'It lasts about a week, if the screen is dimmed.\n'.repeat(8)}` },
]).flat();

/** A job for one of the contestant's `clients`. */
const clientJob =
  (kind, respond = model.respond) =>
  async ({ clients }, mode) => {
    model.respond = respond;
    return repeated(await clients[kind](), mode, { output: GOOD });
  };

function fannedOut({ fanOut }, count, turnMicros) {
  const input = prompts(count);
  const operation = async () => assert.equal((await fanOut(input)).length, count);
  return cpuTurns(operation, { group: 1, unitMicros: 1000, turnMicros });
}

/** Makes the model answer only once `count` requests wait, as a slow one would. */
function holdUntil(count) {
  let gate = Promise.withResolvers();
  model.delay = () => {
    const { promise, resolve } = gate;
    if (model.requests % count === 0) {
      gate = Promise.withResolvers();
      resolve();
    }
    return promise;
  };
}

async function heapUsed() {
  for (let i = 0; i < 3; i++) {
    await sleep(30);
    globalThis.gc();
  }
  return process.memoryUsage().heapUsed;
}

/** What comes of a call whose first reply is `first`, and whose later ones are good. */
const outcomeOf = (call, first) => async () => {
  model.respond = (id) => completion(id, { content: model.requests === 1 ? first : GOOD });
  const bodies = new Set();
  model.delay = (body) => void bodies.add(body);
  const output = await call(PROMPT).catch(() => undefined);
  if (output?.score !== 0.9) return { value: 'fails' };
  if (model.requests === 1) return { value: 'read' };
  return { value: bodies.size === 1 ? 'same request again' : 'asks with the problem' };
};

export const JOBS = {
  fenced: ({ call }) => outcomeOf(call, `Here it is:\n\`\`\`json\n${GOOD}\n\`\`\``),
  reasoning: ({ call }) => outcomeOf(call, `<think>Maybe {"label":"negative"}? No.</think>\n${GOOD}`),
  invalid: ({ call }) => outcomeOf(call, GOOD.replace('0.9', '"high"')),

  call: ({ call }, mode) => repeated(call, mode, { output: STRUCTURED }),
  cold:
    ({ call }) =>
    async () => {
      const start = cpuMicros();
      for (const prompt of prompts(1000)) {
        await call(prompt);
        await immediate();
      }
      assert.equal(model.requests, 1000);
      return { value: (cpuMicros() - start) / 1000 };
    },
  pipeline: ({ pipeline }, mode) => repeated(pipeline, mode, { output: STRUCTURED, requests: 3 }),

  stream({ stream }, mode) {
    const words = Array.from({ length: 1000 }, (_, index) => ` w${index}`);
    model.respond = streamOf(words);
    const read = async (prompt) => {
      const texts = [];
      await stream(prompt, (text) => text && texts.push(text));
      return texts;
    };
    return repeated(read, mode, { output: words, answer: 'w998 w999', ...LONG });
  },

  async tools({ tools }, mode) {
    model.respond = (id) => {
      const step = model.requests % STEPS;
      if (step === 0) return completion(id, { content: 'It is positive.' });
      const asked = { name: lookUp.name, arguments: `{"id":"A${step}"}` };
      const tool_calls = [{ id: `call_${step}`, type: 'function', function: asked }];
      return completion(id, { content: null, tool_calls }, 'tool_calls');
    };
    const turn = await repeated(tools, mode, { output: 'It is positive.', requests: STEPS, ...LONG });
    assert.equal(lookUp.calls, (model.requests / STEPS) * (STEPS - 1));
    assert.equal(model.asked.match(/Product A\d/g).length, STEPS - 1);
    return turn;
  },

  async chat({ chat }, mode) {
    model.respond = (id) => completion(id, { content: 'It is positive.' });
    // Mastra stores only the start of a long list.
    const expected = { output: 'It is positive.', asked: 'Question 0', ...LONG };
    const turn = await repeated((prompt) => chat(HISTORY, prompt), mode, expected);
    assert.equal(JSON.parse(model.asked).messages.length, HISTORY.length + 2);
    return turn;
  },

  openai: clientJob('openai'),
  fetch: clientJob('fetch'),
  global: clientJob('global'),
  anthropic: clientJob('anthropic', (id) => anthropicMessage(id, GOOD)),
  aiSdk: clientJob('aiSdk'),

  fanOut: (contestant) => fannedOut(contestant, 1000, 400_000),
  largeFanOut: (contestant) => fannedOut(contestant, 10_000),
  heldFanOut(contestant) {
    holdUntil(1000);
    return JOBS.fanOut(contestant);
  },
  largeHeldFanOut(contestant) {
    holdUntil(10_000);
    return JOBS.largeFanOut(contestant);
  },

  method({ method }) {
    assert.equal(method('x'), 'x');
    return cpuTurns(() => method('x'), { group: 500 });
  },

  async heap({ call }) {
    for (const prompt of prompts(50)) await call(prompt);
    return async () => {
      const gate = Promise.withResolvers();
      Object.assign(model, { requests: 0, delay: () => gate.promise });
      const before = await heapUsed();
      const runs = prompts(1000).map((prompt) => call(prompt));
      for (let waited = 0; model.requests < 1000 && waited < 1200; waited++) await sleep(50);
      assert.equal(model.requests, 1000);
      const value = ((await heapUsed()) - before) / 1e6;
      gate.resolve();
      await Promise.all(runs);
      return { value };
    };
  },

  // Two steps of 100 ms in a row, beside one of 300 ms. A barrier between levels makes it 400 ms.
  async graph({ graph }) {
    model.delay = (body) => sleep(Number(body.match(/wait (\d+)/)[1]));
    const turn = async () => {
      model.requests = 0;
      const start = performance.now();
      await graph();
      assert.equal(model.requests, 3);
      return { value: performance.now() - start };
    };
    await turn();
    await turn();
    return turn;
  },
};
