import type { NamedOutput } from '../errors/errors.js';
import { expectFunction, expectNumber, invalid } from '../errors/expect.js';
import type { Inferred, Member, Returned } from '../scope/member.js';
import { defineTopology, type Topology, type TopologyOptions } from '../team/define.js';
import { memberInfo } from '../team/members.js';
import { runIndependent } from './parts.js';

export interface EachOptions<Input, Output> extends TopologyOptions<readonly Input[], Returned<Output>[]> {
  /** Items at work at once. Default: all. Each holds about 5 KB while it works, so set this for a long list. */
  concurrency?: number;
  /**
   * Goes on while this many can still succeed. A failed item's place is `undefined`, and the run is `degraded`. Once
   * too many have failed the rest are aborted, with an `IncompleteError` whose reason is `min_success`. A shorter list
   * must succeed in full.
   */
  minSuccess?: number;
  /**
   * What a resume knows an item by, such as its id. Default: all of its content, never its place in the list. Give one
   * if items change between attempts.
   */
  key?: (item: Input) => unknown;
}

const outputsOf = (parts: readonly (NamedOutput | undefined)[]): unknown[] => parts.map((part) => part?.output);

/**
 * Gives each item of a list to `member`, all at once. The outputs stand in the items' order. The first failure aborts
 * the others and passes through, unless `minSuccess` allows it.
 *
 * ```ts
 * import { ask, each, role } from 'spancast';
 *
 * const research = role('You find facts.', (topic: string) => ask(topic));
 * await each(research, { concurrency: 4, minSuccess: 2 })(['Tides', 'Waves', 'Currents']);
 * ```
 */
export function each<Input, Output>(
  member: Member<Input, Output>,
  options?: EachOptions<NoInfer<Input>, NoInfer<Output>> & {
    minSuccess?: undefined;
    onExhausted?: object;
  },
): Topology<readonly Input[], Inferred<Output>[]>;
export function each<Input, Output>(
  member: Member<Input, Output>,
  options: EachOptions<NoInfer<Input>, NoInfer<Output> | undefined>,
): Topology<readonly Input[], (Inferred<Output> | undefined)[]>;
export function each(
  member: Member<never, unknown>,
  options?: Omit<EachOptions<never, unknown>, 'guard'>,
): Topology<readonly never[], unknown[]> {
  const { name = 'member', description } = memberInfo(member, 'each(): the member');
  const { concurrency, minSuccess, key, ...shared } = { ...options };
  expectFunction('each()', 'key', key);
  expectNumber('each()', 'concurrency', concurrency, { min: 1, whole: true });
  expectNumber('each()', 'minSuccess', minSuccess, { min: 0, whole: true });

  return defineTopology(
    'each',
    async (list: readonly never[], team) => {
      if (!Array.isArray(list)) throw invalid(`"${team.name}"`, 'the input of each()', 'a list', list);
      const items = Array.from(list as readonly never[], (input, index) => ({ name: `item ${index + 1}`, input }));
      const keys = team.keysOf(items.map(({ input }) => (key ? key(input) : input)));
      const finished = await runIndependent(
        team,
        items,
        ({ input }, index) => team.send(name, member, input, { taskId: `t${index + 1}`, turn: 1, key: keys[index] }),
        { concurrency, minSuccess, best: outputsOf },
      );
      return outputsOf(finished);
    },
    { description, ...shared },
    ['concurrency', 'minSuccess', 'key'],
  );
}
