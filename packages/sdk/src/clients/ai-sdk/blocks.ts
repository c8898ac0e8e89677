// The parts of the AI SDK's prompts.
import { canonical, type Fields, fieldsOf, listOf, parseJson, stringOf } from '../../values/json.js';
import { mediaAt, mediaOfPart, partOfMedia } from '../blocks/media.js';
import { type Blocks, contentOf, type Piece } from '../blocks/turns.js';
import type { LanguageModel } from './language-model.js';

type Version = LanguageModel['specificationVersion'];

export const base64Of = (data: Uint8Array): string =>
  Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString('base64');

/** In v4 a file's data says its kind. */
function partOf(block: Fields): Fields | undefined {
  if (block.type === 'text') return { type: 'text', text: stringOf(block.text) };
  if (!/^(file|image)/.test(stringOf(block.type))) return undefined;
  const tagged = fieldsOf(block.data).type ? fieldsOf(block.data) : block;
  const given = tagged.data ?? tagged.url;
  if (given === undefined) return undefined;
  const data = given instanceof Uint8Array ? base64Of(given) : String(given);
  const mediaType = stringOf(block.mediaType) || stringOf(block.type).replace(/-.*/, '');
  return partOfMedia({ ...mediaAt(data, mediaType), filename: stringOf(block.filename) || undefined });
}

function blockOf(version: Version, part: Fields, source: Fields): Fields {
  const media = mediaOfPart(part);
  if (!media) return { ...source, ...part };
  const { mediaType, filename, url, data = media.id } = media;
  const tagged = url ? { type: 'url', url: new URL(url) } : { type: 'data', data };
  return { type: 'file', mediaType, filename, data: version === 'v4' ? tagged : (tagged.url ?? data) };
}

function resultContent({ type, value, reason }: Fields): string | readonly Fields[] {
  if (type === 'content') return contentOf(listOf(value).map((block) => partOf(block) ?? block));
  return /json/.test(stringOf(type)) ? JSON.stringify(value ?? null) : stringOf(value ?? reason);
}

function resultOutput(content: string | readonly Fields[], before: Fields): Fields {
  if (typeof content === 'string')
    return { type: /^error/.test(stringOf(before.type)) ? 'error-text' : 'text', value: content };
  // A link can keep or drop a result's files.
  const kept = (part: Fields): Fields | undefined =>
    listOf(before.value).find((file) => canonical(partOf(file) ?? file) === canonical(part));
  return { type: 'content', value: content.flatMap((part) => (part.type === 'text' ? part : (kept(part) ?? []))) };
}

function read(block: Fields): Piece | undefined {
  const { type, toolCallId, toolName, input, output, providerExecuted } = block;
  if (type === 'tool-result') return { result: { id: stringOf(toolCallId), content: resultContent(fieldsOf(output)) } };
  if (type === 'tool-call' && !providerExecuted) {
    return { call: { id: stringOf(toolCallId), name: stringOf(toolName), arguments: JSON.stringify(input ?? {}) } };
  }
  const part = partOf(block);
  return part && { part };
}

export const blocksFor = (version: Version): Blocks => ({
  read,
  resultRole: 'tool',
  write(piece, source) {
    if ('part' in piece) return blockOf(version, piece.part, source);
    if ('call' in piece) {
      const { id: toolCallId, name: toolName, arguments: input } = piece.call;
      return { ...source, type: 'tool-call', toolCallId, toolName, input: fieldsOf(parseJson(input)) };
    }
    const { id: toolCallId, name: toolName, content } = piece.result;
    return {
      toolName,
      ...source,
      type: 'tool-result',
      toolCallId,
      output: resultOutput(content, fieldsOf(source.output)),
    };
  },
});
