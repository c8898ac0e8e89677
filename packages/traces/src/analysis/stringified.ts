// Finds what JavaScript writes for a promise or an object that is put into a string.
import { CONTENT } from '../../../sdk/src/internal.js';
import { exchangeOf, inputOf, outputOf } from './content.js';
import type { Run } from './run.js';
import { closest, type Step, textAt } from './step.js';

const MARKS = ['[object Promise]', '[object Object]'] as const;

export interface Stringified {
  readonly call: Step;
  readonly mark: (typeof MARKS)[number];
}

/** The instructions and the last user turn. Earlier turns are a user's own words. */
function writtenByCode(call: Step): string {
  const passages = exchangeOf(call);
  const own = ['system', 'user'].map((wanted) => passages.findLast(({ label }) => label === wanted)?.text);
  return own.join('\n');
}

const hasInput = (step: Step): boolean => textAt(step, CONTENT.input) !== undefined;

/** Whether the mark came into the run before `call`: from its caller, a tool, an error or a model. */
function cameFromOutside({ steps }: Run, call: Step, mark: string): boolean {
  const given = (step: Step): (string | undefined)[] => [
    textAt(step, CONTENT.goal),
    textAt(step, CONTENT.errorDetail),
    hasInput(step) && !closest(step.parent, hasInput) ? inputOf(step) : undefined,
    (step.kind === 'tool' || step.kind === 'llm') && step.span.startMs < call.span.startMs ? outputOf(step) : undefined,
  ];
  return steps.some((step) => given(step).some((text) => text?.includes(mark)));
}

/** The first call with each mark, since later ones may only have been handed it. */
export function stringifiedIn(run: Run): Stringified[] {
  return MARKS.flatMap((mark) => {
    const isRecorded = (step: Step): boolean =>
      [CONTENT.systemInstructions, CONTENT.inputMessages].some((key) => textAt(step, key)?.includes(mark));
    const call = run.steps.find(
      (step) => step.kind === 'llm' && isRecorded(step) && writtenByCode(step).includes(mark),
    );
    return call && !cameFromOutside(run, call, mark) ? [{ call, mark }] : [];
  });
}
