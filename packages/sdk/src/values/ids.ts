import { randomUUID } from 'node:crypto';

/** A random UUID. Node joins one from twenty pieces, which all stay in memory until something reads the whole. */
export function newId(): string {
  return randomUUID().toLowerCase();
}
