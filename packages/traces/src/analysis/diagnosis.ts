// All that `why` and the report say of a run.
import { type Advice, advise } from './advice.js';
import { suspectOf } from './blame/finding.js';
import { type BlameOptions, blame, type Suspect } from './blame/index.js';
import { hasContent } from './content.js';
import { writingsOf } from './retention.js';
import type { Run } from './run.js';

export interface StepRetention {
  readonly agent: string;
  readonly label: string;
  readonly spanId: string;
  readonly score: number;
  readonly lostTerms: readonly string[];
  readonly lostNumbers: readonly string[];
}

export interface Diagnosis {
  readonly suspects: readonly Suspect[];
  readonly advice: readonly Advice[];
  readonly retention: readonly StepRetention[];
  /** Without content, drift, repeats and ignored comments cannot be seen. */
  readonly hasContent: boolean;
}

export function diagnose(run: Run, options: BlameOptions = {}): Diagnosis {
  return {
    suspects: blame(run, options),
    advice: advise(run),
    retention: writingsOf(run).map(({ step, retention: { score, lostTerms, lostNumbers } }) => {
      const { agent, label } = suspectOf(step);
      return { agent, label, spanId: step.id, score, lostTerms, lostNumbers };
    }),
    hasContent: hasContent(run),
  };
}

export const UNSEEN = 'This trace has no prompts or replies, so drift, repeats and ignored comments cannot be seen.';
