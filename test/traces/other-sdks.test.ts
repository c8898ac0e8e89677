import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { openTraces } from 'spancast/otel';
import { blame } from '../../packages/traces/src/analysis/blame/index.js';
import { errorOf, exchangeOf, inputOf, outputOf } from '../../packages/traces/src/analysis/content.js';
import { Ledger } from '../../packages/traces/src/analysis/cost.js';
import { notesOf, titleOf } from '../../packages/traces/src/analysis/describe.js';
import { resultOf } from '../../packages/traces/src/analysis/retention.js';
import { safeSpan } from '../../packages/traces/src/read/safe-span.js';
import { runOfSpans, span } from '../cli/support.js';

const source = (name: string) =>
  openTraces(fileURLToPath(new URL(`../formats/other-sdks/${name}.json`, import.meta.url)));
const spansOf = async (name: string) => (await source(name).load()).spans;

// The calls and input tokens of each agent. A stream that was not asked for its usage has none, and the checker's
// one call was turned down.
const SAMPLES = {
  'ai-4': { clerk: [2, 200], writer: [1, 0] },
  'ai-6': { clerk: [3, 300], writer: [1, 100] },
  'openinference-openai': { clerk: [3, 300], writer: [1, 0] },
  'openinference-langgraph': { clerk: [3, 300], writer: [1, 100] },
  'openinference-agents': { clerk: [3, 300] },
};

for (const [name, spent] of Object.entries(SAMPLES)) {
  test(`a trace of ${name} shows its agents, tokens, tools and exceptions`, async () => {
    const run = runOfSpans(await spansOf(name));
    const { groups, total } = new Ledger(['agent']).add(run.steps);
    assert.deepEqual(
      Object.fromEntries(groups.map(({ key, calls, inputTokens }) => [key[0], [calls, inputTokens]])),
      spent,
    );
    const [listed] = await source(name).list();
    assert.deepEqual([listed.calls, listed.inputTokens, listed.usd], [total.calls, total.inputTokens, undefined]);
    assert.ok(Object.keys(spent).every((agent) => listed.agents.includes(agent)));

    const [found, failed] = run.steps.filter(({ kind }) => kind === 'tool');
    assert.deepEqual([titleOf(found), titleOf(failed)], ['tool findOrder', 'tool findPrice']);
    assert.match(inputOf(found) ?? '', /A17/);
    assert.deepEqual(JSON.parse(outputOf(found) ?? ''), { id: 'A17', sku: 'lamp' });
    assert.match(errorOf(failed) ?? '', /price list is locked|Error running tool/);
    assert.ok(blame(run).some(({ agent, spanId }) => agent === 'clerk' && spanId === failed.id));

    const exchange = exchangeOf(run.steps.filter(({ kind }) => kind === 'llm')[0]).slice(-2);
    assert.deepEqual(exchange, [
      { label: 'user', text: 'What does order A17 cost?' },
      { label: 'reply', text: 'calls findOrder({"id":"A17"})' },
    ]);
    const last = run.steps.findLast(({ kind, status }) => kind === 'agent' && status === 'ok');
    assert.equal(last && resultOf(last), 'Order A17 costs 84 euros.');
  });
}

test('a trace without its content keeps its agents and tokens', async () => {
  for (const name of ['ai-6', 'openinference-agents']) {
    const spans = await spansOf(name);
    const figures = ({ summary }) => [summary.calls, summary.inputTokens, summary.agents.includes('clerk')];
    assert.deepEqual(figures(runOfSpans(spans.map(safeSpan))), figures(runOfSpans(spans)));
  }
});

const inference = { 'openinference.span.kind': 'LLM', 'llm.token_count.prompt': 100 };

test('a call that two instrumentations saw counts once, at the price that Spancast knows', () => {
  const own = { 'spancast.kind': 'llm', 'gen_ai.usage.input_tokens': 100, 'spancast.cost.usd': 0.5 };
  const outer = { 'ai.operationId': 'ai.generateText.doGenerate', 'ai.usage.promptTokens': 100 };
  const figures = (...nested) => {
    const { summary, roots } = runOfSpans(
      nested.map((attributes, at) => span(at + 1, at || undefined, 'call', { attributes })),
    );
    assert.equal(roots[0].totals.inputTokens, summary.inputTokens);
    return [summary.calls, summary.inputTokens, summary.usd];
  };
  assert.deepEqual(figures(outer, own, inference), [1, 100, 0.5]);
  assert.deepEqual(figures(outer, inference), [1, 100, undefined]);
  assert.deepEqual(figures({ ...inference, 'llm.cost.total': 0.25 }), [1, 100, 0.25]);
  assert.deepEqual(figures({ 'openinference.span.kind': 'LLM' }), [1, 0, undefined]);
});

test('an exception is shown where the status has no message, or is no error', () => {
  const events = [{ name: 'exception', timeMs: 1, attributes: { 'exception.message': 'No route.' } }];
  const [failed, caught] = runOfSpans([
    span(1, undefined, 'a', { events, status: { code: 'error' } }),
    span(2, 1, 'b', { events }),
  ]).steps;
  assert.equal(errorOf(failed), 'No route.');
  assert.deepEqual(notesOf(caught), [{ tone: 'warn', text: 'exception: No route.' }]);
});
