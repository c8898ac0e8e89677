// The decorators' forms for plain functions. They combine as the decorators do.
import { invalid } from '../errors/expect.js';
import type { ToolContext, ToolOptions } from '../model/tool.js';
import type { RetryOptions } from '../scope/scope.js';
import type { Fn } from './metadata.js';
import {
  type Declaration,
  type RoleOptions,
  retryOptions,
  roleOptions,
  type TracedOptions,
  toolOptions,
  tracedOptions,
} from './options.js';
import { wrap } from './wrap.js';

type FirstArgument<F> = F extends (input: infer Input, ...more: never) => unknown ? Input : never;

function declare<F>(owner: string, fn: F | undefined, declaration: Declaration): F {
  if (typeof fn !== 'function') throw invalid(`${owner}()`, 'the last argument', 'a function', fn);
  return wrap(fn as unknown as Fn, declaration, { key: fn.name, isMethod: false }) as F;
}

/** `@Role` for a plain function: each call is an agent span, in which `ask` speaks with these instructions. */
export function role<F extends CallableFunction>(options: string | RoleOptions<undefined, FirstArgument<F>>, fn: F): F {
  return declare('role', fn, { role: roleOptions(options as string | RoleOptions, 'role') });
}

/** `@Traced` for a plain function: a span for each call. */
export function traced<F extends CallableFunction>(fn: F): F;
export function traced<F extends CallableFunction>(options: string | TracedOptions, fn: F): F;
export function traced<F extends CallableFunction>(first: string | TracedOptions | F, fn?: F): F {
  if (typeof first === 'function') return declare('traced', first, { traced: {} });
  return declare('traced', fn, { traced: tracedOptions(first, 'traced') });
}

/** `@Retry` for a plain function: a retry policy inside it, and a new call when it throws. */
export function retry<F extends CallableFunction>(fn: F): F;
export function retry<F extends CallableFunction>(options: RetryOptions, fn: F): F;
export function retry<F extends CallableFunction>(first: RetryOptions | F, fn?: F): F {
  if (typeof first === 'function') return declare('retry', first, { retry: {} });
  return declare('retry', fn, { retry: retryOptions(first, 'retry') });
}

/** `@Tool` for a plain function, to put in a role's `tools`. Your own call of it may leave the context out. */
export function tool<Args, Result>(
  options: ToolOptions<Args>,
  fn: (args: Args, context: ToolContext) => Result,
): (args: Args, context?: ToolContext) => Result {
  return declare('tool', fn as (args: Args) => Result, { tool: toolOptions(options as ToolOptions, 'tool') });
}
