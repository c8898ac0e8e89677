// Cases from a table: CSV in any dialect that a spreadsheet saves, JSON lines, or a JSON list.

import { readFileSync } from 'node:fs';
import { ConfigError } from '../errors/errors.js';
import { messageOf } from '../errors/message.js';
import { jsonText } from '../values/file-text.js';
import { type Fields, isFields, isTooDeep, MAX_JSON_DEPTH, parseJson } from '../values/json.js';
import type { Message } from '../values/message.js';

/** A case of a file, with its other columns under their own names. */
export interface CaseRow {
  readonly input: unknown;
  readonly expect?: unknown;
  /** Its `name` or `id`, else its line in the file or its place in the list. */
  readonly name: string;
  readonly history?: readonly Message[];
  readonly tenant?: string;
  readonly [column: string]: unknown;
}

/** The headings that each field may have, the best first, whatever their case, spaces and punctuation. */
const HEADINGS = {
  input: ['input', 'question', 'prompt', 'query'],
  expect: ['expect', 'expected', 'expectedoutput', 'expectedanswer', 'expectation', 'answer', 'reference'],
  name: ['name', 'id'],
  tenant: ['tenant'],
};
const DELIMITERS = [',', ';', '\t', '|'];
/** Cases that a model has written are often saved with its code fence. */
const FENCED = /^```\w*(\n.*\n)```\s*$/s;

type Numbered = readonly [line: number, fields: unknown];

const bare = (heading: string): string => heading.toLowerCase().replace(/[^\p{L}\d]/gu, '');
const isBlank = (value: unknown): boolean => (value ?? '') === '';
const refusal = (where: string, problem: string): ConfigError =>
  new ConfigError('INVALID_CASES', `${where} ${problem}`);

function fieldIn(fields: Fields, field: keyof typeof HEADINGS): unknown {
  const keys = Object.keys(fields);
  const [key] = HEADINGS[field].flatMap((heading) => keys.filter((one) => bare(one) === heading));
  return key === undefined || isBlank(fields[key]) ? undefined : fields[key];
}

interface Sheet {
  readonly header: readonly string[];
  readonly rows: readonly (readonly [line: number, cells: string[]])[];
}

/** The rows under the first one that has a heading for the input. */
function sheetOf(records: readonly { record: string[]; info: { lines: number } }[]): Sheet | undefined {
  // A record that spans lines is numbered by its last.
  const rows = records.map(({ record, info }) => {
    const first = info.lines - (record.join('').split('\n').length - 1);
    return [first, record.map((cell) => cell.trim())] as const;
  });
  const has = (cells: string[], headings: string[]): boolean =>
    cells.some((cell) => headings.includes(cell.toLowerCase()));
  // A cell of the data may say `question` too, so that is a heading only under nothing but titles.
  const firstWide = rows.findIndex(([, cells]) => cells.filter(Boolean).length > 1);
  const at = rows.findIndex(([, cells], index) =>
    has(cells, firstWide >= 0 && index > firstWide ? ['input'] : HEADINGS.input),
  );
  const [, header] = rows[at] ?? [];
  const isCase = (cells: string[]): boolean => cells.some(Boolean) && cells.join() !== header?.join();
  return header && { header, rows: rows.slice(at + 1).filter(([, cells]) => isCase(cells)) };
}

const overflowIn = ({ header, rows }: Sheet): number | undefined =>
  rows.find(([, cells]) => cells.slice(header.length).some(Boolean))?.[0];

async function csvRows(text: string, file: string): Promise<Numbered[]> {
  const { parse } = await import('csv-parse/sync');
  const options = { info: true, relax_column_count: true, relax_quotes: true };
  let failure: unknown;
  const sheets = DELIMITERS.flatMap((delimiter) => {
    try {
      return sheetOf(parse(text, { ...options, delimiter, ltrim: delimiter !== '\t' }) as never) ?? [];
    } catch (error) {
      failure ??= error;
      return [];
    }
  });
  // With one column, a comma in a cell may be unquoted, since the file's delimiter is another.
  const rank = (sheet: Sheet): number => 2 * sheet.header.length + Number(overflowIn(sheet) === undefined);
  const [sheet] = sheets.sort((a, b) => rank(b) - rank(a));
  if (!sheet && failure) throw refusal(file, `cannot be read as CSV. ${messageOf(failure)}.`);
  if (!sheet) throw refusal(file, 'has no column "input". Give it a row of headings, such as: input,expect');
  const { header, rows } = sheet;
  const twice = header.find(
    (heading, at) => heading && header.findIndex((other) => other.toLowerCase() === heading.toLowerCase()) < at,
  );
  if (twice) throw refusal(file, `has two columns ${JSON.stringify(twice)}. Rename one.`);
  const line = overflowIn(sheet);
  if (line)
    throw refusal(
      `${file}:${line}`,
      'has more cells than there are headings. Put quotes around a cell that holds the delimiter.',
    );
  return rows.map(([at, cells]) => [
    at,
    Object.fromEntries(header.flatMap((heading, column) => (heading ? [[heading, cells[column] ?? '']] : []))),
  ]);
}

function jsonIn(text: string, where: string): unknown {
  let json: unknown;
  try {
    json = JSON.parse(text.trim());
  } catch (error) {
    throw refusal(where, `is no JSON (${messageOf(error)}). Write one case on each line, or one list of them.`);
  }
  if (isTooDeep(json, MAX_JSON_DEPTH))
    throw refusal(where, `is nested more than ${MAX_JSON_DEPTH} levels deep. Flatten it.`);
  return json;
}

function jsonRows(text: string, file: string): Numbered[] {
  // A list with a slip in it must not pass for JSON lines whose first is wrong.
  if (/^\s*\[ *\n/.test(text) || parseJson(text.trim()) !== undefined) {
    return [jsonIn(text, file)].flat().map((item, index) => [index + 1, item]);
  }
  return text
    .split('\n')
    .flatMap((line, index): Numbered[] => (line.trim() ? [[index + 1, jsonIn(line, `${file}:${index + 1}`)]] : []));
}

function rowOf([line, item]: Numbered, file: string): CaseRow {
  const fields = isFields(item) ? item : { input: item };
  const [input, name] = [fieldIn(fields, 'input'), fieldIn(fields, 'name')];
  if (input === undefined) throw refusal(`${file}:${line}`, 'has no "input". Give it one, or remove it.');
  const { history } = fields;
  const messages = typeof history === 'string' ? (parseJson(history) ?? history) : history;
  if (!isBlank(messages) && !Array.isArray(messages)) {
    throw refusal(`${file}:${line}`, 'has a "history" that is no JSON list of chat messages.');
  }
  const own = { input, expect: fieldIn(fields, 'expect'), history: (messages || undefined) as CaseRow['history'] };
  const tenant = fieldIn(fields, 'tenant')?.toString();
  return { ...fields, ...own, ...('tenant' in fields || tenant ? { tenant } : {}), name: String(name ?? line) };
}

export const isTable = (file: string): boolean => /\.(csv|tsv|jsonl|ndjson|json)$/i.test(file);

export async function readRows(file: string): Promise<CaseRow[]> {
  if (!isTable(file)) throw refusal(file, 'is no file of cases. Save it as .csv, .tsv, .jsonl or .json.');
  const text = jsonText(readFileSync(file)).replace(/\r\n?/g, '\n').replace(FENCED, '$1');
  const rows = /sv$/i.test(file) ? await csvRows(text, file) : jsonRows(text, file);
  if (rows.length === 0) throw refusal(file, 'has no cases. Add one, or remove the file.');
  return rows.map((row) => rowOf(row, file));
}
