import type { Attributes } from '@opentelemetry/api';
import { ConfigError } from '../errors/errors.js';
import { bounded } from '../model/bounds.js';
import { withReruns } from '../model/feature.js';
import { step } from '../run/step.js';
import { keepingScope } from '../scope/follow.js';
import { callerScope } from '../scope/inheritance.js';
import { briefForCallee, currentScope, inScope, type RoleState, withGoal } from '../scope/scope.js';
import { ATTR } from '../telemetry/names.js';
import { notePromptVersion } from '../telemetry/prompt-version.js';
import type { OpenSpan } from '../telemetry/span.js';
import { asStream, guarded } from './guarded.js';
import { agentName, factsOf, roleName } from './identity.js';
import type { Wrapped } from './metadata.js';
import type { RoleOptions } from './options.js';
import { declaredState, evaluatedState } from './role-state.js';
import { stoppable } from './stoppable.js';

export function unboundMethod(key: string): ConfigError {
  return new ConfigError(
    'UNBOUND_METHOD',
    `The method "${key}" was taken off its instance, so it has no \`this\`. ` +
      `Bind it with roles(): const { ${key} } = roles(instance).`,
  );
}

/** One call of a role: an agent span, in which `ask` speaks in that role. */
export function callRole(wrapped: Wrapped, role: RoleOptions, self: unknown, args: unknown[]): unknown {
  const { key, isMethod, original, declaration } = wrapped;
  if (isMethod && (self === undefined || self === null)) throw unboundMethod(key);
  const owner = isMethod ? factsOf(self) : undefined;
  const agent = agentName(owner, role, key);
  const name = roleName(role, key);
  const state = declaredState({ agent, name, input: args[0] }, owner?.agent, role, self);
  const outer = withGoal(callerScope(), role.goal, role.history);
  const scope = {
    ...outer,
    role: state,
    brief: briefForCallee(outer),
    final: outer.final && !outer.role,
    path: `${outer.path}/${agent}.${name}`,
  };
  const attributes: Attributes = Object.assign({}, declaration.traced?.attributes);
  attributes[ATTR.role] = name;
  const description = role.description ?? owner?.agent?.description;
  if (description !== undefined) attributes[ATTR.agentDescription] = description;

  const retry = owner?.retry ? { ...owner.retry, ...role.retry, ...declaration.retry } : declaration.retry;
  const client = role.client ?? owner?.agent?.client;
  let given = args;
  const method = (): unknown => stoppable(original.apply(self, given), currentScope());
  const call = (span: OpenSpan): unknown => {
    if (typeof role.instructions !== 'function' && typeof client !== 'function') return method();
    // In the role's run and under its limits, but not in the role, which is yet to be.
    const inner = currentScope();
    const before = { ...inner, role: undefined, brief: undefined, final: false };
    const own = { ...inner, role: inScope(before, () => evaluatedState(inner.role as RoleState, role, client, self)) };
    notePromptVersion(span, own.role);
    return keepingScope(own, method);
  };
  const spread = args.length > 1;
  const input = spread ? args : args[0];
  const { guard } = role;
  const result = step({ kind: 'agent', name: agent, role: name, attributes, input, spread, scope }, (span) => {
    notePromptVersion(span, state);
    const once = (): unknown => call(span);
    const tries = retry ? (): unknown => withReruns(retry, span, once) : once;
    const passed = (first: unknown): unknown => {
      given = [first, ...args.slice(1)];
      return tries();
    };
    const body = (): unknown => bounded(role, `Role "${name}"`, guard ? () => guarded(guard, original, passed) : tries);
    return owner?.agent ? bounded(owner.agent, `Agent "${agent}"`, body) : body();
  });
  return guard ? asStream(result) : result;
}
