// What a file holds, as far as a bound on its tokens needs it. This reads no PDF: it errs high, or says that it cannot tell.
import { isUtf8 } from 'node:buffer';
import { inflateSync } from 'node:zlib';

interface FileContents {
  /** A server shows the model each of them as an image, beside the text. */
  readonly pages: number;
  readonly text: string;
  /** Characters that cannot be read here, each taken for a token. */
  readonly glyphs: number;
}

const MAX_INFLATED_BYTES = 64_000_000;
/** How far before a stream its dictionary is looked for. */
const DICTIONARY_LENGTH = 2000;
const PAGE = /\/Type\s*\/Page\b/g;
const STRING = /\([^\\)]*(?:\\.[^\\)]*){0,10000}\)?|<[\da-f\s]+>/gis;

/** Each stream but the images and fonts, with the dictionary before it. */
function* streamsOf(pdf: string): Generator<{ dictionary: string; bytes: string }> {
  const start = />>\s*stream\r?\n/g;
  for (let found = start.exec(pdf); found; found = start.exec(pdf)) {
    const end = pdf.indexOf('endstream', start.lastIndex);
    if (end < 0) return;
    const before = pdf.slice(Math.max(0, found.index - DICTIONARY_LENGTH), found.index);
    const dictionary = before.slice(before.lastIndexOf(' obj') + 1);
    const holdsNoText = /\/Subtype\s*\/(Image|Type1C|CIDFontType0C|OpenType)\b|\/Length1\b/.test(dictionary);
    if (!holdsNoText) yield { dictionary, bytes: pdf.slice(start.lastIndex, end) };
    start.lastIndex = end;
  }
}

function inflate(bytes: string, maxOutputLength: number): string | undefined {
  try {
    return inflateSync(Buffer.from(bytes, 'latin1'), { maxOutputLength }).toString('latin1');
  } catch {
    return undefined;
  }
}

function pdfContents(pdf: string): FileContents | undefined {
  let pages = pdf.match(PAGE)?.length ?? 0;
  let [text, glyphs, room] = ['', 0, MAX_INFLATED_BYTES];
  for (const { dictionary, bytes } of streamsOf(pdf)) {
    const packed = dictionary.includes('/Filter');
    const plain = packed ? inflate(bytes, room) : bytes;
    if (plain === undefined) {
      if (/\/Filter\s*\[?\s*\/FlateDecode/.test(dictionary)) return undefined;
      // In another encoding. Packed text has about as many bytes as it has tokens.
      glyphs += bytes.length;
      continue;
    }
    room -= plain.length;
    if (packed) pages += plain.match(PAGE)?.length ?? 0;
    if (!/T[jJ]\b|\bBT\b/.test(plain)) continue;
    for (const [string] of plain.matchAll(STRING)) {
      if (string.startsWith('(')) text += string.slice(1, -1);
      else glyphs += Math.ceil((string.length - 2) / 4);
    }
  }
  return pages > 0 ? { pages, text, glyphs } : undefined;
}

const known = new WeakMap<object, { readonly data: string; readonly contents: FileContents | undefined }>();

/** Nothing for a file that is sent by id or URL, is encrypted, or is neither text nor a PDF. */
export function contentsOf(file: { readonly file_data?: unknown } | undefined): FileContents | undefined {
  const data = file?.file_data;
  if (!file || typeof data !== 'string' || data === '' || /^https?:/i.test(data)) return undefined;
  const cached = known.get(file);
  if (cached?.data === data) return cached.contents;
  const bytes = Buffer.from(data.slice(data.indexOf(',') + 1), 'base64');
  let contents: FileContents | undefined;
  if (bytes.subarray(0, 1024).includes('%PDF-')) contents = pdfContents(bytes.toString('latin1'));
  else if (isUtf8(bytes)) contents = { pages: 0, text: bytes.toString(), glyphs: 0 };
  known.set(file, { data, contents });
  return contents;
}
