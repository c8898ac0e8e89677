// What other people's backends need of spans, metrics and their delivery.
import assert from 'node:assert/strict';
import { afterEach, describe, it } from 'node:test';
import { context, trace } from '@opentelemetry/api';
import { InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { OpenAI } from 'openai';
import { ask, configure, instrument, role, run, tool } from 'spancast';
import { openTraces, startTelemetry } from 'spancast/otel';
import { callsTool, reset, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { running } from '../../packages/otel/src/flush.js';
import { collector, PATIENT_EXIT, program, tempDir } from './support.js';

afterEach(async () => {
  await running.telemetry?.shutdown();
  reset();
  trace.disable();
  context.disable();
});

const model = { name: 'plain', generate: async () => ({ text: 'Hello.', usage: { inputTokens: 9, outputTokens: 2 } }) };
const greeter = role({ name: 'greeter', instructions: 'You greet.', model }, (name) => ask(name));

/** Starts telemetry, and gives the attributes of the exported spans of a kind. */
function exported(options = {}, ...first) {
  const memory = new InMemorySpanExporter();
  startTelemetry({ store: false, spanProcessors: [...first, new SimpleSpanProcessor(memory)], ...options });
  return (kind) =>
    memory
      .getFinishedSpans()
      .map(({ attributes }) => attributes)
      .filter((one) => one['spancast.kind'] === kind);
}

describe("a prompt's version", () => {
  const versions = async (...options) => {
    const of = exported();
    for (const one of options) await role({ name: 'writer', model, ...one }, (text) => ask(text))('Hi');
    const [agents, chats] = ['agent', 'llm'].map((kind) => of(kind).map((one) => one['spancast.prompt.version']));
    assert.deepEqual(agents, chats);
    return chats;
  };

  it('follows the instructions, however they are given, and is exported without content', async () => {
    const text = 'Be brief.\nBe kind.';
    const ways = [text, text.replace('\n', '\r\n'), () => text, async () => text, 'Be long.'];
    const found = await versions(...ways.map((instructions) => ({ instructions })));
    assert.match(found[0], /^[0-9a-f]{8}$/);
    assert.deepEqual(
      found.map((version) => version === found[0]),
      [true, true, true, true, false],
    );
  });

  it("is the role's own where it has one", async () => {
    assert.deepEqual(await versions({ instructions: async () => 'Today is Monday.', version: 'v7' }), ['v7']);
  });

  it("of an instrumented client's call comes from its system message", async () => {
    const of = exported();
    const client = instrument(scriptedModel(() => 'Hello.').client);
    const messages = [
      { role: 'system', content: 'You greet.' },
      { role: 'user', content: 'Ada' },
    ];
    await client.chat.completions.create({ model: 'scripted', messages });
    await greeter('Bo');
    const [direct, asked] = of('llm').map((one) => one['spancast.prompt.version']);
    assert.deepEqual([typeof direct, direct], ['string', asked]);
  });
});

describe("an agent's and a run's messages", () => {
  const messages = (one) => ['input', 'output'].map((side) => JSON.parse(one[`gen_ai.${side}.messages`]));
  const said = (content) => [
    [{ role: 'user', parts: [{ type: 'text', content }] }],
    [{ role: 'assistant', parts: [{ type: 'text', content: 'Hello.' }], finish_reason: 'stop' }],
  ];

  it('are exported redacted, and the store holds each text once', async (t) => {
    const store = tempDir(t);
    const of = exported({ store, content: 'all', redact: (text) => text.replace('Lovelace', 'L.') });
    const { traceId } = await run(() => greeter('Ada Lovelace'));
    assert.deepEqual([...of('agent'), ...of('workflow')].map(messages), [said('Ada L.'), said('Ada L.')]);
    assert.deepEqual([of('workflow')[0]['input.value'], of('workflow')[0]['output.value']], ['Ada L.', 'Hello.']);
    const steps = (await openTraces(store).load(traceId)).spans.filter(({ name }) => name.startsWith('invoke_'));
    const keys = steps.flatMap(({ attributes }) =>
      Object.keys(attributes).filter((key) => attributes[key].includes?.('Hello.')),
    );
    assert.deepEqual(
      keys.filter((key) => !key.endsWith('.recording')),
      ['spancast.content.output', 'spancast.content.output'],
    );
  });

  it('have the input as a guard left it', async () => {
    const of = exported({ content: 'all' });
    const guard = (text) => ({ passed: true, input: text.replace('4111', '[card]') });
    const clerk = role({ name: 'clerk', instructions: 'You greet.', model, guard }, (text) => ask(text));
    await run(() => clerk('Card 4111'));
    assert.deepEqual([...of('agent'), ...of('workflow')].map(messages), [said('Card [card]'), said('Card [card]')]);
  });

  it('stay at home by default', async (t) => {
    const of = exported({ store: tempDir(t) });
    await run(() => greeter('Ada'));
    assert.doesNotMatch(JSON.stringify([of('workflow')[0], of('agent')[0]].map(Object.values)), /Ada|Hello/);
  });
});

describe('Langfuse', () => {
  it('gets the cost, parts of the usage that add up, the session and a user', async () => {
    const of = exported();
    const usage = { inputTokens: 100, cacheReadTokens: 60, cacheWriteTokens: 30, outputTokens: 20, reasoningTokens: 5 };
    const cached = { name: 'cached', generate: async () => ({ text: 'Hello.', usage }) };
    configure({ prices: { cached: { input: 1, output: 2 } } });
    const agent = role({ name: 'agent', instructions: 'You greet.', model: cached }, (name) => ask(name));
    const result = await run(() => agent('Ada'), { tenant: 'acme', conversationId: 'c1' });
    const [chat] = of('llm');
    assert.ok(result.usage.usd > 0);
    assert.deepEqual(
      [
        'gen_ai.usage.cost',
        'gen_ai.usage.cache_creation.input_tokens',
        'langfuse.user.id',
        'gen_ai.conversation.id',
      ].map((key) => chat[key]),
      [result.usage.usd, 30, 'acme', 'c1'],
    );
    assert.deepEqual(JSON.parse(chat['langfuse.observation.usage_details']), {
      input: 10,
      input_cached_tokens: 60,
      input_cache_creation: 30,
      output: 15,
      output_reasoning_tokens: 5,
    });
    // It would take one of these for the whole prompt.
    assert.deepEqual(
      Object.keys(chat).filter((key) => key.startsWith('gen_ai.prompt')),
      [],
    );
    assert.equal(of('agent')[0]['gen_ai.usage.cost'], undefined);
  });

  it("keeps the application's own user, from an option or from a span processor", async () => {
    const idle = async () => {};
    const onStart = (span) => span.attributes['spancast.tenant'] === 'b' && span.setAttribute('user.id', 'bo');
    const of = exported({}, { onStart, onEnd: idle, forceFlush: idle, shutdown: idle });
    await run(() => greeter('Ada'), { tenant: 'a', attributes: { 'user.id': 'ada' } });
    await run(() => greeter('Bo'), { tenant: 'b' });
    assert.deepEqual(
      of('llm').map((one) => one['langfuse.user.id'] ?? one['user.id']),
      ['ada', 'bo'],
    );
  });
});

describe('metrics', () => {
  async function measured(work) {
    const telemetry = startTelemetry({ store: false, prometheus: 0 });
    await work();
    const lines = (await (await fetch(await telemetry.metricsUrl)).text()).split('\n');
    return (name, label = '') =>
      lines
        .filter((line) => line.startsWith(`${name}{`) && line.includes(label))
        .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }

  it('count each call once under nested agents', async () => {
    const { settings } = scriptedModel([callsTool('greet'), 'Done.']);
    const greet = tool({ name: 'greet', description: 'Greets', input: z.object({}) }, () => greeter('Ada'));
    const host = role({ name: 'host', instructions: 'You host.', tools: [greet], ...settings }, (text) => ask(text));
    const sum = await measured(() => run(() => host('Go')));
    const byAgent = (name) => ['host', 'greeter', 'run'].map((agent) => sum(name, `gen_ai_agent_name="${agent}"`));
    assert.deepEqual(byAgent('gen_ai_invoke_agent_inference_calls_sum'), [2, 1, 0]);
    assert.deepEqual(byAgent('gen_ai_invoke_agent_tool_calls_sum'), [1, 0, 0]);
  });

  it('keep embeddings apart from inference, and count what they cost', async () => {
    const reply = { data: [{ index: 0, embedding: [0.5] }], usage: { prompt_tokens: 7, total_tokens: 7 } };
    const client = instrument(new OpenAI({ apiKey: 'none', fetch: async () => Response.json(reply) }));
    const embed = () =>
      client.embeddings.create({ model: 'text-embedding-3-small', input: 'Hi', encoding_format: 'float' });
    const sum = await measured(() => run(embed));
    const names = ['embeddings_duration_count', 'embeddings_operation_input_tokens_sum', 'inference_duration_count'];
    assert.deepEqual(
      names.map((name) => sum(`gen_ai_client_${name}`)),
      [1, 7, 0],
    );
    assert.deepEqual([sum('spancast_tokens_total'), sum('gen_ai_invoke_agent_inference_calls_sum')], [7, 0]);
    assert.ok(sum('spancast_cost_usd_total') > 0);
  });
});

describe('a receiver that answers 415', () => {
  const protobufOnly = ({ headers }) => (headers['content-type'] === 'application/x-protobuf' ? 200 : 415);
  const statuses = ({ requests }, signal) =>
    requests.filter(({ path }) => path.endsWith(signal)).map(({ status }) => status);

  it('to JSON gets spans and metrics as protobuf from then on', async (t) => {
    const server = await collector(t, protobufOnly);
    const telemetry = startTelemetry({ endpoint: server.url });
    for (const name of ['first', 'second']) {
      trace.getTracer('test').startSpan(name).end();
      await telemetry.flush({ timeoutMs: 60_000 });
    }
    assert.deepEqual(
      [statuses(server, 'traces'), statuses(server, 'metrics'), telemetry.dropped],
      [[415, 200, 200], [415, 200, 200], 0],
    );
    assert.ok(server.requests.some(({ status, body }) => status === 200 && body.includes('first')));
    await telemetry.shutdown();
  });

  it('to JSON gets the spans of a process that exits before its first export', async (t) => {
    const server = await collector(t, protobufOnly);
    const source = `${PATIENT_EXIT} startTelemetry({ endpoint }); span('last'); process.exit(0);`;
    const { stderr } = await program(t, source, { endpoint: server.url }).ended;
    assert.deepEqual([statuses(server, 'traces'), stderr], [[415, 200], '']);
  });

  it('to both encodings has the loss counted and reported', async (t) => {
    const [server, faults] = [await collector(t, () => 415), []];
    configure({ onFault: (error) => faults.push(error.message) });
    const telemetry = startTelemetry({ endpoint: server.url });
    trace.getTracer('test').startSpan('lost').end();
    await telemetry.shutdown({ timeoutMs: 60_000 });
    assert.deepEqual([statuses(server, 'traces'), telemetry.dropped], [[415, 415], 1]);
    assert.match(faults.join(), /1 span was lost.*HTTP 415/);
  });
});

describe('a hot reload', () => {
  it('runs the same set-up again, and each span is delivered once', async (t) => {
    const [server, store] = [await collector(t), tempDir(t)];
    const setUp = () => startTelemetry({ serviceName: 'shop', endpoint: server.url, store: { dir: store } });
    const telemetry = setUp();
    await greeter('Ada');
    assert.equal(setUp(), telemetry);
    await greeter('Bo');
    await telemetry.flush({ timeoutMs: 60_000 });
    const stored = await openTraces(store).list();
    assert.deepEqual([server.spans().length, stored.map(({ spans }) => spans)], [4, [2, 2]]);
    assert.throws(() => startTelemetry({ serviceName: 'other' }), { code: 'TELEMETRY_RUNNING' });
    await telemetry.shutdown();
  });

  it('goes on with the new redact and the new processors', async () => {
    const inputs = (of) => of('agent').map((one) => one['spancast.content.input']);
    const before = exported({ content: 'all', redact: (text) => text });
    await greeter('Ada');
    const after = exported({ content: 'all', redact: (text) => text.toUpperCase() });
    await greeter('Bo');
    assert.deepEqual([inputs(before), inputs(after)], [['Ada'], ['BO']]);
  });
});
