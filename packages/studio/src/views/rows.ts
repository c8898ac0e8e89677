// The rows of a run's tree.
import { ATTR, shorten } from '../../../sdk/src/internal.js';
import {
  criticalPath,
  inputOf,
  type Note,
  notesOf,
  outline,
  type Row,
  type Run,
  receiverOf,
  type Step,
  textAt,
  titleOf,
  tokensOf,
} from '../../../traces/src/internal.js';
import type { StepRow } from '../shapes.js';
import { gistOf, isEstimated, standingOf } from './item.js';

const MAX_NOTE_LENGTH = 200;

/** A message and its receiver are one row, and go by one id. */
export const rowId = (step: Step): string => (receiverOf(step) ?? step).id;

/** Which item of `each` a message hands over, since all of them go to one member. */
export function itemLabel(message: Step): string | undefined {
  if (message.kind !== 'message' || !message.parent || textAt(message.parent, ATTR.topology) !== 'each')
    return undefined;
  return `item ${textAt(message, ATTR.taskId)?.replace(/^t/, '') ?? ''}`;
}

function itemNotes(message: Step): Note[] {
  const [label, input] = [itemLabel(message), inputOf(message)];
  return label ? [{ tone: 'plain', text: input === undefined ? label : `${label}: ${gistOf(input)}` }] : [];
}

export function rowsOf(run: Run): [Row, StepRow][] {
  const critical = criticalPath(run);
  const isRunning = standingOf(run.summary) === 'running';
  const estimated = new Set<Step | undefined>();
  for (const step of run.steps.toReversed()) {
    if (isEstimated(step) || estimated.has(step)) estimated.add(step).add(step.parent);
  }
  return outline(run).map((row) => {
    const { step, message, depth } = row;
    const outer = message ?? step;
    const isOpen = isRunning && step.kind === 'missing';
    const notes: Note[] = isOpen
      ? [{ tone: 'quiet', text: 'running' }]
      : [...itemNotes(outer), ...notesOf(step, message)];
    return [
      row,
      {
        id: step.id,
        depth,
        kind: step.kind,
        status: isOpen ? 'running' : step.waits ? 'waiting' : step.status,
        title: shorten(isOpen ? (step.actor?.label ?? '…') : titleOf(step), MAX_NOTE_LENGTH),
        notes: notes.map(({ tone, text }) => ({ tone, text: shorten(text, MAX_NOTE_LENGTH) })),
        atMs: Math.round((outer.span.startMs - run.summary.startMs) * 1000) / 1000,
        durationMs: outer.durationMs,
        tokens: tokensOf(step.totals),
        usd: step.totals.usd,
        estimated: estimated.has(step),
        critical: critical.has(outer),
      },
    ];
  });
}
