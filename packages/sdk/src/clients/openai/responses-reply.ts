import type { FinishReason, Reply } from '../../model/model.js';
import { wordsOf } from '../../model/report.js';
import { type Fields, fieldsOf, listOf, stringOf } from '../../values/json.js';
import type { Message } from '../../values/message.js';
import { ReplyFault } from '../wire/failure.js';
import { billIn, RESPONSE_ITEMS, type ReaderContext, type ReplyReader, textOf, usageOf } from '../wire/reader.js';
import { Answer } from './answer.js';
import { ToolCalls } from './tool-calls.js';

const LAST_EVENTS = new Set(['response.completed', 'response.incomplete', 'response.failed']);

function finishReason({ status, incomplete_details }: Fields, refused: boolean, hasCalls: boolean): FinishReason {
  if (refused) return 'refusal';
  if (status !== 'incomplete') return hasCalls ? 'tool_calls' : 'stop';
  return fieldsOf(incomplete_details).reason === 'content_filter' ? 'content_filter' : 'length';
}

// With nothing stored on the server, a reasoning item without its content is an id that leads nowhere.
const canSendBack = ({ type, encrypted_content, content }: Fields): boolean =>
  type !== 'reasoning' || Boolean(encrypted_content) || listOf(content).length > 0;

/** Reads the Responses API. */
export class ResponsesReader implements ReplyReader {
  readonly #answer: Answer;
  /** Items as they were streamed, for a server whose last event does not repeat them. */
  readonly #items: Fields[] = [];
  #response: Fields | undefined;

  constructor(private readonly context: ReaderContext) {
    this.#answer = new Answer(context);
  }

  get finished(): boolean {
    return this.#response !== undefined;
  }

  whole(body: unknown): void {
    const response = fieldsOf(body);
    const searches = listOf(response.output).filter(({ type }) => type === 'web_search_call').length;
    this.context.progress.usage = usageOf(response.usage, searches);
    const { error, status = 'completed', output } = response;
    if (error) throw ReplyFault.reported({ error });
    if (status !== 'completed' && status !== 'incomplete')
      throw ReplyFault.reported({ message: `Status: ${wordsOf(status)}` });
    if (!Array.isArray(output) && this.#items.length === 0) throw ReplyFault.unreadable(body);
    this.#response = response;
  }

  chunk(chunk: unknown): void {
    const { type, delta, item, response, error } = fieldsOf(chunk);
    if (type === 'error' || error) throw ReplyFault.reported(chunk);
    if (type === 'response.output_text.delta') this.#answer.add(stringOf(delta));
    else if (type === 'response.output_item.done') this.#items.push(fieldsOf(item));
    else if (LAST_EVENTS.has(stringOf(type))) this.whole(response);
    else this.context.progress.received += stringOf(delta).length;
  }

  reply(): Reply {
    const response = this.#response;
    if (!response) throw ReplyFault.cut();
    const listed = listOf(response.output);
    const items = listed.length > 0 ? listed : this.#items;
    const parts = items.flatMap(({ type, content }) => (type === 'message' ? listOf(content) : []));
    if (this.#answer.raw === '') this.#answer.add(textOf(parts));
    const text = this.#answer.end();
    const refusal = parts.map((part) => stringOf(part.refusal)).join('');
    // The deltas of a stream have been counted already.
    const toolCalls = new ToolCalls({ ...this.context, progress: { ...this.context.progress } });
    for (const item of items)
      if (item.type === 'function_call') toolCalls.addWhole({ id: item.call_id, function: item });
    const { calls, sentBack } = toolCalls.end();
    const message: Fields = { role: 'assistant', content: this.#answer.raw };
    if (calls.length > 0) message.tool_calls = sentBack;
    if (items.some(({ type }) => type === 'reasoning') && items.every(canSendBack)) message[RESPONSE_ITEMS] = items;
    return {
      text: refusal || text,
      toolCalls: calls,
      finishReason: finishReason(response, refusal !== '', calls.length > 0),
      message: message as unknown as Message,
      usage: this.context.progress.usage,
      id: stringOf(response.id) || undefined,
      model: stringOf(response.model) || undefined,
      ...billIn(response),
    };
  }
}
