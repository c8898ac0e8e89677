// Anthropic's Messages API.
import type { FinishReason, RawReply, Reply } from '../../model/model.js';
import { type Fields, fieldsOf, listOf, parseJson, stringOf } from '../../values/json.js';
import { mediaOfPart, partOfMedia } from '../blocks/media.js';
import {
  type Blocks,
  contentOf,
  messagesOfTurns,
  type Piece,
  partsOf,
  turnsIn,
  turnsOf,
  writeBlocks,
} from '../blocks/turns.js';
import type { Format } from '../direct/format.js';
import { AnthropicReader } from './reader.js';
import { thinkingWithin } from './thinking.js';

function partOf(block: Fields): Fields | undefined {
  const { type, media_type, data, url, file_id } = fieldsOf(block.source);
  if (block.type === 'text') return { type: 'text', text: stringOf(block.text) };
  if (block.type === 'document' && type === 'text') return { type: 'text', text: stringOf(data) };
  if ((block.type !== 'image' && block.type !== 'document') || type === 'content') return undefined;
  const mediaType = stringOf(media_type) || (block.type === 'image' ? 'image/*' : 'application/pdf');
  return partOfMedia({
    mediaType,
    data: stringOf(data) || undefined,
    url: stringOf(url) || undefined,
    id: stringOf(file_id) || undefined,
  });
}

function blockOf(part: Fields, source: Fields = {}): Fields {
  if (source.type === 'document') return { ...source, source: { ...fieldsOf(source.source), data: part.text } };
  const media = mediaOfPart(part);
  if (!media) return { ...source, ...part };
  const { mediaType, data, url, id } = media;
  const where = data
    ? { type: 'base64', media_type: mediaType, data }
    : url
      ? { type: 'url', url }
      : { type: 'file', file_id: id };
  return { type: mediaType.startsWith('image') ? 'image' : 'document', source: where };
}

function read(block: Fields): Piece | undefined {
  const { type, id, name, input, tool_use_id, content } = block;
  if (type === 'tool_use')
    return { call: { id: stringOf(id), name: stringOf(name), arguments: JSON.stringify(input ?? {}) } };
  if (type === 'tool_result') {
    return {
      result: { id: stringOf(tool_use_id), content: contentOf(partsOf(content).map((own) => partOf(own) ?? own)) },
    };
  }
  const part = partOf(block);
  return part && { part };
}

function write(piece: Piece, source: Fields): Fields {
  if ('part' in piece) return blockOf(piece.part, source);
  if ('call' in piece) {
    const { id, name, arguments: input } = piece.call;
    return { ...source, type: 'tool_use', id, name, input: parseJson(input) ?? {} };
  }
  const { id, content } = piece.result;
  const told = typeof content === 'string' ? content : content.map((part) => blockOf(part));
  return { ...source, type: 'tool_result', tool_use_id: id, content: told };
}

const BLOCKS: Blocks = { read, write, resultRole: 'user' };

const STOP_REASONS: Readonly<Record<FinishReason, string>> = {
  stop: 'end_turn',
  tool_calls: 'tool_use',
  length: 'max_tokens',
  content_filter: 'refusal',
  refusal: 'refusal',
};

function written(reply: Reply, { model, stream }: Fields): RawReply {
  const content = writeBlocks(BLOCKS, reply);
  const usage = { input_tokens: reply.usage?.inputTokens ?? 0, output_tokens: reply.usage?.outputTokens ?? 0 };
  const ending = { stop_reason: STOP_REASONS[reply.finishReason], stop_sequence: null };
  const head = { id: reply.id ?? '', type: 'message', role: 'assistant', model: reply.model ?? model, usage };
  if (!stream) return { body: { ...head, content, ...ending } };
  const blockEvents = content.flatMap(({ text, input, ...block }, index) => {
    const isText = block.type === 'text';
    const delta = isText
      ? { type: 'text_delta', text }
      : { type: 'input_json_delta', partial_json: JSON.stringify(input) };
    return [
      { type: 'content_block_start', index, content_block: { ...block, ...(isText ? { text: '' } : { input: {} }) } },
      { type: 'content_block_delta', index, delta },
      { type: 'content_block_stop', index },
    ];
  });
  const start = { type: 'message_start', message: { ...head, content: [], stop_reason: null } };
  return { events: [start, ...blockEvents, { type: 'message_delta', delta: ending, usage }, { type: 'message_stop' }] };
}

export const anthropicFormat: Format = {
  operation: 'chat',
  provider: 'anthropic',
  promptFields: ['system', 'messages'],
  messagesOf: ({ system, messages }) =>
    messagesOfTurns(BLOCKS, turnsIn([system && { role: 'system', content: system }, ...listOf(messages)])),
  promptOf(messages, body) {
    const turns = turnsOf(BLOCKS, messages, this.messagesOf(body));
    const start = Math.max(
      0,
      turns.findIndex(({ role }) => role !== 'system'),
    );
    return {
      system: start > 0 ? turns.slice(0, start).flatMap(({ blocks }) => blocks) : undefined,
      messages: turns.slice(start).map(({ role, blocks, source }) => ({ ...source, role, content: blocks })),
    };
  },
  describe: ({ tools, output_config, output_format }) => ({
    tools: tools
      ? listOf(tools).map((tool) => ({ type: 'function', ...tool, parameters: tool.input_schema }))
      : undefined,
    isJson: Boolean(fieldsOf(output_config).format ?? output_format),
  }),
  own(body, given) {
    const { budget_tokens: asked } = fieldsOf(body.thinking);
    if (typeof asked !== 'number' || body.max_tokens === given.max_tokens) return body;
    const budget_tokens = thinkingWithin(Number(body.max_tokens), asked);
    return { ...body, thinking: budget_tokens ? { ...fieldsOf(body.thinking), budget_tokens } : undefined };
  },
  readerFor: (context) => new AnthropicReader(context, BLOCKS),
  written,
};
