// How a team is built, as against what went wrong in one run. A healthy run may get advice.
import { ATTR } from '../../../sdk/src/internal.js';
import { count, percent } from '../format.js';
import { who } from './blame/finding.js';
import { workUnderReview } from './blame/reviews.js';
import { instructionsOf } from './content.js';
import { isOwnCheck } from './describe.js';
import { groupBy, sum } from './lists.js';
import { type Run, subtree } from './run.js';
import { overlap, trigrams } from './similarity.js';
import { closest, doerOf, modelOf, numberAt, type Step, textAt } from './step.js';
import { type Stringified, stringifiedIn } from './stringified.js';
import { tokensOf } from './totals.js';

export interface Advice {
  readonly kind:
    | 'stringified'
    | 'many_tools'
    | 'long_instructions'
    | 'same_reviewer'
    | 'coordination'
    | 'similar_roles'
    | 'one_worker';
  readonly agent: string;
  readonly spanId: string;
  readonly message: string;
}

const MAX_TOOLS = 8;
const MAX_INSTRUCTION_TOKENS = 3000;
/** Roughly, and in bytes it holds better across scripts than in characters. */
const BYTES_PER_TOKEN = 4;
const MAX_COORDINATION = 0.4;
const SMALL_RUN_TOKENS = 10_000;
const NEARLY_IDENTICAL = 0.8;
/** Roles are compared pair by pair. */
const MAX_ROLES_COMPARED = 200;

const advice = (kind: Advice['kind'], step: Step, message: string): Advice => ({
  kind,
  agent: doerOf(step).agent,
  spanId: step.id,
  message,
});

const isCall = ({ kind }: Step): boolean => kind === 'llm';

// No suspect: the text may also come from a log or a page that the program has read.
function onStringified({ call, mark }: Stringified): Advice {
  const fix =
    mark === '[object Promise]'
      ? 'If code put a promise into that text, await it first.'
      : 'If code put an object into that text, use JSON.stringify(), or give ask() the object itself.';
  return advice('stringified', call, `The prompt of ${who(call)} holds ${mark}. ${fix}`);
}

function onRole(call: Step): Advice[] {
  const tools = numberAt(call, ATTR.toolCount) ?? 0;
  const text = instructionsOf(call);
  const size = text === undefined ? (numberAt(call, ATTR.instructionsLength) ?? 0) : Buffer.byteLength(text);
  const tokens = size / BYTES_PER_TOKEN;
  const many = `${who(call)} has ${tools} tools. Past ${MAX_TOOLS}, a model tends to pick the wrong one: split the role.`;
  const long =
    `The instructions of ${who(call)} are about ${count(tokens)} tokens, paid for in every call. ` +
    'Split the role, or move reference material into a tool.';
  return [
    ...(tools > MAX_TOOLS ? [advice('many_tools', call, many)] : []),
    ...(tokens > MAX_INSTRUCTION_TOKENS ? [advice('long_instructions', call, long)] : []),
  ];
}

function onReviewer(run: Run, review: Step): Advice[] {
  const judging = subtree(run, review).find(isCall);
  const working =
    judging && subtree(run, workUnderReview(review)).findLast((step) => isCall(step) && step.index < review.index);
  const setting = (call: Step): string => `${modelOf(call)} ${numberAt(call, ATTR.temperature)}`;
  if (!judging || !working || setting(judging) !== setting(working)) return [];
  const message =
    `${who(judging)} reviews ${who(working)} with the same model and temperature, so it is likely to share its ` +
    'blind spots. Give it another model, or another temperature.';
  return [advice('same_reviewer', judging, message)];
}

function onCoordination({ summary, roots }: Run, calls: readonly Step[]): Advice[] {
  const coordinating = calls.filter((call) => textAt(call, ATTR.purpose) === 'coordination');
  const share = sum(coordinating, ({ totals }) => tokensOf(totals)) / tokensOf(summary);
  if (!(share > MAX_COORDINATION) || !roots[0]) return [];
  // One review of a short piece of work costs about as much as the work, and no checked team is smaller.
  const reviews = new Set(coordinating.map((call) => closest(call, ({ kind }) => kind === 'review')));
  if (reviews.size === 1 && !reviews.has(undefined) && tokensOf(summary) < SMALL_RUN_TOKENS) return [];
  const message =
    `${percent(share)} of the tokens went on coordination. ` +
    'Route by rule, check with code before a model reviews, or use fewer agents.';
  return [advice('coordination', roots[0], message)];
}

function onSimilarRoles(roles: readonly Step[]): Advice[] {
  const known = roles.slice(0, MAX_ROLES_COMPARED).flatMap((call) => {
    const text = instructionsOf(call);
    return text ? [{ call, shape: trigrams(text) }] : [];
  });
  return known.flatMap(({ call, shape }, index) => {
    const twin = known.slice(0, index).find((other) => overlap(other.shape, shape) >= NEARLY_IDENTICAL);
    if (!twin) return [];
    const message = `${who(twin.call)} and ${who(call)} have nearly the same instructions. Merge them, or set them apart.`;
    return [advice('similar_roles', call, message)];
  });
}

/** `calls` are all the calls of one workflow. */
function onTeam(calls: readonly Step[]): Advice[] {
  const workflow = calls[0] as Step;
  const children = calls.flatMap((call) => call.children);
  const topology = textAt(workflow, ATTR.topology) ?? '';
  const messages = children.filter((step) => step.kind === 'message');
  const isWork = (message: Step): boolean =>
    textAt(message, ATTR.messageType) !== 'result' && textAt(message, ATTR.taskId) !== 'plan';
  const workers = [...new Set(messages.filter(isWork).map((message) => textAt(message, ATTR.messageTo)))];
  // A rule that picks one worker of several costs nothing.
  const isRouted = topology === 'supervisor' && !children.some((step) => textAt(step, ATTR.decisionBy) === 'model');
  const isTeam = ['supervisor', 'planned', 'parallel', 'network'].includes(topology);
  if (!isTeam || isRouted || workflow.status !== 'ok' || workers.length !== 1) return [];
  const message = `${who(workflow)} gave all its work to ${workers[0]}. If it always does, call that agent directly.`;
  return [advice('one_worker', workflow, message)];
}

const firstOfEach = <Item>(items: readonly Item[], keyOf: (item: Item) => unknown): Item[] =>
  [...groupBy(items, keyOf).values()].map(([first]) => first as Item);

export function advise(run: Run): Advice[] {
  const calls = run.steps.filter(isCall);
  const roles = firstOfEach(calls, who);
  const reviews = run.steps.filter((step) => step.kind === 'review' && !isOwnCheck(step));
  const workflows = run.steps.filter(({ kind }) => kind === 'workflow');
  const all = [
    ...stringifiedIn(run).map(onStringified),
    ...roles.flatMap(onRole),
    ...firstOfEach(reviews, (review) => `${review.span.name} ${who(review)}`).flatMap((review) =>
      onReviewer(run, review),
    ),
    ...onCoordination(run, calls),
    ...onSimilarRoles(roles),
    ...[...groupBy(workflows, who).values()].flatMap(onTeam),
  ];
  return firstOfEach(all, ({ message }) => message);
}
