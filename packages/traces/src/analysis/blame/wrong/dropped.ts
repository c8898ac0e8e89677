// What the request demanded, or the user misses, and the answer lacks.
import { inputOf } from '../../content.js';
import { titleOf } from '../../describe.js';
import { sourceOf } from '../../retention.js';
import { type Finding, isCoordinating, NAMED_BONUS, quote, who } from '../finding.js';
import type { Inquiry, Turn } from './inquiry.js';
import type { Origin } from './origins.js';
import { contentIn, keysIn, passageWith, type Value } from './values.js';

/** The few words that follow "no" or "at most", or that stand before their Chinese and Japanese kin. */
const CONSTRAINT =
  /\b(?:no|without|only|must|never|avoid|except|excluding|allergic to|at (?:most|least)|under|(?:less|more) than|within|before)\b(?: (?:[^\s,.;:?!]|[.,]\d){1,30}){1,3}|(?:不要|不能|不含|不超过|必须|只)[^\s，。；]{1,8}|[^\s、。，]{1,8}(?:以内|以下|なし|抜き|のみ)/giu;
const MAX_CONSTRAINTS = 20;
/** A shorter output is a bare answer, which need not repeat its conditions. */
const MIN_TERMS = 6;

interface Demand {
  readonly values: readonly Value[];
  readonly said: string;
  readonly bonus: number;
}

function placeOf({ from, step }: Origin): string {
  if (from === 'request') return 'The request';
  return `The ${from === 'prompt' ? 'prompt' : 'result'} of ${from === 'tool' ? titleOf(step) : who(step)}`;
}

function demandsOf({ request, complaint, isOmission, origins }: Inquiry): Demand[] {
  const stated = (request.match(CONSTRAINT) ?? []).map((clause) => ({
    values: contentIn(clause),
    said: `The request says ${quote(clause)}`,
    bonus: 0,
  }));
  const conditions = new Set(stated.flatMap(({ values }) => values.map(({ key }) => key)));
  const missed = complaint.flatMap((value): Demand[] => {
    const origin = origins.get(value.key);
    // "The cost is wrong" does not miss the word "cost".
    const isWanted = origin?.from === 'request' && (isOmission || conditions.has(value.key));
    if (!origin || !(value.isExact || isWanted)) return [];
    const said = `${placeOf(origin)} has ${value.text}, in ${quote(passageWith(origin.text, value))}`;
    return [{ values: [value], said, bonus: NAMED_BONUS }];
  });
  return [...missed, ...stated].filter(({ values }) => values.length > 0).slice(0, MAX_CONSTRAINTS);
}

/** The suspect is the first that had it and left it out, after the last that kept it. */
export function droppedDemands(inquiry: Inquiry): Finding[] {
  const { turns, answer, origins } = inquiry;
  const keys = new Map<string, Set<string>>();
  return demandsOf(inquiry).flatMap(({ values, said, bonus }) => {
    const holds = (text = ''): boolean => {
      const found = keys.get(text) ?? keysIn(text);
      keys.set(text, found);
      return values.some(({ key }) => found.has(key));
    };
    if (holds(answer)) return [];
    const had = ({ step }: Turn): boolean =>
      holds(sourceOf(step)) ||
      step.children.some((child) =>
        child.kind === 'llm' ? holds(inputOf(child)) : origins.get(values[0]?.key ?? '')?.step === child,
      );
    const since = turns.slice(turns.findLastIndex(({ output }) => holds(output)) + 1);
    const turn = since.find((one) => !isCoordinating(one.step) && had(one));
    const passedOn = turn === turns.at(-1) ? answer : turn?.output;
    if (!turn || (bonus === 0 && contentIn(passedOn ?? '').length < MIN_TERMS)) return [];
    const { step } = turn;
    const evidence = `${said}. ${who(step)} had that and left it out, and no later step has it.`;
    return [
      {
        kind: 'dropped',
        step,
        bonus,
        evidence,
        fix: 'Tell it to keep every condition and figure that it is given, and check its output for them.',
      },
    ];
  });
}
