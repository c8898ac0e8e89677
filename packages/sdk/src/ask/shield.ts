import type { Tool } from '../model/tool.js';
import { keepingScope } from '../scope/follow.js';
import { currentScope } from '../scope/scope.js';
import { isRunFailure, onAbort } from '../scope/signals.js';

/** `tool`, so that an effect that has begun is not cut in half when other work fails the run. A cancel still reaches it. */
export function shielded(tool: Tool): Tool {
  if (tool.readOnly) return tool;
  const execute: Tool['execute'] = (args, context, span) => {
    const controller = new AbortController();
    const { signal } = controller;
    const end = onAbort(context.signal, () => {
      if (!isRunFailure(context.signal.reason)) controller.abort(context.signal.reason);
    });
    const scope = { ...currentScope(), signal, lastingSignals: [] };
    return keepingScope(scope, () => tool.execute(args, { ...context, signal }, span), end);
  };
  return { ...tool, execute };
}
