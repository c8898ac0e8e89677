// The cases of a folder, and where their recordings are kept: a fixture is its own, and a table has a file beside it.

import { existsSync, readdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ConfigError } from '../../errors/errors.js';
import { damaged } from '../../replay/errors.js';
import { readJson } from '../../replay/fixture.js';
import { emptyRecording, type Recording } from '../../replay/format.js';
import { openRecording } from '../../replay/migrate.js';
import { countIn } from '../../values/collections.js';
import { canonical, digest, fieldsOf } from '../../values/json.js';
import { isTable, readRows } from '../rows.js';

export interface Case {
  readonly name: string;
  readonly file: string;
  /** With no calls for a row that has none yet. Undefined, with an `error`, for a file that cannot be read. */
  readonly recording: Recording | undefined;
  readonly error?: unknown;
  readonly isRow?: boolean;
  /** Stores a new recording in place of the old. */
  keep?(recording: Recording): void;
}

const BESIDE = '.recordings.json';
/** What editors and tools leave in a folder, and the recordings of tables. */
const NO_CASE = /^[.~]|^(node_modules|package(-lock)?\.json|[jt]sconfig.*\.json)$|\.recordings\.json$/;
/** It is refused aloud, so that its cases are not thought to have passed. */
const SPREADSHEET = /\.(xlsx?|ods|numbers)$/i;

/** Whole or not at all, so that a run that is stopped leaves no torn file. */
function write(file: string, json: unknown): void {
  const draft = `${file}.${process.pid}.tmp`;
  writeFileSync(draft, `${JSON.stringify(json, null, 2)}\n`);
  renameSync(draft, file);
}

function recordingsIn(file: string): Recording[] {
  const list = existsSync(file) ? readJson(file) : [];
  if (!Array.isArray(list)) throw damaged(file, 'it is no list of recordings');
  return list.map((one) => openRecording(one, file));
}

async function casesOfTable(file: string, name: string): Promise<Case[]> {
  const rows = await readRows(file);
  const stored = new Map(recordingsIn(file + BESIDE).map((one) => [one.runId, one]));
  // A row is known by what it asks, wherever it stands. Equal rows are counted.
  const counts = new Map<string, number>();
  const ids = rows.map(({ input, history, tenant }) => {
    const asks = digest(canonical([input, history, ...(tenant ? [tenant] : [])])).slice(0, 16);
    return `${asks}-${countIn(counts, asks) + 1}`;
  });
  return rows.map(({ input, expect, history, tenant, name: row }, index) => {
    const runId = ids[index] as string;
    const keep = (recording: Recording): void => {
      stored.set(runId, { ...recording, runId });
      write(
        file + BESIDE,
        ids.flatMap((id) => stored.get(id) ?? []),
      );
    };
    const recording = { ...(stored.get(runId) ?? emptyRecording(runId)), input, expect, history, tenant };
    return { name: `${name}:${row}`, file, recording, keep, isRow: true };
  });
}

async function casesOfFile(file: string, name: string): Promise<Case[]> {
  try {
    const json = /\.json$/i.test(file) ? readJson(file) : undefined;
    if (!('calls' in fieldsOf(json))) return await casesOfTable(file, name);
    const keep = (recording: Recording): void => write(file, recording);
    return [{ name: name.replace(/\.json$/i, ''), file, recording: openRecording(json, file), keep }];
  } catch (error) {
    return [{ name, file, recording: undefined, error }];
  }
}

async function casesAt(path: string, name: string): Promise<Case[]> {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    return name === '' || isTable(path) || SPREADSHEET.test(path) ? casesOfFile(path, name || basename(path)) : [];
  }
  const entries = readdirSync(path).filter((entry) => !NO_CASE.test(entry));
  const found = entries.sort().map((entry) => casesAt(join(path, entry), name ? `${name}/${entry}` : entry));
  return (await Promise.all(found)).flat();
}

/** The cases of a file, or of a folder and those inside it. No cases at all must not pass for a green suite. */
export async function readCases(path: string): Promise<Case[]> {
  const cases = existsSync(path) ? await casesAt(path, '') : undefined;
  if (cases?.length) return cases;
  const problem = cases ? `${path} has no cases.` : `There is no ${path}. A path starts from the working directory.`;
  throw new ConfigError('INVALID_CASES', `${problem} Write one with "spancast fixture", or add a CSV file of inputs.`);
}
