// What a run adds to its conversation.

import { summaryOf } from '../ask/context/summary.js';
import { isUnread } from '../scope/follow.js';
import { keptGoal, masked, WITHHELD } from '../scope/masks.js';
import type { RunState, Scope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';
import { entryOf } from '../values/collections.js';
import type { Message, Part } from '../values/message.js';
import { attachmentsIn, toParts, toText } from '../values/text.js';

/** Parts the agents of nested conversations in a turn's `name`, where providers allow little else. */
const NESTED = '--';

/** What the `conversation` in a run has to keep for the next turn. */
export interface RunTurn {
  /** The agent that spoke last, then those inside it. */
  agents?: readonly string[];
  tools: Message[];
}

const turns = shared('turns', () => new WeakMap<RunState, RunTurn>());

export const turnOf = (run: RunState): RunTurn => entryOf(turns, run, () => ({ tools: [] }));

export const agentOf = (run: RunState): string | undefined => turns.get(run)?.agents?.at(-1);

/** The agents that gave the last answer of a conversation in `history`. */
export function agentsIn(history: readonly Message[]): string[] {
  const last = history.findLast((message) => message.role === 'assistant' && typeof message.name === 'string');
  return last && 'name' in last ? (last.name?.split(NESTED) ?? []) : [];
}

/** The `messages` of a run that began in `scope`, were `output` to end it now. */
export function messagesOf(run: RunState, scope: Scope, output: unknown): Message[] {
  const { holder } = run;
  const given = scope.goal || run.goal;
  const goal = given && (keptGoal(given, { ...scope, run, holder }) ?? WITHHELD);
  const request = { goal, input: masked(run.request, holder?.masks) };
  return [...summaryOf(run, scope.history), ...newMessages(run, request, output)];
}

interface Request {
  readonly goal: Scope['goal'];
  readonly input: unknown;
}

/** A goal stands for the input's words. It cannot stand for its files. */
function contentOf({ goal, input }: Request): string | Part[] | undefined {
  if (!goal) return input === undefined ? undefined : toParts(input);
  const files = [...attachmentsIn(input).values()];
  return toParts(files.length > 0 ? [{ type: 'text', text: goal }, ...files] : goal);
}

/** The user's request, a conversation's tool turns, then the answer. Data stands as JSON. */
export function newMessages(run: RunState, request: Request, output: unknown): Message[] {
  const { agents, tools = [] } = turns.get(run) ?? {};
  const content = contentOf(request);
  const messages: Message[] = content === undefined ? [] : [{ role: 'user', content }];
  messages.push(...tools);
  if (output === undefined || isUnread(output)) return messages;
  return [...messages, { role: 'assistant', content: toText(output), ...(agents && { name: agents.join(NESTED) }) }];
}
