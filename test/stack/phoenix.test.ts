import assert from 'node:assert/strict';
import { it } from 'node:test';
import { startTelemetry } from 'spancast/otel';
import { until } from '../otel/support.js';
import { QUESTION, runTeam } from '../otel/team-run.js';
import { launchChromium } from '../support/servers/chromium.js';
import { startPhoenix } from '../support/servers/phoenix.js';

const ANSWER = 'The Brio kettle, at 35.';

it("Phoenix shows a run's prompts, replies, tokens and tool calls, with only the endpoint and content set", async (t) => {
  const phoenix = await startPhoenix();
  t.after(() => phoenix.stop());
  process.env.OTEL_EXPORTER_OTLP_ENDPOINT = phoenix.url;
  process.env.OTEL_EXPORTER_OTLP_TIMEOUT = '60000';
  const telemetry = startTelemetry({ content: 'all' });
  const { traceId, usage } = await runTeam();
  const get = async (path) => (await (await fetch(phoenix.url + path)).json()).data;
  let spans = [];
  const ofKind = (kind) => spans.filter(({ span_kind }) => span_kind === kind).map(({ attributes }) => attributes);
  await until(async () => {
    spans = await get('/v1/projects/default/spans');
    const ids = new Set(spans.map(({ context }) => context.span_id));
    return (
      spans.some(({ name }) => name === 'invoke_workflow run') &&
      ofKind('LLM').length >= usage.calls &&
      ofKind('TOOL').length > 0 &&
      spans.every(({ parent_id }) => !parent_id || ids.has(parent_id))
    );
  });
  await telemetry.shutdown({ timeoutMs: 60_000 });
  assert.equal(telemetry.dropped, 0);

  const sum = (key) => ofKind('LLM').reduce((total, call) => total + call[`llm.token_count.${key}`], 0);
  assert.deepEqual(
    [ofKind('LLM').length, sum('prompt'), sum('completion')],
    [usage.calls, usage.inputTokens, usage.outputTokens],
  );
  const answering = spans.find(
    ({ span_kind, attributes }) =>
      span_kind === 'LLM' && attributes['llm.output_messages.0.message.content'] === ANSWER,
  );
  const sent = (key) => answering.attributes[`llm.input_messages.${key}`];
  assert.equal(sent('0.message.content'), 'You find products.');
  assert.ok(sent('1.message.content').includes(QUESTION));
  assert.equal(sent('2.message.tool_calls.0.tool_call.function.name'), 'search');
  const [search] = ofKind('TOOL');
  assert.deepEqual(
    [search['tool.name'], JSON.parse(search['output.value'])],
    ['search', [{ name: 'Brio kettle', price: 35 }]],
  );

  const browser = await launchChromium();
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1600, height: 1300 } });
  page.setDefaultTimeout(120_000);
  await page.route(
    (url) => url.origin !== phoenix.url,
    (route) => route.abort(),
  );
  const [project] = await get('/v1/projects');
  const shows = async (path, ...texts) => {
    await page.goto(`${phoenix.url}/projects/${project.id}/${path}`);
    for (const text of texts) await page.getByText(text).filter({ visible: true }).first().waitFor();
  };
  await shows('traces', QUESTION, ANSWER);
  await shows(
    `traces/${traceId}?selectedSpanNodeId=${encodeURIComponent(answering.id)}`,
    'You find products.',
    'execute_tool search',
  );
});
