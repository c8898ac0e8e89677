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

/** Names the agent that a class is, and gives the default settings of its roles. */
export function Agent<Self = AnnotateSelfWithYourClass>(options: string | AgentOptions<Self> = {}): OnClass {
  const agent = agentOptions(typeof options === 'string' ? { name: options } : options, '@Agent');
  return decorator({ name: '@Agent', onClass: (target) => declareClass(target, { agent }) });
}

/** Makes each call of a method an agent span, in which `ask` speaks in this role. On a class: of its `run` method. */
export function Role<Self = AnnotateSelfWithYourClass>(options: string | RoleOptions<Self>): OnClassOrMethod {
  const role = roleOptions(options, '@Role');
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

/** Makes a span for each call of a method or, on a class, of every method that the class itself defines. */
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

/** Sets the retry policy inside a method, and runs its body again when that throws. On a class: of every role. */
export function Retry(options: RetryOptions = {}): OnClassOrMethod {
  const retry = retryOptions(options, '@Retry');
  return decorator({ name: '@Retry', onMethod: { retry }, onClass: (target) => declareClass(target, { retry }) });
}

/** Lets the roles that list a method call it, with arguments that have passed `input`. */
export function Tool<Args>(options: ToolOptions<Args>): OnMethod<(args: Args, context: ToolContext) => unknown> {
  return decorator({ name: '@Tool', onMethod: { tool: toolOptions(options as ToolOptions, '@Tool') } });
}
