// Refuses a recording that is foreign, newer or damaged.

import { type Fields, isFields, parseJson } from '../values/json.js';
import { isTurn } from '../values/message.js';
import { damaged, RecordingError } from './errors.js';
import { type CallKind, FORMAT, KINDS, type Recording, VERSION } from './format.js';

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

type Test = (value: unknown) => boolean;

const isText: Test = (value) => typeof value === 'string';
const isNumber: Test = (value) => typeof value === 'number';
const isList = (value: unknown, test: Test): boolean => Array.isArray(value) && value.every(test);
const isAbsentOr = (value: unknown, test: Test): boolean => value === undefined || value === null || test(value);
const areTexts: Test = (value) => isList(value, isText);
const areCalls: Test = (value) => isList(value, (call) => faultOf(call) === undefined);
const isSpending: Test = (value) => isFields(value) && isNumber(value.tokens) && areTexts(value.marks);
const isUsage: Test = (value) =>
  isFields(value) && [value.inputTokens, value.outputTokens].every((count) => isAbsentOr(count, isNumber));
const isStream: Test = (value) =>
  isFields(value) &&
  isList(value.lengths, isNumber) &&
  isAbsentOr(value.text, isText) &&
  isAbsentOr(value.events, Array.isArray);

/** The fields of a recording that may be left out. */
const OPTIONAL: Readonly<Record<string, Test>> = {
  traceId: isText,
  spanId: isText,
  conversationId: isText,
  history: Array.isArray,
  settings: (value) => isFields(value) && isAbsentOr(value.model, isText),
  lacksSettings: areTexts,
  asked: areTexts,
  apart: areTexts,
  runIds: areTexts,
  scoring: areCalls,
  budgets: (value) => isFields(value) && Object.values(value).every(isSpending),
};

const isToolCall = (call: unknown): boolean =>
  isFields(call) && [call.id, call.name, call.arguments].every((part) => typeof part === 'string');

const IS_RESULT: Record<CallKind, (result: Fields) => boolean> = {
  model: ({ text, toolCalls, finishReason, message, usage }) =>
    typeof text === 'string' &&
    typeof finishReason === 'string' &&
    isList(toolCalls, isToolCall) &&
    isAbsentOr(message, isTurn) &&
    isAbsentOr(usage, isUsage),
  tool: (result) => 'value' in result,
  remote: (result) => 'value' in result,
  guard: ({ passed, calls }) => typeof passed === 'boolean' && isAbsentOr(calls, areCalls),
  approval: ({ approved, by, reason }) =>
    typeof approved === 'boolean' && [by, reason].every((text) => isAbsentOr(text, isText)),
};

const isAnswer: Test = (value) => typeof value === 'boolean' || (isFields(value) && IS_RESULT.approval(value));

function faultOf(call: unknown): string | undefined {
  if (!isFields(call)) return 'is not an object';
  const { kind, path, hash, n, result, error, aborted, stream, effect, also = [] } = call;
  if (!KINDS.includes(kind as CallKind)) return 'is of no known kind';
  if (typeof path !== 'string' || typeof hash !== 'string' || !Number.isInteger(n)) return 'lacks its path, hash or n';
  if (!('request' in call) || !Array.isArray(also)) return 'lacks its request';
  if (stream !== undefined && !isStream(stream)) return 'has a malformed stream';
  if (error !== undefined) return isError(error) ? undefined : 'has a malformed error';
  if (result === undefined) return aborted || effect ? undefined : 'has neither a result nor an error';
  return isFields(result) && IS_RESULT[kind as CallKind](result) ? undefined : 'has a malformed result';
}

/** Whether a store's line can be put into a recording, which is then checked as a whole. */
export function isSoundLine({ start, call, mark, budgets, end, lease, blob, answers }: Fields): boolean {
  return (
    isAbsentOr(answers, (all) => isFields(all) && Object.values(all).every(isAnswer)) &&
    [start, budgets, end].every((part) => isAbsentOr(part, isFields)) &&
    isAbsentOr(call, (one) => isFields(one) && areTexts([one.kind, one.hash, one.path]) && isNumber(one.n)) &&
    isAbsentOr(mark, (one) => isFields(one) && isText(one.as) && areTexts(one.keys)) &&
    isAbsentOr(lease, (one) => isFields(one) && areTexts([one.event, one.holder]) && isNumber(one.at)) &&
    isAbsentOr(blob, (one) => isFields(one) && isText(one.json) && parseJson(one.json as string) !== undefined)
  );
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
  const wrong = Object.entries(OPTIONAL).find(([key, test]) => !isAbsentOr(value[key], test));
  if (wrong) throw damaged(what, `its "${wrong[0]}" is malformed`);
  return value as unknown as Recording;
}
