// Upper bounds on token counts. No tokenizer makes more tokens of a text than it has bytes, in any language.
import { config } from '../core/config.js';
import { invalid } from '../core/expect.js';
import type { Message } from '../core/settings.js';
import { shared } from '../core/shared.js';
import type { TokenCounts } from '../core/usage.js';
import { setBounded } from './by-model.js';
import type { ModelCall, Reply, WireSchema } from './call.js';

/** What a chat template and Spancast's own wording add, in tokens. */
const ALLOWANCE = { request: 64, message: 8, tools: 320, tool: 32, output: 128 };
const IMAGE_TOKENS = { low: 3000, any: 16_500, 'gpt-4o-mini': 48_200 };
/** A file's size says little of its tokens, and one that is sent by id has no size here. */
const FILE_TOKENS = 100_000;
/** Of base64. Even speech at 6 kbit/s has more than this for each token. */
const AUDIO_CHARACTERS_PER_TOKEN = 16;
/** Some templates print a schema with indentation. */
const SCHEMA_FACTOR = 1.25;
const MAX_BYTES_PER_CHARACTER = 3;
/** What a server may have made of a stream before it notices that the reader is gone. */
const TOKENS_IN_TRANSIT = 64;
/** A surplus is forgotten after this, so that one odd request cannot shut a small budget for good. */
const SURPLUS_MS = 10 * 60_000;

/** Tokens that a server was seen to count beyond the bound, as for a system prompt of its own: by client and model. */
const surpluses = shared(
  'token surpluses',
  () => new WeakMap<object, Map<string, { tokens: number; until: number }>>(),
);
const schemaTexts = new WeakMap<WireSchema, string>();

type Count = (text: string) => number;
type Part = Exclude<Message['content'], string | null | undefined>[number];

function bytesOf(text: string): number {
  const bytes = Buffer.byteLength(text);
  // Some tokenizers normalize first, which can turn one character into many.
  return bytes === text.length ? bytes : Math.max(bytes, Buffer.byteLength(text.normalize('NFKC')));
}

function counterFor(model: string): Count {
  const { countTokens } = config();
  if (!countTokens) return bytesOf;
  return (text) => {
    const tokens = countTokens(text, model) ?? bytesOf(text);
    if (Number.isSafeInteger(tokens) && tokens >= 0) return tokens;
    throw invalid('configure()', 'what countTokens gives', 'a whole number or undefined', tokens);
  };
}

function jsonBound(value: unknown, count: Count): number {
  return value === undefined || value === null ? 0 : count(JSON.stringify(value));
}

function schemaBound(wire: WireSchema, count: Count): number {
  let text = schemaTexts.get(wire);
  if (text === undefined) {
    const [plain, strict] = [JSON.stringify(wire.schema), JSON.stringify(wire.strict ?? null)];
    text = strict.length > plain.length ? strict : plain;
    schemaTexts.set(wire, text);
  }
  return Math.ceil(count(text) * SCHEMA_FACTOR);
}

function partBound(part: Part, model: string, count: Count): number {
  switch (part.type) {
    case 'text':
      return count(part.text) + 1;
    case 'image_url':
      if (part.image_url?.detail === 'low' && model.includes('gpt-')) return IMAGE_TOKENS.low;
      return model.includes('gpt-4o-mini') ? IMAGE_TOKENS['gpt-4o-mini'] : IMAGE_TOKENS.any;
    case 'input_audio':
      return Math.ceil((part.input_audio?.data?.length ?? 0) / AUDIO_CHARACTERS_PER_TOKEN) + ALLOWANCE.message;
    case 'file':
      return FILE_TOKENS;
    default:
      return jsonBound(part, count);
  }
}

function messageBound(message: Message, model: string, count: Count): number {
  let tokens = ALLOWANCE.message;
  for (const key in message) {
    const value = message[key as keyof Message] as unknown;
    if (key === 'role') continue;
    if (typeof value === 'string') tokens += count(value);
    else if (key !== 'content' || !Array.isArray(value)) tokens += jsonBound(value, count);
    else for (const part of value) tokens += partBound(part, model, count);
  }
  return tokens;
}

/** The most input tokens that a server can count for what is in the request. */
export function inputBound({ request, settings }: ModelCall, count = counterFor(settings.model)): number {
  // `params` can hold input too, such as tools or a prediction.
  let tokens = ALLOWANCE.request + jsonBound(settings.params, count);
  for (const message of request.messages) tokens += messageBound(message, settings.model, count);
  if (request.output) tokens += ALLOWANCE.output + schemaBound(request.output, count);
  if (request.tools?.length) tokens += ALLOWANCE.tools;
  for (const { name, description, input } of request.tools ?? []) {
    tokens += ALLOWANCE.tool + count(name) + count(description) + schemaBound(input, count);
  }
  return tokens;
}

/** The input that this server has lately added of its own. */
export function surplusOf({ settings }: ModelCall): number {
  const surplus = surpluses.get(settings.client)?.get(settings.model);
  return surplus && surplus.until > Date.now() ? surplus.tokens : 0;
}

/** For a count above the call's bound. All of it may be the server's own, since the bound is only the most. */
export function learnSurplus(call: ModelCall, counted: number): void {
  const { settings, request } = call;
  // A large file or image is that request's own.
  if (request.messages.some(({ content }) => Array.isArray(content) && content.some(({ type }) => type !== 'text'))) {
    return;
  }
  const surplus = { tokens: Math.max(counted, surplusOf(call)), until: Date.now() + SURPLUS_MS };
  surpluses.set(settings.client, setBounded(surpluses.get(settings.client) ?? new Map(), settings.model, surplus));
}

/** What is charged for a request whose usage the server did not report. It errs high, but never above the reservation. */
export function estimateUsage(call: ModelCall, reply: Reply | undefined, reservedInput?: number): TokenCounts {
  // It must not throw, so a user's `countTokens` is not asked here.
  const inputTokens = reservedInput ?? inputBound(call, bytesOf);
  if (call.operation === 'embeddings') return { inputTokens, outputTokens: 0 };
  const { maxTokens, model } = call.settings;
  // A server may finish a request that was not streamed, though nobody waits for it.
  const whole = reply ? reply.finishReason === 'length' : call.onText === undefined;
  const seen = reply
    ? messageBound(reply.message, model, bytesOf)
    : call.progress.received * MAX_BYTES_PER_CHARACTER + TOKENS_IN_TRANSIT;
  return { inputTokens, outputTokens: whole ? (maxTokens ?? seen) : Math.min(seen, maxTokens ?? seen) };
}
