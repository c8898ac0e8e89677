// Scorers: what one is, the ready ones, and how their answers are read.

import { ask } from '../ask/ask.js';
import { expectNumber, invalid } from '../errors/expect.js';
import { SCORER_INSTRUCTIONS, scorerQuestion } from '../prompts/scorers.js';
import { difference } from '../replay/difference.js';
import { type AnyMember, callMember, type Member } from '../scope/member.js';
import { currentScope, inScope } from '../scope/scope.js';
import { memberList } from '../team/members.js';
import { type ReadyRoleOptions, readyRole } from '../team/ready-role.js';
import type { Verdict } from '../telemetry/review.js';
import { canonical, isFields, parseJson } from '../values/json.js';
import { toJson, toText } from '../values/text.js';

/** What a scorer judges. */
export interface Sample<Input = unknown, Output = unknown> {
  readonly input: Input;
  readonly output: Output;
  /** What the recorded run gave, as JSON would give it. Undefined where there is none. */
  readonly recorded: Output | undefined;
  /** The case's own: from `--expect`, or from its row. */
  readonly expect: unknown;
  /** What the run's models have called, with the arguments as they wrote them. `compare` leaves it out. */
  readonly toolCalls?: readonly { readonly name: string; readonly args: unknown }[];
}

/** Gives a verdict, right or wrong, a number from 0 to 1, or `undefined` for a case that it has nothing to say about. */
export type Scorer<Input = unknown, Output = unknown> = Member<
  Sample<Input, Output>,
  Verdict | boolean | number | undefined
>;

/** What one scorer has said. */
export interface Scored {
  readonly name: string;
  /** From 0 to 1. A verdict is one or the other. */
  readonly value: number;
  readonly passed: boolean;
  readonly comment?: string | undefined;
}

export interface ScorerOptions<Input = unknown, Output = unknown> {
  /** By name. A case passes if all do that speak of it. Default: `{ expect: judgeScorer() }`. */
  scorers?: Readonly<Record<string, Scorer<Input, Output>>>;
  /** The lowest number that passes. Default 0.5. */
  minScore?: number;
}

/** Gives the function that asks each scorer in turn. */
export function scoring(owner: string, options: ScorerOptions): (sample: Sample) => Promise<Scored[]> {
  const { scorers = { expect: judgeScorer() }, minScore = 0.5 } = options;
  const members = memberList(scorers as Record<string, AnyMember>, `${owner}: scorers`);
  expectNumber(owner, 'minScore', minScore, { min: 0, max: 1 });

  function read(name: string, given: unknown): Scored[] {
    if (given === undefined) return [];
    if (typeof given === 'number' && given >= 0 && given <= 1)
      return [{ name, value: given, passed: given >= minScore }];
    const { passed, comment } = isFields(given) ? given : { passed: given, comment: undefined };
    if (typeof passed === 'boolean') {
      return [{ name, value: Number(passed), passed, comment: comment ? toText(comment) : undefined }];
    }
    const wanted = '{ passed, comment? }, true, false or a number from 0 to 1';
    throw invalid(owner, `what the scorer "${name}" gives`, wanted, given);
  }

  return async (sample) => {
    const scope = currentScope();
    const all: Scored[] = [];
    for (const { name, member } of members) {
      const own = { ...scope, path: `${scope.path}/${name}` };
      all.push(...read(name, await inScope(own, () => callMember(member as Scorer, sample))));
    }
    return all;
  };
}

/** A cell of a table is text, which may stand for a number or for data. */
function comparable(output: unknown, expect: unknown): [unknown, unknown] {
  const json = JSON.parse(toJson(output));
  if (typeof json === 'string') return [json.trim(), toText(expect).trim()];
  return [json, typeof expect === 'string' ? (parseJson(expect) ?? expect) : expect];
}

/** Passes an output that equals `expect`: text but for the space around it, and data whatever the order of its keys. */
export function equalScorer(): (sample: Sample) => Verdict | undefined {
  return ({ output, expect }) => {
    if (expect === undefined) return undefined;
    const [actual, wanted] = comparable(output, expect);
    if (canonical(actual) === canonical(wanted)) return { passed: true };
    return {
      passed: false,
      comment: `It is not what was expected (- expected, + now):\n${difference(wanted, actual)}`,
    };
  };
}

const folded = (text: string): string => text.normalize('NFKC').toLowerCase().replace(/\s+/g, ' ').trim();

/** Passes an output that holds `expect`, or each item of a list, whatever the case and the spacing. */
export function containsScorer(): (sample: Sample) => Verdict | undefined {
  return ({ output, expect }) => {
    if (expect === undefined) return undefined;
    const texts = [toText(output)];
    // The strings of an object, which its JSON has escaped.
    toJson(output, (text) => `${texts.push(text)}`);
    const whole = folded(texts.join('\0'));
    const missing = [expect].flat().filter((part) => !whole.includes(folded(toText(part))));
    return {
      passed: missing.length === 0,
      comment: missing.length > 0 ? `It lacks ${missing.map((part) => toJson(part)).join(', ')}.` : undefined,
    };
  };
}

/**
 * Has a model judge whether the output and the tool calls meet `expect`, which is a rule or a good answer. An output that
 * equals it passes with no call. The verdict is only as good as its `model`, so give it a capable one.
 */
export function judgeScorer(options: ReadyRoleOptions = {}): (sample: Sample) => Promise<Verdict | undefined> {
  const judge = readyRole('judgeScorer', SCORER_INSTRUCTIONS, options, async (sample: Sample): Promise<Verdict> => {
    const { z } = await import('zod');
    const question = scorerQuestion({
      input: toJson(sample.input),
      toolCalls: sample.toolCalls?.length ? toJson(sample.toolCalls) : undefined,
      output: toJson(sample.output),
      expect: toJson(sample.expect),
    });
    const { passed, reason } = await ask(question, { output: z.object({ reason: z.string(), passed: z.boolean() }) });
    return { passed, comment: reason };
  });
  const equal = equalScorer();
  return async (sample) => {
    const verdict = equal(sample);
    return verdict?.passed === false ? judge(sample) : verdict;
  };
}
