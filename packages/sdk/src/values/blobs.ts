// Takes the files out of stored JSON, so that a store can keep each once. What is written here is a stored format.
import { isBufferJson, nameOf } from './attachments.js';
import { mapValues } from './collections.js';
import { digest, type Fields, isFields } from './json.js';

/** A reference is `{ "$blob:{digest}": true }`. The digest is a key, since `redact` rewrites values. */
const REFERENCE = /^\$blob:([0-9a-f]{32})$/;
/** Fewer bytes are an id or a hash, and cost less than their reference. */
const MIN_LENGTH = 64;
/** The items of the shortest typed array that is taken for binary data. */
const MAX_FIGURES = 128;

/** The JSON text of each file, by its digest. */
export type Blobs = Map<string, string>;

const referenceIn = (value: unknown): string | undefined =>
  isFields(value) ? REFERENCE.exec(Object.keys(value)[0] ?? '')?.[1] : undefined;

/** A `Buffer` or a typed array that has been through JSON. */
const isSpeltOut = (value: unknown): boolean =>
  isBufferJson(value)
    ? value.data.length >= MIN_LENGTH
    : isFields(value) && [0, MAX_FIGURES].every((at) => typeof value[at] === 'number');

function isBlob(holder: Fields, key: string, value: unknown): boolean {
  // Data that only looks like a reference is taken out too, so that it comes back as it was.
  if (typeof value !== 'string') return isSpeltOut(value) || referenceIn(value) !== undefined;
  if (value.length < MIN_LENGTH) return false;
  const areBytes = key === 'v' && (holder.$ === 'Buffer' || holder.$ === 'Uint8Array');
  return (
    areBytes ||
    key === 'file_data' ||
    (key === 'data' && 'format' in holder && !/\s/.test(value)) ||
    (nameOf(value) ?? value) !== value
  );
}

/** `json` as text, with a reference in the place of each file. The files are added to `blobs`. */
export function withoutBlobs(json: unknown, blobs: Blobs): string {
  return JSON.stringify(json, function (this: Fields, key, value: unknown) {
    if (!isBlob(this, key, value)) return value;
    const text = JSON.stringify(value);
    const id = digest(text);
    blobs.set(id, text);
    return { [`$blob:${id}`]: true };
  });
}

/** A copy of `json` with the files back in it. `find` gives one's JSON text, or throws. */
export function withBlobs(json: unknown, find: (id: string) => string): unknown {
  if (Array.isArray(json)) return json.map((item) => withBlobs(item, find));
  if (!isFields(json)) return json;
  const id = referenceIn(json);
  return id ? JSON.parse(find(id)) : mapValues(json, (item) => withBlobs(item, find));
}
