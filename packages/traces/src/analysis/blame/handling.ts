// What one step did with the part of the goal that it was given.

import { ATTR, CONTENT, type Retention, retention } from '../../../../sdk/src/internal.js';
import { inputOf, instructionsOf, outputOf } from '../content.js';
import { groupBy } from '../lists.js';
import { MAX_MEASURED_LENGTH, resultOf, sourceOf, type Writing, wordsOf, writingsOf } from '../retention.js';
import { type Run, subtree } from '../run.js';
import { type Step, textAt } from '../step.js';
import { who } from './finding.js';
import { convertedNumbers } from './units.js';

export interface Handling {
  readonly writing: Writing;
  readonly input: string;
  readonly output: string;
  readonly toolResults: string;
  /** The goal in the step's input. */
  readonly before: Retention;
  /** The goal's numbers and terms that the step was given. */
  readonly given: readonly string[];
  /** Those of them that its output lacks. */
  readonly lost: readonly string[];
  /** Those of them that the result lacks too. */
  readonly gone: readonly string[];
  readonly goneNumbers: readonly string[];
  /** Whether it answers a request or a part of one, as against carrying another step's output forward. */
  readonly isAnswer: boolean;
  /** Whether its output is all that a later step is given. */
  readonly isHandedOn: boolean;
  /** Whether it has only a part of the request to answer, beside others. */
  readonly isPart: boolean;
  /** The start of the goal, its name, its task and its instructions. */
  readonly told: string;
  /** Whether the result has a number that neither the goal nor this output has: later steps did real work. */
  readonly ledToFigures: boolean;
  /** The goal in the result. */
  readonly atEnd: Retention;
  /** Whether its output stands in the result word for word. */
  readonly isInResult: boolean;
}

/** A number that sets the length of the answer, and so has no place in it. */
const LENGTH = /\p{Nd}[\p{Nd},]{0,12}(?=[\s-]*(?:(?:word|sentence|paragraph|bullet|character)s?\b|文?字))/giu;

/** A longer goal goes on with material. */
const MAX_ORDER_LENGTH = 200;

const lostOf = ({ lostNumbers, lostTerms }: Retention): string[] => [...lostNumbers, ...lostTerms];

function common(items: readonly string[], others: readonly string[]): string[] {
  const wanted = new Set(others);
  return items.filter((item) => wanted.has(item));
}

const messageOf = (step: Step): Step =>
  step.kind !== 'message' && step.parent?.kind === 'message' ? step.parent : step;
const topologyAround = ({ parent }: Step): string | undefined => parent && textAt(parent, ATTR.topology);

/** The steps whose work was done again, after a review or in a debate. What they wrote did not go on. */
function superseded(run: Run): Set<Step> {
  const messages = run.steps.filter(({ kind }) => kind === 'message');
  const taskOf = (step: Step): string => `${step.parent?.id} ${step.span.name} ${textAt(step, ATTR.taskId)}`;
  const isRedo = (next: Step | undefined): boolean =>
    next !== undefined && (textAt(next, ATTR.messageType) === 'feedback' || topologyAround(next) === 'debate');
  const rounds = [...groupBy(messages, taskOf).values()].flatMap((all) => all.filter((_, at) => isRedo(all[at + 1])));
  return new Set(rounds.flatMap((message) => subtree(run, message)));
}

function inputWords({ step }: Writing): string {
  const message = messageOf(step);
  // Each result comes with the task that was set, which its worker may never have repeated.
  const skipped = textAt(message, ATTR.messageType) === 'result' ? ['id', 'name', 'task'] : [];
  return textAt(message, CONTENT.task) ?? wordsOf(inputOf(message) ?? sourceOf(step) ?? '', skipped);
}

/** The agents that spoke again after another had answered them. In a dialogue each turn answers the last, not the goal. */
function talkers(inputs: ReadonlyMap<Writing, string>): Set<string> {
  const found = new Set<string>();
  const turns = [...inputs].map(([{ step, output }, input]) => ({ name: who(step), input, output: wordsOf(output) }));
  for (const [index, { name, input }] of turns.entries()) {
    const [own, other] = [turns[index - 2], turns[index - 1]];
    const isReply = own?.name === name && other?.name !== name && other?.input === own.output && input === other.output;
    if (isReply) found.add(name).add(other.name);
  }
  return found;
}

function toldTo({ step, goal }: Writing): string {
  const calls = step.children.filter(({ kind }) => kind === 'llm').slice(0, 1);
  return [
    goal.slice(0, MAX_ORDER_LENGTH),
    who(step),
    textAt(messageOf(step), CONTENT.task),
    ...calls.map(instructionsOf),
  ].join('\n');
}

function* handlingsOf(run: Run, writings: readonly Writing[]): Generator<Handling> {
  const { goal, owner } = writings[0] as Writing;
  const result = wordsOf(resultOf(owner) ?? (writings.at(-1) as Writing).output);
  const atEnd = retention(goal, result);
  const lostAtEnd = lostOf(atEnd);
  const newFigures = retention(result, goal).lostNumbers;
  const lengths: readonly string[] = goal.match(LENGTH) ?? [];
  const inputs = new Map(writings.map((writing) => [writing, inputWords(writing)]));
  const byInput = groupBy(inputs.values(), (input) => input);
  const inDialogue = talkers(inputs);
  for (const [writing, input] of inputs) {
    if (writing.retention.score === 1 || inDialogue.has(who(writing.step))) continue;
    const message = messageOf(writing.step);
    const output = wordsOf(writing.output);
    const before = retention(goal, input);
    const given = [...before.keptNumbers, ...before.keptTerms];
    const converted = convertedNumbers(
      writing.retention.lostNumbers,
      goal,
      writing.output.slice(0, MAX_MEASURED_LENGTH),
    );
    const lost = common(given, lostOf(writing.retention)).filter((item) => !converted.includes(item));
    const gone = common(lost, lostAtEnd);
    const hasOwnTask =
      textAt(message, CONTENT.task) !== undefined ||
      textAt(message, ATTR.messageType) === 'question' ||
      topologyAround(message) === 'each';
    const isBranch = topologyAround(message) !== 'pipeline' && (byInput.get(input)?.length ?? 0) > 1;
    const tools = subtree(run, writing.step).filter(({ kind }) => kind === 'tool');
    yield {
      ...{ writing, input, output, before, given, lost, gone, atEnd },
      told: toldTo(writing),
      isPart: hasOwnTask || isBranch,
      toolResults: tools.map((tool) => wordsOf(outputOf(tool) ?? '')).join('\n'),
      goneNumbers: common(gone, before.keptNumbers).filter((number) => !lengths.includes(number)),
      isAnswer: input === goal || hasOwnTask || isBranch,
      isHandedOn: output !== input && byInput.has(output),
      ledToFigures: newFigures.some((figure) => !output.includes(figure)),
      isInResult: result.includes(output),
    };
  }
}

/** For each goal that was pursued to a result, the steps that lack some of it, in order. */
export function handlingsByGoal(run: Run): Iterable<Handling>[] {
  const skipped = superseded(run);
  const writings = writingsOf(run).filter(
    ({ step, owner }) => !skipped.has(step) && (owner.status === 'ok' || owner.status === 'degraded'),
  );
  return [...groupBy(writings, ({ owner }) => owner).values()].map((own) => handlingsOf(run, own));
}
