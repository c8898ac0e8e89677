import { ConfigError, ExhaustedError, type NamedOutput } from '../errors/errors.js';
import { expectFunction, expectNumber } from '../errors/expect.js';
import type { InputOf, Member, Members, OutputOf } from '../scope/member.js';
import { vote } from '../team/arbiters.js';
import { type Arbiter, arbitrate, positionsOf } from '../team/arbitration.js';
import { defineTopology, type Topology, type TopologyOptions } from '../team/define.js';
import { memberList } from '../team/members.js';
import { together } from '../team/together.js';
import { counted } from '../values/amounts.js';

export interface DebateOptions<Debaters, Input, Output> extends TopologyOptions<Input, Output> {
  /** At least two members, by name. */
  debaters: Debaters;
  /**
   * The part of an answer that must match, such as `(answer) => answer.verdict`. Default: all of it, compared as in
   * `positionsOf`. Free text seldom matches, so give it a key.
   */
  key?: (output: Output) => unknown;
  /** Settles what the debaters could not. Default `vote()`. */
  arbiter?: Arbiter<Output>;
  /** Rounds in all. The first is answered alone. Default 2. */
  maxRounds?: number;
}

/**
 * The debaters answer alone, then again with the others' answers before them, until they agree or rounds run out.
 *
 * Each gets the input, and the `opinions` of the round before in its briefing. With `cache` on, none is given another's
 * answer. If the arbiter finds no winner, the reason is `unresolved`.
 *
 * ```ts
 * import { ask, debate, role, weighted } from 'spancast';
 * import { z } from 'zod';
 *
 * const output = z.object({ reason: z.string(), verdict: z.enum(['go', 'wait']) });
 * const adviser = (name: string) =>
 *   role({ name, instructions: `You advise on ${name}.` }, (question: string) => ask(question, { output }));
 *
 * await debate({
 *   debaters: { safety: adviser('safety'), cost: adviser('cost'), sales: adviser('sales') },
 *   key: (opinion) => opinion.verdict,
 *   arbiter: weighted({ safety: 3 }), // or vote, priority or judge
 * })('Do we migrate tonight?');
 * ```
 */
export function debate<Debaters extends Members>(
  options: DebateOptions<Debaters, InputOf<Debaters[keyof Debaters]>, OutputOf<Debaters[keyof Debaters]>>,
): Topology<InputOf<Debaters[keyof Debaters]>, OutputOf<Debaters[keyof Debaters]>>;
export function debate<Input, Output>(options: DebateOptions<Members, Input, Output>): Topology<Input, Output> {
  const { debaters, key, arbiter = vote(), maxRounds = 2, ...shared } = { ...options };
  const members = memberList(debaters, 'debate(): debaters', 2);
  expectNumber('debate()', 'maxRounds', maxRounds, { min: 1, whole: true });
  expectFunction('debate()', 'key', key);
  expectFunction('debate()', 'arbiter', arbiter);
  const names = members.map(({ name }) => name);
  const stranger = arbiter.members?.find((name) => !names.includes(name));
  if (stranger !== undefined) {
    throw new ConfigError(
      'UNKNOWN_MEMBER',
      `debate(): the arbiter names "${stranger}", who is no debater. Choose from: ${names.join(', ')}.`,
    );
  }

  return defineTopology(
    'debate',
    async (input: Input, team) => {
      let answers: NamedOutput<Output>[] = [];
      for (let turn = 1; turn <= maxRounds && positionsOf(answers, key).length !== 1; turn++) {
        const opinions = turn > 1 ? answers : undefined;
        answers = await together(members, async ({ name, member }) => ({
          name,
          output: await team.send(name, member as Member<Input, Output>, input, {
            opinions,
            taskId: 't1',
            turn,
            independent: true,
          }),
        }));
      }
      const { task } = team.brief;
      const asked = task === undefined ? { input } : { task };
      const { winner, unresolvedPoints } = await arbitrate(answers, arbiter, { key, ...asked });
      if (winner) return winner.output;
      throw new ExhaustedError(
        `The debate "${team.name}" is unresolved after ${counted(maxRounds, 'round')}. Compare less ` +
          'of each answer with `key`, use an odd number of debaters or another arbiter, or set onExhausted.',
        { reason: 'unresolved', results: answers, detail: `In dispute: ${unresolvedPoints.join('; ')}` },
      );
    },
    shared,
    ['debaters', 'key', 'arbiter', 'maxRounds'],
  );
}
