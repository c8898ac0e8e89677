import { ConfigError } from '../errors/errors.js';
import type { AnyMember, Inferred, Member } from '../scope/member.js';
import { defineTopology, type OnExhausted, type Topology, type TopologyOptions } from '../team/define.js';
import { memberInfo } from '../team/members.js';

export interface PipelineOptions<Input, Output, Between = Output>
  extends Omit<TopologyOptions<Input, Output>, 'onExhausted'> {
  /** `'best'` is the last finished stage's output, so it is offered only where every stage's is of the final type. */
  onExhausted?: Exclude<OnExhausted<Input, Output>, [Between] extends [Output] ? never : 'best'>;
}

type Stages<A, B, C, D, E, F, G, H, I> = readonly [
  Member<A, B>,
  Member<B, C>?,
  Member<C, D>?,
  Member<D, E>?,
  Member<E, F>?,
  Member<F, G>?,
  Member<G, H>?,
  Member<H, I>?,
];

/**
 * Runs the stages in order, each on the output of the one before. A stage's own error passes through. The compiler
 * checks that each output fits the next input, for up to eight stages of mixed types. For more, nest.
 */
export function pipeline<A, B, C = B, D = C, E = D, F = E, G = F, H = G, I = H>(
  stages: Stages<A, B, C, D, E, F, G, H, I>,
  options?: PipelineOptions<NoInfer<A>, Inferred<I>, Inferred<B | C | D | E | F | G | H>>,
): Topology<A, Inferred<I>>;
export function pipeline<A>(
  stages: readonly Member<A, A>[],
  options?: PipelineOptions<NoInfer<A>, Inferred<A>>,
): Topology<A, A>;
export function pipeline(
  stages: readonly (AnyMember | undefined)[],
  options?: TopologyOptions<never, unknown>,
): Topology<never, unknown> {
  if (!Array.isArray(stages) || stages.length === 0) {
    throw new ConfigError('EMPTY_TOPOLOGY', 'pipeline() needs a list of at least one stage, such as [draft, polish].');
  }
  const named = stages.map((member: Member<unknown, unknown>, index) => ({
    member,
    name: memberInfo(member, `pipeline(): stage ${index + 1}`).name ?? `stage ${index + 1}`,
  }));

  return defineTopology(
    'pipeline',
    async (input: never, team) => {
      let value: unknown = input;
      for (const [index, { name, member }] of named.entries()) {
        const final = index === named.length - 1;
        value = await team.send(name, member, value, { from: named[index - 1]?.name, turn: index + 1, final });
      }
      return value;
    },
    options,
  );
}
