// Work that goes round without getting anywhere.
import { ATTR, CONTENT } from '../../../../sdk/src/internal.js';
import { inputOf, outputOf } from '../content.js';
import { titleOf } from '../describe.js';
import { groupBy } from '../lists.js';
import type { Run } from '../run.js';
import { saysTheSame } from '../similarity.js';
import { closest, type Step, textAt } from '../step.js';
import { authorOf, deciderOf, type Finding, quote, who } from './finding.js';

/** A short answer that says that the work goes on. */
const WAITING = /^(?=.{0,200}$).*\b(?:pending|queued|running|processing|in.progress|waiting|waited|not ready)\b/is;
const MIN_HOPS = 4;
/** High, since two agents may well pass a text back and forth with small edits. */
const SAME_BODY = 0.9;

/** In these topologies, the same input is meant to come more than once. */
export const isRepeating = (team: Step | undefined): boolean =>
  team !== undefined && ['debate', 'each'].includes(textAt(team, ATTR.topology) ?? '');

function isCandidate(step: Step): boolean {
  if (!['message', 'agent', 'tool', 'llm'].includes(step.kind) || step.status === 'cancelled') return false;
  // Redone work and failures are judged with their reviews and errors.
  if (textAt(step, ATTR.messageType) === 'feedback' || textAt(step, ATTR.purpose) === 'retry') return false;
  // Mail that wants no answer, such as "done", may well be the same each time.
  const isAnswered = step.kind !== 'message' || outputOf(step) !== undefined;
  return step.status !== 'failed' && inputOf(step) !== undefined && isAnswered;
}

const requestOf = (step: Step): string => JSON.stringify([step.span.name, textAt(step, CONTENT.task), inputOf(step)]);

/** The same task, given to the same receiver, with the same answer. */
const sameness = (step: Step): string => JSON.stringify([requestOf(step), outputOf(step)]);

/** To ask again is right where the answer changed in the end, or said to wait and the waiting did no harm. */
const isPoll = (step: Step, lastTry: Step | undefined): boolean =>
  lastTry !== step || (step.parent?.status === 'ok' && WAITING.test(outputOf(step) ?? ''));

/** Twice is enough where a model chose to hand out a task again, or where a tool changes something. */
const limitFor = (step: Step): number =>
  textAt(step, CONTENT.task) !== undefined || step.span.attributes[ATTR.toolReadOnly] === false ? 2 : 3;

function repeat(parent: Step, times: readonly Step[]): Finding {
  const again = times[1] as Step;
  const what = quote(textAt(again, CONTENT.task) ?? inputOf(again) ?? '');
  const end = `${times.length === 2 ? 'twice' : `${times.length} times`}, and got the same answer each time.`;
  if (again.kind === 'tool' || again.kind === 'llm') {
    const fix = 'Tell it to use the result that it has, or make the result say clearly that there is no more.';
    return { kind: 'repeat', step: again, evidence: `${who(again)} called ${titleOf(again)} with ${what} ${end}`, fix };
  }
  const from = textAt(again, ATTR.messageFrom);
  const sender = parent.children.findLast(
    (step) => step.index < again.index && from && textAt(step, ATTR.messageTo) === from,
  );
  const step =
    deciderOf(parent, again.span.startMs) ??
    (sender && authorOf(sender)) ??
    (parent.kind === 'agent' ? parent : authorOf(again));
  return {
    kind: 'repeat',
    step,
    evidence: `${who(again)} was given ${what}${who(step) === who(again) ? '' : ` by ${who(step)}`} ${end}`,
    fix: 'Say in the instructions or the code that hands out the work when a task is done.',
  };
}

function repeatsUnder(parent: Step): Finding[] {
  if (parent.children.length < 2 || isRepeating(parent)) return [];
  const candidates = parent.children.filter(isCandidate);
  const byRequest = groupBy(candidates, requestOf);
  return [...groupBy(candidates, sameness).values()].flatMap((same) => {
    const last = same.at(-1) as Step;
    if (isPoll(last, byRequest.get(requestOf(last))?.at(-1))) return [];
    // Those that ran side by side are samples, not a loop.
    const inTurn = same.filter(({ span }, index) => span.startMs >= Math.floor(same[index - 1]?.span.endMs ?? 0));
    return inTurn.length >= limitFor(same[0] as Step) ? [repeat(parent, inTurn)] : [];
  });
}

interface Hop {
  readonly step: Step;
  readonly from: string;
  readonly to: string;
  readonly team: Step | undefined;
}

/** Work that went from one member to another: by a message, or by one agent calling the next. */
function hopOf(step: Step): Hop[] {
  if (step.kind !== 'message' && step.kind !== 'agent') return [];
  const above = closest(step.parent, ({ kind }) => kind === 'agent' || kind === 'message' || kind === 'workflow');
  const caller = above?.kind === 'agent' ? who(above) : undefined;
  const from = step.kind === 'message' ? textAt(step, ATTR.messageFrom) : caller;
  const to = textAt(step, ATTR.messageTo) ?? who(step);
  const team = closest(step, ({ kind }) => kind === 'workflow');
  return from === undefined || from === to ? [] : [{ step, from, to, team }];
}

function pingPong(between: readonly Hop[]): Finding[] {
  const hops = between.filter((hop, index) => hop.from !== between[index - 1]?.from);
  const [first, back] = hops;
  if (!first || !back || hops.length < MIN_HOPS) return [];
  const bodies = hops.map(({ step }) => inputOf(step));
  const repeats = (index: number, ago: number): boolean => {
    const [body, earlier] = [bodies[index], bodies[index - ago]];
    return body !== undefined && earlier !== undefined && saysTheSame(earlier, body, SAME_BODY);
  };
  const echoes = bodies.filter((_, index) => repeats(index, 1));
  // One side may well say "done" each time, as long as the other has something new.
  const stalled = bodies.find((_, index) => repeats(index, 2) && repeats(index - 1, 2)) ?? echoes[1];
  const ranOut = first.team && textAt(first.team, ATTR.exhausted) === 'max_messages';
  if (!ranOut && stalled === undefined) return [];
  const evidence =
    `${first.from} and ${first.to} passed the task back and forth ${hops.length} times` +
    `${stalled ? ` with nothing new, as in ${quote(stalled)}` : ''}. ${back.from} was the first to send it back.`;
  const fix = 'Give one of the two the last word: say who owns such a task, and what to do when neither can.';
  // Each is found in the message that it received.
  return [first, back].map(({ step }, index) => ({
    kind: 'ping_pong',
    step: authorOf(step),
    evidence,
    fix,
    bonus: -index,
  }));
}

export function loopFindings({ steps }: Run): Finding[] {
  const pairOf = ({ team, from, to, step }: Hop): string => JSON.stringify([team?.id, step.kind, ...[from, to].sort()]);
  const pingPongs = [...groupBy(steps.flatMap(hopOf), pairOf).values()].flatMap(pingPong);
  const players = new Set(pingPongs.map(({ step }) => who(step)));
  return [...pingPongs, ...steps.flatMap(repeatsUnder).filter(({ step }) => !players.has(who(step)))];
}
