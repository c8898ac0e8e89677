// Reading JSON of unknown shape, and comparing it.
import { hash } from 'node:crypto';

export type Fields = Record<string, unknown>;

const NOTHING: Fields = Object.freeze({});

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export const fieldsOf = (value: unknown): Fields => (isFields(value) ? value : NOTHING);

export const listOf = (value: unknown): Fields[] => (Array.isArray(value) ? value.filter(isFields) : []);

export const stringOf = (value: unknown): string => (typeof value === 'string' ? value : '');

export const digest = (text: string): string => hash('sha256', text).slice(0, 32);

/** Data may have the key `__proto__`, which an assignment would take for the prototype. */
function setField(fields: Fields, key: string, value: unknown): void {
  if (key !== '__proto__') fields[key] = value;
  else Object.defineProperty(fields, key, { value, enumerable: true, writable: true, configurable: true });
}

/** JSON that is equal for equal data, whatever the order of its keys. `rewrite` sees every string value. */
export function canonical(json: unknown, rewrite?: (text: string) => string): string {
  const sorted = (_key: string, value: unknown): unknown => {
    if (typeof value === 'string') return rewrite ? rewrite(value) : value;
    if (!isFields(value)) return value;
    const copy: Fields = {};
    for (const key of Object.keys(value).sort()) setField(copy, key, value[key]);
    return copy;
  };
  return JSON.stringify(json, sorted) ?? 'null';
}

/** Levels in JSON that is read. `JSON.parse` takes any number, but what walks the value then overflows the stack. */
export const MAX_JSON_DEPTH = 500;
/** The first and last character of JSON. They tell most other text at a fraction of the cost of a SyntaxError. */
const JSON_ENDS = /^(?:\{\}|\[\]|""|[-\d]\d|[tf]e|nl)$/;

export function isTooDeep(value: unknown, room: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return room === 0 || Object.values(value).some((item) => isTooDeep(item, room - 1));
}

/** The value of strictly valid JSON that is not too deep, else undefined. */
export function parseJson(text: string): unknown {
  const value = parseAtAnyDepth(text);
  return value && text.length > 2 * MAX_JSON_DEPTH && isTooDeep(value, MAX_JSON_DEPTH) ? undefined : value;
}

export function parseAtAnyDepth(text: string): unknown {
  try {
    const bare = text.trim();
    return JSON_ENDS.test(`${bare[0]}${bare.at(-1)}`) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}
