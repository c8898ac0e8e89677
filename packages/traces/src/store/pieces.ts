// Each turn of a conversation or a tool loop repeats all before it. So a long text is cut into pieces, which are kept
// as blobs. The text itself decides where it is cut, so equal passages give equal pieces wherever they stand.
import { crc32 } from 'node:zlib';
import { ATTR, digest } from '../../../sdk/src/internal.js';
import type { Trace, TraceSpan } from '../read/model.js';
import { BLOB_MARK, DIGEST_LENGTH, readBlob } from './blobs.js';
import { BLOCK_BYTES } from './layout.js';

/** On a stored span: the names of the attributes in which references stand for pieces. */
const IN_PIECES = 'spancast.store.pieces';
const REFERENCE = `\0${BLOB_MARK}`;
/** Before a reference, a line break or the end of a JSON object's text: never inside a word or a character. */
const CUTS = /\0|"\}|\\n|\n/g;
const MIN_PIECE = 1024;
/** Past the least size, a cut falls once in so many characters. */
const SPACING = 2048;
const MAX_PIECE = 16_384;
const LOST = '[…]';

type Keep = (id: string, piece: string) => void;

/** A text that has the mark of a reference, or that UTF-8 cannot hold, stays as it is. */
const isLong = (value: unknown): value is string =>
  typeof value === 'string' &&
  value.length >= BLOCK_BYTES &&
  !value.includes('\0') &&
  (value as string & { isWellFormed(): boolean }).isWellFormed();

/** The references to `text`'s pieces, and its short end. Many references are a long text in their turn. */
function shorten(text: string, keep: Keep): string {
  if (text.length < BLOCK_BYTES) return text;
  let [short, from, last] = ['', 0, 0];
  const cutAt = (end: number): void => {
    const piece = text.slice(from, end);
    const id = digest(piece);
    keep(id, piece);
    short += REFERENCE + id;
    from = end;
  };
  for (const { index } of text.matchAll(CUTS)) {
    const length = index - from;
    if (length >= MAX_PIECE || (length >= MIN_PIECE && crc32(text.slice(last, index)) % SPACING < index - last)) {
      cutAt(index);
    }
    last = index;
  }
  if (text.length - from >= BLOCK_BYTES) cutAt(text.length);
  return shorten(short + text.slice(from), keep);
}

export function inPieces(span: TraceSpan, keep: Keep): TraceSpan {
  const long = Object.keys(span.attributes).filter((key) => isLong(span.attributes[key]));
  if (long.length === 0) return span;
  const attributes: TraceSpan['attributes'] = { ...span.attributes, [IN_PIECES]: long };
  for (const key of long) attributes[key] = shorten(attributes[key] as string, keep);
  return { ...span, attributes };
}

/** Joins the parts of a stored text: what stands in it, and what `piece` makes of each reference. */
export function expand(text: string, piece: (id: string) => string): string {
  const [head = '', ...rest] = text.split(REFERENCE);
  // A sum of strings shares them, where join() would copy each into every text that has it.
  return rest.reduce((whole, part) => whole + piece(part.slice(0, DIGEST_LENGTH)) + part.slice(DIGEST_LENGTH), head);
}

/** Undefined for one that is missing or damaged. */
export function readPiece(folder: string, id: string): string | undefined {
  const piece = readBlob(folder, id);
  return piece !== undefined && digest(piece) === id ? piece : undefined;
}

/** `trace` with its texts whole again and its attachments at hand, from the blobs of `folder`. */
export function withBlobs(trace: Trace, folder: string): Trace {
  const texts = new Map<string, string>();
  let lost = 0;
  const textOf = (id: string): string => {
    const known = texts.get(id);
    if (known !== undefined) return known;
    const [before, piece] = [lost, readPiece(folder, id)];
    if (piece === undefined) lost++;
    const text = piece === undefined ? LOST : expand(piece, textOf);
    if (lost === before) texts.set(id, text);
    return text;
  };
  const spans = trace.spans.map((span) => {
    const { [IN_PIECES]: keys } = span.attributes;
    if (!Array.isArray(keys)) return span;
    const before = lost;
    const { [IN_PIECES]: _keys, ...attributes } = span.attributes;
    for (const key of keys.map(String))
      if (key in attributes) attributes[key] = expand(String(attributes[key]), textOf);
    if (lost > before) attributes[ATTR.contentCut] = true;
    return { ...span, attributes };
  });
  const fix = 'To move a trace, use "spancast export --content -o file"';
  const missing = lost === 0 ? [] : [`Parts of long texts are missing from ${folder}, and show as ${LOST}. ${fix}.`];
  const whole = { traceId: trace.traceId, spans, warnings: [...trace.warnings, ...missing] };
  // Not enumerable, so that a trace stays plain data.
  return Object.defineProperty(whole, 'blob', { value: (id: string) => readBlob(folder, id) });
}
