// What differs between the endpoints that `instrument` covers.
import type { ModelCall } from '../../../model/call.js';
import type { Reply } from '../../../model/model.js';
import { canonical, type Fields, fieldsOf, isFields, listOf, parseJson, stringOf } from '../../../values/json.js';
import type { Message } from '../../../values/message.js';
import { ChatReader } from '../chat-reply.js';
import { ReplyFault } from '../failure.js';
import { type ReaderContext, type ReplyReader, textOf, usageOf } from '../reader.js';
import { ResponsesReader } from '../responses-reply.js';

export interface Endpoint {
  readonly operation: ModelCall['operation'];
  readonly api: 'chat' | 'responses' | undefined;
  /** The prompt as chat messages, which spans show and budgets measure. */
  messagesOf(body: Fields): Message[];
  /** The fields that hold the prompt, for messages that a link has changed. */
  promptOf(messages: readonly Message[], body: Fields): Fields;
  readerFor(context: ReaderContext, body: Fields): ReplyReader;
}

/** Reads a body that holds no text: embeddings, or the receipt for a response that is made in the background. */
class ReceiptReader implements ReplyReader {
  finished = false;
  #body: Fields = {};

  constructor(private readonly context: ReaderContext) {}

  whole(response: unknown): void {
    this.#body = fieldsOf(response);
    this.context.progress.usage = usageOf(this.#body.usage);
    if (this.#body.error) throw ReplyFault.reported(response);
    this.finished = true;
  }

  chunk(chunk: unknown): void {
    throw ReplyFault.unreadable(chunk);
  }

  reply(): Reply {
    if (!this.finished) throw ReplyFault.cut();
    return {
      text: '',
      toolCalls: [],
      finishReason: 'stop',
      message: { role: 'assistant', content: '' },
      usage: this.context.progress.usage,
      id: stringOf(this.#body.id) || undefined,
      model: stringOf(this.#body.model) || undefined,
    };
  }
}

function chatPart(part: Fields): Fields {
  if (typeof part.text === 'string') return { type: 'text', text: part.text };
  if (part.type === 'input_image') return { type: 'image_url', image_url: { url: '', detail: part.detail } };
  if (part.type !== 'input_file') return part;
  // A budget reads the data. It is not enumerable, since the call's key has a digest of it already.
  return { type: 'file', file: Object.defineProperty({}, 'file_data', { value: part.file_data }) };
}

const chatContent = (content: unknown): unknown =>
  Array.isArray(content) ? listOf(content).map(chatPart) : stringOf(content);

function chatTurn(item: Fields): Fields {
  const { type, role, content, call_id, name, output } = item;
  if (typeof role === 'string') return { role, content: chatContent(content) };
  if (type === 'function_call_output') return { role: 'tool', tool_call_id: call_id, content: chatContent(output) };
  if (type !== 'function_call') return { role: 'assistant', content: JSON.stringify(item) };
  const call = { id: call_id, type: 'function', function: { name, arguments: item.arguments } };
  return { role: 'assistant', content: '', tool_calls: [call] };
}

function responsesMessages({ instructions, input }: Fields): Message[] {
  const turns = typeof input === 'string' ? [{ role: 'user', content: input }] : listOf(input).map(chatTurn);
  const system = instructions ? [{ role: 'system', content: chatContent(instructions) }] : [];
  return [...system, ...turns] as unknown as Message[];
}

/** `parts` as the caller wrote them, with the texts that `content` now has. */
function withTexts(parts: unknown, content: Message['content']): unknown {
  if (!Array.isArray(parts) || !Array.isArray(content) || parts.length !== content.length) return textOf(content);
  return content.map((part, index) => (part.type === 'text' ? { ...parts[index], text: part.text } : parts[index]));
}

/** The item of a Responses request that a changed turn stands for. `item` is the one that it was made of, if known. */
function itemOf(message: Message, item: Fields = {}): Fields {
  const [call] = listOf(fieldsOf(message).tool_calls);
  if (call) return { ...item, type: 'function_call', call_id: call.id, ...fieldsOf(call.function) };
  if (message.role === 'tool') {
    const output = withTexts(item.output, message.content);
    return { ...item, type: 'function_call_output', call_id: message.tool_call_id, output };
  }
  const own = item.type && item.role === undefined ? parseJson(textOf(message.content)) : undefined;
  return isFields(own) ? own : { role: message.role, content: withTexts(item.content, message.content) };
}

function responsesPrompt(messages: readonly Message[], body: Fields): Fields {
  const hasInstructions = Boolean(body.instructions) && messages[0]?.role === 'system';
  const turns = messages.slice(Number(hasInstructions));
  const items = listOf(body.input);
  const unchanged = new Map(items.map((item) => [canonical(chatTurn(item)), item]));
  const input = turns.map((turn, index) => {
    const item = turns.length === items.length ? items[index] : unchanged.get(canonical(turn));
    return item && canonical(chatTurn(item)) === canonical(turn) ? item : itemOf(turn, item);
  });
  return { instructions: hasInstructions ? textOf(messages[0]?.content) : undefined, input };
}

function embeddingsPrompt(messages: readonly Message[], body: Fields): Fields {
  const texts = messages.map(({ content }) => textOf(content));
  // Lists of tokens stay so, unless the link has changed them.
  if (canonical(messages) === canonical(embeddingsMessages(body))) return { input: body.input };
  return { input: typeof body.input === 'string' && texts.length === 1 ? texts[0] : texts };
}

// An input is a text or a list of tokens, and the body holds one input or a list of them.
function embeddingsMessages({ input }: Fields): Message[] {
  const inputs: unknown[] = Array.isArray(input) && typeof input[0] !== 'number' ? input : [input];
  return inputs.map((one) => ({ role: 'user', content: String(one) }));
}

export const ENDPOINTS: ReadonlyMap<string, Endpoint> = new Map<string, Endpoint>([
  [
    '/chat/completions',
    {
      operation: 'chat',
      api: 'chat',
      messagesOf: ({ messages }) => listOf(messages) as unknown as Message[],
      promptOf: (messages) => ({ messages }),
      readerFor: (context) => new ChatReader(context),
    },
  ],
  [
    '/responses',
    {
      operation: 'chat',
      api: 'responses',
      messagesOf: responsesMessages,
      promptOf: responsesPrompt,
      readerFor: (context, { background, stream }) =>
        background && !stream ? new ReceiptReader(context) : new ResponsesReader(context),
    },
  ],
  [
    '/embeddings',
    {
      operation: 'embeddings',
      api: undefined,
      messagesOf: embeddingsMessages,
      promptOf: embeddingsPrompt,
      readerFor: (context) => new ReceiptReader(context),
    },
  ],
]);
