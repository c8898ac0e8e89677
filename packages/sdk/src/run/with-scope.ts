import { context } from '@opentelemetry/api';
import { invalid } from '../core/expect.js';
import { follow } from '../core/follow.js';
import { currentScope, inScope } from '../core/scope.js';
import { narrow } from '../policy/bounds.js';
import { applyScopeOptions, checkScopeOptions, type ScopeOptions } from './scope-options.js';

/**
 * Sets `options` for whatever `fn` starts, and gives what `fn` gives. It opens no span and starts no run, and the
 * work may go on after `fn` has returned, as with a middleware's `next`.
 */
export function withScope<T>(options: ScopeOptions, fn: () => T): T {
  const owner = 'withScope()';
  checkScopeOptions(options, owner);
  if (typeof fn !== 'function') throw invalid(owner, 'the second argument', 'a function that starts the work', fn);
  const scope = narrow(applyScopeOptions(currentScope(), options), options, owner);
  const active = context.active();
  return follow(fn, { enter: (step) => context.with(active, () => inScope(scope, step)), end: () => {} });
}

/** The tenant that `withScope` or `run` has set around the caller. A tool uses it to find that tenant's data. */
export function currentTenant(): string | undefined {
  return currentScope().tenant;
}
