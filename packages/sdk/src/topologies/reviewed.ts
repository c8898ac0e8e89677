import { expectNumber } from '../errors/expect.js';
import type { Member } from '../scope/member.js';
import { defineTopology, type Topology, type TopologyOptions } from '../team/define.js';
import { memberInfo } from '../team/members.js';
import type { SendOptions } from '../team/team.js';
import type { Verdict } from '../telemetry/review.js';
import { untilPassed } from './rework.js';

export interface ReviewedOptions<Input, Output> extends TopologyOptions<NoInfer<Input>, NoInfer<Output>> {
  /** Gets the same input each round. Its briefing then has the comment as `feedback`, and the `rejected` output. */
  worker: Member<Input, Output>;
  /** Gets the output alone, with the goal and the `task` in its briefing, and gives `{ passed, comment? }`. */
  reviewer: Member<NoInfer<Output>, Verdict>;
  /** How often the work may be sent back. Default 2. */
  maxReworks?: number;
}

/**
 * Gives the worker's output once the reviewer has passed it. When `maxReworks` is used up, the reason is `max_reworks`.
 */
export function reviewed<Input, Output>(options: ReviewedOptions<Input, Output>): Topology<Input, Output> {
  const { worker, reviewer, maxReworks = 2, ...shared } = { ...options };
  const name = memberInfo(worker, 'reviewed(): worker').name ?? 'worker';
  memberInfo(reviewer, 'reviewed(): reviewer');
  expectNumber('reviewed()', 'maxReworks', maxReworks, { min: 0, whole: true });

  return defineTopology(
    'reviewed',
    (input: Input, team) => {
      const { task } = team.brief;
      const asked = task === undefined ? { task, input } : { task };
      const work = (rework: SendOptions): Promise<Output> => team.send(name, worker, input, { ...rework, final: true });
      return untilPassed(team, work, { name, taskId: 't1', ...asked, reviewer, maxReworks });
    },
    shared,
    ['worker', 'reviewer', 'maxReworks'],
  );
}
