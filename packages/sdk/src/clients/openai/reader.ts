// What the readers of both wire formats share. They trust no shape: servers send anything.

import type { Reply } from '../../model/model.js';
import type { Billed } from '../../scope/usage.js';
import { fieldsOf, isFields, listOf, stringOf } from '../../values/json.js';
import type { Dialect } from './providers.js';
import type { WireCall } from './wire-call.js';

/** The key under which an assistant turn keeps the Responses API's own items, to be sent back as they came. */
export const RESPONSE_ITEMS = 'response_items';

/** Folds a response, or the chunks of a stream, into a `Reply`. What its methods throw goes to `toModelError`. */
export interface ReplyReader {
  /** Whether the server has said that the reply is over. Usage may still follow. */
  readonly finished: boolean;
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

/** The `usage` of a chat completion, a response or an embedding. All zeros count as none: some servers send that. */
export function usageOf(usage: unknown, searches = 0): Billed | undefined {
  if (!isFields(usage)) return undefined;
  const inputTokens = count(usage.prompt_tokens ?? usage.input_tokens) ?? 0;
  // Gemini counts its thinking in the total alone.
  const outputTokens = Math.max(
    count(usage.completion_tokens ?? usage.output_tokens) ?? 0,
    (count(usage.total_tokens) ?? 0) - inputTokens,
  );
  if (inputTokens + outputTokens === 0) return undefined;
  const input = fieldsOf(usage.prompt_tokens_details ?? usage.input_tokens_details);
  const cacheReadTokens = count(usage.prompt_cache_hit_tokens ?? input.cached_tokens);
  const cacheWriteTokens = count(input.cache_write_tokens);
  const output = fieldsOf(usage.completion_tokens_details ?? usage.output_tokens_details);
  const reasoningTokens = count(output.reasoning_tokens);
  const [audioInputTokens, audioOutputTokens] = [count(input.audio_tokens), count(output.audio_tokens)];
  return {
    inputTokens,
    outputTokens,
    ...(cacheReadTokens ? { cacheReadTokens } : undefined),
    ...(cacheWriteTokens ? { cacheWriteTokens } : undefined),
    ...(reasoningTokens ? { reasoningTokens } : undefined),
    ...(audioInputTokens ? { audioInputTokens } : undefined),
    ...(audioOutputTokens ? { audioOutputTokens } : undefined),
    ...(searches ? { searches } : undefined),
  };
}
