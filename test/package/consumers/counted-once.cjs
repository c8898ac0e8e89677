// Prints the input tokens on the spans of OpenTelemetry's own openai instrumentation, and on Spancast's.
const { OpenAIInstrumentation } = require('@opentelemetry/instrumentation-openai');
const { NodeSDK } = require('@opentelemetry/sdk-node');

const counted = [];
const nothing = async () => {};
const onEnd = ({ attributes }) => {
  const tokens = attributes['gen_ai.usage.input_tokens'];
  if (tokens) counted.push(`${attributes['spancast.kind'] ? 'spancast' : 'opentelemetry'} ${tokens}`);
};
new NodeSDK({
  instrumentations: [new OpenAIInstrumentation()],
  spanProcessors: [{ onStart: nothing, onEnd, forceFlush: nothing, shutdown: nothing }],
  metricReaders: [],
  logRecordProcessors: [],
  autoDetectResources: false,
}).start();

const { OpenAI } = require('openai');
const { ask, instrument, role } = require('spancast');

let requests = 0;
// Request n has n input tokens, in a body that each of the endpoints can read.
async function fetch(_url, { body }) {
  const usage = { prompt_tokens: ++requests, input_tokens: requests };
  const message = { role: 'assistant', content: 'Hi' };
  const choices = [{ index: 0, message, delta: message, finish_reason: 'stop' }];
  const reply = { id: 'r', object: 'response', model: 'm', choices, output: [], data: [], usage };
  return JSON.parse(body).stream ? new Response(`data: ${JSON.stringify(reply)}\n\n`) : Response.json(reply);
}

async function main() {
  const client = new OpenAI({ apiKey: 'none', baseURL: 'http://model.invalid/v1', fetch });
  const chat = { model: 'm', messages: [{ role: 'user', content: 'Hello' }] };
  const asking = role('You answer.', () => ask('Hello', { client, model: 'm' }));
  await client.chat.completions.create(chat);
  await asking();
  instrument(client);
  await asking();
  await client.chat.completions.create(chat);
  await client.chat.completions.stream(chat).done();
  await client.withOptions({}).responses.create({ model: 'm', input: 'Hello' });
  await client.embeddings.create({ model: 'm', input: 'Hello' });
  console.log(counted.join(', '));
}

main();
