import type { FinishReason } from '../../model/model.js';
import type { Billed } from '../../scope/usage.js';
import { type Fields, fieldsOf, listOf, parseJson, stringOf } from '../../values/json.js';
import { BlockReader, countOf } from '../blocks/reader.js';
import { ReplyFault } from '../wire/failure.js';

const FINISH_REASONS = new Map<unknown, FinishReason>([
  ['max_tokens', 'length'],
  ['model_context_window_exceeded', 'length'],
  ['refusal', 'refusal'],
]);

/** The server's own further calls, which the totals leave out. */
const BILLED_APART = ['compaction', 'advisor_message'];

/** Anthropic's `input_tokens` leave out those of the cache. */
export function anthropicUsage(usage: Fields): Billed {
  const calls = [usage, ...listOf(usage.iterations).filter(({ type }) => BILLED_APART.includes(stringOf(type)))];
  const sum = (pick: (call: Fields) => unknown): number => calls.reduce((all, call) => all + countOf(pick(call)), 0);
  const read = sum((call) => call.cache_read_input_tokens);
  const written = sum((call) => call.cache_creation_input_tokens);
  return {
    inputTokens: sum((call) => call.input_tokens) + read + written,
    outputTokens: sum((call) => call.output_tokens),
    cacheReadTokens: read || undefined,
    cacheWriteTokens: written || undefined,
    cacheWrite1hTokens: sum((call) => fieldsOf(call.cache_creation).ephemeral_1h_input_tokens) || undefined,
    reasoningTokens: countOf(fieldsOf(usage.output_tokens_details).thinking_tokens) || undefined,
    searches: countOf(fieldsOf(usage.server_tool_use).web_search_requests) || undefined,
  };
}

/** Reads the Messages API. */
export class AnthropicReader extends BlockReader {
  /** A stream's counts are running totals, and each event has only some of them. */
  readonly #usage: Fields = {};
  readonly #blockAt = new Map<unknown, Fields>();
  #input = '';

  whole(response: unknown): void {
    const message = fieldsOf(response);
    if (message.error) throw ReplyFault.reported(response);
    if (!Array.isArray(message.content)) throw ReplyFault.unreadable(response);
    this.#open(message);
    for (const block of listOf(message.content)) this.#add(block);
    this.#close(message.stop_reason ?? 'end_turn', {});
  }

  chunk(chunk: unknown): void {
    const { type, message, index, content_block, delta, usage } = fieldsOf(chunk);
    const block = this.#blockAt.get(index) ?? {};
    if (type === 'error') throw ReplyFault.reported(chunk);
    if (type === 'message_start') this.#open(fieldsOf(message));
    else if (type === 'content_block_start') this.#blockAt.set(index, this.#add(fieldsOf(content_block)));
    else if (type === 'content_block_delta') this.#grow(block, fieldsOf(delta));
    else if (type === 'message_delta') this.#close(fieldsOf(delta).stop_reason, fieldsOf(usage));
    else if (type === 'content_block_stop' && this.#input) {
      block.input = parseJson(this.#input) ?? {};
      this.#input = '';
    }
  }

  #open({ id, model, usage }: Fields): void {
    this.note('id', id);
    this.note('model', model);
    Object.assign(this.#usage, usage);
  }

  #add(given: Fields): Fields {
    const block = { ...given };
    this.blocks.push(block);
    this.heard(block.text ?? block.thinking, block.type === 'text');
    return block;
  }

  #grow(block: Fields, delta: Fields): void {
    this.#input += stringOf(delta.partial_json);
    for (const key of ['text', 'thinking', 'signature']) {
      if (key in delta) block[key] = stringOf(block[key]) + stringOf(delta[key]);
    }
    this.heard(delta.text ?? delta.thinking ?? delta.partial_json, 'text' in delta);
  }

  // The usage counts only from here on: that of the first event has next to none of the output.
  #close(reason: unknown, usage: Fields): void {
    for (const [key, value] of Object.entries(usage)) this.#usage[key] = value ?? this.#usage[key];
    this.context.progress.usage = anthropicUsage(this.#usage);
    this.note('serviceTier', this.#usage.service_tier);
    if (reason) this.finish = FINISH_REASONS.get(reason) ?? 'stop';
  }
}
