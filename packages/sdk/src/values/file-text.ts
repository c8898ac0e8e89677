import { isUtf8 } from 'node:buffer';

// Without `stream`, some releases of Node 20 decode this as Latin-1, which has no euro sign or curly quotes.
const fromWindows1252 = (bytes: Buffer): string => new TextDecoder('windows-1252').decode(bytes, { stream: true });

/** The text of a JSON file, however it was saved. A zero beside its first character shows UTF-16 with no mark. */
export function jsonText(bytes: Buffer): string {
  const [first, second] = bytes;
  const even = bytes.subarray(0, bytes.length & ~1);
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return even.toString('utf16le');
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) {
    return Buffer.from(even).swap16().toString('utf16le');
  }
  const text = bytes.toString('utf8');
  // A Windows editor's "ANSI" has no valid sequence of UTF-8.
  const isAnsi = !isUtf8(bytes) && !/[\x80-\ufffc]/.test(text);
  return isAnsi ? fromWindows1252(bytes) : text;
}
