// Makes a fixture of a recording. Each piece of personal data gets one stand-in throughout, so that it still replays.

import { isEncodedFile } from '../values/attachments.js';
import { countIn, entryOf } from '../values/collections.js';
import { canonical, digest, fieldsOf, isFields } from '../values/json.js';
import { joinRaw } from './deltas.js';
import { type CallKind, hasEnded, type RecordedCall, type Recording } from './format.js';
import type { SavedVerdict } from './guard.js';
import { itemKey } from './items.js';
import { ITEM } from './paths.js';
import { type DataKind, dataIn, PERSONAL_DATA, replaceData } from './personal-data.js';

export interface Redacted {
  readonly fixture: Recording;
  /** How many distinct values were replaced, by the name of their kind. */
  readonly replaced: Record<string, number>;
}

function rewriteAll(json: unknown, rewrite: (text: string) => string): unknown {
  // Base64 matches a pattern only by chance, and a change would damage the file.
  if (typeof json === 'string') return isEncodedFile(json) ? json : rewrite(json);
  if (typeof json === 'number') {
    // A card's number may be stored as one.
    const number = Number(rewrite(String(json)));
    return Number.isNaN(number) ? json : number;
  }
  if (Array.isArray(json)) return json.map((item) => rewriteAll(item, rewrite));
  if (!isFields(json)) return json;
  return Object.fromEntries(Object.entries(json).map(([key, item]) => [rewrite(key), rewriteAll(item, rewrite)]));
}

/** A hash of the real request would let a guess at what was replaced be checked, so a changed call gets another. */
function rekey(
  calls: readonly RecordedCall[],
  originals: readonly RecordedCall[],
  rewrite: (text: string) => string,
): RecordedCall[] {
  const hashes = new Map<string, string>();
  for (const [index, { hash, request }] of calls.entries()) {
    if (canonical(request) !== canonical(originals[index]?.request)) hashes.set(hash, digest(canonical(request)));
  }
  const rehash = (hash: string): string => hashes.get(hash) ?? hash;
  const items = new Map<string, string>();
  const anonymous = (item: string): string => entryOf(items, item, () => itemKey('stand-in', items.size));
  const counts = new Map<string, number>();
  const rekeyed = calls.map((call) => ({
    ...call,
    hash: rehash(call.hash),
    // Of a path, only items, task ids and tools' arguments come from data. The names come from code.
    path: call.path
      .replace(ITEM, anonymous)
      .replace(/(?<=:)[^~/#][^/#]*/g, rewrite)
      .replace(/(?<=\()[0-9a-f]{32}/g, rehash),
  }));
  const changed = new Set(hashes.values());
  for (const call of rekeyed.filter(({ hash }) => changed.has(hash)).sort((a, b) => a.n - b.n)) {
    call.n = countIn(counts, `${call.hash}${call.path}`);
  }
  return rekeyed;
}

/**
 * Replaces keys, email addresses, IBANs, card and phone numbers, and turns each match of `patterns` to `[redacted]`.
 * Those that stand in `known`, the case that the recording is to replace, stay as they are.
 */
export function redactRecording(recording: Recording, patterns: readonly RegExp[], known = ''): Redacted {
  const own = patterns.map((pattern): DataKind => ({ name: 'other', pattern, standIn: () => '[redacted]' }));
  const kinds = [...own, ...PERSONAL_DATA];
  const kept = new Set(dataIn(known));
  const standIns = new Map<string, string>();
  const replaced: Record<string, number> = {};
  const rewrite = (text: string): string =>
    replaceData(text, kinds, ({ name, standIn }, match) => {
      if (name !== 'other' && kept.has(match)) return match;
      const value = `${name}:${match.replaceAll(' ', '').toLowerCase()}`;
      while (!standIns.has(value)) {
        replaced[name] = (replaced[name] ?? 0) + 1;
        if (!kept.has(standIn(replaced[name]))) standIns.set(value, standIn(replaced[name]));
      }
      return standIns.get(value) as string;
    });
  const isSensitive = (text: string): boolean => replaceData(text, kinds, () => '') !== text;
  const clean = <T>(json: T): T => rewriteAll(json, rewrite) as T;

  function cleanExchange(kind: CallKind, request: unknown, result: unknown): [unknown, unknown] {
    if (kind === 'approval' && isFields(result)) return clean([request, { ...result, by: undefined }]);
    if (kind !== 'guard' || !isFields(result)) return clean([request, result]);
    const { input, nth } = fieldsOf(request);
    // Its outline is a digest of what it has left of the input.
    const asked = canonical(clean(input)) === canonical(input) ? request : { input: clean(input), nth };
    const { calls, ...verdict } = result as Partial<SavedVerdict>;
    return [asked, { ...clean(verdict), calls: calls && cleanCalls(calls) }];
  }

  function cleanCalls(all: readonly RecordedCall[]): RecordedCall[] {
    // An effect that never ended has nothing to replay.
    const originals = all.filter(hasEnded);
    const calls = originals.map((original) => {
      const { request, also, result, error, stream, effect: _effect, ...call } = joinRaw(original, isSensitive);
      const [asked, answer] = cleanExchange(call.kind, request, result);
      return { ...call, request: asked, also: clean(also), result: answer, error: clean(error), stream: clean(stream) };
    });
    return rekey(calls, originals, rewrite);
  }

  const {
    tenant: _tenant,
    conversationId: _id,
    runIds: _runIds,
    budgets: _budgets,
    calls: all,
    scoring,
    ...run
  } = recording;
  const [input, goal, history] = clean([run.input, run.goal, run.history] as const);
  const calls = cleanCalls(all);
  const [output, expect, settings] = clean([run.output, run.expect, run.settings] as const);
  const fixture = { ...run, runId: 'fixture', redacted: true, input, goal, history, settings, output, expect, calls };
  return { fixture: { ...fixture, scoring: scoring?.length ? cleanCalls(scoring) : undefined }, replaced };
}
