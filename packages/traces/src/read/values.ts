// Tolerant readers of single values, for every input format.
import { ATTR, parseJson } from '../../../sdk/src/internal.js';
import type { TraceAttributes, TraceValue } from './model.js';

/** NaN for anything but a number or its text. `Number` itself throws on some objects. */
export const numberOf = (value: unknown): number => (typeof value === 'object' ? Number.NaN : Number(value));

/** An id of `digits` hexadecimal digits. Jaeger and Tempo drop leading zeros, and protobuf's JSON uses base64. */
export function idOf(value: unknown, digits: 16 | 32): string | undefined {
  if (typeof value !== 'string') return undefined;
  const hex = value.endsWith('=') ? Buffer.from(value, 'base64').toString('hex') : value;
  if (hex.length > digits || !/^0*[1-9a-f][0-9a-f]*$/i.test(hex)) return undefined;
  return hex.toLowerCase().padStart(digits, '0');
}

export const serviceOf = (resource: Readonly<TraceAttributes>): string =>
  String(resource['service.name'] ?? 'unknown_service');

const isScalar = (value: unknown): value is string | number | boolean =>
  typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';

export function toValue(value: unknown): TraceValue | undefined {
  if (isScalar(value)) return value;
  if (value === undefined || value === null) return undefined;
  return Array.isArray(value) && value.every(isScalar) ? value : JSON.stringify(value);
}

function toNumber(text: string): TraceValue {
  return text.trim() === '' || Number.isNaN(Number(text)) ? text : Number(text);
}

const toBoolean = (text: string): TraceValue => (text === 'true' || text === 'false' ? text === 'true' : text);

/** Jaeger writes a list as JSON, and Zipkin joins it with commas. */
function toList(text: string): TraceValue {
  const list = text.startsWith('[') ? parseJson(text) : undefined;
  if (Array.isArray(list) && list.every(isScalar)) return list;
  return text === '' ? [] : text.split(',');
}

const NUMBERS = [
  ...[ATTR.totalCalls, ATTR.serverPort, ATTR.temperature, ATTR.timeToFirstChunk, ATTR.toolCount, ATTR.turn],
  ...[ATTR.instructionsLength, ATTR.reviewRound, ATTR.attempt, ATTR.httpStatus, ATTR.droppedTurns, ATTR.scoreValue],
  ...['threshold', 'spent', 'limit'].map((name) => `spancast.budget.${name}`),
  ...['seed', 'top_p', 'top_k', 'frequency_penalty', 'presence_penalty'].map((name) => `gen_ai.request.${name}`),
];
const NUMBER_BY_UNIT = /^(?:spancast|gen_ai)\..*[._](?:tokens|ms|usd)$/;
const BOOLEANS = [
  ...[ATTR.redacted, ATTR.contentCut, ATTR.runRoot, ATTR.stream, ATTR.usageEstimated, ATTR.toolReadOnly],
  ...[ATTR.reviewPassed, ATTR.unresolved, ATTR.fork, ATTR.summaryCut],
];
const LISTS = [ATTR.finishReasons, ATTR.supporters, ATTR.dissenters, 'gen_ai.request.stop_sequences'];

const REVIVERS = new Map<string, (text: string) => TraceValue>([
  ...NUMBERS.map((key) => [key, toNumber] as const),
  ...BOOLEANS.map((key) => [key, toBoolean] as const),
  ...LISTS.map((key) => [key, toList] as const),
]);

/** Sets an attribute, giving back its type to a value that a backend turned into text. Only known names have one. */
export function setAttribute(attributes: TraceAttributes, key: unknown, value: TraceValue | undefined): void {
  if (typeof key !== 'string' || key === '__proto__' || value === undefined) return;
  if (typeof value !== 'string') {
    attributes[key] = value;
    return;
  }
  const revive = REVIVERS.get(key) ?? (value.length < 32 && NUMBER_BY_UNIT.test(key) ? toNumber : undefined);
  attributes[key] = revive ? revive(value) : value;
}
