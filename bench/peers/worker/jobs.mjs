// Each job takes a contestant and gives figures. Each checks that the work was really done.
import assert from 'node:assert/strict';
import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises';
import { GOOD, model, PROMPT } from './task.mjs';
import { spans } from './tracing.mjs';

const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
const prompts = (count) => Array.from({ length: count }, (_, index) => `${PROMPT} #${index}`);

/** Microseconds of user and system time, on all threads, that `work` takes. */
async function cpuOf(work) {
  const before = process.cpuUsage();
  await work();
  await turn();
  const { user, system } = process.cpuUsage(before);
  return user + system;
}

/** CPU microseconds of one operation: the median of five batches. Batches are cut by CPU time, not by the clock. */
async function cpuPerOperation(operation, { warmUpMs = 2500, batchMs = 400, group = 10 } = {}) {
  const batch = async (ms) => {
    let used = 0;
    let count = 0;
    for (; used < ms * 1000; count += group) {
      used += await cpuOf(async () => {
        for (let i = 0; i < group; i++) {
          const result = operation();
          if (result?.then) await result;
        }
      });
    }
    return used / count;
  };
  await batch(warmUpMs);
  const samples = [];
  while (samples.length < 5) samples.push(await batch(batchMs));
  return median(samples);
}

async function repeated(operation, requests) {
  assert.equal((await operation(PROMPT)).label, 'positive');
  assert.equal(model.requests, requests);
  const value = await cpuPerOperation(() => operation(PROMPT));
  assert.ok(spans.ended > 0, 'tracing is on');
  return { value, spans: Math.round((spans.ended * requests) / model.requests) };
}

async function fanOutMs({ fanOut }, count, times) {
  const samples = [];
  for (let spent = 0; samples.length < times && spent < 6000; spent += samples.at(-1)) {
    const input = prompts(count);
    samples.push((await cpuOf(async () => assert.equal((await fanOut(input)).length, count))) / 1000);
  }
  return median(samples);
}

async function heapUsed() {
  for (let i = 0; i < 3; i++) {
    await sleep(30);
    globalThis.gc();
  }
  return process.memoryUsage().heapUsed;
}

/** What comes of a call whose first reply is `first`, and whose later ones are good. */
async function outcomeOf(call, first) {
  model.content = () => (model.requests === 1 ? first : GOOD);
  const bodies = new Set();
  model.delay = (body) => void bodies.add(body);
  const output = await call(PROMPT).catch(() => undefined);
  if (output?.score !== 0.9) return { value: 'fails' };
  if (model.requests === 1) return { value: 'read' };
  return { value: bodies.size === 1 ? 'same request again' : 'asks with the problem' };
}

export const JOBS = {
  fenced: ({ call }) => outcomeOf(call, `Here it is:\n\`\`\`json\n${GOOD}\n\`\`\``),
  reasoning: ({ call }) => outcomeOf(call, `<think>Maybe {"label":"negative"}? No.</think>\n${GOOD}`),
  invalid: ({ call }) => outcomeOf(call, GOOD.replace('0.9', '"high"')),

  call: ({ call }) => repeated(call, 1),
  pipeline: ({ pipeline }) => repeated(pipeline, 3),

  async fanOut(contestant) {
    await fanOutMs(contestant, 100, 60);
    return { value: await fanOutMs(contestant, 1000, 9) };
  },

  async growth(contestant) {
    await fanOutMs(contestant, 100, 60);
    const small = await fanOutMs(contestant, 1000, 9);
    return { value: (await fanOutMs(contestant, 10_000, 3)) / small };
  },

  async method({ method }) {
    assert.equal(method('x'), 'x');
    return { value: await cpuPerOperation(() => method('x'), { warmUpMs: 700, batchMs: 200, group: 500 }) };
  },

  async heap({ call }) {
    for (const prompt of prompts(50)) await call(prompt);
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
  },

  // Two steps of 100 ms in a row, beside one of 300 ms. A barrier between levels makes it 400 ms.
  async graph({ graph }) {
    model.delay = (body) => sleep(Number(body.match(/wait (\d+)/)[1]));
    const samples = [];
    while (samples.length < 9) {
      const start = performance.now();
      await graph();
      samples.push(performance.now() - start);
    }
    assert.equal(model.requests, 27);
    return { value: median(samples.slice(2)) };
  },
};
