import { ConfigError } from '../errors/errors.js';
import type { ToolContext, ToolOptions } from '../model/tool.js';
import type { RetryOptions } from '../scope/scope.js';
import {
  type DecoratedClass,
  decorateMethod,
  decorator,
  type OnClass,
  type OnClassOrMethod,
  type OnMethod,
} from './dialects.js';
import { declareClass, ownMethods, wrappedOf } from './metadata.js';
import {
  type AgentOptions,
  type AnnotateSelfWithYourClass,
  agentOptions,
  type RoleOptions,
  retryOptions,
  roleOptions,
  type TracedOptions,
  toolOptions,
  tracedOptions,
} from './options.js';

/**
 * Names the agent that a class is, and gives the default settings of its roles.
 *
 * The class stays yours: `this`, private fields, sync and async returns, names, `instanceof` and other decorators'
 * metadata are kept. A subclass inherits roles, tools and settings. Spancast's decorators on one method, in any order,
 * make one span, with the retries inside.
 */
export function Agent<Self = AnnotateSelfWithYourClass>(options: string | AgentOptions<Self> = {}): OnClass {
  const agent = agentOptions(typeof options === 'string' ? { name: options } : options, '@Agent');
  return decorator({ name: '@Agent', onClass: (target) => declareClass(target, { agent }) });
}

/**
 * Makes each call of a method an agent span, in which `ask` speaks in this role. On a class, it is the role of `run`.
 *
 * An override of a role needs its own `@Role`, or a call to `super`. A role that a role calls starts without the
 * caller's instructions, tools and briefing. Agents and workflows nest at most 100 deep (`TOO_DEEP`).
 */
export function Role<Self = AnnotateSelfWithYourClass, Input = string>(
  options: string | RoleOptions<Self, Input>,
): OnClassOrMethod {
  const role = roleOptions(options as string | RoleOptions, '@Role');
  const onClass = ({ prototype, name }: DecoratedClass): void => {
    if (typeof Reflect.get(prototype, 'run') !== 'function') {
      throw new ConfigError(
        'INVALID_DECORATOR',
        `@Role on class ${name} is the role of its run() method, and it has none. Add one, or put @Role on a method.`,
      );
    }
    decorateMethod(prototype, 'run', { role });
  };
  return decorator({ name: '@Role', onMethod: { role }, onClass });
}

/**
 * Makes a span for each call of a method or, on a class, of every method that the class itself defines.
 *
 * As with `@Role`, the span ends when the result does: a promise when it settles, a generator when it is done or left,
 * a stream when it ends. A thenable that is no native promise, such as a lazy query, is returned untouched, and its
 * span ends at once. The caller gets a promise of its own, and must handle its rejection even where the method has
 * handled that of the inner one.
 */
export function Traced(options: string | TracedOptions = {}): OnClassOrMethod {
  const traced = tracedOptions(options, '@Traced');
  const onClass = (target: DecoratedClass): void => {
    // A static field is enumerable, and may hold a class. A static method is not.
    const methods = [target.prototype, target].flatMap((holder) =>
      ownMethods(holder)
        .filter(([key]) => holder !== target || !Object.getOwnPropertyDescriptor(holder, key)?.enumerable)
        .map(([key, fn]) => ({ holder, key, own: wrappedOf(fn)?.declaration.traced })),
    );
    for (const { holder, key, own } of methods) {
      const name = own?.name ?? (traced.name && `${traced.name}.${key}`);
      decorateMethod(holder, key, { traced: { name, attributes: { ...traced.attributes, ...own?.attributes } } });
    }
  };
  return decorator({ name: '@Traced', onMethod: { traced }, onClass });
}

/**
 * Sets the retry policy inside a method, and runs its body again when that throws. On a class, it is the policy of
 * every role.
 *
 * One policy is in force: the nearest `@Retry` or `retry` setting, whose missing numbers come from the one around it.
 * Attempts never multiply. The body is not run again after an error that has used up its attempts (looked for through
 * 10 causes), an abort, a spent budget, an HTTP refusal, or once a tool that is not `readOnly` has run. A synchronous
 * method is retried without a wait, and a generator or an RxJS Observable only before its first value.
 */
export function Retry(options: RetryOptions = {}): OnClassOrMethod {
  const retry = retryOptions(options, '@Retry');
  return decorator({ name: '@Retry', onMethod: { retry }, onClass: (target) => declareClass(target, { retry }) });
}

/**
 * Lets the roles that list a method call it, with arguments that have passed `input`. An override stays a tool.
 *
 * The calls of one reply, at most 128, run at once. Wrong arguments, a made-up tool and the message of a tool's own
 * error go back to the model. An abort, a spent budget and a `ConfigError` stop the run instead. A tool starts without
 * its caller's instructions, tools and briefing.
 *
 * Your own call of it is plain code, until an instrumented client has offered a model a tool of its name in that run. From
 * then on it is a tool step, unless it is a role or a generator. It is recorded, and a replay, a resume or a fork gives its
 * result without running it, unless that is more than data and the tool is `readOnly` or, in a resume, `idempotent`.
 * It passes the tool links of `use`, but `input` checks only `ask`'s calls. Only an `async` function waits until the
 * store knows that it starts. So after a crash, a resume stops with `EFFECT_UNKNOWN` at any other effect that the dead
 * attempt may have reached. It cannot know of one that a client ran while the reply was still streaming.
 */
export function Tool<Args>(options: ToolOptions<Args>): OnMethod<(args: Args, context: ToolContext) => unknown> {
  return decorator({ name: '@Tool', onMethod: { tool: toolOptions(options as ToolOptions, '@Tool') } });
}
