// Searches the store's files as bytes, since parsing them takes ten times as long. No second copy of content is kept.
import { existsSync } from 'node:fs';
import { parseJson } from '../../../sdk/src/internal.js';
import { fold, SAID, wordsIn } from '../query/text.js';
import { chunksOf } from './files.js';
import { folderOf, foldersOf, traceFile } from './layout.js';
import { expand, readPiece } from './pieces.js';

const KEYS = SAID.join('|').replaceAll('.', '\\.');
/** A text that is searched, as the store's writer words it. */
const VALUE = new RegExp(
  `\\{"(?:key":"(?:${KEYS})","value":\\{"stringValue|code":2,"message)":("[^"\\\\]*(?:\\\\.[^"\\\\]*)*")`,
  'g',
);

/** The JSON of each text in a file, once. */
function valuesIn(file: string): string[] {
  const values: string[] = [];
  for (const chunk of chunksOf(file)) {
    for (const [, value] of chunk.toString('latin1').matchAll(VALUE)) values.push(value as string);
  }
  return [...new Set(values)];
}

const decoded = (latin1: string): string => Buffer.from(latin1, 'latin1').toString();

export function storeSearch(dir: string, words: readonly string[]): (traceId: string) => boolean {
  const folders = foldersOf(dir).filter((folder) => existsSync(folder));
  const plainParts = words.flatMap((word) => fold(word).split(/["']/));
  const inPieces = new Map<string, string[]>();

  /** No word lies across two pieces, so each piece is searched once, however many runs have it. */
  function found(text: string): string[] {
    const all: string[] = [];
    const own = expand(text, (id) => {
      if (!inPieces.has(id)) inPieces.set(id, found(readPiece(folderOf(dir), id) ?? ''));
      all.push(...(inPieces.get(id) as string[]));
      return '\n';
    });
    return [...new Set([...all, ...wordsIn(own, words)])];
  }

  /** A quick look that rules most runs out. An escape may hide a word, or refer to a piece. */
  function mayHave(json: string): boolean {
    if (json.includes('\\u')) return true;
    const folded = fold(json).replaceAll('\\', '');
    return plainParts.every((part) => folded.includes(part));
  }

  return (traceId) => {
    const json = decoded(folders.flatMap((folder) => valuesIn(traceFile(folder, traceId))).join('\n'));
    if (!mayHave(json)) return false;
    const texts = json.split('\n').map((value) => parseJson(value) ?? '');
    return found(texts.join('\n')).length === words.length;
  };
}
