// What the tool loop does for an agent that is speaking in a conversation.
import type { ToolRequest } from '../model/model.js';
import type { Tool } from '../model/tool.js';
import { UNFINISHED } from '../prompts/conversation.js';
import type { Scope } from '../scope/scope.js';
import type { Message } from '../values/message.js';

/** One agent's part in one turn. */
export interface Floor {
  /** Offered beside the role's own. */
  readonly tools: readonly Tool[];
  /** The tool turns of the agents that spoke before it in this turn. */
  readonly earlier: readonly Message[];
  /** Keeps `turns` in the conversation, as they stand when it is read, until the function that it gives is called. */
  hold(turns: readonly Message[]): () => void;
  /** Gets a reply that called tools, with their results. It throws if the agent has handed over. */
  heard(turns: readonly Message[]): void;
}

// In the brief, so that it ends where a brief does: at a tool, a reviewer, and a role that a role calls. Under a symbol,
// since it is no data that could travel with the rest.
export const FLOOR: unique symbol = Symbol.for('spancast.floor');

declare module '../scope/scope.js' {
  interface HeldBrief {
    readonly [FLOOR]?: Floor | undefined;
  }
}

export const floorOf = ({ brief }: Scope): Floor | undefined => brief?.[FLOOR];

export interface HeldCall {
  answered(text: string): void;
  release(): void;
}

/** Puts a call in the conversation as it begins. A turn that is cut short then has it, and the next does not repeat it. */
export function holdCall(floor: Floor, { id, name, arguments: text }: ToolRequest): HeldCall {
  const call = { id, type: 'function', function: { name, arguments: text } } as const;
  const result = { role: 'tool' as const, tool_call_id: id, content: UNFINISHED };
  return {
    answered(content) {
      result.content = content;
    },
    release: floor.hold([{ role: 'assistant', content: null, tool_calls: [call] }, result]),
  };
}

/** They are part of the conversation, so what withholds the history withholds them. */
export const turnsSoFar = (scope: Scope): Message[] => [...((scope.history && floorOf(scope)?.earlier) ?? [])];
