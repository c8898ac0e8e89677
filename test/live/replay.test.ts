import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { OpenAI } from 'openai';
import { ask, parallel, role, run, tool } from 'spancast';
import { loadRecording, startTelemetry } from 'spancast/otel';
import { z } from 'zod';
import { tempDir } from '../replay/support.js';
import { modelOrSkip } from '../support/servers/model.js';

const { live, skip } = await modelOrSkip();
after(() => live.stop());

test('a run on the real model replays exactly from its trace, with the server stopped', { skip }, async (t) => {
  const from = tempDir();
  const telemetry = startTelemetry({ store: from });
  t.after(() => telemetry.shutdown());
  let lookups = 0;
  const lookup = tool(
    { name: 'order_status', description: 'Get the status of an order by its id', input: z.object({ id: z.string() }) },
    ({ id }) => `Order ${id} has shipped. (Lookup ${++lookups})`,
  );
  const status = role({ name: 'status', instructions: 'You answer questions about orders.', tools: [lookup] }, (q) =>
    ask(q),
  );
  const mood = role({ name: 'mood', instructions: 'You classify the mood of a message.', temperature: 1 }, (q) =>
    ask(q, { output: z.object({ mood: z.enum(['calm', 'angry']), why: z.string().max(40) }) }),
  );
  const greeting = role({ name: 'greeting', instructions: 'Answer in one short sentence.', goal: false }, async () => {
    const chunks = [];
    for await (const chunk of ask.stream('Say hello.')) chunks.push(chunk);
    return chunks;
  });
  const team = () => parallel({ members: { status, mood, greeting } })('What is the status of order A17?');
  let requests = 0;
  const counting = (url, init) => {
    requests += 1;
    return fetch(url, init);
  };
  const client = new OpenAI({ baseURL: live.baseURL, apiKey: live.apiKey, fetch: counting });
  const settings = { client, model: live.model, maxTokens: 150 };

  const original = await run(team, settings);
  await live.stop();
  const before = { requests, lookups };
  assert.ok(lookups > 0 && original.output.greeting.length > 1, 'the run has a tool call and a stream');
  const replayed = await run(team, { ...settings, replay: await loadRecording(original.traceId, { from }) });
  assert.deepEqual(replayed.output, original.output);
  assert.deepEqual({ requests, lookups }, before);
  t.diagnostic(`${requests} requests, ${original.usage.totalTokens} tokens: ${JSON.stringify(replayed.output)}`);
});
