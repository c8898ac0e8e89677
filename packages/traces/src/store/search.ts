// Searches the store's files as bytes, since parsing them takes far longer. The first search of a trace or a piece
// leaves a sieve of it in a cache, so that later ones read only those that may have the words.
import { existsSync } from 'node:fs';
import { parseJson } from '../../../sdk/src/internal.js';
import { SAID, searchable } from '../query/text.js';
import { chunksOf } from './files.js';
import { idIn, lineOf, linesOf, valueIn } from './journal.js';
import { append, cache, folderOf, foldersOf, sievesFile, traceFile } from './layout.js';
import { expand, readPiece } from './pieces.js';
import { sieveOf, testFor } from './sieve.js';

const KEYS = SAID.join('|').replaceAll('.', '\\.');
/** A text that is searched, as the store's writer words it. */
const VALUE = new RegExp(
  `\\{"(?:key":"(?:${KEYS})","value":\\{"stringValue|code":2,"message)":("[^"\\\\]*(?:\\\\.[^"\\\\]*)*")`,
  'g',
);

/** A line of the cache. It holds while its trace has the size that it notes. A piece never changes, and notes 0. */
interface Sieved {
  readonly bytes: number;
  readonly sieve: string;
  readonly pieces: readonly string[];
}

/** Of a trace's or a piece's own text. No word lies across two pieces. */
interface Hits {
  readonly bytes: number;
  readonly words: readonly string[];
  /** Whether the text was read. A sieve only tells which words it may have. */
  readonly isSure: boolean;
  readonly pieces: readonly string[];
}

function saidIn(files: readonly string[]): string {
  const values = new Set<string>();
  for (const file of files) {
    for (const chunk of chunksOf(file)) {
      for (const [, value] of chunk.toString('latin1').matchAll(VALUE)) values.add(value as string);
    }
  }
  const json = Buffer.from([...values].join('\n'), 'latin1').toString();
  return json.split('\n').map(parseJson).join('\n');
}

function sievedHits(file: string, words: readonly string[]): Map<string, Hits> {
  const tests = words.map(testFor);
  const all = new Map<string, Hits>();
  for (const line of linesOf(file)) {
    const sieved = valueIn(line) as Sieved | undefined;
    if (!sieved) continue;
    const { bytes, pieces } = sieved;
    const sieve = Buffer.from(sieved.sieve, 'base64');
    all.set(idIn(line), { bytes, pieces, isSure: false, words: words.filter((_, index) => tests[index]?.(sieve)) });
  }
  return all;
}

/** Tells whether a trace, whose files have `bytes`, has all of `words`. */
export function storeSearch(dir: string, words: readonly string[]): (traceId: string, bytes: number) => boolean {
  const folders = foldersOf(dir).filter((folder) => existsSync(folder));
  const file = sievesFile(folderOf(dir));
  const known = sievedHits(file, words);

  function read(id: string, bytes: number): Hits {
    const stored = bytes > 0 ? saidIn(folders.map((folder) => traceFile(folder, id))) : readPiece(folderOf(dir), id);
    const pieces: string[] = [];
    const text = searchable(
      expand(stored ?? '', (piece) => {
        pieces.push(piece);
        return '\n';
      }),
    );
    if (stored !== undefined && known.get(id)?.bytes !== bytes) {
      cache(dir, () =>
        append(file, lineOf(id, { bytes, sieve: sieveOf(text).toString('base64'), pieces } satisfies Sieved)),
      );
    }
    const hits = { bytes, pieces, isSure: true, words: words.filter((word) => text.includes(word)) };
    known.set(id, hits);
    return hits;
  }

  function has(id: string, bytes: number, word: string, surely: boolean): boolean {
    let hits = known.get(id);
    if (hits?.bytes !== bytes || (surely && !hits.isSure && hits.words.includes(word))) hits = read(id, bytes);
    return hits.words.includes(word) || hits.pieces.some((piece) => has(piece, 0, word, surely));
  }

  return (traceId, bytes) => [false, true].every((surely) => words.every((word) => has(traceId, bytes, word, surely)));
}
