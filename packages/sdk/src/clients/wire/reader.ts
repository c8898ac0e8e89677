// What the readers of both wire formats share. They trust no shape: servers send anything.

import type { Reply } from '../../model/model.js';
import type { Billed } from '../../scope/usage.js';
import { type Fields, fieldsOf, isFields, listOf, stringOf } from '../../values/json.js';
import type { Dialect } from './providers.js';
import type { WireCall } from './wire-call.js';

/** The key under which an assistant turn keeps the Responses API's own items, to be sent back as they came. */
export const RESPONSE_ITEMS = 'response_items';

/** Folds a response, or the chunks of a stream, into a `Reply`. What its methods throw goes to `toModelError`. */
export interface ReplyReader {
  /** Whether the server has said that the reply is over. Usage may still follow. */
  readonly finished: boolean;
  /** The `system_fingerprint`, where the format has one. */
  readonly fingerprint?: string;
  whole(response: unknown): void;
  chunk(chunk: unknown): void;
  reply(): Reply;
}

export type ReaderContext = Pick<WireCall, 'progress' | 'onText' | 'request'> & Pick<Dialect, 'opensThink'>;

/** The text of a message's content, be it a string or a list of parts. */
export function textOf(content: unknown): string {
  if (typeof content === 'string') return content;
  return listOf(content)
    .map(({ type, text }) => (type === 'text' || type === 'output_text' ? stringOf(text) : ''))
    .join('');
}

const count = (value: unknown): number | undefined =>
  Number.isSafeInteger(value) && (value as number) >= 0 ? (value as number) : undefined;

const highest = (...counts: unknown[]): number =>
  counts.reduce<number>((most, one) => Math.max(most, count(one) ?? 0), 0);

/** The cache's share of the input. A gateway may give one count under several names. */
function cachedIn(usage: Fields, details: Fields): [read: number, written: number, forAnHour: number] {
  const lifetimes = fieldsOf(usage.cache_creation ?? details.cache_creation ?? details.cache_creation_token_details);
  const { cached_tokens, cache_write_tokens, cache_creation_tokens, cache_creation_input_tokens } = details;
  return [
    highest(cached_tokens, usage.prompt_cache_hit_tokens, usage.cache_read_input_tokens, usage.cached_tokens),
    highest(cache_write_tokens, cache_creation_tokens, cache_creation_input_tokens, usage.cache_creation_input_tokens),
    highest(lifetimes.ephemeral_1h_input_tokens),
  ];
}

/** The `usage` of a chat completion, a response or an embedding. All zeros count as none: some servers send that. */
export function usageOf(usage: unknown, searches = 0): Billed | undefined {
  if (!isFields(usage)) return undefined;
  const input = fieldsOf(usage.prompt_tokens_details ?? usage.input_tokens_details);
  const [cacheReadTokens, cacheWriteTokens, cacheWrite1hTokens] = cachedIn(usage, input);
  let inputTokens = count(usage.prompt_tokens ?? usage.input_tokens) ?? 0;
  // Some gateways pass on Anthropic's count, which leaves the cache out, or add only its reads.
  if (inputTokens < cacheReadTokens && 'cache_read_input_tokens' in usage)
    inputTokens += cacheReadTokens + cacheWriteTokens;
  else if (inputTokens < cacheReadTokens + cacheWriteTokens) inputTokens += cacheWriteTokens;
  // Gemini counts its thinking in the total alone.
  const outputTokens = Math.max(
    count(usage.completion_tokens ?? usage.output_tokens) ?? 0,
    (count(usage.total_tokens) ?? 0) - inputTokens,
  );
  if (inputTokens + outputTokens === 0) return undefined;
  const output = fieldsOf(usage.completion_tokens_details ?? usage.output_tokens_details);
  const reasoningTokens = count(output.reasoning_tokens);
  const [audioInputTokens, audioOutputTokens] = [count(input.audio_tokens), count(output.audio_tokens)];
  return {
    inputTokens,
    outputTokens,
    ...(cacheReadTokens ? { cacheReadTokens } : undefined),
    ...(cacheWriteTokens ? { cacheWriteTokens } : undefined),
    ...(cacheWrite1hTokens ? { cacheWrite1hTokens } : undefined),
    ...(reasoningTokens ? { reasoningTokens } : undefined),
    ...(audioInputTokens ? { audioInputTokens } : undefined),
    ...(audioOutputTokens ? { audioOutputTokens } : undefined),
    ...(searches ? { searches } : undefined),
  };
}

const amount = (value: unknown): number | undefined =>
  Number.isFinite(value) && (value as number) >= 0 ? (value as number) : undefined;

const XAI_TICKS_PER_USD = 1e10;

function usdIn({ cost, cost_details, is_byok, cost_in_usd_ticks }: Fields): number | undefined {
  const ticks = amount(cost_in_usd_ticks);
  if (ticks !== undefined) return ticks / XAI_TICKS_PER_USD;
  const usd = amount(fieldsOf(cost).total_cost ?? cost);
  if (!is_byok) return usd;
  // With the user's own key, OpenRouter's `cost` is only its fee.
  const upstream = amount(fieldsOf(cost_details).upstream_inference_cost);
  return upstream === undefined ? undefined : upstream + (usd ?? 0);
}

export type Bill = Pick<Reply, 'serviceTier' | 'usd'>;

/** What a body or a chunk says of its price, with no field for what it does not say. */
export function billIn({ service_tier, usage }: Fields): Bill {
  const usd = usdIn(fieldsOf(usage));
  const serviceTier = stringOf(service_tier);
  return { ...(serviceTier ? { serviceTier } : undefined), ...(usd === undefined ? undefined : { usd }) };
}

/** What a reply's headers know better than its body. */
export function billInHeaders(headers: Headers | undefined): Bill & Pick<Reply, 'model'> {
  // LiteLLM says 0 for a stream, and where it knows no price.
  const usd = amount(Number(headers?.get?.('x-litellm-response-cost')));
  // The body of Azure's Responses API names only the deployment.
  const model = headers?.get?.('x-ms-served-model');
  return { ...(usd ? { usd } : undefined), ...(model ? { model } : undefined) };
}
