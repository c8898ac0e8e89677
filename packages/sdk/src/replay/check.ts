// Refuses a recording that is foreign, newer or damaged.

import { isFields } from '../values/json.js';
import { damaged, RecordingError } from './errors.js';
import type { CallKind, Recording } from './format.js';
import { FORMAT, KINDS, VERSION } from './format.js';

export function checkVersion(version: unknown, what: string, newest: number = VERSION): void {
  if (!Number.isInteger(version) || (version as number) < 1) throw damaged(what, 'it has no version');
  if ((version as number) <= newest) return;
  throw new RecordingError(
    'NEWER_FORMAT',
    `${what} has format version ${version}, and this Spancast reads up to ${newest}. Upgrade spancast to use it.`,
  );
}

function isError(error: unknown): boolean {
  if (!isFields(error) || typeof error.type !== 'string' || typeof error.message !== 'string') return false;
  return error.cause === undefined || isError(error.cause);
}

const isToolCall = (call: unknown): boolean =>
  isFields(call) && [call.id, call.name, call.arguments].every((part) => typeof part === 'string');

const IS_RESULT: Record<CallKind, (result: Record<string, unknown>) => boolean> = {
  model: ({ text, toolCalls, finishReason }) =>
    typeof text === 'string' &&
    typeof finishReason === 'string' &&
    Array.isArray(toolCalls) &&
    toolCalls.every(isToolCall),
  tool: (result) => 'value' in result,
  remote: (result) => 'value' in result,
  guard: ({ passed }) => typeof passed === 'boolean',
  approval: ({ approved }) => typeof approved === 'boolean',
};

function faultOf(call: unknown): string | undefined {
  if (!isFields(call)) return 'is not an object';
  const { kind, path, hash, n, result, error, aborted, stream, effect, also = [] } = call;
  if (!KINDS.includes(kind as CallKind)) return 'is of no known kind';
  if (typeof path !== 'string' || typeof hash !== 'string' || !Number.isInteger(n)) return 'lacks its path, hash or n';
  if (!('request' in call) || !Array.isArray(also)) return 'lacks its request';
  if (stream !== undefined && !(isFields(stream) && Array.isArray(stream.lengths))) return 'has a malformed stream';
  if (error !== undefined) return isError(error) ? undefined : 'has a malformed error';
  if (result === undefined) return aborted || effect ? undefined : 'has neither a result nor an error';
  return isFields(result) && IS_RESULT[kind as CallKind](result) ? undefined : 'has a malformed result';
}

/** Refuses what is foreign, newer or damaged. `what` names it in errors. */
export function checkRecording(value: unknown, what: string): Recording {
  if (!isFields(value) || value.format !== FORMAT) {
    const pending = typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
    const fix = pending ? 'It is a promise: await it.' : 'Get one from loadRecording() in spancast/otel, or a store.';
    throw new RecordingError('NOT_A_RECORDING', `${what} is not a Spancast recording. ${fix}`);
  }
  checkVersion(value.version, what);
  if (typeof value.runId !== 'string' || value.runId === '') throw damaged(what, 'it has no runId');
  if (!Array.isArray(value.calls)) throw damaged(what, 'it has no list of calls');
  for (const [index, call] of value.calls.entries()) {
    const fault = faultOf(call);
    if (fault) throw damaged(what, `call ${index + 1} ${fault}`);
  }
  return value as unknown as Recording;
}
