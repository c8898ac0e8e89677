// Gemini's `generateContent`, on Google's API and on Vertex AI.
import type { FinishReason, RawReply, Reply } from '../../model/model.js';
import { type Fields, fieldsOf, isFields, listOf, parseJson, stringOf } from '../../values/json.js';
import { mediaOfPart, partOfMedia } from '../blocks/media.js';
import { type Blocks, messagesOfTurns, type Piece, textPiece, turnsOf, writeBlocks } from '../blocks/turns.js';
import type { Format } from '../direct/format.js';
import { textOf } from '../wire/reader.js';
import { GeminiReader } from './reader.js';

/** The API takes each field in snake case too. */
const field = (holder: Fields, name: string): unknown =>
  holder[name] ?? holder[name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)];

function read(block: Fields): Piece | undefined {
  if (typeof block.text === 'string') return block.thought ? undefined : textPiece(block.text);
  const [call, result] = [field(block, 'functionCall'), field(block, 'functionResponse')];
  // A result goes by its call's name. An id is optional, and clients make one up anew in each run.
  const { name, args = {}, response = {} } = fieldsOf(call ?? result);
  const id = stringOf(name);
  if (call) return { call: { id, name: id, arguments: JSON.stringify(args) } };
  if (result) return { result: { id, content: JSON.stringify(response) } };
  const media = field(block, 'inlineData') ?? field(block, 'fileData');
  if (!isFields(media)) return undefined;
  const [mediaType, url] = [stringOf(field(media, 'mimeType')), stringOf(field(media, 'fileUri'))];
  return { part: partOfMedia(url ? { mediaType, url } : { mediaType, data: stringOf(media.data) }) };
}

function write(piece: Piece, source: Fields): Fields {
  const {
    function_call,
    function_response,
    functionCall = function_call,
    functionResponse = function_response,
    ...kept
  } = source;
  if ('call' in piece) {
    const { name, arguments: args } = piece.call;
    return { ...kept, functionCall: { ...fieldsOf(functionCall), name, args: parseJson(args) ?? {} } };
  }
  if ('result' in piece) {
    const { name, content } = piece.result;
    const json = parseJson(textOf(content));
    const response = isFields(json) ? json : { output: textOf(content) };
    return { ...kept, functionResponse: { name, ...fieldsOf(functionResponse), response } };
  }
  const media = mediaOfPart(piece.part);
  if (!media) return piece.part.type === 'text' ? { ...kept, text: piece.part.text } : piece.part;
  const { mediaType: mimeType, data, url, id } = media;
  return data ? { inlineData: { mimeType, data } } : { fileData: { mimeType, fileUri: url ?? id } };
}

const BLOCKS: Blocks = { read, write, resultRole: 'user' };

const FINISH_REASONS: Partial<Record<FinishReason, string>> = { length: 'MAX_TOKENS', content_filter: 'SAFETY' };

function written(reply: Reply, { model, stream }: Fields): RawReply {
  const { inputTokens: promptTokenCount = 0, outputTokens: candidatesTokenCount = 0 } = reply.usage ?? {};
  const content = { role: 'model', parts: writeBlocks(BLOCKS, reply) };
  const body = {
    candidates: [{ index: 0, content, finishReason: FINISH_REASONS[reply.finishReason] ?? 'STOP' }],
    usageMetadata: { promptTokenCount, candidatesTokenCount, totalTokenCount: promptTokenCount + candidatesTokenCount },
    modelVersion: reply.model ?? model,
    responseId: reply.id,
  };
  return stream ? { events: [body] } : { body };
}

const listed = (one: unknown): Fields[] => listOf([one].flat());

export const geminiFormat: Format = {
  operation: 'chat',
  provider: 'gcp.gemini',
  promptFields: ['systemInstruction', 'system_instruction', 'contents'],
  messagesOf(body) {
    const system = listed(field(body, 'systemInstruction')).map(({ parts }) => ({
      role: 'system',
      blocks: listed(parts),
    }));
    const turns = listed(body.contents).map(({ role, parts }) => ({
      role: role === 'model' ? 'assistant' : 'user',
      blocks: listed(parts),
    }));
    return messagesOfTurns(BLOCKS, [...system, ...turns]);
  },
  promptOf(messages, body) {
    const turns = turnsOf(BLOCKS, messages, this.messagesOf(body));
    const parts = turns.flatMap(({ role, blocks }) => (role === 'system' ? blocks : []));
    const contents = turns
      .filter(({ role }) => role !== 'system')
      .map(({ role, blocks }) => ({ role: role === 'assistant' ? 'model' : 'user', parts: blocks }));
    return { systemInstruction: parts.length > 0 ? { parts } : undefined, contents };
  },
  describe({ tools, generationConfig }) {
    const functions = listed(tools).flatMap((tool) =>
      listOf(field(tool, 'functionDeclarations') ?? [{ type: Object.keys(tool)[0] }]),
    );
    return {
      tools: tools
        ? functions.map((tool) => ({ type: 'function', parameters: tool.parametersJsonSchema, ...tool }))
        : undefined,
      isJson: field(fieldsOf(generationConfig), 'responseMimeType') === 'application/json',
    };
  },
  plain({ generation_config, generationConfig = generation_config, ...body }) {
    const { temperature, max_output_tokens, candidate_count, ...config } = fieldsOf(generationConfig);
    const { maxOutputTokens: max_tokens = max_output_tokens, candidateCount: n = candidate_count, ...rest } = config;
    return { ...body, temperature, max_tokens, n, generationConfig: rest };
  },
  own: ({ temperature, max_tokens, n, generationConfig, ...body }) => ({
    ...body,
    generationConfig: { ...fieldsOf(generationConfig), temperature, maxOutputTokens: max_tokens, candidateCount: n },
  }),
  readerFor: (context) => new GeminiReader(context, BLOCKS),
  written,
};
