import { ATTR, shorten } from '../../../../sdk/src/internal.js';
import { outputOf } from '../content.js';
import { closest, doerOf, type Step, textAt } from '../step.js';

/** How much a kind of finding weighs where it did not end the run. */
export const WEIGHTS = {
  truncation: 80,
  ping_pong: 70,
  ignored_feedback: 66,
  conflict: 64,
  unreviewed: 62,
  degraded: 60,
  budget: 60,
  timeout: 60,
  error: 55,
  repeat: 52,
  drift: 50,
  unsupported: 50,
  unbacked_claim: 50,
  empty_result: 50,
  asked_again: 50,
  judged: 45,
  unfinished: 40,
  dropped: 30,
  healed: 10,
  source: 5,
} as const;

/** For a finding about the very thing that the user says is wrong. */
export const NAMED_BONUS = 100;

export type SuspectKind = keyof typeof WEIGHTS;

export interface Finding {
  readonly kind: SuspectKind;
  /** Where to look. Its actor is the suspect. */
  readonly step: Step;
  readonly evidence: string;
  readonly fix: string;
  /** Added to the kind's weight. */
  readonly bonus?: number;
}

export const who = (step: Step): string => doerOf(step).label;

export const quote = (text: string): string => `“${shorten(text.slice(0, 1000).replace(/\s+/g, ' ').trim(), 160)}”`;

export const sentence = (text: string): string => (/[.!?。]$/.test(text.trim()) ? text.trim() : `${text.trim()}.`);

/** The innermost member that wrote what a message or a workflow gave. */
export function authorOf(step: Step): Step {
  const output = outputOf(step);
  let author = step;
  for (;;) {
    const members = author.children.filter(({ kind }) => kind === 'message' || kind === 'agent' || kind === 'workflow');
    const isReceiver = author.kind === 'message' && members.length === 1;
    const next = isReceiver ? members[0] : members.findLast((member) => outputOf(member) === output);
    if (!next || author.kind === 'agent') return author;
    author = next;
  }
}

/** The model that made a workflow's latest decision up to `timeMs`, if a model did. */
export function deciderOf(workflow: Step, timeMs: number): Step | undefined {
  const decision = workflow.children.findLast(({ kind, span }) => kind === 'decision' && span.startMs <= timeMs);
  return decision?.children.find(({ kind }) => kind === 'agent');
}

export const messageAround = (step: Step): Step | undefined => closest(step, ({ kind }) => kind === 'message');

/** An agent, or a member that is plain code. */
export const isMember = ({ kind, size }: Step): boolean => kind === 'agent' || (kind === 'message' && size === 1);

/** The member in whose turn a step was taken. */
export const turnOf = (step: Step): Step => closest(step, isMember) ?? step;

/** Whether the step is an agent that decides who works next, or that judges the work. */
export const isCoordinating = ({ kind, children }: Step): boolean =>
  kind === 'agent' &&
  children.some(
    (child) =>
      textAt(child, ATTR.purpose) === 'coordination' ||
      (child.kind === 'decision' && textAt(child, ATTR.decisionBy) === 'model'),
  );
