import { ConfigError } from '../errors/errors.js';
import { expectNumber, invalid } from '../errors/expect.js';
import type { InputOf, Member, Members, OutputOf } from '../scope/member.js';
import { defineTopology, type Topology, type TopologyOptions } from '../team/define.js';
import { HandoffLoopError } from '../team/errors.js';
import { memberList } from '../team/members.js';
import { isFields } from '../values/json.js';

const OWNER = 'conversation()';
/** With `transfer_to_` before it, it names a tool. Two hyphens part the names of nested conversations' agents. */
const AGENT_NAME = /^(?=.{1,52}$)\w+(?:-\w+)*$/;

type NameIn<Agents> = keyof Agents & string;

export interface ConversationOptions<Agents extends Members>
  extends TopologyOptions<NoInfer<InputOf<Agents[keyof Agents]>>, NoInfer<OutputOf<Agents[keyof Agents]>>> {
  /**
   * By names of up to 52 letters, digits, `_` and single `-`. A member's `description` tells the others when to hand over
   * to it. In a topology, the member whose output is the topology's own can hand over. A remote member cannot.
   */
  agents: Agents;
  /** Who gets the first turn, and one whose last agent is no longer there. Default: the first of `agents`. */
  start?: NoInfer<NameIn<Agents>>;
  /** To whom each agent may hand over. One that is not listed may to all the others. */
  handoffs?: NoInfer<{ readonly [Name in NameIn<Agents>]?: readonly NameIn<Agents>[] }>;
  /** In one turn. Default 8. */
  maxHandoffs?: number;
}

/**
 * Gives each message to the agent that answered the last one. Each agent's model has a tool `transfer_to_{name}` for
 * each other agent. When it calls one, its `ask` ends with an error that your code should let pass, and the receiver
 * gets the same input in the same turn, in a `send` span from the agent that handed over, as that agent's guard has
 * left it, with what the tools have given so far.
 *
 * It keeps no state. Who answered, and the turn's tool calls and results, are in the `messages` of `run`: store those, and
 * pass them as the next turn's `history`. All agents see all of that, unless they say `history: false`.
 *
 * A hand-off that was made before in this turn, or one past `maxHandoffs`, throws `HandoffLoopError`.
 */
export function conversation<Agents extends Members>(
  options: ConversationOptions<Agents>,
): Topology<InputOf<Agents[keyof Agents]>, OutputOf<Agents[keyof Agents]>>;
export function conversation(options: ConversationOptions<Members>): Topology<never, unknown> {
  const { agents, start, handoffs = {}, maxHandoffs = 8, ...shared } = { ...options };
  const all = memberList(agents, `${OWNER}: agents`);
  const names = all.map(({ name }) => name);
  const agentNamed = (name: unknown, option: string): (typeof all)[number] => {
    const agent = all.find((one) => one.name === name);
    if (agent) return agent;
    throw invalid(OWNER, option, `one of the agents (${names.join(', ')})`, name);
  };
  const unfit = names.find((name) => !AGENT_NAME.test(name));
  if (unfit !== undefined) {
    const message = `${OWNER}: "${unfit}" cannot be part of a tool's name. Use up to 52 letters, digits, _ and single hyphens.`;
    throw new ConfigError('INVALID_OPTION', message);
  }
  const first = agentNamed(start ?? names[0], 'start');
  if (!isFields(handoffs)) throw invalid(OWNER, 'handoffs', "an object, such as { triage: ['billing'] }", handoffs);
  const receivers = new Map(names.map((name) => [name, all.filter((other) => other.name !== name)]));
  for (const [from, list = receivers.get(from)?.map(({ name }) => name)] of Object.entries(handoffs)) {
    agentNamed(from, 'each key of handoffs');
    if (!Array.isArray(list) || list.includes(from))
      throw invalid(OWNER, `handoffs.${from}`, 'a list of other agents', list);
    receivers.set(
      from,
      [...new Set(list)].map((to) => agentNamed(to, `each of handoffs.${from}`)),
    );
  }
  expectNumber(OWNER, 'maxHandoffs', maxHandoffs, { min: 0, whole: true });

  return defineTopology(
    'conversation',
    async (input: never, team) => {
      const turn = team.turn();
      // What an agent gave before it handed over is no answer.
      team.setBest(() => undefined);
      const trail: string[] = [];
      for (let agent = all.find(({ name }) => name === turn.kept[0]) ?? first; ; ) {
        const { name, member } = agent;
        const from = trail.at(-1);
        const sent = { from, type: from ? 'handoff' : 'task', turn: trail.push(name), final: true } as const;
        const spoken = await turn.speak(name, receivers.get(name) ?? [], (brief) =>
          team.send(name, member as Member<never, unknown>, turn.guarded(input), { ...sent, ...brief }),
        );
        if (spoken.to === undefined) return spoken.output;
        const before = trail.findIndex((earlier, index) => earlier === name && trail[index + 1] === spoken.to);
        if (before >= 0) throw new HandoffLoopError(trail.slice(before));
        if (trail.length > maxHandoffs) throw new HandoffLoopError([...trail, spoken.to], maxHandoffs);
        agent = agentNamed(spoken.to, 'the receiver');
      }
    },
    shared,
    ['agents', 'start', 'handoffs', 'maxHandoffs'],
  );
}
