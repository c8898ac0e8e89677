import { ExhaustedError } from '../core/errors.js';
import { expectNumber } from '../core/expect.js';
import type { Member } from '../core/member.js';
import type { Verdict } from '../core/review.js';
import { toText } from '../core/text.js';
import { defineTopology, type Topology, type TopologyOptions } from '../team/define.js';
import { memberInfo } from '../team/members.js';
import type { SendOptions } from '../team/team.js';

export interface ReviewedOptions<Input, Output> extends TopologyOptions<NoInfer<Input>, NoInfer<Output>> {
  worker: Member<Input, Output>;
  reviewer: Member<NoInfer<Output>, Verdict>;
  /** How often the work may be sent back. Default 2. */
  maxReworks?: number;
}

/** Gives the worker's output once the reviewer has passed it. The reviewer's comment goes back as feedback. */
export function reviewed<Input, Output>(options: ReviewedOptions<Input, Output>): Topology<Input, Output> {
  const { worker, reviewer, maxReworks = 2, ...shared } = { ...options };
  const name = memberInfo(worker, 'reviewed(): worker').name ?? 'worker';
  const from = memberInfo(reviewer, 'reviewed(): reviewer').name ?? 'reviewer';
  expectNumber('reviewed()', 'maxReworks', maxReworks, { min: 0, whole: true });

  return defineTopology(
    'reviewed',
    async (input: Input, team) => {
      const task = team.brief.task ?? (input === undefined ? undefined : toText(input));
      let rework: SendOptions = {};
      for (let round = 1; ; round++) {
        const output = await team.send(name, worker, input, { ...rework, taskId: 't1', turn: round, final: true });
        const { passed, comment } = await team.review(name, reviewer, output, { task, round });
        if (passed) return output;
        const feedback = comment || 'The reviewer rejected it, with no comment.';
        if (round > maxReworks) {
          throw new ExhaustedError(
            `"${from}" still rejected the work of "${name}" after ${maxReworks} rework${maxReworks === 1 ? '' : 's'}. ` +
              "Raise maxReworks, or set onExhausted: 'best' to take it unapproved.",
            { reason: 'max_reworks', best: output, detail: `Last comment: ${feedback}` },
          );
        }
        rework = { from, type: 'feedback', purpose: 'retry', feedback, rejected: output };
      }
    },
    shared,
  );
}
