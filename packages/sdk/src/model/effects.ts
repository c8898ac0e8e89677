// Tells a run which effects have begun in it, so that a turn that is cut short can still say so.
import type { ToolUse } from '../scope/events.js';
import type { Scope } from '../scope/scope.js';

/** A call of a tool that is not `readOnly`, past its approval. A model's has its `use`, and the program's own its `args`. */
export interface BegunEffect {
  readonly name: string;
  readonly use?: ToolUse | undefined;
  readonly args?: unknown;
}

declare module '../scope/events.js' {
  interface ToolUse {
    /** What the model is told, once the call has ended. */
    told?: string;
  }
}

declare module '../scope/scope.js' {
  interface RunState {
    /** Also hears of an effect that a recording answers, and of those of the runs inside. */
    onEffect?: (effect: BegunEffect, scope: Scope) => void;
  }
}

export const effectBegins = (effect: BegunEffect, scope: Scope): void => scope.run?.onEffect?.(effect, scope);
