// A step in words, for the tree, the log and the studio alike.
import { ATTR, CONTENT, EVENT } from '../../../sdk/src/internal.js';
import { percent, plural } from '../format.js';
import { exceptionOf } from '../read/dialects/index.js';
import { errorOf, inputOf } from './content.js';
import { flagAt, isRefused, listAt, modelOf, nameOf, numberAt, type Step, textAt, verdictOf } from './step.js';

const MAX_PATH_LENGTH = 6;

export type Tone = 'plain' | 'quiet' | 'good' | 'warn' | 'bad';

export interface Note {
  readonly text: string;
  readonly tone: Tone;
}

/** Whether a review is an `ask`'s check of its own reply, by its schema or by code. */
export const isOwnCheck = (step: Step): boolean => ['schema', 'check'].includes(textAt(step, ATTR.reviewLayer) ?? '');

export function titleOf(step: Step): string {
  switch (step.kind) {
    case 'workflow':
      return nameOf(step);
    case 'agent':
      return step.actor?.label ?? nameOf(step);
    case 'llm':
      return modelOf(step) ? `${textAt(step, ATTR.operation) ?? 'chat'} ${modelOf(step)}` : step.span.name;
    case 'tool':
      return `tool ${textAt(step, ATTR.toolName) ?? step.span.name.replace(/^execute_tool /, '')}`;
    case 'review':
      return isOwnCheck(step) ? `review (${textAt(step, ATTR.reviewLayer)})` : step.span.name;
    case 'missing':
      return textAt(step, ATTR.agent) && step.actor ? step.actor.label : 'missing span';
    default:
      return step.span.name;
  }
}

const note = (tone: Tone, text: string | undefined | false): Note[] => (text ? [{ tone, text }] : []);
const quoted = (text: string | undefined): string | undefined => text && `“${text}”`;

/** The attempts that failed in this step, each by its HTTP status or its error's type where that is known. */
export function failedAttempts({ span }: Step): (string | undefined)[] {
  return span.events
    .filter(({ name }) => name === EVENT.attemptFailed)
    .map(({ attributes }) => {
      const status = attributes[ATTR.httpStatus];
      return status === undefined ? attributes[ATTR.errorType]?.toString() : `HTTP ${status}`;
    });
}

export function describeAttempts(attempts: readonly (string | undefined)[]): string {
  const causes = [...new Set(attempts.filter(Boolean))].join(', ');
  return `${plural(attempts.length, 'failed attempt')}${causes && ` (${causes})`}`;
}

/** Whether the step's error is its own, and not one that came up from below. */
export function ownsError(step: Step): boolean {
  const { message } = step.span.status;
  return !step.children.some((child) => child.status === 'failed' && child.span.status.message === message);
}

function statusNotes(step: Step): Note[] {
  const attempts = failedAttempts(step);
  const alerts = step.span.events.filter(({ name }) => name === EVENT.budgetAlert);
  const exception = step.status === 'ok' ? exceptionOf(step.span) : undefined;
  const caught = exception?.['exception.message'] ?? exception?.['exception.type'];
  const exhausted = textAt(step, ATTR.exhausted)?.replaceAll('_', ' ');
  return [
    ...note('warn', isRefused(step) && 'refused by the budget'),
    ...note('bad', step.status === 'failed' && (ownsError(step) ? `✗ failed: ${errorOf(step)}` : '✗ failed')),
    ...note('warn', caught !== undefined && `exception: ${caught}`),
    ...note('warn', step.status === 'degraded' && (exhausted ? `degraded: ${exhausted}` : 'degraded')),
    ...note('warn', step.status === 'cancelled' && (step.waits ? 'waits for approval' : 'cancelled')),
    ...note('warn', step.status === 'unfinished' && 'unfinished, or its span was lost'),
    ...note('warn', attempts.length > (step.status === 'failed' ? 1 : 0) && `↻ ${describeAttempts(attempts)}`),
    ...alerts.flatMap(({ attributes }) => {
      const threshold = attributes[ATTR.budgetThreshold];
      // A refusal raises the alert of 100%, however much is left.
      if (threshold === 1 && isRefused(step)) return [];
      return note('warn', typeof threshold === 'number' ? `budget at ${percent(threshold)}` : 'budget alert');
    }),
  ];
}

function callNotes(step: Step): Note[] {
  const source = textAt(step, ATTR.source);
  const fallbackFrom = textAt(step, ATTR.fallbackFrom);
  return [
    ...note('bad', listAt(step, ATTR.finishReasons).includes('length') && 'cut off'),
    ...note('warn', fallbackFrom && `in place of ${fallbackFrom}`),
    ...note('quiet', source && `from ${source}`),
    ...note('quiet', flagAt(step, ATTR.usageEstimated) && 'tokens estimated'),
    ...note('quiet', step.kind === 'tool' && inputOf(step)),
  ];
}

function messageNotes(step: Step): Note[] {
  const type = textAt(step, ATTR.messageType) ?? 'task';
  const from = textAt(step, ATTR.messageFrom);
  const isPlain = type === 'task' && step.parent && textAt(step.parent, ATTR.topology) === 'pipeline';
  const fromAbove = from === undefined || from === step.parent?.actor?.agent;
  return [
    ...note('quiet', !isPlain && !fromAbove && `${type} from ${from}`),
    ...note('quiet', quoted(textAt(step, CONTENT.task))),
  ];
}

function reviewNotes(step: Step): Note[] {
  const passed = verdictOf(step);
  const round = numberAt(step, ATTR.reviewRound) ?? 1;
  const reviewer = isOwnCheck(step) ? undefined : textAt(step, ATTR.reviewer);
  const by = `${reviewer ? ` by ${reviewer}` : ''}${round > 1 ? ` in round ${round}` : ''}`;
  return [
    ...note('good', passed === true && `✓ passed${by}`),
    ...note('warn', passed === false && `✗ rejected${by}`),
    ...note('quiet', quoted(textAt(step, CONTENT.comment))),
  ];
}

function decisionNotes(step: Step): Note[] {
  const choice = textAt(step, ATTR.decisionChoice);
  const by = textAt(step, ATTR.decisionBy);
  const [supporters, dissenters] = [listAt(step, ATTR.supporters), listAt(step, ATTR.dissenters)];
  return [
    ...note(flagAt(step, ATTR.unresolved) ? 'bad' : 'plain', choice && `→ ${choice}`),
    ...note('quiet', by && `by ${by}`),
    ...note('quiet', supporters.length > 0 && `${supporters.length} for, ${dissenters.length} against`),
    ...note('quiet', quoted(textAt(step, CONTENT.comment))),
  ];
}

function kindNotes(step: Step): Note[] {
  switch (step.kind) {
    case 'llm':
    case 'tool':
      return callNotes(step);
    case 'message':
      return messageNotes(step);
    case 'review':
      return reviewNotes(step);
    case 'decision':
      return decisionNotes(step);
    default: {
      const topology = textAt(step, ATTR.topology);
      return note(
        'quiet',
        topology !== undefined && topology !== 'run' && topology !== nameOf(step) && `(${topology})`,
      );
    }
  }
}

/** What a reader should know of a step besides its title. `message` is the one that started it. */
export function notesOf(step: Step, message?: Step): Note[] {
  const own = kindNotes(step);
  const to = message && textAt(message, ATTR.messageTo);
  const renamed = to !== undefined && ![step.actor?.agent, step.actor?.role, step.actor?.label].includes(to);
  return [
    ...(step.kind === 'workflow' ? own : []),
    ...note('quiet', renamed && `as ${to}`),
    ...statusNotes(step),
    ...(step.kind === 'workflow' ? [] : own),
    ...(message ? messageNotes(message) : []),
  ];
}

/** The agents and workflows that lead to a step, and the step. */
export function pathOf(step: Step): string {
  const names = [titleOf(step)];
  for (let above = step.parent; above && names.length < MAX_PATH_LENGTH; above = above.parent) {
    if (['agent', 'workflow', 'review', 'decision'].includes(above.kind)) names.unshift(titleOf(above));
  }
  return names.join(' › ');
}
