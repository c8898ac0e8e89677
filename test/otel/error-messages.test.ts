// A message that Spancast did not write is content.
import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import { SpanStatusCode, trace } from '@opentelemetry/api';
import { ask, ExhaustedError, role, run, SpancastError, supervisor, tool } from 'spancast';
import { openTraces, startTelemetry } from 'spancast/otel';
import { callsTool, fails, recordSpans, reset, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { carryError, errorClasses, rebuildError } from '../../packages/cluster/src/jobs/errors.js';
import { collector, tempDir } from './support.js';

afterEach(reset);

const PRIVATE = 'ann@example.com';
class CardError extends Error {
  code = 'card_declined';
}
const throwing = (error: unknown) => role({ name: 'clerk', instructions: '-' }, () => Promise.reject(error))();
const viaWorker = (error: unknown) =>
  rebuildError(JSON.parse(JSON.stringify(carryError(error))), errorClasses([CardError]), undefined);

const FAILURES: Record<string, () => Promise<unknown>> = {
  tool() {
    const charge = tool({ name: 'charge', description: '-', input: z.object({}) }, () => {
      throw new CardError(`No card for ${PRIVATE}`);
    });
    const { settings } = scriptedModel([callsTool('charge'), 'Sorry.']);
    return run(() => role({ instructions: '-', tools: [charge] }, () => ask('Pay'))(), settings);
  },
  provider() {
    const { settings } = scriptedModel([fails(400, { content: `Bad value ${PRIVATE}`, code: 'bad_value' })]);
    return run(() => role({ instructions: '-' }, () => ask('Hi'))(), settings);
  },
  string: () => throwing(PRIVATE),
  code: () => throwing(Object.assign(new Error(PRIVATE), { code: PRIVATE })),
  subclass: () => throwing(new (class OrderError extends SpancastError {})('NO_ORDER', PRIVATE)),
  topology: () => throwing(new ExhaustedError(PRIVATE, { reason: 'own' })),
  worker: () => throwing(viaWorker(new CardError(PRIVATE))),
  route: () => supervisor({ workers: { a: async () => 'a', b: async () => 'b' }, route: () => PRIVATE as never })('Go'),
  async library() {
    const attributes = { 'ai.prompt': PRIVATE, 'gen_ai.prompt.0.content': PRIVATE, 'input.value': PRIVATE };
    const span = trace.getTracer('other').startSpan('POST /pay', { attributes: { ...attributes, 'app.plan': 'gold' } });
    span.recordException(new CardError(PRIVATE));
    span.addEvent('gen_ai.user.message', { content: PRIVATE });
    span.setStatus({ code: SpanStatusCode.ERROR, message: PRIVATE }).end();
  },
};

for (const [content, stored, exported] of [
  ['local', true, false],
  ['none', false, false],
  ['all', true, true],
] as const) {
  test(`under content: '${content}' a message is stored: ${stored}, and exported: ${exported}`, async (t) => {
    const [server, store] = [await collector(t), tempDir(t)];
    const telemetry = startTelemetry({ endpoint: server.url, store, content });
    const traceIds = new Map<string, string>();
    for (const [name, fail] of Object.entries(FAILURES)) {
      await trace.getTracer('app').startActiveSpan(name, async (span) => {
        traceIds.set(name, span.spanContext().traceId);
        await fail().catch(() => {});
        span.end();
      });
    }
    await telemetry.shutdown({ timeoutMs: 60_000 });
    const has = (spans: unknown) => JSON.stringify(spans).includes(PRIVATE);
    const sent = (name: string) => server.spans().filter(({ traceId }) => traceId === traceIds.get(name));
    for (const [name, traceId] of traceIds) {
      const { spans } = await openTraces(store).load(traceId);
      assert.deepEqual([has(spans), has(sent(name)), sent(name).length], [stored, exported, spans.length], name);
    }
    if (exported) return;
    const failed = (name: string) => sent(name).find(({ status }) => status.code === 'error');
    for (const name of ['tool', 'worker']) assert.equal(failed(name)?.status.message, 'CardError (card_declined)');
    assert.match(failed('provider')?.status.message ?? '', /refused the request/);
    assert.equal(failed('provider')?.attributes['spancast.error.code'], 'bad_value');
    assert.deepEqual(failed('library')?.attributes, { 'app.plan': 'gold' });
    assert.deepEqual(failed('library')?.events[0]?.attributes, { 'exception.type': 'card_declined' });
  });
}

test("an application's own provider gets no message unless content is on", async (t) => {
  const recorder = recordSpans();
  t.after(() => recorder.stop());
  for (const [name, fail] of Object.entries(FAILURES)) if (name !== 'library') await fail().catch(() => {});
  assert.ok(recorder.spans.some(({ error }) => error === 'CardError (card_declined)'));
  assert.ok(!JSON.stringify(recorder.spans).includes(PRIVATE));
});
