// The middleware of the manual, in a real HTTP server.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { text } from 'node:stream/consumers';
import { describe, it } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import { HttpInstrumentation } from '@opentelemetry/instrumentation-http';
import { InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { ask, detached, instrument, role, run, withScope } from 'spancast';
import { flush, openTraces, startTelemetry } from 'spancast/otel';
import { scriptedModel } from 'spancast/testing';
import { summarize } from '../../packages/traces/src/read/summary.js';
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
    const next = () => void handler(request).then((body) => response.end(body));
    withScope({ tenant: request.url.slice(1) }, next);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    server.close().closeAllConnections();
    return telemetry.shutdown();
  });
  return {
    memory,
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

describe('with no HTTP instrumentation', () => {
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
  await assertOneTraceEach(t, 'POST');
});
