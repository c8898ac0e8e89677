// Each job takes a contestant and gives a function that does one turn. Each checks that the work was really done.
import assert from 'node:assert/strict';
import { setImmediate as immediate, setTimeout as sleep } from 'node:timers/promises';
import { GOOD, model, PROMPT } from './task.mjs';
import { spans } from './tracing.mjs';

const TURN_MICROS = 50_000;
// V8 optimises a function after a number of calls, so equal time would leave the slower contestants less warm.
const WARM_UP = { requests: 30_000, leastMicros: 3_000_000, mostMicros: 12_000_000 };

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
  await turn(WARM_UP.leastMicros);
  while (model.requests > 0 && model.requests < WARM_UP.requests && mark < warmBy) await turn();
  return turn;
}

async function repeated(operation, requests) {
  assert.equal((await operation(PROMPT)).label, 'positive');
  assert.equal(model.requests, requests);
  const turn = await cpuTurns(() => operation(PROMPT), { group: 10 });
  assert.ok(spans.ended > 0, 'tracing is on');
  return turn;
}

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
  model.content = () => (model.requests === 1 ? first : GOOD);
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

  call: ({ call }) => repeated(call, 1),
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
  pipeline: ({ pipeline }) => repeated(pipeline, 3),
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
