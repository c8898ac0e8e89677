// All that `why` and the studio say of a run.

import { isLow } from '../read/scores.js';
import { type Advice, advise } from './advice.js';
import { type BlameOptions, blame, type Suspect } from './blame/index.js';
import { hasContent } from './content.js';
import { writingsOf } from './retention.js';
import type { Run } from './run.js';
import { doerOf } from './step.js';

export interface StepRetention {
  readonly agent: string;
  readonly label: string;
  readonly spanId: string;
  readonly score: number;
  readonly lostTerms: readonly string[];
  readonly lostNumbers: readonly string[];
}

export interface Diagnosis {
  /** What was said to be wrong with the answer, which may be no words. Undefined where nobody said so. */
  readonly wrong: string | undefined;
  readonly suspects: readonly Suspect[];
  readonly advice: readonly Advice[];
  readonly retention: readonly StepRetention[];
  /** Without content, drift, repeats and ignored comments cannot be seen. */
  readonly hasContent: boolean;
}

/** A low score says that the answer is wrong, and its comment says how. A review's verdict is part of the run. */
export function complaintIn({ summary, scores }: Run): string | undefined {
  const names = summary.scores.flatMap((mean) => (!mean.verdict && isLow(mean) ? [mean.name] : []));
  const low = scores.filter((score) => !score.verdict && isLow(score) && names.includes(score.name));
  return low.length > 0 ? low.flatMap(({ comment }) => comment ?? []).join('\n') : undefined;
}

export function diagnose(run: Run, { wrong: said, more }: BlameOptions = {}): Diagnosis {
  const wrong = said || (complaintIn(run) ?? said);
  return {
    wrong,
    suspects: blame(run, { wrong, more }),
    advice: advise(run),
    retention: writingsOf(run).map(({ step, retention: { score, lostTerms, lostNumbers } }) => {
      const { agent, label } = doerOf(step);
      return { agent, label, spanId: step.id, score, lostTerms, lostNumbers };
    }),
    hasContent: hasContent(run),
  };
}

export const UNSEEN = 'This trace has no prompts or replies, so drift, repeats and ignored comments cannot be seen.';
