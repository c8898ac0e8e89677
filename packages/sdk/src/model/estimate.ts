// Upper bounds on token counts. No tokenizer makes more tokens of a text than it has bytes, in any language.
import { config } from '../core/config.js';
import { invalid } from '../core/expect.js';
import type { Message } from '../core/settings.js';
import { shared } from '../core/shared.js';
import type { TokenCounts } from '../core/usage.js';
import type { ModelCall, Reply, WireSchema } from './call.js';

/** What a chat template and Spancast's own wording add, in tokens. */
const ALLOWANCE = { request: 64, message: 8, tools: 320, tool: 32, output: 96 };
const IMAGE_TOKENS = { low: 3000, any: 16_500, 'gpt-4o-mini': 48_200 };
/** A file's size says little of its tokens, and one that is sent by id has no size here. */
const FILE_TOKENS = 100_000;
/** Of base64. Even speech at 6 kbit/s has more than this for each token. */
const AUDIO_CHARACTERS_PER_TOKEN = 16;
/** Some templates print a schema with indentation. */
const SCHEMA_FACTOR = 1.25;
const MAX_BYTES_PER_CHARACTER = 3;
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
  const { countTokens } = config() as { countTokens?: (text: string, model: string) => number | undefined };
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

function visibleBound({ request, settings }: ModelCall, count: Count): number {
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

export interface InputBound {
  /** The most input tokens that the server can count for the call. */
  readonly tokens: number;
  /** The part of that which is in the request. */
  readonly visible: number;
}

export function inputBound(call: ModelCall): InputBound {
  const { client, model } = call.settings;
  const visible = visibleBound(call, counterFor(model));
  const surplus = surpluses.get(client)?.get(model);
  return { visible, tokens: visible + (surplus && surplus.until > Date.now() ? surplus.tokens : 0) };
}

/** Raises the bound of the next calls, when the server has counted more than was in the request. */
export function learnInput({ settings, request }: ModelCall, bound: InputBound, counted: number): void {
  if (counted <= bound.visible) return;
  // A large file or image is that request's own.
  if (request.messages.some(({ content }) => Array.isArray(content) && content.some(({ type }) => type !== 'text'))) {
    return;
  }
  // The whole count may be the server's own, since `visible` says only how large the request is at most.
  const tokens = Math.max(counted, bound.tokens - bound.visible);
  const byModel = surpluses.get(settings.client) ?? new Map();
  surpluses.set(settings.client, byModel.set(settings.model, { tokens, until: Date.now() + SURPLUS_MS }));
}

/** What is charged for a request whose usage the server did not report. It errs high, as the reservation does. */
export function estimateUsage(call: ModelCall, reply: Reply | undefined, bound = inputBound(call)): TokenCounts {
  const inputTokens = bound.tokens;
  if (call.operation === 'embeddings') return { inputTokens, outputTokens: 0 };
  const { maxTokens, model } = call.settings;
  // A server may finish a request that was not streamed, though nobody waits for it.
  const whole = reply ? reply.finishReason === 'length' : call.onText === undefined;
  const seen = reply ? messageBound(reply.message, model, bytesOf) : call.progress.received * MAX_BYTES_PER_CHARACTER;
  return { inputTokens, outputTokens: whole ? (maxTokens ?? seen) : Math.min(seen, maxTokens ?? seen) };
}
