import { isUtf8 } from 'node:buffer';

// JSON starts with an ASCII character, so its first two bytes tell UTF-16. Libraries that guess from statistics
// misread UTF-8 that has a torn line, or its first accent far down.
export function encodingOf(bytes: Buffer): string {
  if (bytes[0] === 0xff || bytes[1] === 0) return 'utf-16le';
  if (bytes[0] === 0xfe || bytes[0] === 0) return 'utf-16be';
  return isUtf8(bytes) || /[\x80-\ufffc]/.test(bytes.toString()) ? 'utf-8' : 'windows-1252';
}

/** The text of a JSON file, however it was saved. Without `stream`, Node 20 reads Windows-1252 as Latin-1. */
export const jsonText = (bytes: Buffer): string => new TextDecoder(encodingOf(bytes)).decode(bytes, { stream: true });
