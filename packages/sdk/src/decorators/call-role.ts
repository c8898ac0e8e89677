import { ConfigError } from '../core/errors.js';
import { callerScope } from '../core/inheritance.js';
import { ATTR } from '../core/names.js';
import { briefForCallee, type RoleState, withGoal } from '../core/scope.js';
import { type ModelSettings, mergeSettings } from '../core/settings.js';
import { bounded } from '../policy/bounds.js';
import { rerunning } from '../policy/rerun.js';
import { step } from '../run/step.js';
import { agentName, factsOf, roleName } from './identity.js';
import type { Wrapped } from './metadata.js';
import type { AgentOptions, OfInstance, RoleOptions } from './options.js';
import { resolveTools } from './tools.js';

export function unboundMethod(key: string): ConfigError {
  return new ConfigError(
    'UNBOUND_METHOD',
    `The method "${key}" was taken off its instance, so it has no \`this\`. ` +
      `Bind it with roles(): const { ${key} } = roles(instance).`,
  );
}

function valueFor<Value>(value: OfInstance<never, Value>, self: unknown): Value {
  return typeof value === 'function' ? (value as (self: unknown) => Value)(self) : value;
}

function settingsOf(agent: AgentOptions | undefined, role: RoleOptions, self: unknown, name: string): ModelSettings {
  const settings = mergeSettings(mergeSettings({}, (agent ?? {}) as ModelSettings), role as ModelSettings);
  if (typeof settings.client !== 'function') return settings;
  const client = valueFor(settings.client as AgentOptions['client'], self);
  // Going on without it would send the prompt to whichever server is the default.
  if (!client) {
    throw new ConfigError(
      'INVALID_OPTION',
      `The client function of role "${name}" returned ${client}. Check that the client is injected before the call.`,
    );
  }
  return { ...settings, client };
}

/** One call of a role: an agent span, in which `ask` speaks in that role. */
export function callRole(wrapped: Wrapped, role: RoleOptions, self: unknown, args: unknown[]): unknown {
  const { key, isMethod, original, declaration } = wrapped;
  if (isMethod && (self === undefined || self === null)) throw unboundMethod(key);
  const owner = isMethod ? factsOf(self) : undefined;
  const agent = agentName(owner, role, key);
  const name = roleName(role, key);
  const { tools } = role;
  const state: RoleState = {
    agent,
    name,
    input: args[0],
    instructions: valueFor(role.instructions, self),
    tools: tools && (() => resolveTools(valueFor(tools, self), self, name)),
    settings: settingsOf(owner?.agent, role, self, name),
  };
  const outer = withGoal(callerScope(), role.goal);
  const scope = {
    ...outer,
    role: state,
    brief: briefForCallee(outer),
    final: outer.final && !outer.role,
    path: `${outer.path}/${agent}.${name}`,
  };
  const attributes = { ...declaration.traced?.attributes, [ATTR.role]: name };
  const description = role.description ?? owner?.agent?.description;
  if (description !== undefined) Object.assign(attributes, { [ATTR.agentDescription]: description });

  const retry = owner?.retry ? { ...owner.retry, ...role.retry, ...declaration.retry } : declaration.retry;
  const call = (): unknown => original.apply(self, args);
  const spread = args.length > 1;
  const input = spread ? args : args[0];
  return step({ kind: 'agent', name: agent, role: name, attributes, input, spread, scope }, (span) => {
    const body = (): unknown => bounded(role, `Role "${name}"`, retry ? () => rerunning(retry, span, call) : call);
    return owner?.agent ? bounded(owner.agent, `Agent "${agent}"`, body) : body();
  });
}
