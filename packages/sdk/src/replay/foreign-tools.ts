// The tools of an application's own loop. In a trial, a reply that asks for one is kept from the application, since
// nothing else could stop that tool.

import { ConfigError } from '../errors/errors.js';
import type { ModelCall, NextModel } from '../model/call.js';
import type { Reply } from '../model/model.js';
import { toolsIn } from '../model/own-tools.js';
import type { Scope } from '../scope/scope.js';
import { fieldsOf, listOf } from '../values/json.js';
import { lastNameIn } from './paths.js';
import { ensureRecorder, recorderOf } from './recorder.js';

/** Items of the Responses API that the application acts on, and that are no function calls. */
const OTHER_CALLS = /^(custom_tool|computer|local_shell|shell|apply_patch)_call$/;

function namesIn({ toolCalls, raw }: Reply): string[] {
  const { body, events } = fieldsOf(raw);
  const output = listOf(fieldsOf(body ?? listOf(events).at(-1)?.response).output);
  const others = output.filter(({ type }) => OTHER_CALLS.test(String(type)));
  return [...toolCalls.map(({ name }) => name), ...others.map(({ name, type }) => String(name ?? type))];
}

/**
 * The AI SDK asks Claude for structured output with a tool of its own, and gives the call as text. Any other tool that
 * is forced for its output, as by LangChain, cannot be told from one that the application runs.
 */
const isForOutput = (call: ModelCall, name: string): boolean =>
  name === 'json' &&
  toolsIn(call.params).some((tool) => tool.name === name && tool.description === 'Respond with a JSON object.');

async function isSafe(call: ModelCall, name: string): Promise<boolean> {
  const { trial, role } = call.scope;
  if (trial?.live.includes(name) || trial?.harmless?.includes(name) || isForOutput(call, name)) return true;
  const recorded = recorderOf(call.scope)?.player?.recording.calls;
  if (recorded?.some(({ kind, path }) => kind === 'tool' && lastNameIn(path) === name)) return true;
  return (await role?.tools?.())?.some((tool) => tool.name === name) === true;
}

function refuse(scope: Scope, name: string): Error {
  const error = new ConfigError(
    'EFFECT_IN_TRIAL',
    `The model asked for "${name}", which your own code would run for real in this trial. If it has an effect, make ` +
      "it call a Spancast tool() of that name, and list that in the role's tools. If it is safe to run, or only " +
      `carries structured output, name it with live: ['${name}'] (--live ${name}).`,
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
  for (const name of namesIn(reply)) if (!(await isSafe(call, name))) throw refuse(scope, name);
  return reply;
}
