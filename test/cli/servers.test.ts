// The command in front of Jaeger and Tempo, which answer a search with only so many traces of only so much time.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { toOtlp } from '../../packages/traces/src/read/to-otlp.js';
import { collector } from '../otel/support.js';
import { times } from '../support/limits.js';
import { span, workspace } from './support.js';

const { spancast, json } = workspace();
const DAY_MS = 86_400_000;
const attributes = { 'gen_ai.operation.name': 'chat', 'gen_ai.usage.input_tokens': 10 };
const callAt = (n, startMs) =>
  span(1, undefined, 'chat', { traceId: String(n).padStart(32, 'a'), startMs, endMs: startMs + 1, attributes });
const calls = [...times(130, (n) => callAt(n, Date.now() - 60_000 - n)), callAt(130, Date.now() - 20 * DAY_MS)];

async function server(t, kind) {
  const unitMs = kind === 'Jaeger' ? 0.001 : 1000;
  const { url } = await collector(t, ({ path }, response) => {
    const { pathname, searchParams } = new URL(path, url);
    const timeAt = (name, otherwise) => Number(searchParams.get(name)) * unitMs || otherwise;
    const [start, end] = [timeAt('start', Date.now() - 2 * DAY_MS), timeAt('end', Date.now())];
    if (kind === 'Tempo' && end - start > 7 * DAY_MS) return 400;
    const found = calls
      .filter(({ startMs }) => start <= startMs && startMs <= end)
      .slice(0, Number(searchParams.get('limit')));
    const routes = {
      '/api/services': JSON.stringify(kind === 'Jaeger' ? { data: ['shop'] } : {}),
      '/api/search': JSON.stringify({ traces: found.map(({ traceId }) => ({ traceID: traceId })) }),
      '/api/traces': toOtlp(found),
    };
    response.end(routes[pathname] ?? toOtlp(calls.filter(({ traceId }) => pathname.endsWith(traceId))));
  });
  return url;
}

for (const kind of ['Jaeger', 'Tempo']) {
  test(`cost sums all that ${kind} has, and says how far back it has looked`, async (t) => {
    const from = await server(t, kind);
    const recent = await spancast(['cost', '--json', '--from', from]);
    assert.equal(JSON.parse(recent.stdout).total.inputTokens, 1300);
    assert.match(recent.stderr, /--since/);
    const month = await spancast(['cost', '--json', '--since', '30d', '--from', from]);
    assert.deepEqual([JSON.parse(month.stdout).total.inputTokens, month.stderr], [1310, '']);
  });

  test(`list finds a run in ${kind} that is not among the latest`, async (t) => {
    const found = await json('list', '--since', '30d', '--until', '10d', '--from', await server(t, kind));
    assert.deepEqual(
      found.map(({ traceId }) => traceId),
      [calls[130].traceId],
    );
  });
}
