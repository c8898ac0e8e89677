// Reading JSON of unknown shape, and comparing it.
import { createHash } from 'node:crypto';

export type Fields = Record<string, unknown>;

const NOTHING: Fields = Object.freeze({});

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export const fieldsOf = (value: unknown): Fields => (isFields(value) ? value : NOTHING);

export const listOf = (value: unknown): Fields[] => (Array.isArray(value) ? value.filter(isFields) : []);

export const stringOf = (value: unknown): string => (typeof value === 'string' ? value : '');

export const digest = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 32);

/** JSON that is equal for equal data, whatever the order of its keys. `rewrite` sees every string value. */
export function canonical(json: unknown, rewrite?: (text: string) => string): string {
  const sorted = (_key: string, value: unknown): unknown => {
    if (typeof value === 'string') return rewrite ? rewrite(value) : value;
    return isFields(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  };
  return JSON.stringify(json, sorted) ?? 'null';
}

/** The value of strictly valid JSON, else undefined. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
