// The loop of work and review, for `reviewed` and for the steps of `planned`.
import { ExhaustedError } from '../errors/errors.js';
import { noComment } from '../prompts/reviews.js';
import type { Member } from '../scope/member.js';
import { memberInfo } from '../team/members.js';
import type { SendOptions, Team } from '../team/team.js';
import type { Verdict } from '../telemetry/review.js';
import { counted } from '../values/amounts.js';

export interface Rework<Output> {
  /** Who does the work. */
  readonly name: string;
  readonly taskId: string;
  /** What the reviewer holds the output against, besides the goal. */
  readonly task: string | undefined;
  /** The topology's input, where that is part of the task. */
  readonly input?: unknown;
  readonly reviewer: Member<Output, Verdict>;
  readonly maxReworks: number;
}

/** Does `work` until the reviewer passes its output. `work` puts the options that it gets on its message. */
export async function untilPassed<Output>(
  team: Team,
  work: (options: SendOptions) => Promise<Output>,
  { name, taskId, task, input, reviewer, maxReworks }: Rework<Output>,
): Promise<Output> {
  const from = memberInfo(reviewer, `${team.name}: the reviewer`).name ?? 'reviewer';
  let rework: SendOptions = {};
  for (let round = 1; ; round++) {
    const output = await work({ ...rework, taskId, turn: round, reviewed: true });
    const { passed, comment } = await team.review(name, reviewer, output, { task, input, taskId, round });
    if (passed) return output;
    const feedback = comment || noComment();
    if (round > maxReworks) {
      throw new ExhaustedError(
        `"${from}" still rejected the work of "${name}" after ${counted(maxReworks, 'rework')}. ` +
          'Raise maxReworks, or set onExhausted to take a result that is not approved.',
        { reason: 'max_reworks', best: output, detail: `Last comment: ${feedback}` },
      );
    }
    rework = { from, type: 'feedback', purpose: 'retry', feedback, rejected: output };
  }
}
