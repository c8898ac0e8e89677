// The tools of an application's own loop. In a trial, a reply that asks for one is kept from the application, since
// nothing else could stop that tool.

import { ConfigError } from '../errors/errors.js';
import type { ModelCall, NextModel } from '../model/call.js';
import type { Reply } from '../model/model.js';
import type { Scope } from '../scope/scope.js';
import { type Fields, fieldsOf, listOf } from '../values/json.js';
import { toolsIn } from './own-loop.js';
import { lastNameIn } from './paths.js';
import { ensureRecorder, recorderOf } from './recorder.js';

/** Items of the Responses API that the application acts on, and that are no function calls. */
const OTHER_CALLS = /^(custom_tool|computer|local_shell|shell|apply_patch)_call$/;

function namesIn({ toolCalls, raw }: Reply): string[] {
  const { body, events } = fieldsOf(raw);
  const output = listOf(fieldsOf(body ?? listOf(events).at(-1)?.response).output);
  const others = output.filter(({ type }) => OTHER_CALLS.test(String(type)));
  return [
    ...new Set(
      [...toolCalls, ...others].map((call: Partial<Fields> | { name: string }) =>
        String(call.name ?? fieldsOf(call).type),
      ),
    ),
  ];
}

/**
 * Whether the request asks for structured output in the way of LangChain and others: it has one tool, and forces that by
 * name. The AI SDK does so only below its own `toolChoice`, with the tool `json`.
 */
function isForOutput(call: ModelCall, name: string): boolean {
  const { params = {} } = call;
  const choice = fieldsOf(params.tool_choice ?? params.function_call);
  const { mode, allowedFunctionNames } = fieldsOf(fieldsOf(params.toolConfig).functionCallingConfig);
  const forced = fieldsOf(choice.function).name ?? choice.name ?? (mode === 'ANY' && String(allowedFunctionNames));
  return toolsIn(call).length === 1 && (forced === name || (choice.type === 'any' && name === 'json'));
}

async function isSafe(call: ModelCall, name: string, { toolCalls }: Reply): Promise<boolean> {
  const { trial, role } = call.scope;
  if (trial?.live.includes(name) || trial?.harmless?.includes(name)) return true;
  const recorded = recorderOf(call.scope)?.player?.recording.calls ?? [];
  if (recorded.some(({ kind, path }) => kind === 'tool' && lastNameIn(path) === name)) return true;
  if ((await role?.tools?.())?.some((tool) => tool.name === name)) return true;
  // A tool whose result the recorded run sent back was run, forced or not.
  const sentBack = (): boolean =>
    recorded.some(({ request }) =>
      listOf(fieldsOf(request).messages).some(
        ({ role, parts }) => role === 'tool' && listOf(parts).some(({ id }) => toolCalls.some((one) => one.id === id)),
      ),
    );
  return isForOutput(call, name) && !sentBack();
}

function refuse(scope: Scope, name: string): Error {
  const error = new ConfigError(
    'EFFECT_IN_TRIAL',
    `The model asked for "${name}", which your own code would run for real in this trial. If it has an effect, make ` +
      `it call a Spancast tool() of that name, and list that in the role's tools. If it is safe to run, name it with ` +
      `live: ['${name}'] (--live ${name}).`,
  );
  const journal = scope.run?.journal;
  if (!journal?.span) return error;
  // A client may wrap the error, and a program may catch it.
  const recorder = ensureRecorder(journal);
  if (recorder.player?.fork) recorder.player.fork.fault ??= error;
  return recorder.halt(error);
}

/** For an instrumented client's call in a trial. */
export async function withoutForeignTools(call: ModelCall, next: NextModel): Promise<Reply> {
  const { scope, params = {} } = call;
  // A client may run a tool as soon as a stream has given its call.
  const hasTools = params.tools ?? params.functions ?? params.cachedContent ?? fieldsOf(params.prompt).id;
  const reply = await next(hasTools ? { ...call, onText: undefined, outlet: undefined } : call);
  for (const name of namesIn(reply)) {
    if (!(await isSafe(call, name, reply))) throw refuse(scope, name);
  }
  return reply;
}
