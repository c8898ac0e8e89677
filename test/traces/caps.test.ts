import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { describe, test } from 'node:test';
import { ask, pipeline, role } from 'spancast';
import { openTraces } from 'spancast/otel';
import { scriptedModel } from 'spancast/testing';
import { ATTR } from '../../packages/sdk/src/telemetry/names.js';
import { advise } from '../../packages/traces/src/analysis/advice.js';
import { wordsOf } from '../../packages/traces/src/analysis/retention.js';
import { trigrams } from '../../packages/traces/src/analysis/similarity.js';
import { parseSpans } from '../../packages/traces/src/read/parse.js';
import { summarize } from '../../packages/traces/src/read/summary.js';
import { toOtlp } from '../../packages/traces/src/read/to-otlp.js';
import { span, workspace } from '../cli/support.js';
import { collector } from '../otel/support.js';
import { happensAt, holdsUpTo, keepsUpTo, mockSilentServer, text, times, watch } from '../support/limits.js';

const { runOf } = workspace();

describe('reading traces', () => {
  test('Wait for Jaeger or Tempo', async (t) => {
    mockSilentServer(t);
    const call = watch(openTraces('http://127.0.0.1').list());
    await happensAt(t, 30_000, () => call.settled);
    assert.equal(call.outcome.code, 'TRACE_UNREADABLE');
  });

  for (const kind of ['Jaeger', 'Tempo']) {
    keepsUpTo('Traces listed from Tempo, or from each service in Jaeger', 100, async (count, t) => {
      const ids = times(count, (n) => String(n + 1).padStart(32, 'a'));
      const otlp = (some) => toOtlp(some.map((traceId) => span(1, undefined, 'chat', { traceId })));
      const { url } = await collector(t, ({ path }, response) => {
        const { pathname, searchParams } = new URL(path, url);
        const found = ids.slice(0, Number(searchParams.get('limit')));
        const routes = {
          '/api/services': JSON.stringify(kind === 'Jaeger' ? { data: ['shop'] } : {}),
          '/api/search': JSON.stringify({ traces: found.map((traceID) => ({ traceID })) }),
          '/api/traces': otlp(found),
        };
        response.end(routes[pathname] ?? otlp([pathname.slice(-32)]));
      });
      assert.equal((await openTraces(url).load(ids.at(-1))).traceId, ids.at(-1));
      return (await openTraces(url).list()).length;
    });
  }

  keepsUpTo(
    'Warnings about a damaged file',
    20,
    (lines) => parseSpans(Buffer.from('{"cut\n'.repeat(lines)), 'file').warnings.length,
  );

  keepsUpTo("Agents named in a trace's summary", 100, (count) => {
    const spans = times(count, (n) => span(n + 1, undefined, 'agent', { attributes: { [ATTR.agent]: `a${n}` } }));
    return summarize({ traceId: spans[0].traceId, spans, warnings: [] }).agents.length;
  });
});

keepsUpTo('Length of a text that is searched for drift', 50_000, (length) => wordsOf(text(length)).length);

holdsUpTo('Length of a text that is compared with another', 10_000, (length) =>
  trigrams(`${text(length - 1)}y`).has('xxy'),
);

holdsUpTo('Roles compared with each other for advice', 200, async (count) => {
  const { settings } = scriptedModel(() => 'Done.');
  // The last role has the instructions of the first, and no other two are alike.
  const instructionsOf = (n) =>
    createHash('md5')
      .update(`${n % (count - 1)}`)
      .digest('hex');
  const stages = times(count, (n) =>
    role({ name: `r${n}`, instructions: instructionsOf(n) }, () => ask('Go', settings)),
  );
  return advise(await runOf(() => pipeline(stages)('Go'))).some(({ kind }) => kind === 'similar_roles');
});
