// Upper bounds on token counts. No tokenizer makes more tokens of a text than it has bytes, in any language.

import { invalid } from '../errors/expect.js';
import { type ModelCall, traitsOf } from '../model/call.js';
import type { ModelSchema, Reply, Traits } from '../model/model.js';
import { config } from '../scope/config.js';
import type { TokenCounts } from '../scope/usage.js';
import { stringOf } from '../values/json.js';
import type { Message, Part } from '../values/message.js';
import { contentsOf } from './file-size.js';
import { type ImageSize, sizeOfImage } from './image-size.js';
import { tokenizerFor } from './tokenizer.js';

/** What a chat template and Spancast's own wording add, in tokens. */
const ALLOWANCE = { request: 64, message: 8, tools: 320, tool: 32, output: 128, image: 16 };
/** For a model whose traits do not say. */
const IMAGE_TOKENS = { low: 3000, any: 16_500, 'gpt-4o-mini': 48_200 };
/** For the image that a server makes of a PDF's page. */
const PAGE_TOKENS = 3000;
/** For a file that cannot be looked into, such as one that is sent by id. */
const UNKNOWN_FILE_TOKENS = 100_000;
/** Of base64. Even speech at 6 kbit/s has more than this for each token. */
const AUDIO_CHARACTERS_PER_TOKEN = 16;
/** Some templates print a schema with indentation. */
const SCHEMA_FACTOR = 1.25;
const MAX_BYTES_PER_CHARACTER = 3;
/** What a server may have made of a stream before it notices that the reader is gone. */
const TOKENS_IN_TRANSIT = 64;

type Count = (text: string) => number;
type Image = Extract<Part, { type: 'image_url' }>;

/** How one model's input is counted. */
interface Measure {
  readonly text: Count;
  readonly image: (part: Image) => number;
}

function bytesOf(text: string): number {
  const bytes = Buffer.byteLength(text);
  // Some tokenizers normalize first, which can turn one character into many.
  return bytes === text.length ? bytes : Math.max(bytes, Buffer.byteLength(text.normalize('NFKC')));
}

/** The user's count of a text, where there is one. */
function counterFor(model: string, otherwise: Count): Count {
  const { countTokens } = config();
  if (!countTokens) return otherwise;
  return (text) => {
    const tokens = countTokens(text, model) ?? otherwise(text);
    if (Number.isSafeInteger(tokens) && tokens >= 0) return tokens;
    throw invalid('configure()', 'what countTokens gives', 'a whole number or undefined', tokens);
  };
}

/** The same, and otherwise a tokenizer's. */
async function closeCounterFor(model: string, traits: Traits): Promise<Count> {
  const count = (await tokenizerFor(traits)) ?? bytesOf;
  return counterFor(model, (text) => Math.min(count(text), bytesOf(text)));
}

function jsonBound(value: unknown, count: Count): number {
  return value === undefined || value === null ? 0 : count(JSON.stringify(value));
}

function schemaBound(wire: ModelSchema, count: Count): number {
  const [plain, strict] = [JSON.stringify(wire.schema), JSON.stringify(wire.strict ?? null)];
  return Math.ceil(count(strict.length > plain.length ? strict : plain) * SCHEMA_FACTOR);
}

function fileBound(file: Extract<Part, { type: 'file' }>['file'], count: Count): number {
  const contents = contentsOf(file);
  if (!contents) return UNKNOWN_FILE_TOKENS;
  const { pages, text, glyphs } = contents;
  return ALLOWANCE.request + count(String(file.filename ?? '')) + pages * PAGE_TOKENS + count(text) + glyphs;
}

function imageBound({ image_url }: Image, model: string, traits: Traits, size?: ImageSize): number {
  const { imageTokens, lowImageTokens = IMAGE_TOKENS.low, imagePatch } = traits;
  const any = imageTokens ?? (model.includes('gpt-4o-mini') ? IMAGE_TOKENS['gpt-4o-mini'] : IMAGE_TOKENS.any);
  const most = image_url?.detail === 'low' && model.includes('gpt-') ? Math.min(lowImageTokens, any) : any;
  if (!size || !imagePatch) return most;
  const patches = Math.ceil(size.width / imagePatch.pixels) * Math.ceil(size.height / imagePatch.pixels);
  return Math.min(most, Math.ceil(patches * imagePatch.tokens) + ALLOWANCE.image);
}

function measureFor(call: ModelCall, text: Count, sizes?: ReadonlyMap<Image, ImageSize | undefined>): Measure {
  // With OpenRouter's own fallbacks, another model may get the images.
  const traits = (): Traits => (call.params?.models ? {} : traitsOf(call));
  return { text, image: (part) => imageBound(part, call.model.name, traits(), sizes?.get(part)) };
}

const imagesIn = ({ messages }: ModelCall): Image[] =>
  messages
    .flatMap(({ content }) => (Array.isArray(content) ? (content as Part[]) : []))
    .filter((part) => part?.type === 'image_url');

function partBound(part: Part, { text: count, image }: Measure): number {
  // An instrumented client's request may be of any shape. It is for the server to refuse it.
  switch (part?.type) {
    case 'text':
      return typeof part.text === 'string' ? count(part.text) + 1 : jsonBound(part, count);
    case 'image_url':
      return image(part);
    case 'input_audio':
      return Math.ceil(stringOf(part.input_audio?.data).length / AUDIO_CHARACTERS_PER_TOKEN) + ALLOWANCE.message;
    case 'file':
      return fileBound(part.file, count);
    default:
      return jsonBound(part, count);
  }
}

function messageBound(message: Message, measure: Measure): number {
  const count = measure.text;
  let tokens = ALLOWANCE.message;
  for (const [key, value] of Object.entries(message)) {
    if (key === 'role') continue;
    if (typeof value === 'string') tokens += count(value);
    else if (key !== 'content' || !Array.isArray(value)) tokens += jsonBound(value, count);
    else for (const part of value) tokens += partBound(part, measure);
  }
  return tokens;
}

/** The most input tokens that a server can count for what is in the request. */
export function inputBound(call: ModelCall, measure = measureFor(call, counterFor(call.model.name, bytesOf))): number {
  const count = measure.text;
  // `params` can hold input too, such as tools or a prediction.
  let tokens = ALLOWANCE.request + jsonBound(call.params, count);
  for (const message of call.messages) tokens += messageBound(message, measure);
  if (call.output) tokens += ALLOWANCE.output + schemaBound(call.output, count);
  if (call.tools?.length) tokens += ALLOWANCE.tools;
  for (const { name, description, input } of call.tools ?? []) {
    tokens += ALLOWANCE.tool + count(name) + count(description) + schemaBound(input, count);
  }
  return tokens;
}

export interface Bound {
  readonly tokens: number;
  /** Those of them that stand for images. */
  readonly imageTokens?: number;
}

/** The same by a tokenizer and by the images' sizes. For English that is a quarter of the bytes, but it takes time. */
export async function countedBound(call: ModelCall): Promise<Bound> {
  const traits = traitsOf(call);
  const images = imagesIn(call);
  const sizes = new Map<Image, ImageSize | undefined>();
  if (traits.imagePatch) for (const part of images) sizes.set(part, await sizeOfImage(part.image_url?.url));
  const measure = measureFor(call, await closeCounterFor(call.model.name, traits), sizes);
  return { tokens: inputBound(call, measure), imageTokens: images.reduce((sum, part) => sum + measure.image(part), 0) };
}

/** For `context`. */
export async function tokenCounter(model: string, traits: Traits): Promise<(part: Part) => number> {
  const text = await closeCounterFor(model, traits);
  return (part) => partBound(part, { text, image: (image) => imageBound(image, model, traits) });
}

/**
 * What is charged for a request whose usage the server did not report. It is all that was reserved, unless the model is
 * known not to reason and all that it wrote has been seen. With no reservation it rests on what was seen.
 */
export function estimateUsage(call: ModelCall, reply: Reply | undefined, reserved?: TokenCounts): TokenCounts {
  // It must not throw, so a user's `countTokens` is not asked here.
  const measure = measureFor(call, bytesOf);
  const inputTokens = reserved?.inputTokens ?? inputBound(call, measure);
  if (call.operation === 'embeddings') return { inputTokens, outputTokens: 0 };
  const { maxTokens, params } = call;
  const seen = reply
    ? messageBound(reply.message, measure)
    : call.progress.received * MAX_BYTES_PER_CHARACTER + TOKENS_IN_TRANSIT;
  const most = reserved?.outputTokens ?? maxTokens ?? seen;
  // A server may finish a request that was not streamed, though nobody waits for it.
  const whole = reply ? reply.finishReason === 'length' : call.onText === undefined;
  const mayReason = reserved && (traitsOf(call).reasons !== false || params?.enable_thinking);
  const hidden = mayReason || params?.background || Number(params?.n) > 1;
  return { inputTokens, outputTokens: whole || hidden ? most : Math.min(seen, most) };
}
