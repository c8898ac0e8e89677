import { ConfigError } from '../errors/errors.js';
import { expectKnown, expectNumber, invalid } from '../errors/expect.js';
import type { AnyMember, InputOf, Member, Members, OutputOf } from '../scope/member.js';
import { defineTopology, type Topology, type TopologyOptions } from '../team/define.js';
import { memberList } from '../team/members.js';
import { resolveNeeds } from './needs.js';
import { byName, runSteps } from './parts.js';

export interface GraphNode<Name = string> {
  /** Gets the graph's input or, if the node has needs, their outputs by name. */
  readonly run: AnyMember;
  /** The names of the nodes that must finish first. */
  readonly needs?: readonly Name[];
}

export interface GraphOptions<Input, Output> extends TopologyOptions<Input, Output> {
  /** Nodes at work at once. Default: all that are ready. */
  concurrency?: number;
}

type Nodes<Self> = Readonly<Record<string, GraphNode<keyof Self & string> | ((input: never) => unknown)>>;
type MemberOf<Node> = Node extends { readonly run: infer Run } ? Run : Node;
type NeedsOf<Node> = Node extends { readonly needs: readonly (infer Need)[] } ? Need : never;
type Outputs<All> = { -readonly [Name in keyof All]: OutputOf<MemberOf<All[Name]>> };
type Roots<All> = { [Name in keyof All]: [NeedsOf<All[Name]>] extends [never] ? MemberOf<All[Name]> : never };
type Inputs<All> = string extends keyof All ? unknown : InputOf<Roots<All>[keyof All]>;

/** Holds what a node says that it takes against what its needs give. */
type Checked<All> = {
  [Name in keyof All]: string extends keyof All
    ? unknown
    : [NeedsOf<All[Name]>] extends [never]
      ? unknown
      : { readonly run: Member<Pick<Outputs<All>, NeedsOf<All[Name]> & keyof All>, unknown> };
};

function readNode(name: string, node: GraphNode): { readonly member: AnyMember; readonly needs: readonly string[] } {
  if (node?.constructor === Object) expectKnown(`graph(): node "${name}"`, node, ['run', 'needs']);
  const needs = node?.needs ?? [];
  if (!Array.isArray(needs) || needs.some((need) => typeof need !== 'string')) {
    throw invalid(`graph(): node "${name}"`, 'needs', "a list of other nodes' names", needs);
  }
  return { member: node?.constructor === Object ? node.run : (node as AnyMember), needs };
}

/**
 * Runs each node the moment its own needs are done, and gives all outputs by name.
 *
 * A node with needs annotates its input, and the compiler holds that against their outputs. A cycle or a missing need
 * is named when the graph is built. After a failure its dependants are skipped and the others finish. Then an
 * `IncompleteError` with the reason `step_failed` carries `results`, `failures` and `skipped`.
 *
 * ```ts
 * import { ask, graph, role } from 'spancast';
 *
 * const agent = (instructions: string) => role(instructions, (input: string | object) => ask(input));
 * const write = agent('You write short articles.');
 * await graph({
 *   facts: { run: agent('You find facts.') },
 *   outline: { run: agent('You outline articles.') },
 *   article: { needs: ['facts', 'outline'], run: (given: { facts: string; outline: string }) => write(given) },
 * })('Tides');
 * ```
 */
export function graph<All extends Nodes<All>>(
  nodes: All & Checked<All>,
  options?: GraphOptions<Inputs<All>, NoInfer<Outputs<All>>> & {
    onExhausted?: object;
  },
): Topology<Inputs<All>, Outputs<All>>;
export function graph<All extends Nodes<All>>(
  nodes: All & Checked<All>,
  options: GraphOptions<Inputs<All>, NoInfer<Partial<Outputs<All>>>>,
): Topology<Inputs<All>, Partial<Outputs<All>>>;
export function graph(
  nodes: Readonly<Record<string, unknown>>,
  options?: Omit<GraphOptions<never, unknown>, 'guard'>,
): Topology<never, unknown> {
  const { concurrency, ...shared } = { ...options };
  expectNumber('graph()', 'concurrency', concurrency, { min: 1, whole: true });
  const entries = Array.isArray(nodes) ? [] : Object.entries(nodes ?? {});
  const steps = entries.map(([name, node]) => ({ name, ...readNode(name, node as GraphNode) }));
  const members: Members = Object.fromEntries(steps.map(({ name, member }) => [name, member]));
  memberList(members, 'graph(): nodes');
  const resolved = resolveNeeds(steps);
  if (resolved.fault) throw new ConfigError(resolved.fault, `graph(): ${resolved.problem}`);
  const { needs } = resolved;

  return defineTopology(
    'graph',
    async (input: never, team): Promise<unknown> => {
      const finished = await runSteps(
        team,
        steps,
        ({ name, member }, index, needed) => {
          const from = needed.length === 1 ? needed[0]?.name : undefined;
          const given = needed.length > 0 ? (byName(needed) as never) : input;
          return team.send(name, member, given, { from, taskId: `t${index + 1}`, turn: 1 });
        },
        { concurrency, needs, best: byName },
      );
      return byName(finished);
    },
    shared,
    ['concurrency'],
  );
}
