import { expectNumber } from '../errors/expect.js';
import type { Inferred, InputOf, Member, Members, OutputOf } from '../scope/member.js';
import { defineTopology, type OnExhausted, type Topology, type TopologyOptions } from '../team/define.js';
import { memberInfo, memberList } from '../team/members.js';
import { byName, refuseBest, runIndependent } from './parts.js';

export interface ParallelOptions<Group, Input, Output> extends TopologyOptions<Input, Output> {
  members: Group;
  /** Members at work at once. Default: all. */
  concurrency?: number;
  /**
   * Goes on while this many can still succeed. The results then lack the others, and the run is `degraded`. Once too
   * many have failed the rest are aborted, with an `IncompleteError` whose reason is `min_success`.
   */
  minSuccess?: number;
}

type Inputs<Group> = InputOf<Group[keyof Group]>;
type All<Group> = { -readonly [Name in keyof Group]: OutputOf<Group[Name]> };
type Some<Group> = { -readonly [Name in keyof Group]?: OutputOf<Group[Name]> };
type Handler<Input, Output> = Exclude<OnExhausted<Input, Output>, 'best'>;

interface Merged<Group, Results, Output> extends ParallelOptions<Group, Inputs<Group>, NoInfer<Output>> {
  /** Makes one output of the results by name. */
  merge: Member<Results, Output>;
  onExhausted?: Handler<Inputs<Group>, NoInfer<Output>>;
}

interface Unmerged<Group, Results> extends ParallelOptions<Group, Inputs<Group>, NoInfer<Results>> {
  merge?: undefined;
}

/**
 * Gives the input to all members at once. The output is their results by name, or what `merge`, which is a member too,
 * makes of those. The first failure aborts the others and passes through, unless `minSuccess` allows it.
 *
 * ```ts
 * import { ask, parallel, role } from 'spancast';
 *
 * const agent = (instructions: string) => role(instructions, (input: string | object) => ask(input));
 * await parallel({
 *   members: { pro: agent('Argue for it.'), con: agent('Argue against it.') },
 *   merge: agent('Weigh the arguments.'),
 * })('Tidal power');
 * ```
 */
export function parallel<Group extends Members, Output>(
  options: Merged<Group, All<Group>, Output> & { minSuccess?: undefined },
): Topology<Inputs<Group>, Inferred<Output>>;
export function parallel<Group extends Members, Output>(
  options: Merged<Group, Some<Group>, Output>,
): Topology<Inputs<Group>, Inferred<Output>>;
export function parallel<Group extends Members>(
  options: Unmerged<Group, All<Group>> & { minSuccess?: undefined; onExhausted?: object },
): Topology<Inputs<Group>, All<Group>>;
export function parallel<Group extends Members>(
  options: Unmerged<Group, Some<Group>>,
): Topology<Inputs<Group>, Some<Group>>;
export function parallel(
  options: ParallelOptions<Members, never, unknown> & { merge?: Member<never, unknown> },
): Topology<never, unknown> {
  const { members: group, merge, concurrency, minSuccess, ...shared } = { ...options };
  const members = memberList(group, 'parallel(): members');
  const merger = merge === undefined ? undefined : (memberInfo(merge, 'parallel(): merge').name ?? 'merge');
  if (merge) refuseBest('parallel()', 'merge', shared.onExhausted);
  expectNumber('parallel()', 'concurrency', concurrency, { min: 1, whole: true });
  expectNumber('parallel()', 'minSuccess', minSuccess, { min: 0, max: members.length, whole: true });

  return defineTopology(
    'parallel',
    async (input: never, team) => {
      const finished = await runIndependent(
        team,
        members,
        ({ name, member }, index) =>
          team.send(name, member, input, { taskId: `t${index + 1}`, turn: 1, independent: true }),
        { concurrency, minSuccess, best: byName },
      );
      const results = byName(finished);
      if (!merge || !merger) return results;
      return team.send(merger, merge, results as never, { type: 'result', taskId: 'merge', turn: 2, final: true });
    },
    shared,
    ['members', 'merge', 'concurrency', 'minSuccess'],
  );
}
