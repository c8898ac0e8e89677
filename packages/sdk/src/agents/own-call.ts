// A tool that the program's own loop has offered a model, and calls for it. It is a step, as a call in `ask` is.
import { randomUUID } from 'node:crypto';
import { HOOKS, memory } from '../model/feature.js';
import type { Approvable, OwnCall, ToolContext } from '../model/tool.js';
import { toldOf } from '../prompts/tools.js';
import { keepingScope } from '../scope/follow.js';
import { callerScope } from '../scope/inheritance.js';
import type { Scope } from '../scope/scope.js';
import { ATTR, CONTENT } from '../telemetry/names.js';
import { type OpenSpan, observe } from '../telemetry/span.js';
import type { Wrapped } from './metadata.js';

/** Whether the tool calls itself, as through `super`. */
export function isInside({ path, toolUse }: Scope, name: string): boolean {
  const place = path.slice(path.lastIndexOf('/') + 1);
  return place.startsWith(`${name}(`) || (place === name && toolUse !== undefined);
}

/** Not in a run that began before such calls were recorded. */
export function isStep(scope: Scope, name: string): boolean {
  if (!memory()?.wasOffered(scope, name)) return false;
  return scope.run?.open === true && !isInside(scope, name) && !memory()?.firstVersion(scope);
}

/** Makes `call` once it has the approval that it needs. */
export function afterApproval(
  tool: Approvable,
  args: unknown,
  isGenerator: boolean,
  call: (hasWaited: boolean) => unknown,
): unknown {
  const scope = callerScope();
  const approved = isInside(scope, tool.name)
    ? undefined
    : HOOKS.ownApproval[0]?.(tool, args, { ...scope, path: `${scope.path}/${tool.name}` });
  if (!approved) return call(false);
  const result = approved.then(() => call(true));
  if (!isGenerator) return result;
  // Its caller hears of a refusal as it reads.
  result.catch(() => {});
  return (async function* () {
    return yield* (await result) as AsyncIterable<unknown>;
  })();
}

/** `args`, with a context where the caller has given none. */
export function withContext(args: unknown[], { signal }: Scope, key?: string): unknown[] {
  if (args[1] !== undefined) return args;
  const context: ToolContext = { signal: signal ?? new AbortController().signal, idempotencyKey: key ?? randomUUID() };
  return [args[0], context, ...args.slice(2)];
}

export function callOwnTool(
  { callIn, declaration }: Wrapped,
  tool: OwnCall['tool'],
  outer: Scope,
  self: unknown,
  args: unknown[],
): unknown {
  const { name, readOnly } = tool;
  const scope = { ...outer, path: `${outer.path}/${name}` };
  const attributes = {
    ...declaration.traced?.attributes,
    [ATTR.operation]: 'execute_tool',
    [ATTR.toolName]: name,
    [ATTR.toolType]: 'function',
    [ATTR.toolReadOnly]: readOnly === true,
    [ATTR.agent]: scope.role?.agent,
    [ATTR.role]: scope.role?.name,
  };
  const onEnd = (span: OpenSpan, status: string, value: unknown): void => {
    if (status === 'ok') span.content(CONTENT.toolResult, value);
  };
  let now: (() => unknown) | undefined;
  const ended = observe({ kind: 'tool', name: `execute_tool ${name}`, attributes, scope, onEnd }, (span) => {
    span.content(CONTENT.toolArguments, args[0]);
    const run: OwnCall['run'] = (path, key) =>
      keepingScope({ ...scope, path }, () => callIn(span, self, withContext(args, scope, key)));
    const made = HOOKS.ownTool[0]?.({ tool, args: args[0], scope, span, run, standIn: toldOf(undefined).text });
    now = made?.now;
    return made?.ended;
  });
  if (!now) return ended;
  // The caller has the tool's error from `now`, and the run has that of its store.
  (ended as Promise<unknown>).catch(() => {});
  return now();
}
