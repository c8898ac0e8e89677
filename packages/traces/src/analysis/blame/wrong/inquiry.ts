// What every search for the cause of a wrong answer starts from.
import { outputOf } from '../../content.js';
import { resultOf } from '../../retention.js';
import type { Run } from '../../run.js';
import type { Step } from '../../step.js';
import { isMember } from '../finding.js';
import { inCausalOrder, type Origin, originsIn, requestOf } from './origins.js';
import { contentIn, statedIn, type Value, valuesIn } from './values.js';

/** What one member said when it had the word. */
export interface Turn {
  readonly step: Step;
  readonly output: string;
}

export interface Inquiry {
  /** In the order in which they could have seen each other. */
  readonly steps: readonly Step[];
  readonly turns: readonly Turn[];
  readonly request: string;
  readonly answer: string;
  /** What the answer adds to the request. Where it only signs off, those of the last turn that adds any. */
  readonly values: readonly Value[];
  readonly origins: ReadonlyMap<string, Origin>;
  /** The numbers and words in which the user said what is wrong. */
  readonly complaint: readonly Value[];
  /** Whether the complaint is that something was left out. */
  readonly isOmission: boolean;
}

const OMISSION =
  /\b(?:ignor|forg[eo]t|miss|lack|omit|dropp|le(?:ft|aves?) out|asked for|wanted|not?\b)|n['’]t\b|忽略|漏|没有|忘|無視|ない/i;

export function inquiryInto(run: Run, complaint: string): Inquiry {
  const steps = inCausalOrder(run);
  const turns = steps.filter(isMember).flatMap((step) => {
    const output = resultOf(step);
    return output === undefined ? [] : [{ step, output }];
  });
  const origins = originsIn(run);
  const isNew = ({ key }: Value): boolean => origins.get(key)?.from !== 'request';
  const result = run.roots.map(outputOf).findLast((output) => output !== undefined) ?? turns.at(-1)?.output ?? '';
  const earlier = statedIn(result).some(isNew)
    ? undefined
    : turns.findLast(({ output }) => valuesIn(output).some(isNew));
  const values = (earlier ? valuesIn(earlier.output) : statedIn(result)).filter(isNew);
  return {
    steps,
    turns,
    request: requestOf(run),
    answer: result,
    values,
    origins,
    complaint: contentIn(complaint),
    isOmission: OMISSION.test(complaint),
  };
}
