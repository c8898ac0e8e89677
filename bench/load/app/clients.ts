// The ways to the model. Every other tenant brings its own key, and the rest use the house's.
import { OpenAI } from 'openai';
import { instrument, type Model, type RunOptions } from 'spancast';
import { canaryOf, MAX_TOKENS } from '../plan.js';
import { post } from './post.js';
import { settings } from './settings.js';

export const MODEL = 'load';
export const IDLE_MS = 3000;
const HOUSE_KEY = 'key-of-the-house';
const baseURL = `${settings.url}/v1`;

if (settings.everywhere) instrument();
const metered = <Client>(client: Client): Client => (settings.everywhere ? client : instrument(client as never));

function once<Value>(make: (key: string) => Value): (key: string) => Value {
  const made = new Map<string, Value>();
  return (key) => made.get(key) ?? (made.set(key, make(key)).get(key) as Value);
}

const keyOf = (tenant: string): string => (Number(tenant.slice(1)) % 2 ? `key-of-${canaryOf(tenant)}` : HOUSE_KEY);

interface Completion {
  readonly choices: [{ message: { content: string } }];
  readonly usage: { prompt_tokens: number; completion_tokens: number };
}

const ownModel = once(
  (key): Model => ({
    name: MODEL,
    async generate({ messages, maxTokens, signal }) {
      const body = { messages, max_tokens: maxTokens };
      const { choices, usage } = await post<Completion>('/v1/chat/completions', body, key, signal);
      const tokens = { inputTokens: usage.prompt_tokens, outputTokens: usage.completion_tokens };
      return { text: choices[0].message.content, usage: tokens };
    },
  }),
);
const plainClient = once((apiKey) => new OpenAI({ baseURL, apiKey }));

export const houseClient = plainClient(HOUSE_KEY);

/** A tenant with no key of its own names no client, and so would get one that it inherited. */
export function accessOf(tenant: string, isLight: boolean): Pick<RunOptions, 'client' | 'model'> {
  const key = keyOf(tenant);
  if (isLight) return { model: ownModel(key) };
  return key === HOUSE_KEY ? {} : { client: plainClient(key) };
}

const openai = once((apiKey) => metered(new OpenAI({ baseURL, apiKey, timeout: IDLE_MS })));
const anthropic = once(async (apiKey) => {
  const { Anthropic } = await import('@anthropic-ai/sdk');
  return metered(new Anthropic({ baseURL: settings.url, apiKey, authToken: null, timeout: IDLE_MS }));
});
const aiSdk = once(async (apiKey) => {
  const [ai, { createOpenAI }] = await Promise.all([import('ai'), import('@ai-sdk/openai')]);
  return { ai, model: metered(createOpenAI({ baseURL, apiKey }).chat(MODEL)) };
});

const requestOf = (content: string) => ({
  model: MODEL,
  max_tokens: MAX_TOKENS,
  messages: [{ role: 'user' as const, content }],
});

type Direct = (tenant: string, prompt: string, streams: boolean) => Promise<string>;

/** Calls as an application makes them that has only added `instrument`. */
export const DIRECT: Record<'openai' | 'anthropic' | 'ai-sdk', Direct> = {
  async openai(tenant, prompt, streams) {
    const { completions } = openai(keyOf(tenant)).chat;
    const request = requestOf(prompt);
    const reply = await (streams ? completions.stream(request).finalChatCompletion() : completions.create(request));
    return JSON.stringify(reply.choices);
  },
  async anthropic(tenant, prompt, streams) {
    const { messages } = await anthropic(keyOf(tenant));
    const request = requestOf(prompt);
    return JSON.stringify(
      (await (streams ? messages.stream(request).finalMessage() : messages.create(request))).content,
    );
  },
  async 'ai-sdk'(tenant, prompt, streams) {
    const { ai, model } = await aiSdk(keyOf(tenant));
    const request = { model, prompt, maxOutputTokens: MAX_TOKENS };
    return streams ? ai.streamText({ ...request, onError: () => {} }).text : (await ai.generateText(request)).text;
  },
};
