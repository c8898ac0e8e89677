// The conformance scenarios on a real Ollama, and prompts that its context cannot hold.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { OpenAI } from 'openai';
import { run } from 'spancast';
import { SCENARIOS } from '../clients/scenarios.js';
import { asked, streamed } from '../clients/support.js';
import { modelOrSkip } from '../support/servers/model.js';
import { OLLAMA_CONTEXT, startOllama } from '../support/servers/ollama.js';

const { live, skip } = await modelOrSkip(startOllama);
after(() => live.stop());
const client = new OpenAI({ baseURL: live.baseURL, apiKey: live.apiKey });
const settings = { client, model: live.model };

for (const [name, check] of Object.entries(SCENARIOS)) {
  const tooSmall = name === 'a recursive schema' && 'the small model runs into its token limit on it';
  test(name, { skip: skip || tooSmall }, () => check(settings));
}

const CUT = { code: 'CONTEXT_TOO_LONG', retryable: false, message: /OLLAMA_CONTEXT_LENGTH.*512 tokens/ };
const brief = { ...settings, maxTokens: 20 };
/** One token for each word. */
const filler = (tokens) => 'one two '.repeat(tokens / 2);
const HELLO = 'Say hello.';
const earlier = (tokens) => [
  { role: 'user', content: filler(tokens) },
  { role: 'assistant', content: 'Noted.' },
  { role: 'user', content: 'Thanks.' },
  { role: 'assistant', content: 'You are welcome.' },
];

test('a history that just fits is answered', { skip }, async () => {
  const { usage } = await run(() => asked({}, HELLO), { ...brief, history: earlier(OLLAMA_CONTEXT - 100) });
  assert.ok(usage.inputTokens > OLLAMA_CONTEXT - 100);
});

test('turns that Ollama drops in silence are an error', { skip }, async () => {
  const history = earlier(OLLAMA_CONTEXT);
  const messages = [...history, { role: 'user', content: HELLO }];
  const { usage } = await client.chat.completions.create({ model: live.model, messages, max_tokens: 1 });
  assert.ok(usage.prompt_tokens < 100, 'Ollama itself answers without them');
  await assert.rejects(
    run(() => asked({}, HELLO), { ...brief, history }),
    CUT,
  );
  await assert.rejects(
    run(() => streamed({}, HELLO), { ...brief, history }),
    CUT,
  );
});

test('so is one turn that is longer than the context', { skip }, () =>
  assert.rejects(asked({ ...settings, maxTokens: 1 }, filler(2 * OLLAMA_CONTEXT)), CUT),
);
