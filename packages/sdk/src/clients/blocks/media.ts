// An image, a file or a sound, between a chat message's part and the fields that other formats have for one.
import { type Fields, fieldsOf, stringOf } from '../../values/json.js';

interface Media {
  readonly mediaType: string;
  /** Base64. Without it there is a `url` or an `id`. */
  readonly data?: string;
  readonly url?: string;
  readonly id?: string;
  readonly filename?: string;
}

export function partOfMedia({ mediaType, data, url, id, filename }: Media): Fields {
  const address = data === undefined ? url : `data:${mediaType};base64,${data}`;
  if (mediaType.startsWith('image') && address) return { type: 'image_url', image_url: { url: address } };
  if (mediaType.startsWith('audio/') && data)
    return { type: 'input_audio', input_audio: { data, format: mediaType.slice(6) } };
  return {
    type: 'file',
    file: data === undefined ? { file_id: id ?? url, filename } : { file_data: address, filename },
  };
}

/** From base64, a data URL or any other URL. */
export function mediaAt(address: string, otherwise: string): Media {
  const [head, mediaType] = /^data:([^;,]*)(?:;[^,]*)?,/.exec(address) ?? [];
  if (head) return { mediaType: mediaType || otherwise, data: address.slice(head.length) };
  return URL.canParse(address) ? { mediaType: otherwise, url: address } : { mediaType: otherwise, data: address };
}

/** Undefined for a part of any other kind. */
export function mediaOfPart(part: Fields): Media | undefined {
  const { url, data, format, file_data, file_id, filename } = fieldsOf(part[stringOf(part.type)]);
  if (part.type === 'image_url') return mediaAt(stringOf(url), 'image/*');
  if (part.type === 'input_audio')
    return { mediaType: `audio/${format === 'mp3' ? 'mpeg' : format}`, data: stringOf(data) };
  if (part.type !== 'file') return undefined;
  const mediaType = 'application/pdf';
  const where =
    file_data || URL.canParse(stringOf(file_id))
      ? mediaAt(stringOf(file_data ?? file_id), mediaType)
      : { mediaType, id: stringOf(file_id) };
  return { ...where, filename: stringOf(filename) || undefined };
}
