// One turn of a conversation: who speaks, what their tools gave, and to whom they hand over.
import { FLOOR, type Floor, floorOf } from '../ask/floor.js';
import { SpancastError } from '../errors/errors.js';
import type { Tool } from '../model/tool.js';
import { withWording } from '../model/wording.js';
import { handedOver, transferDescription, transferName } from '../prompts/conversation.js';
import { agentsIn, type RunTurn, turnOf, withoutCalls } from '../run/messages.js';
import { passedOn } from '../scope/masks.js';
import { currentScope, inScope, type RunState, type Scope } from '../scope/scope.js';
import { callsOf, type Message } from '../values/message.js';
import type { Schema } from '../values/schema.js';

/** The key of a hand-off tool's result. One that lacks it is a link's refusal, or an error. */
const TRANSFERRED = 'transferred_to';

/** Ends the agent that has handed over, wherever in its own code it stands. Its spans end as `ok`. */
class HandedOver extends SpancastError {
  constructor(to: string) {
    super('HANDED_OVER', `The agent has handed the conversation to "${to}". Let this error pass.`);
  }

  override get fatal(): boolean {
    return true;
  }
}

export interface Speaker {
  readonly name: string;
  readonly description: string | undefined;
}

/** What a conversation reports to: the run, or the conversation that it is an agent of. */
interface Listener extends Pick<Floor, 'hold' | 'heard'> {
  /** The agent that answered, then those inside it. */
  answered(agents: readonly string[]): void;
}

interface Seat extends Floor, Listener {
  /** Where the agent is a conversation itself: who kept the turn in that. */
  readonly kept: readonly string[];
}

function transferTool({ name, description }: Speaker, input: Schema): Tool {
  const execute = (): object => ({ [TRANSFERRED]: name });
  return {
    name: transferName(name),
    description: transferDescription(name, description),
    input,
    readOnly: true,
    execute,
  };
}

const callsIn = ([reply]: readonly Message[]): { id: string; name: string }[] =>
  callsOf(reply).map((call) => ({
    id: call.id,
    name: call.type === 'custom' ? call.custom.name : call.function.name,
  }));

/** A conversation that only serves a tool or a reviewer is not the user's. */
function runListener({ run, toolUse, purpose }: Scope): Listener {
  const turn: RunTurn = toolUse || purpose === 'coordination' ? { tools: [] } : turnOf(run as RunState);
  return {
    hold(turns) {
      turn.tools.push(...turns);
      return () => {
        turn.tools = turn.tools.filter((one) => !turns.includes(one));
      };
    },
    heard: (turns) => turn.tools.push(...turns),
    answered(agents) {
      turn.agents = agents;
    },
  };
}

/** Not every server takes a name on a turn. */
function unnamed(message: Message): Message {
  if (message.role !== 'assistant' || message.name === undefined) return message;
  const { name: _name, ...rest } = message;
  return rest;
}

export type Spoken<Output> = { readonly output: Output; readonly to?: undefined } | { readonly to: string };

export class Turn {
  /** Who kept the conversation at the end of the last turn, then who did inside that one. */
  readonly kept: readonly string[];
  readonly #outer: Seat | undefined;
  readonly #listener: Listener;
  readonly #history: readonly Message[];
  /** The tool turns so far. Shown a hand-off, a small model answers that and not the user, and imitates it later. */
  readonly #turns: Message[];
  /** The same with the hand-offs, for an agent that gets the conversation back and would else hand it on as before. */
  readonly #withHandoffs: Message[];
  readonly #spoken = new Set<string>();

  constructor(scope: Scope) {
    this.#outer = floorOf(scope) as Seat | undefined;
    this.#listener = this.#outer ?? runListener(scope);
    this.kept = this.#outer?.kept ?? agentsIn(scope.history ?? []);
    this.#history = (scope.history ?? []).map(unnamed);
    this.#turns = [...((scope.history && this.#outer?.earlier) ?? [])];
    this.#withHandoffs = [...this.#turns];
  }

  /** `input` as the guards of the agents so far have left it. */
  guarded<Input>(input: Input): Input {
    return passedOn(input, currentScope().holder?.masks) as Input;
  }

  /** Lets `name` speak, by `send`, until it answers or hands over to one of `others`. */
  async speak<Output>(
    name: string,
    others: readonly Speaker[],
    send: (brief: { readonly [FLOOR]: Floor }) => Promise<Output>,
  ): Promise<Spoken<Output>> {
    const { z } = await import('zod');
    const receivers = new Map(others.map((other) => [transferName(other.name), other.name]));
    const inherited = this.#outer?.tools.filter((tool) => !receivers.has(tool.name)) ?? [];
    let to: string | undefined;
    const seat: Seat = {
      tools: [...others.map((other) => transferTool(other, z.object({}))), ...inherited],
      earlier: [...(this.#spoken.has(name) ? this.#withHandoffs : this.#turns)],
      kept: this.kept[0] === name ? this.kept.slice(1) : [],
      hold: (turns) => this.#listener.hold(turns),
      heard: (turns) => {
        to = this.#hear(turns, receivers, to);
        if (to !== undefined) throw new HandedOver(to);
      },
      answered: (inner) => this.#listener.answered([name, ...inner]),
    };
    this.#spoken.add(name);
    this.#listener.answered([name, ...seat.kept]);
    try {
      const output = await inScope({ ...currentScope(), history: this.#history }, () => send({ [FLOOR]: seat }));
      // The agent's own code may have caught the hand-off.
      return to === undefined ? { output } : { to };
    } catch (error) {
      if (to === undefined) throw error;
      return { to };
    }
  }

  /** Notes a reply's tool turns, and gives whom the conversation goes to. The first hand-off stands. */
  #hear(turns: readonly Message[], receivers: ReadonlyMap<string, string>, before?: string): string | undefined {
    const transfers = callsIn(turns).filter(({ name }) => receivers.has(name));
    const ids = transfers.map(({ id }) => id);
    const isTransfer = (turn: Message): turn is Message & { role: 'tool' } =>
      turn.role === 'tool' && ids.includes(turn.tool_call_id) && JSON.stringify(turn.content).includes(TRANSFERRED);
    const first = turns.find(isTransfer)?.tool_call_id;
    const to = before ?? receivers.get(transfers.find(({ id }) => id === first)?.name ?? '');
    const told = handedOver(to ?? '');
    this.#withHandoffs.push(
      ...turns.map((turn) => (isTransfer(turn) ? withWording({ ...turn, content: told.text }, [told]) : turn)),
    );
    const kept = withoutCalls(turns, ids);
    // Within the turn a provider may need its notes on a reply.
    this.#turns.push(...(ids.length > 0 ? kept : turns));
    this.#listener.heard(kept);
    return to;
  }
}
