import type { FinishReason, Reply } from '../../model/model.js';
import type { Billed } from '../../scope/usage.js';
import { type Fields, fieldsOf, listOf, parseJson, stringOf } from '../../values/json.js';
import { anthropicUsage } from '../anthropic/reader.js';
import { BlockReader, countOf } from '../blocks/reader.js';
import { BLOCKS } from '../blocks/turns.js';
import { finishOf, hasBrokenOff } from '../gemini/finish.js';
import { geminiUsage } from '../gemini/reader.js';
import { ReplyFault } from '../wire/failure.js';
import { billIn } from '../wire/reader.js';

const FINISH_REASONS: Readonly<Record<string, FinishReason>> = { length: 'length', 'content-filter': 'content_filter' };

/** The totals are inclusive, but for the input that Gemini's own tools add. Only the provider's own usage has what else a price rests on. */
function usageOf({ inputTokens, outputTokens, raw }: Fields): Billed {
  const own = fieldsOf(raw);
  if (own.promptTokenCount) return geminiUsage(own);
  const [input, output] = [fieldsOf(inputTokens), fieldsOf(outputTokens)];
  return {
    ...anthropicUsage(own),
    // The second is that of Gemini's Interactions API.
    inputTokens: Math.max(countOf(input.total), countOf(own.total_input_tokens) + countOf(own.total_tool_use_tokens)),
    outputTokens: countOf(output.total),
    cacheReadTokens: countOf(input.cacheRead) || undefined,
    cacheWriteTokens: countOf(input.cacheWrite) || undefined,
    reasoningTokens: countOf(output.reasoning) || undefined,
  };
}

/** Reads what a language model of the AI SDK gives, into the parts that its next prompt takes. */
export class PartReader extends BlockReader {
  readonly #growing = new Map<string, Fields>();
  /** The arguments of each tool call as the model wrote them, which need not be JSON. */
  readonly #written = new Map<unknown, string>();
  /** A stream goes on after an error, and may yet tell its usage. */
  #fault: ReplyFault | undefined;

  whole(result: unknown): void {
    const { content, response } = fieldsOf(result);
    this.chunk({ ...fieldsOf(response), type: 'response-metadata' });
    for (const part of listOf(content)) this.#add(part);
    this.#close(fieldsOf(result), true);
  }

  chunk(chunk: unknown): void {
    const part = fieldsOf(chunk);
    const [, kind] = /^(text|reasoning)-(?:start|delta|end)$/.exec(stringOf(part.type)) ?? [];
    if (kind) this.#grow(kind, part);
    else if (part.type === 'error') this.#fault ??= ReplyFault.reported(part.error);
    else if (part.type === 'tool-input-delta') this.heard(part.delta, false);
    else if (part.type === 'finish') this.#close(part, false);
    else if (part.type !== 'response-metadata') this.#add(part);
    else {
      this.note('id', part.id);
      this.note('model', part.modelId);
    }
  }

  override reply(): Reply {
    if (this.#fault) throw this.#fault;
    const reply = super.reply();
    const toolCalls = reply.toolCalls.map((call) => ({ ...call, arguments: this.#written.get(call.id) || '{}' }));
    // A signature or an item's id must go back with its part.
    const isSigned = this.blocks.some(({ providerOptions }) => providerOptions);
    return { ...reply, toolCalls, message: { ...reply.message, ...(isSigned && { [BLOCKS]: this.blocks }) } };
  }

  #add({ providerMetadata, result, isError, ...part }: Fields): void {
    const block: Fields = { ...part, providerOptions: providerMetadata };
    if (part.type === 'tool-call') {
      this.#written.set(part.toolCallId, stringOf(part.input).trim());
      block.input = fieldsOf(parseJson(stringOf(part.input)));
    } else if (part.type === 'tool-result') block.output = { type: isError ? 'error-json' : 'json', value: result };
    else if (part.type === 'text' || part.type === 'reasoning') this.heard(part.text, part.type === 'text');
    else return;
    this.blocks.push(block);
  }

  #grow(type: string, { id, delta, providerMetadata }: Fields): void {
    const key = `${type} ${id}`;
    const block = this.#growing.get(key) ?? { type, text: '' };
    if (!this.#growing.has(key)) this.blocks.push(block);
    this.#growing.set(key, block);
    block.text += stringOf(delta);
    if (providerMetadata) block.providerOptions = providerMetadata;
    this.heard(delta, type === 'text');
  }

  #close({ finishReason, usage, providerMetadata }: Fields, isWhole: boolean): void {
    const { unified, raw } = fieldsOf(finishReason);
    // A provider ends its stream with a `finish` of its own making even where the server's broke off.
    if (!isWhole && unified === 'other' && raw === undefined) return;
    const counts = usageOf(fieldsOf(usage));
    if (counts.inputTokens + counts.outputTokens > 0) this.context.progress.usage = counts;
    // Google's provider calls most of Gemini's reasons `other`, as others do a reason that they do not know.
    const isGemini = Object.keys(fieldsOf(providerMetadata)).some((key) => /^(google|vertex)/.test(key));
    const geminiReason = isGemini && unified === 'other' ? stringOf(raw) : '';
    if (unified === 'error' || hasBrokenOff(geminiReason, this.context.request, true))
      this.#fault ??= ReplyFault.reported({ message: `Finish reason: ${raw ?? unified}` });
    const own = fieldsOf(fieldsOf(usage).raw);
    Object.assign(this.about, billIn({ service_tier: own.service_tier, usage: own }));
    for (const told of Object.values(fieldsOf(providerMetadata)).map(fieldsOf)) {
      // Vercel's gateway gives its cost as a string.
      const cost = told.cost === undefined ? undefined : { cost: Number(told.cost) };
      Object.assign(this.about, billIn({ service_tier: told.serviceTier, usage: cost ?? told.usage }));
    }
    this.finish = raw === 'refusal' ? raw : (FINISH_REASONS[stringOf(unified)] ?? finishOf(geminiReason));
  }
}
