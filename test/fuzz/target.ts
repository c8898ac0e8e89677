// What a parser under test is, and what counts as its fault.
import assert from 'node:assert/strict';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SpancastError } from 'spancast';
import type { Dice } from './mutate.js';

/** A valid input, and what reads it. `read` asserts what it knows of the result. */
export type Sample = readonly [text: string, read: (text: string, dice: Dice) => unknown];

/** The engine's own words, which tell a user nothing even inside a typed error. */
export const RAW =
  /Cannot (?:read|set) propert|Cannot (?:convert|destructure|create|use 'in')|is not (?:a function|iterable)|Maximum call stack|Invalid (?:time value|string length|array length|count value)/;

/** The result of `work`, or its typed error. It throws any other. */
export async function outcomeOf<T>(work: () => T): Promise<Awaited<T> | SpancastError> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof SpancastError && !RAW.test(error.message)) return error;
    throw error;
  } finally {
    assert.ok(!('polluted' in {}), 'Object.prototype was changed');
  }
}

export const FORMATS = new URL('../formats/', import.meta.url);
export const sampleText = (path: string): string => readFileSync(new URL(path, FORMATS), 'utf8');
export const sampleNames = (folder: string): string[] => readdirSync(new URL(folder, FORMATS)).sort();

/** The parent names it, since a process that is killed cannot clean up. */
const scratch = (): string => process.env.FUZZ_DIR ?? tmpdir();

export async function inFolder<T>(work: (folder: string) => T): Promise<Awaited<T>> {
  const folder = mkdtempSync(join(scratch(), 'case-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export const inFile = <T>(name: string, content: string | Buffer, work: (file: string) => T): Promise<Awaited<T>> =>
  inFolder((folder) => {
    writeFileSync(join(folder, name), content);
    return work(join(folder, name));
  });
