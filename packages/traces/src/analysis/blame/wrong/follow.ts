// Follows the answer's values back to where each first appeared.
import { inputOf, outputOf } from '../../content.js';
import { titleOf } from '../../describe.js';
import { groupBy, maxBy } from '../../lists.js';
import { movesOf, type Step } from '../../step.js';
import { type Finding, NAMED_BONUS, quote, turnOf, who } from '../finding.js';
import { type Working, workingOf } from './arithmetic.js';
import type { Inquiry } from './inquiry.js';
import type { Origin } from './origins.js';
import { keysIn, passageWith, type Value, valuesIn } from './values.js';

const MAX_FOLLOWED = 200;
const VALUES_LISTED = 4;
/** A name may be common knowledge, and a single digit may only count things. */
const SLIGHT_PENALTY = -20;

const isTelling = ({ isExact, key }: Value): boolean => isExact && key.length > 1;

interface Lead {
  readonly value: Value;
  readonly origin: Origin;
  /** Whether the complaint names it, or a value that came from it. */
  readonly isNamed: boolean;
  /** How it bears on the answer. */
  readonly role: string;
  readonly working: Working | undefined;
}

/** The values of the answer that the complaint is about: those that it names, else those in the sentences that share its words. */
function namedValues({ answer, values, complaint, origins }: Inquiry): Value[] {
  const inAnswer = keysIn(answer);
  const isNew = ({ key }: Value): boolean => inAnswer.has(key) && origins.get(key)?.from !== 'request';
  const named = values.filter(({ key }) => complaint.some((value) => value.key === key));
  if (named.length > 0 || complaint.length === 0) return named;
  const sentences = answer.split(/(?<=[.!?;]\s|[。\n])/).map(keysIn);
  const shared = (keys: Set<string>): number => complaint.filter(({ key }) => keys.has(key)).length;
  const sentence = maxBy(sentences, shared);
  if (!sentence || shared(sentence) === 0) return [];
  const inSentence = values.filter(({ key }) => sentence.has(key));
  return inSentence.length > 0 ? inSentence : complaint.filter(isNew);
}

const materialOf = (turn: Step): string[] =>
  [
    ...movesOf(turn)
      .filter(({ kind }) => kind === 'tool')
      .map(outputOf),
    inputOf(turn),
  ].map((text) => text ?? '');

/** A right sum leads on to its operands, and a tool's result to its arguments. */
function leadsOf(inquiry: Inquiry): Lead[] {
  const { values, origins, request } = inquiry;
  const leads = new Map<string, Lead>();
  const follow = (value: Value, role: string, isNamed: boolean): void => {
    const origin = origins.get(value.key);
    if (!origin || origin.from === 'request' || leads.has(value.key) || leads.size >= MAX_FOLLOWED) return;
    const { step, from, text } = origin;
    const isOlder = ({ key }: Value): boolean => origins.get(key) !== origin || leads.get(key)?.working !== undefined;
    const known = (): Value[] => [text, ...materialOf(turnOf(step)), request].flatMap(valuesIn).filter(isOlder);
    const working = from === 'model' && value.isExact ? workingOf(value, known()) : undefined;
    leads.set(value.key, { value, origin, role, isNamed, working });
    for (const operand of working?.operands ?? []) follow(operand, `went into the answer's ${value.text}`, isNamed);
    if (from !== 'tool') return;
    for (const argument of valuesIn(inputOf(step) ?? '').filter(isTelling)) {
      follow(argument, `went into ${titleOf(step)}, which gave the answer's ${value.text}`, isNamed);
    }
  };
  for (const value of namedValues(inquiry)) follow(value, 'is in the answer', true);
  for (const value of values) follow(value, 'is in the answer', false);
  return [...leads.values()];
}

const isUnsupported = ({ origin, working }: Lead): boolean => origin.from === 'model' && !working;

function sourceOf({ origin: { step, from }, working }: Lead): [where: string, fix: string] {
  if (working) return [`${who(step)}, as ${working.written}`, 'Check that this is the right thing to work out.'];
  if (from === 'tool') {
    const call = `${titleOf(step)}, which ${who(step)} called with ${quote(inputOf(step) ?? '')}`;
    return [call, "Check the call's arguments, and the tool's data."];
  }
  return [
    `the ${from === 'code' ? 'code' : 'prompt'} of ${who(step)}`,
    'Check the code or the text that puts it there.',
  ];
}

function findingOf(leads: readonly Lead[]): Finding {
  const lead = maxBy(leads, ({ isNamed, value }) => 2 * Number(isNamed) + Number(isTelling(value))) as Lead;
  const { value, origin, role, isNamed } = lead;
  const others = [...new Set(leads.map((other) => other.value.text))].filter((text) => text !== value.text);
  const also =
    others.length > 0
      ? ` Also new there: ${others.slice(0, VALUES_LISTED).join(', ')}${others.length > VALUES_LISTED ? ', …' : '.'}`
      : '';
  const passage = quote(passageWith(origin.text, value));
  const step = origin.step.kind === 'tool' ? origin.step : turnOf(origin.step);
  const bonus = isNamed ? NAMED_BONUS : 0;
  if (!isUnsupported(lead)) {
    const [where, fix] = sourceOf(lead);
    return {
      kind: 'source',
      step,
      bonus,
      fix,
      evidence: `${value.text} ${role}. It came from ${where}: ${passage}.${also}`,
    };
  }
  return {
    kind: 'unsupported',
    step,
    bonus: bonus + (isTelling(value) ? 0 : SLIGHT_PENALTY),
    evidence: `${value.text} ${role}. ${who(step)} wrote it first, and no input, tool or earlier step has it: ${passage}.${also}`,
    fix: 'Give it the fact or a tool that finds it, and tell it to say so when it does not know.',
  };
}

export function followedValues(inquiry: Inquiry): Finding[] {
  // Prompts are full of words that any answer has.
  const leads = leadsOf(inquiry).filter(
    ({ origin, value, isNamed }) => origin.from !== 'prompt' || isTelling(value) || isNamed,
  );
  const byTurn = groupBy(leads, (lead) => `${turnOf(lead.origin.step).id} ${isUnsupported(lead)}`);
  return [...byTurn.values()].map(findingOf);
}
