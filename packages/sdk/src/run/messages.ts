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

/** A reply and its results without the calls `ids`, and without the notes that only its provider could read. */
export function withoutCalls(turns: readonly Message[], ids: readonly string[]): Message[] {
  const kept = turns.flatMap((turn): Message[] => {
    if (turn.role === 'tool') return ids.includes(turn.tool_call_id) ? [] : [turn];
    if (turn.role !== 'assistant') return [turn];
    const calls = (turn.tool_calls ?? []).flatMap((call) =>
      ids.includes(call.id) || call.type === 'custom' ? [] : { id: call.id, type: call.type, function: call.function },
    );
    return calls.length > 0 ? [{ role: 'assistant', content: turn.content ?? null, tool_calls: calls }] : [];
  });
  return JSON.parse(JSON.stringify(kept));
}

/** What a turn of a run that began in `scope` opens with: any summary, and the request as the guards have left it. */
export function openingOf(run: RunState, scope: Scope): Message[] {
  const { holder } = run;
  const given = scope.goal || run.goal;
  const goal = given && (keptGoal(given, { ...scope, run, holder }) ?? WITHHELD);
  return [...summaryOf(run, scope.history), ...askedIn({ goal, input: masked(run.request, holder?.masks) })];
}

/** The `messages` of a run that began in `scope`, were `output` to end it now. */
export const messagesOf = (run: RunState, scope: Scope, output: unknown): Message[] =>
  openingOf(run, scope).concat(turns.get(run)?.tools ?? [], answerOf(run, output));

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

function askedIn(request: Request): Message[] {
  const content = contentOf(request);
  return content === undefined ? [] : [{ role: 'user', content }];
}

export function answerOf(run: RunState, output: unknown): Message[] {
  if (output === undefined || isUnread(output)) return [];
  const agents = turns.get(run)?.agents;
  return [{ role: 'assistant', content: toText(output), ...(agents && { name: agents.join(NESTED) }) }];
}

/** The user's request, a conversation's tool turns, then the answer. Data stands as JSON. */
export const newMessages = (run: RunState, request: Request, output: unknown): Message[] =>
  askedIn(request).concat(turns.get(run)?.tools ?? [], answerOf(run, output));
