// Images, audio and files. They reach a model as content parts. Wherever a value is written as text, they are named.
import { types } from 'node:util';
import { invalid } from '../errors/expect.js';
import { digest, fieldsOf, isFields, parseJson } from './json.js';
import type { Part, TextPart } from './message.js';

/** An image, a recording or a file, as a content part. */
export type Attachment = Exclude<Part, TextPart>;

const DATA_URL = /data:([\w.+-]+\/[\w.+-]+)(?:;[\w=.-]{1,40}){0,4};base64,([A-Za-z0-9+/]+=*)/g;
const ONLY_DATA_URL = new RegExp(`^${DATA_URL.source}$`);
/** How PNG, JPEG, GIF, PDF, WAV or WebP, MP3 and ZIP files begin in base64. */
const BARE_FILE = /^(?:iVBORw0KGgo|\/9j\/|R0lGOD|JVBERi0|UklGR|SUQz|UEsDB)[A-Za-z0-9+/]{60}[A-Za-z0-9+/]*=*$/;
/** Inside a longer text a shorter data URL stays, since a model may have to write it back, as in a style sheet. */
const MAX_EMBEDDED_LENGTH = 10_000;
/** In JSON: a string, or a number. */
const JSON_SCALAR = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
/** Strings of JSON inside one another. Each is read whole, so deeper ones are left as text. */
const MAX_JSON_LEVELS = 3;
/** A smaller array of wider numbers, such as a Float32Array, is taken for figures. */
const MAX_FIGURES_BYTES = 1024;
const AUDIO_FORMATS: Readonly<Record<string, 'wav' | 'mp3'>> = {
  'audio/wav': 'wav',
  'audio/x-wav': 'wav',
  'audio/wave': 'wav',
  'audio/mpeg': 'mp3',
  'audio/mp3': 'mp3',
};

const bufferOf = (bytes: ArrayBufferLike | ArrayBufferView): Buffer =>
  ArrayBuffer.isView(bytes) ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength) : Buffer.from(bytes);

const isBytes = (value: unknown): value is ArrayBufferLike | ArrayBufferView =>
  ArrayBuffer.isView(value) || types.isAnyArrayBuffer(value);

/**
 * A content part for an image, a PDF, audio or another file. `data` is its bytes, their base64, a `data:` URL, or the
 * `https:` URL of an image. Put the part anywhere in a prompt, a member's input or output, or a tool's result.
 *
 * ```ts
 * import { ask, attachment, role, tool } from 'spancast';
 * import { z } from 'zod';
 *
 * const invoice = tool(
 *   { name: 'invoice', description: "Get an order's invoice", input: z.object({ id: z.string() }), readOnly: true },
 *   ({ id }) => ({ id, paid: true, scan: attachment(Buffer.from('%PDF-1.4'), 'application/pdf', `${id}.pdf`) }),
 * );
 * const assess = role({ instructions: 'You assess damage claims.', tools: [invoice] }, (claim: object) => ask(claim));
 *
 * const photo = attachment('https://shop.example/uploads/a7.jpg', 'image/jpeg');
 * console.log(await assess([{ type: 'text', text: 'Order A7 came like this.' }, photo]));
 * ```
 *
 * The part is an `image_url`, `file` or `input_audio` as Chat Completions has them, so parts that you build yourself
 * work too. A list of parts is sent as it is. Inside other data a part, or a `data:` URL, is named in the JSON and sent
 * beside it. A name looks like `[image/png, 48213 bytes, #f5a3e8f7]`. Bytes that are no attachment, such as a `Buffer`,
 * are only named.
 *
 * A string of JSON counts as its data, for the files whose bytes it holds. In any other text a `data:` URL stays as it
 * is up to 10,000 characters, since a model may have to write it back, as in a style sheet. A longer one is only named.
 *
 * | an attachment in | reaches |
 * |---|---|
 * | a prompt | that model and its `verify` |
 * | the input of a run's first role or topology | later turns, through the run's `messages`, with or without a `goal` |
 * | a topology's input | the members that get the input. A plan's workers and reviewers get it too, once their server has been sent it. Other prompts have only its name, in the goal |
 * | a member's output | the members that get that output, or have it in their briefing |
 * | a run's output | your code. `messages` has only its name, since servers take no file in an answer. To show it again, put it in the next input |
 * | a tool's result | the model, in a `user` turn after the results, since most servers take files nowhere else |
 *
 * A model that refuses the attachments of a tool or a briefing is asked again with their names alone, so a supervisor
 * need not see to hand out a photo. If it refuses those of your own prompt or history, `ask` throws.
 *
 * Spans hold only names. The local trace store keeps each file once for all its traces, and a recording once for its
 * run. A trace in another backend has no files, so it cannot be replayed if its history or a tool's result had one.
 * `redact` and fixtures do not look inside a file.
 */
export function attachment(
  data: Uint8Array | ArrayBuffer | string | URL,
  mediaType: string,
  filename?: string,
): Attachment {
  const owner = 'attachment()';
  const type = /^[\w.+-]+\/[\w.+-]+/.exec(mediaType)?.[0].toLowerCase();
  if (!type) throw invalid(owner, 'the media type', "one such as 'image/png' or 'application/pdf'", mediaType);
  const text = isBytes(data)
    ? bufferOf(data).toString('base64')
    : typeof data === 'string' || data instanceof URL
      ? String(data)
      : '';
  const isImage = type.startsWith('image/');
  if (isImage && /^https?:\/\//i.test(text)) return { type: 'image_url', image_url: { url: text } };
  const base64 = text.replace(/^data:[^,]*;base64,|\s/g, '');
  if (!/^[A-Za-z0-9+/]+=*$/.test(base64)) {
    throw invalid(owner, 'the data', "a file's bytes, their base64, a data: URL or an image's URL", data);
  }
  const url = `data:${type};base64,${base64}`;
  const format = AUDIO_FORMATS[type];
  if (isImage) return { type: 'image_url', image_url: { url } };
  if (format) return { type: 'input_audio', input_audio: { data: base64, format } };
  return { type: 'file', file: { filename: filename ?? `file.${type.split('/')[1]}`, file_data: url } };
}

/** Where a part's content is: base64, a URL or a provider's id. */
function sourceOf(value: unknown): unknown {
  const { type, image_url, input_audio, file } = fieldsOf(value);
  if (type === 'image_url') return fieldsOf(image_url).url;
  if (type === 'input_audio') return fieldsOf(input_audio).data;
  return type === 'file' ? (fieldsOf(file).file_data ?? fieldsOf(file).file_id) : undefined;
}

export const isAttachment = (value: unknown): value is Attachment => typeof sourceOf(value) === 'string';

/** Whether `value` is the content of a user's turn. A text with further fields is data, unless an attachment is beside it. */
export function isParts(value: unknown): value is Part[] {
  if (!Array.isArray(value) || value.length === 0) return false;
  if (!value.every((part) => isAttachment(part) || (part?.type === 'text' && typeof part.text === 'string')))
    return false;
  return value.some(isAttachment) || value.every((part) => Object.keys(part).length === 2);
}

/** The attachment that `value` is. A `data:` URL is one, if models take its type. */
export function asAttachment(value: unknown): Attachment | undefined {
  if (typeof value !== 'string') return isAttachment(value) ? value : undefined;
  const type = ONLY_DATA_URL.exec(value)?.[1] ?? '';
  return /^image\/(png|jpeg|gif|webp)$|^application\/pdf$/.test(type) || type in AUDIO_FORMATS
    ? attachment(value, type)
    : undefined;
}

/** The digest tells two files of one size apart. */
const named = (what: string, base64: string): string =>
  `[${what}, ${Buffer.byteLength(base64, 'base64')} bytes, #${digest(base64).slice(0, 8)}]`;

function nameOfPart(part: Attachment): string {
  const source = sourceOf(part) as string;
  if (part.type === 'input_audio') return named(`audio/${part.input_audio.format}`, source);
  const kind = part.type === 'file' ? 'file' : 'image';
  const name = part.type === 'file' && part.file.filename ? ` ${JSON.stringify(part.file.filename)}` : '';
  if (/^https?:/i.test(source) || (part.type === 'file' && !part.file.file_data)) return `[${kind}${name} ${source}]`;
  const [head = '', type = kind] = /^data:([^;,]{1,100})[^,]{0,200},/.exec(source) ?? [];
  return named(type + name, source.slice(head.length));
}

/** Undefined for a text that has no base64 file. */
function withNamedUrls(text: string): string | undefined {
  if (BARE_FILE.test(text)) return named('binary data', text);
  if (!text.includes(';base64,')) return undefined;
  return text.replace(DATA_URL, (url, type, base64) =>
    url.length === text.length || url.length > MAX_EMBEDDED_LENGTH ? named(type, base64) : url,
  );
}

/**
 * Where `text` is JSON that spells out attachments: that JSON with their names, and the attachments by those. A part that
 * is only a URL or a provider's id stays text, since a text may come from anyone.
 */
export function filesInJson(
  text: string,
  levels: number = MAX_JSON_LEVELS,
): { text: string; files: Map<string, Attachment> } | undefined {
  if (levels === 0 || !/^\s*[[{]/.test(text) || !/;base64,|input_audio/.test(text) || !parseJson(text))
    return undefined;
  // A long id would lose digits as a number.
  const data = parseJson(text.replace(JSON_SCALAR, (token) => (/^-?\d{16,}$/.test(token) ? `"${token}"` : token)));
  const files = new Map<string, Attachment>();
  const withNames = JSON.stringify(data, (_key, item: unknown) => {
    const inner = typeof item === 'string' ? filesInJson(item, levels - 1) : undefined;
    for (const [name, file] of inner?.files ?? []) files.set(name, file);
    const part = asAttachment(item);
    if (!part) return inner?.text ?? (typeof item === 'string' ? withNamedUrls(item) : nameOf(item)) ?? item;
    if (part.type !== 'input_audio' && !(sourceOf(part) as string).startsWith('data:')) return item;
    const name = nameOf(item) as string;
    files.set(name, part);
    return name;
  });
  return files.size > 0 ? { text: withNames, files } : undefined;
}

/** Whether `text` may hold the name of an attachment. It saves looking through values for one. */
export const mayName = (text: string): boolean => / bytes, #|\[(?:image|file) /.test(text);

/** Whether `text` is nothing but a file in base64. */
export const isEncodedFile = (text: string): boolean => ONLY_DATA_URL.test(text) || BARE_FILE.test(text);

/** A `Buffer` that has been through JSON. */
export const isBufferJson = (value: unknown): value is { data: number[] } =>
  isFields(value) && value.type === 'Buffer' && Array.isArray(value.data);

/** What is written in the place of an attachment, of bytes, or of a text that spells them out. Else undefined. */
export function nameOf(value: unknown): string | undefined {
  if (typeof value === 'string') return filesInJson(value)?.text ?? withNamedUrls(value);
  if (typeof value !== 'object') return undefined;
  if (isAttachment(value)) return nameOfPart(value);
  if (value instanceof Blob) return `[${value.type || 'binary data'}, ${value.size} bytes]`;
  const bytes = isBufferJson(value) ? Buffer.from(value.data) : value;
  if (!isBytes(bytes)) return undefined;
  const areFigures = Reflect.get(bytes, 'BYTES_PER_ELEMENT') > 1 && bytes.byteLength <= MAX_FIGURES_BYTES;
  return areFigures ? undefined : named('binary data', bufferOf(bytes).toString('base64'));
}
