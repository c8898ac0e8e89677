import { randomBytes } from 'node:crypto';

let prefix: string | undefined;
let count = 0;

/** Unique across processes, and cheaper than a UUID. */
export function nextId(): string {
  prefix ??= randomBytes(12).toString('base64url');
  return `${prefix}.${count++}`;
}
