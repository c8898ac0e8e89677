// The middleware of the manual, in a real HTTP server.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { text } from 'node:stream/consumers';
import { describe, it } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import Anthropic from '@anthropic-ai/sdk';
import { trace } from '@opentelemetry/api';
import { HttpInstrumentation } from '@opentelemetry/instrumentation-http';
import { InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { ask, detached, instrument, role, run, withScope } from 'spancast';
import { flush, openTraces, startTelemetry } from 'spancast/otel';
import { fails, scriptedModel } from 'spancast/testing';
import { diagnose } from '../../packages/traces/src/analysis/diagnosis.js';
import { buildRun } from '../../packages/traces/src/analysis/run.js';
import { summarize } from '../../packages/traces/src/read/summary.js';
import { API_KEY, serveWires } from '../support/wire-server.js';
import { tempDir, until } from './support.js';

const { client, settings } = scriptedModel(() => 'Hello.');
const openai = instrument(client);
const greeter = role({ name: 'greeter', instructions: 'You greet.', ...settings }, (name) => ask(name));

/** Three pieces of work, each of which would start a trace. */
async function handle(request) {
  const content = await text(request);
  await openai.chat.completions.create({ model: 'scripted', messages: [{ role: 'user', content }] });
  await greeter(content);
  return (await run(() => greeter(content))).traceId;
}

async function serve(t, handler) {
  const [store, memory] = [tempDir(t), new InMemorySpanExporter()];
  const telemetry = startTelemetry({ store, content: 'all', spanProcessors: [new SimpleSpanProcessor(memory)] });
  let open = 0;
  const server = createServer(async (request, response) => {
    open++;
    response.on('close', () => setImmediate(() => open--));
    // As an account is looked up.
    await tick();
    const next = () => void handler(request, response).then((body) => response.end(body));
    withScope({ tenant: request.url.slice(1) }, next);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    server.close().closeAllConnections();
    return telemetry.shutdown();
  });
  return {
    memory,
    list: () => openTraces(store).list(),
    post: async (tenant) =>
      (await fetch(`http://127.0.0.1:${server.address().port}/${tenant}`, { method: 'POST', body: 'Ada' })).text(),
    async traces() {
      await until(() => open === 0);
      await telemetry.flush();
      const source = openTraces(store);
      return Promise.all((await source.list()).map(({ traceId }) => source.load(traceId)));
    },
  };
}

const rootsOf = ({ spans }) => spans.filter(({ parentId }) => !spans.some(({ spanId }) => spanId === parentId));
const tenantsOf = ({ spans }) => [...new Set(spans.flatMap(({ attributes }) => attributes['spancast.tenant'] ?? []))];

async function assertOneTraceEach(t, rootName) {
  const { post, traces } = await serve(t, handle);
  // At once, and then on connections that were kept.
  const ids = [...(await Promise.all(['a', 'b', 'a'].map(post))), await post('b'), await post('c')];
  const found = await traces();
  assert.equal(found.length, 5);
  for (const [index, tenant] of ['a', 'b', 'a', 'b', 'c'].entries()) {
    const one = found.find(({ traceId }) => traceId === ids[index]);
    const roots = rootsOf(one).map(({ name, parentId }) => [name, parentId]);
    assert.deepEqual([roots, one.spans.length, tenantsOf(one)], [[[rootName, undefined]], 7, [tenant]]);
  }
  return found;
}

const say = (to) => to.chat.completions.create({ model: 'scripted', messages: [{ role: 'user', content: 'Hi' }] });
const broken = () => say(instrument(scriptedModel([fails(400)]).client));

/** By tenant: the work, the status that it is answered with, and the outcome. */
const ENDINGS = {
  broken: [broken, 500, 'failed'],
  spent: [() => withScope({ budget: { tokens: 1 } }, () => say(openai)), 429, 'failed'],
  streamed: [() => greeter('Ada').then(broken), 200, 'failed'],
  afterRun: [() => greeter('Ada'), 500, 'failed'],
  healed: [() => broken().catch(() => say(openai)), 200, 'ok'],
  healedByRun: [() => broken().catch(() => greeter('Ada')), 200, 'ok'],
} as const;

async function assertOutcomes(t) {
  const { post, traces, list } = await serve(t, async (request, response) => {
    const [work, status] = ENDINGS[request.url.slice(1)];
    await work().catch(() => {});
    response.statusCode = status;
  });
  for (const tenant of Object.keys(ENDINGS)) await post(tenant);
  const found = await traces();
  assert.deepEqual(
    Object.fromEntries((await list()).map(({ tenant, outcome }) => [tenant, outcome])),
    Object.fromEntries(Object.entries(ENDINGS).map(([tenant, ending]) => [tenant, ending[2]])),
  );
  return (tenant) => found.find((one) => tenantsOf(one)[0] === tenant);
}

describe('with no HTTP instrumentation', () => {
  it('a request fails with an error status or with its last call, and the call is the suspect', async (t) => {
    const traceOf = await assertOutcomes(t);
    const [{ status, attributes }] = rootsOf(traceOf('spent'));
    assert.deepEqual([status.code, attributes['spancast.error.code']], ['error', '429']);
    const evidence = (tenant) => diagnose(buildRun(traceOf(tenant))).suspects[0].evidence;
    assert.match(
      evidence('broken'),
      /^(application|spancast) failed in chat scripted.*Scripted failure 400.*This failed the run/,
    );
    assert.match(evidence('spent'), /The budget ran out.*This failed the run/);
    assert.match(evidence('afterRun'), /answered with HTTP 500/);
  });

  it("other libraries' spans are in the request's trace, first or last", async (t) => {
    const { origin } = await serveWires(t);
    t.after(instrument());
    const anthropic = new Anthropic({ baseURL: origin, apiKey: API_KEY });
    const claude = () =>
      anthropic.messages.create({
        model: 'claude-haiku-4-5',
        max_tokens: 9,
        messages: [{ role: 'user', content: 'Hi' }],
      });
    const { post, traces } = await serve(t, async () => {
      await claude();
      await say(openai);
      await claude();
      trace.getTracer('database').startSpan('select').end();
    });
    await post('a');
    const [found, ...others] = await traces();
    const [root] = rootsOf(found);
    // Other libraries' spans start on whole milliseconds, which leaves their order among Spancast's to chance.
    const names = found.spans.filter(({ parentId }) => parentId === root.spanId).map(({ name }) => name);
    assert.deepEqual(
      [others, names.sort()],
      [[], ['anthropic.messages.create', 'anthropic.messages.create', 'chat scripted', 'select']],
    );
  });

  it('work that starts after the response is a trace of its own', async (t) => {
    let later;
    const { post, traces } = await serve(t, async (_request, response) => {
      await greeter('Ada');
      later = once(response, 'close').then(() => greeter('Bo'));
    });
    await post('a');
    await later;
    assert.deepEqual((await traces()).map((one) => rootsOf(one)[0].name).sort(), ['invoke_agent greeter', 'request']);
  });

  it('a request is one trace, whose root spans all of it', async (t) => {
    const [found] = await assertOneTraceEach(t, 'request');
    const [{ startMs, endMs, attributes }] = rootsOf(found);
    assert.ok(found.spans.every((span) => startMs <= span.startMs && span.endMs <= endMs));
    assert.deepEqual([attributes['http.request.method'], attributes['http.response.status_code']], ['POST', 200]);
  });

  it("the request's span has the input and the output, which backends list a trace by", async (t) => {
    const { post, traces, memory } = await serve(t, () => greeter('Ada'));
    await post('a');
    await traces();
    const { name, attributes } = memory.getFinishedSpans().at(-1);
    assert.deepEqual([name, attributes['input.value'], attributes['output.value']], ['request', 'Ada', 'Hello.']);
  });

  it('a request is listed as failed when its last run fails', async (t) => {
    const { post, traces } = await serve(t, async () => {
      await greeter('Ada');
      return run(() => assert.fail('no stock')).catch(() => 'Sorry.');
    });
    await post('a');
    assert.deepEqual(
      (await traces()).map((one) => summarize(one).outcome),
      ['failed'],
    );
  });

  it('a request that uses no model leaves no trace', async (t) => {
    const { post, traces } = await serve(t, async () => 'ok');
    await post('a');
    assert.deepEqual(await traces(), []);
  });

  it("another tenant's job and detached work stay out of it", async (t) => {
    const { post, traces } = await serve(t, async () => {
      await greeter('Ada');
      await withScope({ tenant: 'b' }, () => greeter('Bo'));
      return detached(() => withScope({ tenant: 'c' }, () => greeter('Cy')));
    });
    await post('a');
    const found = (await traces()).map((one) => `${tenantsOf(one)} ${rootsOf(one)[0].name}`);
    assert.deepEqual(found.sort(), ['a request', 'b invoke_agent greeter', 'c invoke_agent greeter']);
  });

  it('a flush before the response delivers the root too', async (t) => {
    const { post, memory } = await serve(t, async () => {
      await greeter('Ada');
      await flush();
      return memory.getFinishedSpans().at(-1).name;
    });
    assert.equal(await post('a'), 'request');
  });

  it('the runs of a batch keep a trace each', async (t) => {
    await serve(t, handle);
    const both = await withScope({ tenant: 'a' }, () =>
      Promise.all(['Ada', 'Bo'].map((name) => run(() => greeter(name)))),
    );
    assert.notEqual(both[0].traceId, both[1].traceId);
  });
});

it("with the application's HTTP instrumentation, a request is that span's trace", async (t) => {
  const instrumentation = new HttpInstrumentation();
  t.after(() => instrumentation.disable());
  // It patches the module when that is required.
  createRequire(import.meta.url)('node:http');
  await t.test('one for each', (t) => assertOneTraceEach(t, 'POST'));
  // Each test has a provider of its own.
  instrumentation.setTracerProvider(trace.getTracerProvider());
  await t.test('with the same outcomes', assertOutcomes);
});
