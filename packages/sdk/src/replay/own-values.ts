// What a recording keeps of the program's own call of a tool, whose values can be anything, unlike a model's.

import { EventEmitter } from 'node:events';
import { isUnread } from '../scope/follow.js';
import { withoutCredentials } from '../telemetry/secrets.js';
import { isTooDeep, MAX_JSON_DEPTH } from '../values/json.js';
import { type Encoded, encode } from './values.js';

/** The fields of a stream or a connection are its inner workings, which differ each time and lead to all else. */
const isLive = (value: object): boolean => value instanceof EventEmitter || isUnread(value);

/** A call must not fail for a value that cannot be kept. */
export function dataOf(value: unknown): Encoded {
  try {
    const encoded = encode(value, isLive);
    // The rest is room for the line around it.
    if (!isTooDeep(encoded.value, MAX_JSON_DEPTH / 2)) return encoded;
  } catch {}
  return { ...encode(undefined), lost: ['unreadable'] };
}

/**
 * A result that is more than data may be a client's response, which holds its request. A resume goes on with the data of
 * an effect, so that loses only the credentials in its headers.
 */
export function resultOf(result: unknown, readOnly: boolean | undefined): Encoded {
  const { value, lost } = dataOf(result);
  if (!lost) return { value };
  const clean = (key: string, item: unknown): unknown =>
    key === (readOnly ? '' : 'headers') ? withoutCredentials(item) : item;
  return { value: JSON.parse(JSON.stringify(value, clean)), lost };
}
