// One case: forked with today's code, scored, and held against its recorded run.

import { messageOf } from '../../errors/message.js';
import { difference } from '../../replay/difference.js';
import { ReplayMismatchError } from '../../replay/errors.js';
import type { Recording } from '../../replay/format.js';
import { dataIn, maskPersonalData } from '../../replay/personal-data.js';
import { redactRecording } from '../../replay/redact.js';
import type { AnyMember } from '../../scope/member.js';
import { currentScope } from '../../scope/scope.js';
import { throwIfAborted } from '../../scope/signals.js';
import { canonical } from '../../values/json.js';
import { mean } from '../compare/interval.js';
import type { Forked, Forking } from '../forking.js';
import { allPass, hasSucceeded, type Judge, judged, judgedBefore, toolCallsOf } from '../judging.js';
import type { Scored } from '../scorers.js';
import type { Case } from './cases.js';
import type { CaseResult } from './result.js';

export interface Suite {
  readonly judge: Judge;
  readonly update: boolean;
  readonly redact: readonly RegExp[];
  memberFor(recording: Recording): AnyMember;
}

type Findings = Partial<CaseResult> & Pick<CaseResult, 'status'>;

const ACCEPT = 'Give it an `expect`, or accept it with `update` (--update).';

/** What a person sees of a run. The order of parallel work is no part of it. */
function seenOf(recording: Recording): object {
  const toolCalls = toolCallsOf(recording).map((call) => canonical(call));
  return { output: recording.output, toolCalls: toolCalls.sort() };
}

function looksSame(origin: Recording, { recording: now, hasLeft }: Forked, normalize: Forking['normalize']): boolean {
  const [before = '', after = ''] = [origin, now].map((one) => canonical(seenOf(one), normalize));
  // An output that is no JSON is not recorded, and can be told only by the calls that led to it.
  if (before === after) return now.output !== undefined || !hasLeft;
  // Nor is a stream that was read outside its run.
  if (origin.output === undefined && origin.calls.length > 0 && !hasLeft) return true;
  if (hasLeft || !origin.redacted) return false;
  // A fixture has a stand-in where the program writes an address of its own, and that is no difference.
  const [known, standIns] = [new Set(dataIn(JSON.stringify(origin))), dataIn(before)];
  const fits = (value: string, index: number): boolean => value === standIns[index] || !known.has(value);
  return maskPersonalData(before) === maskPersonalData(after) && dataIn(after).every(fits);
}

/** The verdict on a case that no scorer speaks of: it must look as it did. */
function asRecorded(origin: Recording, now: Recording, isSame: boolean, normalize: Forking['normalize']): Scored {
  const comment = hasSucceeded(origin)
    ? `It is not as it was recorded. ${ACCEPT}\n${difference(seenOf(origin), seenOf(now), normalize)}`.trimEnd()
    : `There is no recorded answer to hold it against. ${ACCEPT}`;
  return { name: 'recorded', value: Number(isSame), passed: isSame, comment: isSame ? undefined : comment };
}

function changeOf(origin: Recording, now: readonly Scored[], before: readonly Scored[]): CaseResult['change'] {
  if (origin.outcome === undefined) return 'new';
  if (origin.outcome === 'failed') return now.length === 0 || allPass(now) ? 'better' : 'changed';
  if (now.length === 0 || before.length === 0) return 'changed';
  const rank = (scores: readonly Scored[]): number =>
    Number(allPass(scores)) * 2 + mean(scores.map(({ value }) => value));
  return rank(now) === rank(before) ? 'changed' : rank(now) > rank(before) ? 'better' : 'worse';
}

function changeOfFailure(origin: Recording, { hasLeft }: Forked): CaseResult['change'] {
  if (origin.outcome === undefined) return 'new';
  return hasSucceeded(origin) ? 'worse' : hasLeft ? 'changed' : 'same';
}

function notRun(error: unknown, unrecorded?: string): Findings {
  const problem = unrecorded && error instanceof ReplayMismatchError ? unrecorded : messageOf(error);
  return { status: 'not_run', error, problem };
}

const NO_RECORDING = 'It has no recording yet. Give a budget to run it, and `update` (--update) to keep the run.';
const NO_VERDICT =
  'A scorer asks a model, whose verdict on this output is not recorded. Give a budget to ask it, and `update` ' +
  '(--update) to keep the verdict.';

const NOTHING =
  'The run gave nothing, so `update` (--update) has left the case as it was. Check what the member returns.';

const isEmpty = (output: unknown): boolean => (output ?? '') === '' || (Array.isArray(output) && output.length === 0);

/** A member that only acts may give no output. One that had an answer, or that makes no call either, is broken. */
function gaveNothing(origin: Recording, { output, recording }: Forked): boolean {
  if (recording.calls.length > 0) return (output ?? '') === '' && !isEmpty(origin.output);
  return isEmpty(recording.output) && (isEmpty(output) || origin.calls.length > 0);
}

async function score(
  forking: Forking,
  suite: Suite,
  { keep }: Case,
  origin: Recording,
  now: Forked,
): Promise<Findings> {
  const { judge, update } = suite;
  const { output, recording: ran } = now;
  const isSame = hasSucceeded(origin) && looksSame(origin, now, forking.normalize);
  if (update && !isSame && gaveNothing(origin, now))
    return { status: 'failed', change: hasSucceeded(origin) ? 'worse' : changeOf(origin, [], []), problem: NOTHING };
  const recorded = isSame || update ? ran.output : origin.output;
  const { scores, run } = await judged(forking, judge, origin, { ran, output, recorded });
  if (run.outcome === 'failed') return notRun(run.error, NO_VERDICT);

  const isUnchanged = isSame && !now.hasLeft;
  const scoresBefore = isSame ? scores : ((await judgedBefore(forking, judge, origin))?.scores ?? []);
  const updated = update && (!isUnchanged || run.hasLeft);
  if (updated) {
    const { traceId, spanId, expect } = origin;
    const kept = { ...(isUnchanged ? origin : ran), traceId, spanId, expect, scoring: run.recording.calls };
    keep?.(redactRecording(kept, suite.redact, JSON.stringify(origin)).fixture);
  }
  const verdicts = scores.length > 0 ? scores : [asRecorded(origin, ran, isSame || update, forking.normalize)];
  const problems = verdicts.flatMap(({ name, value, passed, comment }) =>
    passed ? [] : `${name}: ${comment ?? `scored ${value}`}`,
  );
  const change = isUnchanged ? 'same' : changeOf(origin, scores, scoresBefore);
  const status = problems.length === 0 ? 'passed' : 'failed';
  return { status, change, scores: verdicts, scoresBefore, problem: problems.join('\n') || undefined, updated };
}

async function findings(forking: Forking, suite: Suite, one: Case, origin: Recording): Promise<Findings> {
  // A row is for the same member whether or not it has been recorded.
  const now = await forking.member(origin, suite.memberFor(one.isRow ? { ...origin, calls: [] } : origin));
  const { output, error, saved, wouldRun, traceId, unseen } = now;
  const known = { output, error, saved, wouldRun, traceId, unseen };
  const isUnrecorded = origin.outcome === undefined && origin.calls.length === 0;
  if (now.isFault) return { ...known, ...notRun(error, isUnrecorded ? NO_RECORDING : undefined) };
  if (now.outcome !== 'failed') return { ...known, ...(await score(forking, suite, one, origin, now)) };
  return {
    ...known,
    status: 'failed',
    change: changeOfFailure(origin, now),
    problem: `The run failed: ${messageOf(error)}`,
  };
}

/** Throws only for an abort. */
export async function runCase(all: Forking, suite: Suite, one: Case): Promise<CaseResult> {
  const [forking, startedAt] = [all.part(), performance.now()];
  const { name, file, recording } = one;
  const found = recording
    ? await findings(forking, suite, one, recording).catch((error) => notRun(error))
    : notRun(one.error);
  throwIfAborted(currentScope().signal);
  return {
    ...{ name, file, change: undefined, scores: [], scoresBefore: [], problem: undefined, traceId: undefined },
    ...{ saved: { calls: 0, tokens: 0 }, wouldRun: [], unseen: [], updated: false },
    ...found,
    passed: found.status === 'passed',
    usage: forking.usage,
    latencyMs: performance.now() - startedAt,
  };
}
