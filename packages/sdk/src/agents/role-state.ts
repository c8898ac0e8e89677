// What a role's options come to for one call. Those that are functions of the instance may be asynchronous.

import { ConfigError } from '../errors/errors.js';
import { invalid } from '../errors/expect.js';
import { mergeSettings } from '../model/options.js';
import type { ModelSettings } from '../model/settings.js';
import { isThenable } from '../scope/follow.js';
import type { RoleState } from '../scope/scope.js';
import type { AgentOptions, OfInstance, RoleOptions } from './options.js';
import { resolveTools } from './tools.js';

function valueFor<Value>(value: OfInstance<never, Value>, self: unknown): Value | PromiseLike<Value> {
  return typeof value === 'function' ? (value as (self: unknown) => Value)(self) : value;
}

/** The role's state, but for `instructions` and a `client` that are functions. */
export function declaredState(
  call: Pick<RoleState, 'agent' | 'name' | 'input'>,
  agent: AgentOptions | undefined,
  role: RoleOptions,
  self: unknown,
): RoleState {
  const { tools, instructions, version } = role;
  const settings = mergeSettings((agent ?? {}) as ModelSettings, role as ModelSettings);
  return {
    instructions: typeof instructions === 'string' ? instructions : '',
    version,
    tools: tools && (async () => resolveTools(await valueFor(tools, self), self, call.name)),
    settings: typeof settings.client === 'function' ? { ...settings, client: undefined } : settings,
    ...call,
  };
}

function completed(state: RoleState, instructions: unknown, client: { value: unknown } | undefined): RoleState {
  if (typeof instructions !== 'string') {
    throw invalid(`Role "${state.name}"`, 'what its instructions function gives', 'a string', instructions);
  }
  if (!client) return { ...state, instructions };
  // Going on without it would send the prompt to whichever server is the default.
  if (!client.value) {
    throw new ConfigError(
      'INVALID_OPTION',
      `The client function of role "${state.name}" returned ${client.value}. Check that the client is injected before the call.`,
    );
  }
  return { ...state, instructions, settings: { ...state.settings, client: client.value as ModelSettings['client'] } };
}

/** Calls the functions. The method does not wait for them, since it keeps its own kind of result: `ask` does. */
export function evaluatedState(
  state: RoleState,
  role: RoleOptions,
  client: AgentOptions['client'],
  self: unknown,
): RoleState {
  const complete = ([instructions, value]: readonly unknown[]): RoleState =>
    completed(state, instructions, typeof client === 'function' ? { value } : undefined);
  const values: unknown[] = [];
  try {
    for (const option of [role.instructions, client]) values.push(valueFor<unknown>(option, self));
  } catch (error) {
    void Promise.allSettled(values);
    throw error;
  }
  if (!values.some(isThenable)) return complete(values);
  const ready = Promise.all(values).then(complete);
  // The method may never ask.
  ready.catch(() => {});
  return { ...state, ready };
}
