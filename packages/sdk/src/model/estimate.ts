// Upper bounds on token counts. No tokenizer makes more tokens of a text than it has bytes, in any language.
import type { Message } from '../core/settings.js';
import { shared } from '../core/shared.js';
import type { TokenCounts } from '../core/usage.js';
import type { ModelCall, Reply, WireSchema } from './call.js';

/** What a chat template and Spancast's own wording add, in tokens. */
const ALLOWANCE = { request: 48, message: 8, tools: 320, tool: 32, output: 160, file: 100_000 };
const IMAGE_TOKENS = { low: 3000, any: 16_500, 'gpt-4o-mini': 48_200 };
/** Of base64. Even speech at 6 kbit/s has more than this for each token. */
const AUDIO_CHARACTERS_PER_TOKEN = 16;
/** Some templates print a schema with indentation. */
const SCHEMA_FACTOR = 1.25;
const MAX_BYTES_PER_CHARACTER = 3;
const MAX_SERVERS = 1000;

/** Tokens that a server was seen to count beyond the bound, as for a system prompt of its own. */
const hidden = shared('hidden tokens', () => new Map<string, number>());
const schemaSizes = new WeakMap<WireSchema, number>();

function textBound(text: string): number {
  const bytes = Buffer.byteLength(text);
  // Some tokenizers normalize first, which can turn one character into many.
  return bytes === text.length ? bytes : Math.max(bytes, Buffer.byteLength(text.normalize('NFKC')));
}

function jsonBound(value: unknown): number {
  return value === undefined || value === null ? 0 : textBound(JSON.stringify(value));
}

function schemaBound(wire: WireSchema): number {
  const size =
    schemaSizes.get(wire) ?? Math.ceil(Math.max(jsonBound(wire.schema), jsonBound(wire.strict)) * SCHEMA_FACTOR);
  schemaSizes.set(wire, size);
  return size;
}

type Part = Exclude<Message['content'], string | null | undefined>[number];

function partBound(part: Part, model: string): number {
  switch (part.type) {
    case 'text':
      return textBound(part.text) + 1;
    case 'image_url':
      if (part.image_url.detail === 'low' && model.includes('gpt-')) return IMAGE_TOKENS.low;
      return model.includes('gpt-4o-mini') ? IMAGE_TOKENS['gpt-4o-mini'] : IMAGE_TOKENS.any;
    case 'input_audio':
      return Math.ceil(part.input_audio.data.length / AUDIO_CHARACTERS_PER_TOKEN) + ALLOWANCE.message;
    case 'file':
      return ALLOWANCE.file;
    default:
      return jsonBound(part);
  }
}

function messageBound(message: Message, model: string): number {
  let tokens = ALLOWANCE.message;
  for (const key in message) {
    const value = message[key as keyof Message] as unknown;
    if (key === 'role') continue;
    if (typeof value === 'string') tokens += textBound(value);
    else if (key !== 'content' || !Array.isArray(value)) tokens += jsonBound(value);
    else for (const part of value) tokens += partBound(part, model);
  }
  return tokens;
}

function serverKey({ settings }: ModelCall): string {
  return `${settings.client.baseURL} ${settings.model}`;
}

function visibleBound({ request, settings }: ModelCall): number {
  // `params` can hold input too, such as tools or a prediction.
  let tokens = ALLOWANCE.request + jsonBound(settings.params);
  for (const message of request.messages) tokens += messageBound(message, settings.model);
  if (request.output) tokens += ALLOWANCE.output + schemaBound(request.output);
  if (request.tools?.length) tokens += ALLOWANCE.tools;
  for (const { name, description, input } of request.tools ?? []) {
    tokens += ALLOWANCE.tool + textBound(name) + textBound(description) + schemaBound(input);
  }
  return tokens;
}

/** The most input tokens that the server can count for this call. */
export function inputBound(call: ModelCall): number {
  return visibleBound(call) + (hidden.size > 0 ? (hidden.get(serverKey(call)) ?? 0) : 0);
}

/** Raises the bound of later calls, when the server has counted more than `bound` for this one. */
export function learnInput(call: ModelCall, bound: number, counted: number): void {
  if (counted <= bound) return;
  const key = serverKey(call);
  if (hidden.size >= MAX_SERVERS && !hidden.has(key)) hidden.delete(hidden.keys().next().value as string);
  // All of the count may be the server's own: the bound of the visible part says nothing of its real size.
  hidden.set(key, Math.max(counted, hidden.get(key) ?? 0));
}

/** What is charged for a request whose usage the server did not report. It errs high, as the reservation does. */
export function estimateUsage(call: ModelCall, reply: Reply | undefined): TokenCounts {
  const inputTokens = inputBound(call);
  if (call.operation === 'embeddings') return { inputTokens, outputTokens: 0 };
  const { maxTokens, model } = call.settings;
  // A server may finish a request that was not streamed, though nobody waits for it.
  const whole = reply ? reply.finishReason === 'length' : call.onText === undefined;
  const seen = reply ? messageBound(reply.message, model) : call.progress.received * MAX_BYTES_PER_CHARACTER;
  return { inputTokens, outputTokens: whole ? (maxTokens ?? seen) : Math.min(seen, maxTokens ?? seen) };
}
