// The tool links of `use`, around a call that the program's own loop makes for a model.
import { callerIn, type Link, type ToolCall } from '../model/call.js';
import { memory } from '../model/feature.js';
import { settingsIn } from '../model/options.js';
import type { Approvable } from '../model/tool.js';
import { passedOn } from '../model/use.js';
import { isThenable } from '../scope/follow.js';
import { callerScope } from '../scope/inheritance.js';
import { isInside } from './own-call.js';

/** Calls `work`, and keeps its result or its error for later. */
function endingOf(work: () => unknown): { give(): unknown; waits: boolean } {
  try {
    const result = work();
    return { give: () => result, waits: isThenable(result) };
  } catch (error) {
    const give = (): never => {
      throw error;
    };
    return { give, waits: false };
  }
}

/**
 * Passes the program's own call of a tool through `links`. A tool that is not `async` gives its result at once, unless
 * a link has waited for something.
 */
function through(links: readonly Link[], call: ToolCall, make: (args: unknown) => unknown): unknown {
  const [link, ...rest] = links.filter(({ tool }) => tool);
  if (!link) return make(call.args);
  /** How the calls that did not wait have ended, by the promise that the link got. */
  const endings = new Map<unknown, () => unknown>();
  const given = link.tool?.(call, (passed) => {
    const ending = endingOf(() => through(rest, passedOn(call, passed), make));
    const promise = (async () => ending.give())();
    if (!ending.waits) endings.set(promise, ending.give);
    return promise;
  });
  const give = endings.get(given);
  if (!give) return given;
  (given as Promise<unknown>).catch(() => {});
  return give();
}

/** Makes `call` as the tool links in `use` will have it, where a model may be behind it. */
export function underLinks(tool: Approvable, args: unknown, call: (args: unknown) => unknown): unknown {
  const scope = callerScope();
  const { name, readOnly = false } = tool;
  const links = !isInside(scope, name) && memory()?.wasOffered(scope, name) ? settingsIn(scope).use : undefined;
  return through(links ?? [], { ...callerIn(scope), name, args, readOnly } as ToolCall, call);
}
