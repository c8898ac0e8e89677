import type { FinishReason, Reply } from '../../model/model.js';
import { wordsOf } from '../../model/report.js';
import { type Fields, fieldsOf, isFields, listOf, stringOf } from '../../values/json.js';
import type { Message } from '../../values/message.js';
import { hasBrokenOff } from '../gemini/finish.js';
import { ReplyFault } from '../wire/failure.js';
import { type Bill, billIn, type ReaderContext, type ReplyReader, textOf, usageOf } from '../wire/reader.js';
import { Answer } from './answer.js';
import { ToolCalls } from './tool-calls.js';

const CUT_SHORT = /length|max_(output_)?tokens|context_window|^continuation$/;
const FILTERED = /content_filter|guardrail|safety|recitation|prohibited|blocklist|sensitive|spii/;
const BROKEN_OFF = /error|abort|cancel|insufficient_system_resource|malformed/;

const READ_APART = new Set([
  'role',
  'content',
  'refusal',
  'tool_calls',
  'function_call',
  'annotations',
  'audio',
  'index',
]);
const REASONING_TEXTS = new Set(['reasoning_content', 'reasoning', 'reasoning_text']);

/** OpenRouter streams each block of `reasoning_details` in pieces, and wants whole blocks back. */
function addDetails(blocks: Fields[], pieces: readonly Fields[]): Fields[] {
  for (const piece of pieces) {
    const last = blocks.at(-1);
    const key = piece.type === 'reasoning.summary' ? 'summary' : 'text';
    if (!last || last.type !== piece.type || last.index !== piece.index || 'data' in piece) {
      blocks.push({ ...piece });
      continue;
    }
    last[key] = stringOf(last[key]) + stringOf(piece[key]);
    if (piece.signature) last.signature = piece.signature;
  }
  return blocks;
}

/** Reads Chat Completions. */
export class ChatReader implements ReplyReader {
  fingerprint = '';
  readonly #answer: Answer;
  /** The provider's own fields of the turn. */
  #extra: Map<string, unknown> | undefined;
  #toolCalls: ToolCalls | undefined;
  #hasContent = false;
  #refusal = '';
  #finish = '';
  #id = '';
  #model = '';
  readonly #bill: Bill = {};

  constructor(private readonly context: ReaderContext) {
    this.#answer = new Answer(context);
  }

  get finished(): boolean {
    return this.#finish !== '';
  }

  whole(response: unknown): void {
    const choice = this.#choiceOf(response);
    if (!isFields(choice?.message) && !choice?.finish_reason) throw ReplyFault.unreadable(response);
    this.#add(fieldsOf(choice.message), true);
    this.#finishWith(choice.finish_reason || 'stop');
  }

  chunk(chunk: unknown): void {
    const choice = this.#choiceOf(chunk);
    if (!choice) return;
    this.#add(fieldsOf(choice.delta ?? choice.message), false);
    if (choice.finish_reason) this.#finishWith(choice.finish_reason);
  }

  reply(): Reply {
    if (!this.finished) throw ReplyFault.cut();
    const text = this.#answer.end();
    const { calls = [], sentBack } = this.#toolCalls?.end() ?? {};
    // Servers differ on whether a turn with only tool calls has `null` or no text, and take back what they gave.
    const message: Fields = {
      role: 'assistant',
      content: this.#hasContent || calls.length === 0 ? this.#answer.raw : null,
    };
    for (const [key, value] of this.#extra ?? []) message[key] = value;
    if (calls.length > 0) message.tool_calls = sentBack;
    return {
      text: this.#refusal || text,
      toolCalls: calls,
      finishReason: this.#finishReason(calls.length > 0),
      message: message as unknown as Message,
      usage: this.context.progress.usage,
      id: this.#id || undefined,
      model: this.#model || undefined,
      ...this.#bill,
    };
  }

  #choiceOf(body: unknown): Fields | undefined {
    const fields = fieldsOf(Array.isArray(body) ? body[0] : body);
    const { id, model, usage, choices, error, object, x_groq } = fields;
    const choice = listOf(choices).find(({ index }) => !index);
    const counts = usageOf(usage ?? choice?.usage ?? fieldsOf(x_groq).usage);
    if (counts) this.context.progress.usage = counts;
    if (error || object === 'error') throw ReplyFault.reported(body);
    if (choice?.error) throw ReplyFault.reported(choice);
    this.#id ||= stringOf(id);
    // A router may begin a stream under the name that was asked for.
    this.#model = stringOf(model) || this.#model;
    this.fingerprint ||= stringOf(fields.system_fingerprint);
    Object.assign(this.#bill, billIn(fields));
    return choice;
  }

  #add(turn: Fields, whole: boolean): void {
    const { progress } = this.context;
    for (const key in turn) {
      const value = turn[key];
      if (value === null || READ_APART.has(key) || key === '__proto__') continue;
      this.#extra ??= new Map();
      const before = this.#extra.get(key);
      if (REASONING_TEXTS.has(key) && typeof value === 'string') {
        progress.received += value.length;
        this.#extra.set(key, stringOf(before) + value);
      } else if (key === 'reasoning_details' && !whole) {
        this.#extra.set(key, addDetails(Array.isArray(before) ? before : [], listOf(value)));
      } else this.#extra.set(key, value);
    }
    this.#hasContent ||= turn.content !== undefined && turn.content !== null;
    this.#answer.add(textOf(turn.content));
    this.#refusal += stringOf(turn.refusal);
    progress.received += stringOf(turn.refusal).length;
    const calls = listOf(turn.tool_calls);
    if (calls.length === 0 && isFields(turn.function_call)) calls.push({ function: turn.function_call });
    for (const call of calls) {
      this.#toolCalls ??= new ToolCalls(this.context);
      if (whole) this.#toolCalls.addWhole(call);
      else this.#toolCalls.addDelta(call);
    }
  }

  #finishWith(given: unknown): void {
    const reason = wordsOf(given).toLowerCase();
    // Some servers say `other` of a reply that is whole.
    const isGeminiFault = /gemini/i.test(this.#model) && hasBrokenOff(reason, this.context.request, false);
    if (BROKEN_OFF.test(reason) || isGeminiFault)
      throw ReplyFault.reported({ code: reason, message: `Finish reason: ${reason}` });
    // A closing chunk that says `stop` does not make a cut reply whole.
    if (!CUT_SHORT.test(this.#finish) && !FILTERED.test(this.#finish)) this.#finish = reason;
  }

  #finishReason(hasCalls: boolean): FinishReason {
    if (this.#refusal || this.#finish === 'refusal') return 'refusal';
    if (CUT_SHORT.test(this.#finish)) return 'length';
    if (FILTERED.test(this.#finish)) return 'content_filter';
    return hasCalls ? 'tool_calls' : 'stop';
  }
}
