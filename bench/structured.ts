// The share of valid structured results from a small real model, with constrained decoding off.
// npx tsx bench/structured.ts
import { OpenAI } from 'openai';
import { ask, currentRun, role, SpancastError } from 'spancast';
import { z } from 'zod';
import { startModel } from '../test/support/servers/model.js';
import { PROMPTS } from './structured-prompts.js';

type Prompt = (typeof PROMPTS)[number];

const MAX_TOKENS = 160;
const live = await startModel();
// Without `response_format`, the server has no grammar to sample by.
const client = new OpenAI({
  baseURL: live.baseURL,
  apiKey: live.apiKey,
  fetch: (url, init) => {
    const { response_format: _, ...body } = JSON.parse(String(init?.body));
    return fetch(url, { ...init, body: JSON.stringify(body) });
  },
});

/** What one writes by hand: the schema in the instructions, `JSON.parse`, and zod. */
async function rawIsValid({ instructions, output, input }: Prompt): Promise<boolean> {
  const { $schema: _, ...schema } = z.toJSONSchema(output, { io: 'input' });
  const content = `${instructions}\n\nAnswer with JSON and nothing else. It must match this JSON Schema:\n${JSON.stringify(schema)}`;
  const { choices } = await client.chat.completions.create({
    model: live.model,
    temperature: 0,
    max_tokens: MAX_TOKENS,
    messages: [
      { role: 'system', content },
      { role: 'user', content: input },
    ],
  });
  try {
    return output.safeParse(JSON.parse(choices[0]?.message.content ?? '')).success;
  } catch {
    return false;
  }
}

/** How many attempts a valid result took, or the code of the error. */
function attemptsFor({ instructions, output, input }: Prompt): Promise<number | string> {
  const settings = { client, model: live.model, temperature: 0, maxTokens: MAX_TOKENS, retry: { attempts: 3 } };
  return role(instructions, async () => {
    await ask(input, { ...settings, output });
    return currentRun()?.usage.calls ?? Number.NaN;
  })().catch((error) => (error instanceof SpancastError ? error.code : Promise.reject(error)));
}

const rows: { raw: boolean; attempts: number | string }[] = [];
const queue = PROMPTS.values();
try {
  const work = async (): Promise<void> => {
    for (const prompt of queue) {
      const row = { raw: await rawIsValid(prompt), attempts: await attemptsFor(prompt) };
      rows.push(row);
      console.error(JSON.stringify({ input: prompt.input, ...row }));
    }
  };
  await Promise.all([work(), work(), work(), work()]);
} finally {
  await live.stop();
}

const share = (valid: (row: (typeof rows)[number]) => boolean): string =>
  `${rows.filter(valid).length} of ${rows.length}`;
console.table({
  'raw client': share(({ raw }) => raw),
  'Spancast, first attempt': share(({ attempts }) => attempts === 1),
  'Spancast, three attempts': share(({ attempts }) => typeof attempts === 'number'),
});
