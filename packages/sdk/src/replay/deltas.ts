// A stream's events hold its text in pieces, in which no pattern can find an address that was split.

import { entryOf } from '../values/collections.js';
import { isFields } from '../values/json.js';
import type { RecordedCall } from './format.js';

const TEXT_KEYS = ['content', 'arguments', 'delta', 'refusal', 'reasoning', 'reasoning_content', 'text'];
/** What tells apart the texts that grow side by side. */
const PART_KEYS = ['index', 'type', 'output_index', 'content_index', 'summary_index'];

interface Piece {
  readonly holder: Record<string, unknown>;
  readonly key: string;
}

function collect(json: unknown, at: string, texts: Map<string, Piece[]>): void {
  // The events continue one another. The items of a list within one do only where they have an `index`.
  if (Array.isArray(json)) {
    const isStream = at === '' || at.endsWith('/events');
    for (const [n, item] of json.entries()) collect(item, isStream || item?.index !== undefined ? at : at + n, texts);
  }
  if (!isFields(json)) return;
  // A tool call names its type in its first piece alone.
  const parts = 'index' in json ? [json.index] : 'function' in json ? [] : PART_KEYS.map((key) => json[key]);
  for (const [key, value] of Object.entries(json)) {
    const where = `${at}/${parts}/${key}`;
    if (key === 'logprobs') json[key] = Array.isArray(value) ? [] : null;
    else if (typeof value !== 'string') collect(value, where, texts);
    else if (TEXT_KEYS.includes(key)) entryOf(texts, where, () => []).push({ holder: json, key });
  }
}

/**
 * Where `isSensitive` holds for a whole text of `events`, a copy of them with that text in its first piece and with
 * no token probabilities, which spell it out too. Else `events` themselves.
 */
function joinSensitive<T>(events: T, isSensitive: (text: string) => boolean): T {
  const copy = JSON.parse(JSON.stringify(events ?? null));
  const texts = new Map<string, Piece[]>();
  collect(copy, '', texts);
  let found = false;
  for (const pieces of texts.values()) {
    const text = pieces.map(({ holder, key }) => holder[key]).join('');
    if (!isSensitive(text)) continue;
    found = true;
    for (const [index, { holder, key }] of pieces.entries()) holder[key] = index === 0 ? text : '';
  }
  return found ? copy : events;
}

/** `call`, with the server's own words to an instrumented client in a form that can be redacted. */
export function joinRaw(call: RecordedCall, isSensitive: (text: string) => boolean): RecordedCall {
  const { kind, result, stream } = call;
  if (stream?.events) return { ...call, stream: { ...stream, events: joinSensitive(stream.events, isSensitive) } };
  if (kind !== 'model' || !isFields(result) || !isFields(result.raw)) return call;
  return { ...call, result: { ...result, raw: joinSensitive(result.raw, isSensitive) } };
}
