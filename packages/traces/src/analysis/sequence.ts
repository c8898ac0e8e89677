// Who said what to whom, in the order of time.
import { ATTR, CONTENT } from '../../../sdk/src/internal.js';
import { errorOf, inputOf, outputOf } from './content.js';
import { isOwnCheck, notesOf, type Tone, titleOf } from './describe.js';
import { resultOf } from './retention.js';
import type { Run } from './run.js';
import { doerOf, flagAt, type Step, textAt, verdictOf } from './step.js';

const CALLER = 'caller';

export interface Exchange {
  readonly step: Step;
  readonly atMs: number;
  /** `note` is something that `from` did by itself. */
  readonly type: 'call' | 'return' | 'note';
  readonly from: string;
  readonly to: string;
  readonly label: string;
  readonly text: string | undefined;
  readonly tone: Tone;
}

/** Whether a step is what a message, a review or a decision started, and so speaks under that one's name. */
const standsIn = ({ parent }: Step): boolean =>
  parent?.kind === 'message' || parent?.kind === 'review' || parent?.kind === 'decision';

function laneOf(step: Step, above: string): string {
  if (step.kind === 'message') return textAt(step, ATTR.messageTo) ?? above;
  if (step.kind === 'review') return isOwnCheck(step) ? above : (textAt(step, ATTR.reviewer) ?? above);
  if (step.kind === 'agent' || step.kind === 'workflow') return standsIn(step) ? above : titleOf(step);
  return above === CALLER ? doerOf(step).label : above;
}

function answer(step: Step, from: string, to: string): Exchange {
  const ending = { step, atMs: step.span.endMs, type: 'return', from, to } as const;
  if (step.status === 'failed') return { ...ending, label: 'failed', text: errorOf(step), tone: 'bad' };
  if (step.waits) return { ...ending, label: 'waits for approval', text: undefined, tone: 'warn' };
  const isPlain = step.status === 'ok';
  return { ...ending, label: isPlain ? '' : step.status, text: resultOf(step), tone: isPlain ? 'plain' : 'warn' };
}

function messageExchanges(step: Step, to: string, above: string): Exchange[] {
  const sender = textAt(step, ATTR.messageFrom);
  const from = sender === undefined || sender === step.parent?.actor?.agent ? above : sender;
  const label = textAt(step, ATTR.messageType) ?? 'task';
  const text = textAt(step, CONTENT.comment) ?? textAt(step, CONTENT.task) ?? inputOf(step);
  const tone = label === 'feedback' ? 'warn' : 'plain';
  const sent: Exchange = { step, atMs: step.span.startMs, type: 'call', from, to, label, text, tone };
  const topology = step.parent && textAt(step.parent, ATTR.topology);
  // A stage's output is the next message, and most mail has no answer.
  const isPassedOn = topology === 'pipeline' && step.parent?.children.at(-1) !== step;
  const isUnanswered = topology === 'network' && label !== 'question' && outputOf(step) === undefined;
  if (step.status === 'ok' && (isPassedOn || isUnanswered)) return [sent];
  return [sent, answer(step, to, label === 'question' ? from : above)];
}

function exchangesOf(step: Step, lane: string, above: string): Exchange[] {
  const { startMs, endMs } = step.span;
  const note = (atMs: number, label: string, text: string | undefined, tone: Tone): Exchange[] => [
    { step, atMs, type: 'note', from: lane, to: lane, label, text, tone },
  ];
  const call = (label: string, text: string | undefined): Exchange => ({
    ...{ step, atMs: startMs, type: 'call', from: above, to: lane },
    ...{ label, text, tone: 'plain' },
  });
  const comment = textAt(step, CONTENT.comment);
  switch (step.kind) {
    case 'message':
      return messageExchanges(step, lane, above);
    case 'agent':
    case 'workflow': {
      // A run stands for its caller.
      const isCaller = !step.parent && textAt(step, ATTR.topology) === 'run';
      return standsIn(step) || isCaller ? [] : [call('', inputOf(step)), answer(step, lane, above)];
    }
    case 'review': {
      const passed = verdictOf(step);
      if (isOwnCheck(step)) return passed === false ? note(endMs, `✗ ${titleOf(step)}`, comment, 'warn') : [];
      const verdict = {
        label: passed ? '✓ passed' : '✗ rejected',
        text: comment,
        tone: passed ? 'good' : 'warn',
      } as const;
      return [call('review', inputOf(step)), { ...answer(step, lane, above), ...(passed !== undefined && verdict) }];
    }
    case 'decision': {
      const tone = flagAt(step, ATTR.unresolved) || step.status === 'failed' ? 'bad' : 'plain';
      return note(endMs, titleOf(step), textAt(step, ATTR.decisionChoice) ?? step.status, tone);
    }
    case 'tool':
      return note(startMs, titleOf(step), errorOf(step) ?? inputOf(step), step.status === 'failed' ? 'bad' : 'plain');
    case 'llm': {
      const trouble = notesOf(step).find(({ tone }) => tone === 'bad' || tone === 'warn');
      if (trouble) return note(endMs, titleOf(step), trouble.text, trouble.tone);
      // A call that no agent makes has no other arrow to show its reply.
      return step.parent?.kind === 'agent' ? [] : note(endMs, titleOf(step), outputOf(step), 'plain');
    }
    default:
      return [];
  }
}

export function sequenceOf({ steps }: Run): Exchange[] {
  const lanes = new Map<Step | undefined, string>();
  const exchanges = steps.flatMap((step) => {
    const above = lanes.get(step.parent) ?? CALLER;
    const lane = laneOf(step, above);
    lanes.set(step, lane);
    return exchangesOf(step, lane, above);
  });
  return exchanges.sort((a, b) => a.atMs - b.atMs);
}
