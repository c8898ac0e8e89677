// What differs between the endpoints that `instrument` covers.
import type { Message } from '../../core/settings.js';
import type { ModelCall, Reply } from '../call.js';
import { ChatReader } from '../wires/chat-reply.js';
import { ReplyFault } from '../wires/failure.js';
import {
  type Fields,
  fieldsOf,
  listOf,
  type ReaderContext,
  type ReplyReader,
  stringOf,
  usageOf,
} from '../wires/reader.js';
import { ResponsesReader } from '../wires/responses-reply.js';

export interface Endpoint {
  readonly operation: ModelCall['operation'];
  readonly api: 'chat' | 'responses' | undefined;
  /** The prompt as chat messages, which spans show and budgets measure. */
  messagesOf(body: Fields): Message[];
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
      readerFor: (context) => new ChatReader(context),
    },
  ],
  [
    '/responses',
    {
      operation: 'chat',
      api: 'responses',
      messagesOf: responsesMessages,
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
      readerFor: (context) => new ReceiptReader(context),
    },
  ],
]);
