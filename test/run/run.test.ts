import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { beforeEach, test } from 'node:test';
import { trace } from '@opentelemetry/api';
import { ask, ConfigError, configure, currentRun, ModelError, pipeline, role, run, SpancastError } from 'spancast';
import { fails, recordSpans, reset, says } from 'spancast/testing';
import { useModel } from '../support/setup.js';

beforeEach(reset);
const agent = (name) => role({ name, instructions: 'i' }, (text) => ask(text));
const costing = (inputTokens, outputTokens) => says('ok', { usage: { inputTokens, outputTokens } });

test('ids, usage by agent and errors work with no tracer provider', async () => {
  useModel([costing(40, 1), costing(60, 2), costing(5, 3), fails(400)]);
  let midway;
  const result = await run(async () => {
    await agent('a')('x');
    midway = currentRun();
    return pipeline([agent('a'), agent('__proto__')])('x');
  });
  assert.match(result.traceId, /^(?!0+$)[0-9a-f]{32}$/);
  assert.deepEqual([midway.traceId, midway.runId, midway.usage.totalTokens], [result.traceId, result.runId, 41]);
  const { totalTokens, calls, usd, byAgent } = result.usage;
  assert.deepEqual([result.output, result.degraded, totalTokens, calls, usd], ['ok', false, 111, 3, undefined]);
  assert.deepEqual(
    Object.entries(byAgent).map(([name, totals]) => [name, totals.inputTokens]),
    [
      ['a', 100],
      ['__proto__', 5],
    ],
  );
  assert.equal(currentRun(), undefined);
  const error = await agent('a')('x').catch((e) => e);
  assert.ok(error instanceof ModelError && error instanceof SpancastError && !(error instanceof ConfigError));
  assert.match(error.traceId, /^[0-9a-f]{32}$/);
});

test('runs at the same time keep their own books, and an inner run counts in the outer one', async () => {
  useModel((request) => costing(Number(request.messages[1].content), 0));
  const spend = (tokens) => run(() => agent('a')(String(tokens)));
  const { output, usage } = await run(() => Promise.all([spend(3), spend(4)]));
  assert.deepEqual([...output.map((inner) => inner.usage.inputTokens), usage.inputTokens], [3, 4, 7]);
});

test('a run joins the active trace, and its tenant and attributes stand on every span', async (t) => {
  const recorder = recordSpans();
  t.after(() => recorder.stop());
  useModel([costing(40, 1), costing(60, 1)]);
  const { traceId } = await trace.getTracer('app').startActiveSpan('GET /', (span) =>
    run(() => pipeline([agent('a'), agent('b')])('x'), {
      name: 'request',
      tenant: 'acme',
      conversationId: 'c1',
      attributes: { plan: 'pro', 'spancast.kind': 'forged' },
    }).finally(() => span.end()),
  );
  const [http, ...ours] = recorder.spans;
  assert.deepEqual(
    [http.traceId, ours[0].parentSpanId, ours[0].name],
    [traceId, http.spanId, 'invoke_workflow request'],
  );
  for (const { attributes: a, traceId: id } of ours) {
    assert.deepEqual([id, a['spancast.tenant'], a.plan, a['gen_ai.conversation.id']], [traceId, 'acme', 'pro', 'c1']);
    assert.notEqual(a['spancast.kind'], 'forged');
  }
  assert.equal(
    ours.reduce((sum, { attributes }) => sum + (attributes['gen_ai.usage.input_tokens'] ?? 0), 0),
    100,
  );
  assert.equal(ours[0].attributes['spancast.usage.input_tokens'], 100);
});

test('a provider that throws does not break the run', async (t) => {
  const faults = [];
  configure({ onFault: (_error, source) => faults.push(source) });
  useModel(['ok']);
  trace.setGlobalTracerProvider({ getTracer: () => ({ startSpan: () => assert.fail('broken') }) });
  t.after(() => trace.disable());
  assert.equal(await agent('a')('x'), 'ok');
  assert.deepEqual([...new Set(faults)], ['tracer provider']);
});

test('a missing key or model gets an error that says the fix', async () => {
  await assert.rejects(
    run(() => agent('a')('x'), { model: 'm' }),
    { name: 'ConfigError', message: /OPENAI_API_KEY/ },
  );
  const { client } = useModel([]);
  reset();
  await assert.rejects(
    run(() => agent('a')('x'), { client }),
    { name: 'ConfigError', message: /SPANCAST_MODEL/ },
  );
});

test('bad options are refused', async () => {
  await assert.rejects(run(Promise.resolve()), /run\(\(\) => /);
  await assert.rejects(
    run(() => {}, { timeoutMs: 2 ** 31 }),
    /timeoutMs must be a number from 1 to/,
  );
  await assert.rejects(
    run(() => {}, { concurrency: 0 }),
    /concurrency must be/,
  );
  await assert.rejects(
    run(() => {}, { signal: new AbortController() }),
    /an AbortSignal/,
  );
  assert.throws(() => configure({ temperature: Number.NaN }), /temperature must be/);
});

test('the CommonJS build shares scope, configuration and error classes with this one', async () => {
  const other = createRequire(import.meta.url)('../../dist/cjs/sdk/src/index.js');
  assert.notEqual(other.ask, ask);
  useModel([costing(9, 1), fails(400)]);
  const mixed = role('i', () => other.ask('x'));
  assert.equal((await run(mixed)).usage.inputTokens, 9);
  await assert.rejects(mixed(), (error) => error instanceof ModelError && !(error instanceof ConfigError));
});
