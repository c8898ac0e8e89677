// Results go to standard output, and everything else to standard error.

import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { escapeJson, printable } from '../../../sdk/src/internal.js';

import { type Screen, screenOf } from '../terminal/screen.js';

export const EXIT = {
  failure: 1,
  usage: 2,
  /** With `--exit-code`: `why` has a suspect, or `diff` a difference. */
  found: 3,
} as const;

const LINES_AT_ONCE = 1000;

export function warn(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}

export function print(lines: readonly string[]): void {
  for (let from = 0; from < lines.length; from += LINES_AT_ONCE) {
    process.stdout.write(`${lines.slice(from, from + LINES_AT_ONCE).join('\n')}\n`);
  }
}

/** Prints a command's result for a program, with `--json`, or for a person. */
export function respond(options: { json?: boolean }, data: () => unknown, text: (screen: Screen) => string[]): void {
  if (!options.json) print(text(screenOf(process.stdout, process.env)));
  // What is unknown is null, so that each key is always there.
  else print([escapeJson(JSON.stringify(data(), (_key, value) => value ?? null, 2))]);
}

/** Groups for JSON, in which each part of a key stands under the name of its dimension. */
export const byName = (by: readonly string[], groups: readonly { key: readonly unknown[] }[]): object[] =>
  groups.map(({ key, ...figures }) => ({ ...Object.fromEntries(by.map((name, at) => [name, key[at]])), ...figures }));

/** Writes a file that only its owner can read. It refuses to replace one of the files that were read. */
export function save(file: string, text: string, sources: readonly (string | undefined)[]): void {
  if (sources.some((source) => source !== undefined && resolve(source) === resolve(file))) {
    throw new Error(`${file} is a file that this command reads. Name another file to write to.`);
  }
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text, { mode: 0o600 });
}
