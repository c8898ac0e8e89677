// What may be written to Redis: plain JSON, of bounded size, with no API key in it.

import { ConfigError, config, isPlain, keepSecret, type Scope, scrub, shorten } from '../../../sdk/src/internal.js';
import { RemoteError } from './errors.js';

const MAX_DEPTH = 200;

export function tooLarge(what: string, maxBytes: number): RemoteError {
  return new RemoteError(
    'PAYLOAD_TOO_LARGE',
    `${what} is over the limit of ${maxBytes.toLocaleString('en-US')} bytes. Pass a reference to the data, such as ` +
      'an id or a URL, or raise maxBytes in remote().',
  );
}

function faultOf(value: unknown, ancestors: readonly unknown[]): string | undefined {
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : String(value);
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return undefined;
  if (value === undefined) return Array.isArray(ancestors.at(-1)) ? 'undefined' : undefined;
  if (typeof value !== 'object') return `a ${typeof value}`;
  if (ancestors.includes(value)) return 'a circular reference';
  if (ancestors.length >= MAX_DEPTH) return `nested over ${MAX_DEPTH} deep`;
  if (Array.isArray(value) || isPlain(value)) return undefined;
  return `an instance of ${value.constructor?.name || 'a class'}`;
}

/** Refuses a value that would not arrive as it left. It stops at `maxBytes`, so a huge one is refused quickly. */
export function checkJson(root: unknown, what: string, maxBytes: number): void {
  const ancestors: unknown[] = [];
  const path: (string | number)[] = [];
  let atLeast = 0;
  const visit = (value: unknown): void => {
    const fault = faultOf(value, ancestors);
    if (fault) {
      const where = path.length === 0 ? 'It' : shorten(JSON.stringify(path.join('.')), 200);
      const message = `${what} cannot be sent as JSON. Use plain objects, lists, strings, numbers, booleans and null.`;
      throw new ConfigError('NOT_JSON', message, { detail: `${where} is ${fault}.` });
    }
    atLeast += typeof value === 'string' ? value.length + 1 : 1;
    if (atLeast > maxBytes) throw tooLarge(what, maxBytes);
    if (typeof value !== 'object' || value === null) return;
    ancestors.push(value);
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      path.push(key);
      visit(Reflect.get(value, key));
      path.pop();
    }
    ancestors.pop();
  };
  visit(root);
}

/** The API keys that this process is known to hold, as they would stand in JSON. A placeholder is none. */
function keysIn({ run, settings, role }: Scope): string[] {
  const clients = [settings, role?.settings, config()].flatMap((one) => [one, ...(one?.fallback ?? [])]);
  const keys = [...(run?.secrets ?? [])];
  keepSecret(keys, process.env.OPENAI_API_KEY?.trim());
  for (const one of clients) keepSecret(keys, one?.client?.apiKey);
  return keys.map((key) => JSON.stringify(key).slice(1, -1));
}

export function withoutKeys(json: string, scope: Scope): string {
  return scrub(json, keysIn(scope));
}

/** Masking a key in an input would only make the worker fail in a puzzling way. */
export function checkNoKey(input: unknown, what: string, scope: Scope): void {
  const json = JSON.stringify(input) ?? '';
  if (withoutKeys(json, scope) === json) return;
  throw new ConfigError(
    'KEY_IN_INPUT',
    `${what} holds an API key, which would be stored in Redis. Give the worker its key in its own environment.`,
  );
}
