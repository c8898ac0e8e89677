// Divides a file into parts that can be parsed one at a time, so that a large one is never in memory.
import type { Bytes } from './bytes.js';
import { type Parsed, parseSpans } from './parse.js';

/** A document of up to `whole` bytes is parsed at once, which also mends small damage. A longer one is divided. */
const SIZES = { part: 256 * 1024, whole: 8 * 1024 * 1024 };
const READ_BYTES = 256 * 1024;
/** No file of spans has lists as long or as deep. */
const MAX_MARKS = 5_000_000;
/** The members that lead to spans, in OTLP and in Jaeger's JSON. */
const HOLDS_SPANS = /"(?:data|result|trace|batches|(?:resource|scope|instrumentationLibrary)Spans|(spans))"\s*:\s*$/;
/** Inside a document, only `[`, `,` or `:` can stand before an object. */
const DOCUMENT_END = /[^\s[,:][ \t]*[\r\n]+(?=\{)/;
const [LF, CR, QUOTE, COMMA, BACKSLASH, OPEN, CLOSE] = [0x0a, 0x0d, 0x22, 0x2c, 0x5c, 0x7b, 0x7d];
/** Makes braces of square brackets. */
const AS_BRACE = 0x20;

/** It can be parsed again at any time. */
export type Part = () => Parsed;

/** A list or an object that is larger than a part. */
interface Large {
  /** The places of its opening bracket, its commas and its closing bracket. */
  readonly marks: number[];
  readonly inside: Large[];
}

/**
 * The outline of the large document at `start`. Where small ones stand there, the place after a part's worth of them.
 * Nothing for one that is cut short.
 */
function outlineOf(bytes: Bytes, start: number, partBytes: number): Large | number | undefined {
  const marks: number[] = [];
  const opened: number[] = [];
  const large: Large[] = [];
  let afterSmall: number | undefined;
  let inText = false;
  let index = 0;
  for (let base = start; base < bytes.size && marks.length < MAX_MARKS; base += READ_BYTES) {
    const block = bytes.read(base, base + READ_BYTES);
    for (; index < block.length; index++) {
      const byte = block[index] as number;
      if (byte === QUOTE) inText = !inText;
      else if (inText) {
        if (byte === BACKSLASH) index++;
        else if (byte === LF) return afterSmall;
      } else if (byte === COMMA) marks.push(base + index);
      else if ((byte | AS_BRACE) === OPEN) opened.push(marks.push(base + index) - 1);
      else if ((byte | AS_BRACE) === CLOSE && opened.length > 0) {
        const first = opened.pop() as number;
        const from = marks[first] as number;
        if (base + index - from > partBytes) {
          if (afterSmall !== undefined) return afterSmall;
          const inside = large.splice(large.findLastIndex((other) => (other.marks[0] as number) < from) + 1);
          large.push({ marks: [...marks.slice(first), base + index], inside });
          if (opened.length === 0) return large[0];
        } else if (opened.length === 0) {
          afterSmall = base + index + 1;
          if (afterSmall - start >= partBytes) return afterSmall;
        }
        while (marks.length > first) marks.pop();
      }
    }
    // An escape may end in the next block.
    index -= block.length;
  }
  return afterSmall;
}

type Wrap = (inner: Buffer[]) => Buffer[];

/** Documents of the same shape as `large`, each with some of its spans. `wrap` puts what is around it back. */
function* divide(
  bytes: Bytes,
  large: Large,
  partBytes: number,
  wrap: Wrap,
  isSpans = false,
): Generator<() => Buffer[]> {
  const { marks, inside } = large;
  const [start, end] = [marks[0] as number, marks.at(-1) as number];
  const byItem = new Map(
    inside.map((inner) => [marks.findLastIndex((mark) => mark < (inner.marks[0] as number)), inner]),
  );
  const between = (from: number, to: number): Buffer => bytes.read((marks[from] as number) + 1, marks[to] as number);
  const [open, close] = [bytes.read(start, start + 1), bytes.read(end, end + 1)];
  if (open[0] === OPEN) {
    for (const [item, inner] of byItem) {
      const key = bytes.read((marks[item] as number) + 1, inner.marks[0] as number);
      const holder = HOLDS_SPANS.exec(key.toString());
      if (!holder) continue;
      const before = bytes.read(start, (marks[item] as number) + 1);
      const after = bytes.read(marks[item + 1] as number, end + 1);
      return yield* divide(
        bytes,
        inner,
        partBytes,
        (parts) => wrap([before, key, ...parts, after]),
        holder[1] !== undefined,
      );
    }
    return yield () => wrap([bytes.read(start, end + 1)]);
  }
  const inList: Wrap = (parts) => wrap([open, ...parts, close]);
  const innerAt = (item: number): Large | undefined => (isSpans ? undefined : byItem.get(item));
  for (let next = 0; next < marks.length - 1; ) {
    const first = next++;
    const inner = innerAt(first);
    const isFull = (): boolean => (marks[next] as number) - (marks[first] as number) >= partBytes;
    while (!inner && next < marks.length - 1 && !innerAt(next) && !isFull()) next++;
    const last = next;
    if (inner) yield* divide(bytes, inner, partBytes, inList);
    else yield () => inList([between(first, last)]);
  }
}

/** Where a document next ends between `from` and `to`. */
function documentEnd(bytes: Bytes, from: number, to: number): number | undefined {
  // The windows overlap, for an end that lies across two.
  for (let at = from; at < Math.min(to, bytes.size); at += 16_000) {
    const found = DOCUMENT_END.exec(bytes.read(at, Math.min(to, at + 16_384)).toString('latin1'));
    if (found) return at + found.index + found[0].length;
  }
  return to >= bytes.size ? bytes.size : undefined;
}

/** Past the blanks and the comma after a document. */
const nextStart = (bytes: Bytes, end: number): number =>
  end +
  bytes
    .read(end, end + 64)
    .toString('latin1')
    .search(/[^\s,]|$/);

/** Counts lines only once a warning needs them. */
function lineCounter(bytes: Bytes): (place: number) => number {
  let [counted, feeds, returns] = [0, 0, 0];
  return (place) => {
    if (place < counted) [counted, feeds, returns] = [0, 0, 0];
    for (; counted < place; counted = Math.min(place, counted + READ_BYTES)) {
      for (const byte of bytes.read(counted, Math.min(place, counted + READ_BYTES))) {
        if (byte === LF) feeds++;
        else if (byte === CR) returns++;
      }
    }
    return 1 + (feeds || returns);
  };
}

export function* partsOf(bytes: Bytes, name: string, sizes = SIZES): Generator<Part> {
  const lineAt = lineCounter(bytes);
  for (let [next, searched] = [0, 0]; next < bytes.size; ) {
    const start = next;
    const firstLine = (): number => lineAt(start);
    let end = documentEnd(bytes, Math.max(start + sizes.part, searched), start + sizes.whole);
    if (end === undefined) {
      searched = start + sizes.whole;
      // What stands before a long document goes by itself. The outline of each torn line would read that document again.
      end = documentEnd(bytes, start, start + sizes.part);
    }
    const found = end ?? outlineOf(bytes, start, sizes.part);
    if (typeof found === 'number') {
      yield () => parseSpans(bytes.read(start, found), name, firstLine);
      next = end ?? nextStart(bytes, found);
    } else if (found) {
      for (const read of divide(bytes, found, sizes.part, (parts) => parts)) {
        yield () => parseSpans(Buffer.concat(read()), name, firstLine);
      }
      next = nextStart(bytes, (found.marks.at(-1) as number) + 1);
    } else {
      yield () => ({ spans: [], warnings: [`${name}: line ${firstLine()} is damaged or cut short, and was skipped.`] });
      next = documentEnd(bytes, start, bytes.size) as number;
    }
  }
}
