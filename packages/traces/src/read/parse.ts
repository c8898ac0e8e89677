// From the bytes of a file or a response to spans: compression, encoding, JSON or JSON lines, then the format.

import { gunzipSync, constants as zlib } from 'node:zlib';
import { isFields, jsonText, messageOf, parseJson, SpancastError } from '../../../sdk/src/internal.js';
import { fromJaeger } from './from-jaeger.js';
import { fromOtlp } from './from-otlp.js';
import type { TraceSpan } from './model.js';

/** Just under the longest string that Node can make. */
export const MAX_INPUT_BYTES = 500_000_000;
export const MAX_WARNINGS = 20;
/** Where a document starts. Inside a JSON string the quotes would be escaped. */
const DOCUMENT_START = /(?=\{\s*"(?:resourceSpans|batches|data)"\s*:)/;
/** A string, which is kept, or a comma that nothing follows. */
const TRAILING_COMMA = /("[^"\\]*(?:\\.[^"\\]*)*"?)|,(?=\s*(?:[}\]]|$))/g;

export interface Parsed {
  spans: TraceSpan[];
  warnings: string[];
}

export function tooLarge(name: string): SpancastError {
  return new SpancastError('TRACE_TOO_LARGE', `${name} holds more than 500 MB. Split it into smaller files.`);
}

function unpack(bytes: Buffer, name: string): Buffer {
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  try {
    // The sync flush gives what there is of an archive that was cut short.
    return gunzipSync(bytes, { maxOutputLength: MAX_INPUT_BYTES, finishFlush: zlib.Z_SYNC_FLUSH });
  } catch (cause) {
    if (cause instanceof RangeError) throw tooLarge(name);
    throw new SpancastError('TRACE_UNREADABLE', `${name} is a damaged gzip file (${messageOf(cause)}).`, { cause });
  }
}

function spansIn(document: unknown, depth = 0): (TraceSpan | undefined)[] {
  if (depth > 4) return [];
  if (Array.isArray(document)) return document.flatMap((item) => spansIn(item, depth + 1));
  if (!isFields(document)) return [];
  if (document.resourceSpans ?? document.batches) return fromOtlp(document.resourceSpans ?? document.batches);
  if (Array.isArray(document.spans)) return fromJaeger(document);
  // Jaeger wraps its answer in `data` or `result`, and Tempo in `trace`.
  return spansIn(document.data ?? document.result ?? document.trace, depth + 1);
}

/** Where `pattern`, which is global, next matches at or after `from`. Where it does not, the end of `text`. */
function find(text: string, pattern: RegExp, from: number): number {
  pattern.lastIndex = from;
  return pattern.exec(text)?.index ?? text.length;
}

/**
 * Each line that is not blank, with its number, or each pretty-printed document with that of its first line.
 * The text is not split, since a file within the size limit can have more lines than an array can hold.
 */
function* chunksIn(text: string, firstLine: () => number): Generator<[chunk: string, line: () => number]> {
  const eol = text.includes('\n') ? '\n' : '\r';
  const [filled, lineEnd, bracketLine] = [/\S/g, new RegExp(eol, 'g'), new RegExp(`${eol}[[\\]{}]`, 'g')];
  let [line, counted, end] = [0, 0, 0];
  const lineAt = (place: number): number => {
    for (; counted < place; counted++) if (text[counted] === eol) line++;
    return firstLine() + line;
  };
  for (let start = find(text, filled, 0); start < text.length; start = find(text, filled, end)) {
    end = find(text, lineEnd, start);
    if ((start === 0 || text[start - 1] === eol) && /^[{[]\s*$/.test(text.slice(start, end))) {
      // Up to the closing bracket or, where that is lost, the next document.
      end = find(text, bracketLine, end);
      if (/[}\]]/.test(text.charAt(end + 1))) end = find(text, lineEnd, end + 1);
    }
    yield [text.slice(start, end).trimEnd(), () => lineAt(start)];
  }
}

/** A trailing comma, as an edit by hand leaves it, changes no meaning. */
function parseLoosely(text: string): unknown {
  try {
    return parseJson(text) ?? parseJson(text.replace(TRAILING_COMMA, '$1'));
  } catch {
    return undefined;
  }
}

/** The documents of JSON lines, or of pretty-printed documents that follow each other, as `jq` writes them. */
function* documentsIn(text: string, firstLine: () => number, warn: (warning: string) => void): Generator<unknown> {
  const whole = parseJson(text);
  if (whole !== undefined) {
    yield whole;
    return;
  }
  for (const [chunk, line] of chunksIn(text, firstLine)) {
    const document = parseLoosely(chunk);
    // A torn line has no line break, so the next write continues it.
    const pieces = document === undefined ? chunk.split(DOCUMENT_START).map(parseJson) : [document];
    if (pieces.includes(undefined)) warn(`line ${line()} is damaged or cut short, and was skipped`);
    yield* pieces;
  }
}

/** Reads OTLP JSON or Jaeger JSON. What is damaged is skipped, with a warning that starts with `name`. */
export function parseSpans(bytes: Buffer, name: string, firstLine = () => 1): Parsed {
  const spans: TraceSpan[] = [];
  const warnings: string[] = [];
  const warn = (warning: string): void => {
    if (warnings.length < MAX_WARNINGS) warnings.push(`${name}: ${warning}.`);
  };
  let withoutIds = 0;
  for (const document of documentsIn(jsonText(unpack(bytes, name)).replace(/^\ufeff/, ''), firstLine, warn)) {
    for (const span of spansIn(document)) {
      if (span) spans.push(span);
      else withoutIds++;
    }
  }
  if (withoutIds > 0) warn(`spans that have no valid id were skipped (${withoutIds})`);
  return { spans, warnings };
}
