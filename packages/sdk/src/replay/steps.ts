// What the start and the end of a step mean to its run's recording.

import { TimeoutError } from '../errors/errors.js';
import type { Started } from '../model/feature.js';
import type { Outcome } from '../scope/events.js';
import { ATTR } from '../telemetry/names.js';
import type { OpenSpan } from '../telemetry/span.js';
import { journalOf } from './journal.js';
import { ensureRecorder, recorderOf } from './recorder.js';
import { noteBegun } from './reworks.js';
import type { Given } from './run-start.js';
import { noteInput } from './same-input.js';
import { plainCopy } from './values.js';

function copyOf({ input, spread }: Given): Given {
  if (!spread) return { input: plainCopy(input) };
  // JSON would turn a last argument that is undefined into null, which takes no default.
  const args = input as unknown[];
  return { input: plainCopy(args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1)), spread };
}

/** `member` is undefined for `run()` itself, which has no input. */
export function stepStarted(span: OpenSpan, member: Started | undefined): void {
  const journal = journalOf(span.spec.scope);
  if (!journal.span) {
    journal.span = span;
    if (!member) journal.basePath = span.spec.scope.path;
    if (journal.store || span.wantsContent) ensureRecorder(journal);
  }
  noteBegun(span.spec.scope);
  const recorder = journal.recorder;
  if (!recorder || !member || recorder.first) return;
  const { scope } = span.spec;
  const isHandedOver = span !== recorder.root && 'conversationId' in (member.scope.handed ?? {});
  const mayBeOthers = scope.run !== recorder.root.spec.scope.run || isHandedOver || undefined;
  noteInput(recorder, { ...recorder.masked(copyOf(member)), mayBeOthers }, scope);
}

export function stepEnded(span: OpenSpan, status: Outcome, value: unknown): void {
  const recorder = recorderOf(span.spec.scope);
  if (!recorder) return;
  if (value instanceof TimeoutError || span.attributes[ATTR.exhausted] === 'timeout') recorder.timedOut = true;
  if (span === recorder.root) recorder.end(status, value);
}
