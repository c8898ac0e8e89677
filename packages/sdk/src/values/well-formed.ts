/// <reference lib="es2024.string" />
import type { Fields } from './json.js';

/** Data with the replacement character for each half of a surrogate pair. What has none is not copied. */
export function wellFormed<Value>(value: Value, within: unknown[] = []): Value {
  if (typeof value === 'string') return value.toWellFormed() as Value;
  const isData = Array.isArray(value) || (value as object | undefined)?.constructor === Object;
  if (!isData || within.includes(value)) return value;
  const fields = value as Fields;
  let copy = fields;
  within.push(value);
  for (const key of Object.keys(fields)) {
    const mended = wellFormed(fields[key], within);
    if (Object.is(mended, fields[key])) continue;
    if (copy === fields) copy = (Array.isArray(value) ? [...value] : { ...fields }) as Fields;
    copy[key] = mended;
  }
  within.pop();
  return copy as Value;
}
