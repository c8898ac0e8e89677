// What the tool loop does for an agent that is speaking in a conversation.
import type { Tool } from '../model/tool.js';
import type { Scope } from '../scope/scope.js';
import type { Message } from '../values/message.js';

/** One agent's part in one turn. */
export interface Floor {
  /** Offered beside the role's own. */
  readonly tools: readonly Tool[];
  /** The tool turns of the agents that spoke before it in this turn. */
  readonly earlier: readonly Message[];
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

/** They are part of the conversation, so what withholds the history withholds them. */
export const turnsSoFar = (scope: Scope): Message[] => [...((scope.history && floorOf(scope)?.earlier) ?? [])];
