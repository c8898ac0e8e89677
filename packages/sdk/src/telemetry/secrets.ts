// What is kept out of traces and recordings: the keys of model clients, and the credentials in a program's data.

import { shared } from '../scope/shared.js';
import { MASK, mapStrings, maskCredentials } from '../values/credentials.js';

export const KEY_MASK = '[api key]';

/** Shorter keys are placeholders, such as `ollama`: removing them would damage ordinary text. */
const MIN_SECRET_LENGTH = 8;
const MAX_CREDENTIALS = 100;

/** A longer placeholder is made of these words alone. Any other key is taken to be real, however weak. */
const PLACEHOLDER_WORDS = [
  ...['sk', 'api', 'key', 'token', 'password', 'your', 'my', 'here', 'goes', 'insert', 'change', 'replace', 'me'],
  ...['no', 'not', 'none', 'nothing', 'null', 'undefined', 'empty', 'unused', 'used', 'set', 'needed', 'required'],
  ...['necessary', 'ignored', 'irrelevant', 'any', 'anything', 'whatever', 'dummy', 'fake', 'placeholder', 'example'],
  ...['default', 'local', 'host', 'lm', 'studio', 'ollama', 'llama', 'cpp', 'vllm', 'openai', 'ai', 'x'],
];
const PLACEHOLDER = new RegExp(`^(?:${PLACEHOLDER_WORDS.join('|')}|[-_.<> ])+$`, 'i');

export function keepSecret(secrets: string[], key: unknown): void {
  if (typeof key !== 'string' || key.length < MIN_SECRET_LENGTH || secrets.includes(key)) return;
  if (!PLACEHOLDER.test(key)) secrets.push(key);
}

export function scrub(text: string, secrets: readonly string[] | undefined): string {
  let clean = text;
  for (const secret of secrets ?? []) if (clean.includes(secret)) clean = clean.replaceAll(secret, KEY_MASK);
  return clean;
}

// Apart from the run's keys, which are also taken out of what a resume needs as it was.
const metIn = shared('credentials', () => new WeakMap<object, Set<string>>());

/**
 * A copy of plain JSON with its credentials masked. Given a run's `secrets`, it also masks those that the run has met
 * before, wherever they stand. Without them the result depends on `json` alone, and masking it again changes nothing.
 */
export function withoutCredentials<Json>(json: Json, secrets?: readonly string[]): Json {
  if (!secrets) return mapStrings(json, (text, name) => maskCredentials(text, name, () => {})) as Json;
  const met = metIn.get(secrets) ?? new Set<string>();
  metIn.set(secrets, met);
  const remember = (credential: string): void => {
    // A password may be a word that ordinary text has too.
    const isDistinct = credential.length >= (/\d/.test(credential) ? MIN_SECRET_LENGTH : 2 * MIN_SECRET_LENGTH);
    if (isDistinct && met.size < MAX_CREDENTIALS) met.add(credential);
  };
  return withoutMet(mapStrings(json, (text, name) => maskCredentials(text, name, remember)) as Json, secrets);
}

/** `json` without the credentials that the run of `secrets` has met. It is no copy where there are none. */
export function withoutMet<Json>(json: Json, secrets: readonly string[] | undefined): Json {
  const met = [...((secrets && metIn.get(secrets)) ?? [])];
  if (met.length === 0) return json;
  return mapStrings(json, (text) => met.reduce((clean, one) => clean.replaceAll(one, MASK), text)) as Json;
}
