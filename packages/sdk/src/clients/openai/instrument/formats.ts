// The formats of the OpenAI endpoints that `instrument` covers.
import { canonical, type Fields, fieldsOf, isFields, listOf, parseJson, stringOf } from '../../../values/json.js';
import type { Message } from '../../../values/message.js';
import type { Format } from '../../direct/format.js';
import { wantsUsage } from '../../direct/request.js';
import { textOf } from '../../wire/reader.js';
import { ReceiptReader } from '../../wire/receipt.js';
import { ChatReader } from '../chat-reply.js';
import { completionOf, responseOf } from '../completion.js';
import { inputPart, itemsOf } from '../request.js';
import { ResponsesReader } from '../responses-reply.js';

// A symbol, so that it follows a link's copy of a turn or a part, and is never sent or recorded.
const SOURCE = Symbol('source');

type Marked = Fields & { readonly [SOURCE]?: Fields };

const markedBy = (convert: (source: Fields) => Fields, sources: unknown): Marked[] =>
  listOf(sources).map((source) => ({ ...convert(source), [SOURCE]: source }));

function chatPart(part: Fields): Fields {
  if (typeof part.text === 'string') return { type: 'text', text: part.text };
  if (part.type === 'input_image') return { type: 'image_url', image_url: { url: '', detail: part.detail } };
  if (part.type !== 'input_file') return part;
  // A budget reads the data. It is not enumerable, since the call's key has a digest of it already.
  return { type: 'file', file: Object.defineProperty({}, 'file_data', { value: part.file_data }) };
}

const chatContent = (content: unknown): unknown =>
  Array.isArray(content) ? markedBy(chatPart, content) : stringOf(content);

function chatTurn(item: Fields): Fields {
  const { type, role, content, call_id, name, output } = item;
  if (typeof role === 'string') return { role, content: chatContent(content) };
  if (type === 'function_call_output') return { role: 'tool', tool_call_id: call_id, content: chatContent(output) };
  if (type !== 'function_call') return { role: 'assistant', content: JSON.stringify(item) };
  const call = { id: call_id, type: 'function', function: { name, arguments: item.arguments } };
  return { role: 'assistant', content: '', tool_calls: [call] };
}

function responsesMessages({ instructions, input }: Fields): Message[] {
  const turns = typeof input === 'string' ? [{ role: 'user', content: input }] : markedBy(chatTurn, input);
  const system = instructions ? [{ role: 'system', content: chatContent(instructions) }] : [];
  return [...system, ...turns] as unknown as Message[];
}

/** What the caller wrote for `made`: by its mark or, if a link has built it anew, by what stood in its place. */
function sourceOf(made: Fields, inPlace: unknown, key: 'role' | 'type'): Fields | undefined {
  const [marked, other] = [made as Marked, fieldsOf(inPlace) as Marked];
  return marked[SOURCE] ?? (other[key] === made[key] ? other[SOURCE] : undefined);
}

/** The content of an item, for that of a turn which was `before` until a link changed it. */
function contentOf(content: unknown, before: unknown): unknown {
  if (!Array.isArray(content)) return content;
  const earlier = listOf(before).length === content.length ? listOf(before) : [];
  return listOf(content).map((part, index) => {
    const source = sourceOf(part, earlier[index], 'type');
    if (source && part.type === 'text') return { ...source, text: part.text };
    return source && canonical(chatPart(source)) === canonical(part) ? source : inputPart(part);
  });
}

/** The items of a Responses request that a turn stands for. They keep what chat messages have no place for. */
function itemsFor(turn: Fields, inPlace: Fields | undefined): readonly Fields[] {
  const item = sourceOf(turn, inPlace, 'role');
  if (!item) return itemsOf(turn);
  const before = chatTurn(item);
  if (canonical(before) === canonical(turn)) return [item];
  if (turn.role === 'tool')
    return [{ ...item, call_id: turn.tool_call_id, output: contentOf(turn.content, before.content) }];
  if (item.role) return [{ ...item, role: turn.role, content: contentOf(turn.content, before.content) }];
  const made = itemsOf(turn);
  if (item.type === 'function_call') {
    const call = made.find(({ call_id }) => call_id === item.call_id) ?? made.find(({ type }) => type === item.type);
    return made.map((one) => (one === call ? { ...item, ...one } : one));
  }
  const own = parseJson(textOf(turn.content));
  return isFields(own) ? [own] : made;
}

function responsesPrompt(messages: readonly Message[], body: Fields): Fields {
  const before = listOf(responsesMessages(body));
  const turns = listOf(messages).map((turn, index) => ({
    turn,
    inPlace: before.length === messages.length ? before[index] : undefined,
  }));
  const first = body.instructions && messages[0]?.role === 'system' ? turns.shift() : undefined;
  const input = turns.flatMap(({ turn, inPlace }) => itemsFor(turn, inPlace));
  return { instructions: first && textOf(first.turn.content), input };
}

function embeddingsPrompt(messages: readonly Message[], body: Fields): Fields {
  const texts = messages.map(({ content }) => textOf(content));
  return { input: typeof body.input === 'string' && texts.length === 1 ? texts[0] : texts };
}

// An input is a text or a list of tokens, and the body holds one input or a list of them.
function embeddingsMessages({ input }: Fields): Message[] {
  const inputs: unknown[] = Array.isArray(input) && typeof input[0] !== 'number' ? input : [input];
  return inputs.map((one) => ({ role: 'user', content: String(one) }));
}

function describe({ tools, response_format, text }: Fields): ReturnType<Format['describe']> {
  const { type } = fieldsOf(response_format ?? fieldsOf(text).format);
  return {
    tools: Array.isArray(tools)
      ? listOf(tools).map((tool) => ({ ...fieldsOf(tool.function ?? tool), type: tool.type }))
      : undefined,
    isJson: type === 'json_schema' || type === 'json_object',
  };
}

const COMMON = { promptFields: ['messages', 'instructions', 'input'], describe };

export const OPENAI_FORMATS = {
  '/chat/completions': {
    ...COMMON,
    operation: 'chat',
    api: 'chat',
    messagesOf: ({ messages }) => listOf(messages) as unknown as Message[],
    promptOf: (messages) => ({ messages }),
    readerFor: (context) => new ChatReader(context),
    written: (reply, body) => completionOf(reply, stringOf(body.model), Boolean(body.stream), wantsUsage(body)),
  },
  '/responses': {
    ...COMMON,
    operation: 'chat',
    api: 'responses',
    messagesOf: responsesMessages,
    promptOf: responsesPrompt,
    readerFor: (context, { background, stream }) =>
      background && !stream ? new ReceiptReader(context) : new ResponsesReader(context),
    written: (reply, body) => responseOf(reply, stringOf(body.model), Boolean(body.stream)),
  },
  '/embeddings': {
    ...COMMON,
    operation: 'embeddings',
    messagesOf: embeddingsMessages,
    promptOf: embeddingsPrompt,
    readerFor: (context) => new ReceiptReader(context),
  },
} satisfies Record<string, Format>;
