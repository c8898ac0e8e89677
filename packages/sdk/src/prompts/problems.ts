// What a model is told is wrong with its reply, or with a tool's arguments.

import { type Expected, MAX_DEPTH } from '../values/loose-json.js';
import type { JsonSchema, SchemaIssue } from '../values/schema.js';
import { shorten } from '../values/text.js';

export const EMPTY = 'The reply is empty. Reply with JSON.';
export const NO_JSON = 'The reply holds no JSON. Reply with JSON alone.';
export const SEVERAL = 'The reply holds several JSON values. Reply with exactly one.';
export const UNCLOSED = 'The JSON ends before it is complete. Close every string, list and object.';

export const tooLong = (limit: number): string => `The reply is over ${limit} characters long.`;
export const tooDeep = (limit: number): string => `The JSON is nested more than ${limit} levels deep.`;

const EXPECTED: Readonly<Record<Expected, string>> = {
  value: 'a value',
  key: 'a key or "}"',
  colon: '":"',
  objectGoesOn: '"," or "}"',
  listGoesOn: '"," or "]"',
  commaBeforeKey: '"," before a key',
  closingQuote: 'a closing quote',
  escapedQuote: '\\" for a quote inside a string',
  fewerLevels: `at most ${MAX_DEPTH} levels of nesting`,
};

export const invalidJson = (expected: Expected, near: string): string =>
  `The JSON is not valid: expected ${EXPECTED[expected]} near ${JSON.stringify(near)}.`;

function keysOf(schema: JsonSchema): string {
  const keys = Object.keys(schema.properties ?? {}).map((key) => JSON.stringify(key));
  return shorten(keys.join(', '), 200);
}

export const echoesSchema = (schema: JsonSchema): string =>
  `The reply repeats the JSON Schema. Reply with the answer itself, under the keys ${keysOf(schema)}.`;

export const strangeKeys = (schema: JsonSchema): string =>
  `None of the keys is in the JSON Schema. Use the keys ${keysOf(schema)}, at the top level.`;

const MAX_PROBLEMS = 10;
const MAX_PROBLEM_LENGTH = 300;

type Path = NonNullable<SchemaIssue['path']>;
/** zod keeps what each branch of a union found wrong under `errors`. */
type Issue = SchemaIssue & { readonly errors?: readonly (readonly Issue[])[] };

function nameOf(path: Path): string {
  const keys = path.map((step) => (typeof step === 'object' ? step.key : step));
  return keys.map((key, at) => (typeof key === 'number' ? `[${key}]` : `${at ? '.' : ''}${String(key)}`)).join('');
}

function plain(message: string): string {
  return message
    .replace(/^Invalid input: /, '')
    .replace(/^expected date\b/, 'expected an ISO 8601 date such as 2030-01-31T09:00:00Z')
    .replace(/^expected (.*), received undefined$/, 'is missing (expected $1)');
}

/** A union's own message says nothing, so its nearest branch speaks, or all of them if none is near. */
function sentences(issue: Issue, outer: Path): string[] {
  const path = [...outer, ...(issue.path ?? [])];
  const branches = Array.isArray(issue.errors) ? (issue.errors as readonly (readonly Issue[])[]) : [];
  const [nearest] = branches
    .filter((found) => found.some((one) => one.path?.length))
    .sort((a, b) => a.length - b.length);
  if (nearest) return nearest.slice(0, MAX_PROBLEMS).flatMap((inner) => sentences(inner, path));
  const messages = (branches.length > 0 ? branches.flat() : [issue]).map(({ message }) => plain(message));
  const text = [...new Set(messages)].join(', or ');
  return [path.length > 0 ? `Field "${shorten(nameOf(path), 100)}": ${text}` : `The answer: ${text}`];
}

/** A schema's issues as short sentences that a model can act on. */
export function problemsOf(issues: readonly SchemaIssue[]): string[] {
  const problems = issues.slice(0, MAX_PROBLEMS).flatMap((issue) => sentences(issue, []));
  const shown = problems.slice(0, MAX_PROBLEMS).map((problem) => shorten(problem, MAX_PROBLEM_LENGTH));
  const more = Math.max(issues.length, problems.length) - shown.length;
  return more > 0 ? [...shown, `${more} more problems are not listed.`] : shown;
}

export const EMPTY_REPLY = 'The reply was empty.';

export const tooManyDigits =
  'has more digits than a number can hold. Give it as a string if the schema allows that, and never shorten an id. ' +
  'Write a mere quantity with an exponent.';

export const CALL_AS_TEXT =
  'The reply writes a tool call as text, so no tool ran. Make a real tool call, or answer in words.';
