// The tools of an application's own loop. In a trial, a reply that asks for one is kept from the application, since
// nothing else could stop that tool.

import { ConfigError } from '../errors/errors.js';
import type { ModelCall, NextModel } from '../model/call.js';
import { inputMessages } from '../model/message-content.js';
import type { Reply } from '../model/model.js';
import type { Scope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';
import { entryOf } from '../values/collections.js';
import { type Fields, fieldsOf, listOf } from '../values/json.js';
import type { RecordedCall } from './format.js';
import { toolsIn } from './own-loop.js';
import { lastNameIn } from './paths.js';
import { ensureRecorder, recorderOf } from './recorder.js';

/** For each run, the names of the calls that were taken for structured output, by their ids. */
const outputs = shared('calls taken for output', () => new WeakMap<object, Map<unknown, string>>());

const recordedIn = (scope: Scope): readonly RecordedCall[] => recorderOf(scope)?.player?.recording.calls ?? [];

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

const resultsIn = (messages: unknown): unknown[] =>
  listOf(messages).flatMap(({ role, parts }) => (role === 'tool' ? listOf(parts).map(({ id }) => id) : []));

/** Whether the recorded run sent back a result for any call of this tool, and so ran it, forced or not. */
function wasRun(name: string, recorded: readonly RecordedCall[]): boolean {
  const results = new Set(recorded.flatMap(({ request }) => resultsIn(fieldsOf(request).messages)));
  const requests = recorded.flatMap(({ result }) => listOf(fieldsOf(result).toolCalls));
  return requests.some((one) => one.name === name && results.has(one.id));
}

async function isSafe({ scope }: ModelCall, name: string): Promise<boolean> {
  const { trial, role } = scope;
  if (trial?.live.includes(name) || trial?.harmless?.includes(name)) return true;
  if (recordedIn(scope).some(({ kind, path }) => kind === 'tool' && lastNameIn(path) === name)) return true;
  return (await role?.tools?.())?.some((tool) => tool.name === name) === true;
}

function refuse(scope: Scope, name: string, runs: 'would run' | 'has run'): Error {
  const error = new ConfigError(
    'EFFECT_IN_TRIAL',
    `The model asked for "${name}", which your own code ${runs} for real in this trial. If it has an effect, make ` +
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
  const taken = entryOf(outputs, scope.run?.journal ?? scope, () => new Map());
  // Only its result shows that a forced tool is real, unless that is an error with which the output is asked for again.
  const ran = resultsIn(inputMessages(call.messages)).flatMap((id) => taken.get(id) ?? []);
  for (const name of ran) if (!isForOutput(call, name)) throw refuse(scope, name, 'has run');
  // A client may run a tool as soon as a stream has given its call.
  const hasTools = params.tools ?? params.functions ?? params.cachedContent ?? fieldsOf(params.prompt).id;
  const reply = await next(hasTools ? { ...call, onText: undefined, outlet: undefined } : call);
  for (const name of namesIn(reply)) {
    if (await isSafe(call, name)) continue;
    if (!isForOutput(call, name) || wasRun(name, recordedIn(scope))) throw refuse(scope, name, 'would run');
    for (const { id } of reply.toolCalls) taken.set(id, name);
  }
  return reply;
}
