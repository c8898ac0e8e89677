import { type Context, context, ROOT_CONTEXT } from '@opentelemetry/api';
import { invalid } from '../errors/expect.js';
import { limitsOf } from '../model/bounds.js';
import { follow } from '../scope/follow.js';
import { conversationFor, inheritedByDetached, inheritedByScope, standsApart } from '../scope/inheritance.js';
import { currentScope, inScope, type Layer, type Scope } from '../scope/scope.js';
import { LinkedController } from '../scope/signals.js';
import { requestContext } from '../telemetry/request.js';
import { applyScopeOptions, checkScopeOptions, type ScopeOptions } from './scope-options.js';

function within<T>(scope: Scope, active: Context, fn: () => T, end: () => void = () => {}): T {
  return follow(fn, { enter: (step) => context.with(active, () => inScope(scope, step)), end });
}

/** What `options` make of a scope. However often it is applied, there is one literal budget and one deadline. */
function layerOf(options: ScopeOptions, owner: string): Layer {
  const limit = limitsOf(options, owner);
  const { goal, history, signal } = options;
  const given = { ...(goal !== undefined && { goal }), ...(history && { history: [...history] }) };
  const handover = goal || history ? { taken: false } : undefined;
  const layer: Layer = (outer) => {
    const scope = limit(applyScopeOptions(inheritedByScope(options, outer), options));
    return {
      ...scope,
      signal: scope.signal ?? signal,
      lastingSignals: signal ? [...scope.lastingSignals, signal] : scope.lastingSignals,
      handed: {
        ...scope.handed,
        ...(goal === false && { history: undefined }),
        ...given,
        ...conversationFor(options, outer),
      },
      handover: handover ?? scope.handover,
      layers: scope.step ? [...scope.layers, layer] : scope.layers,
    };
  };
  return layer;
}

/**
 * Sets `options` for whatever `fn` starts, and gives what `fn` gives. It starts no run, and the work may go on after
 * `fn` has returned, as with a middleware's `next`.
 *
 * In a request to Node's HTTP server, all that `fn` starts before the response has ended is one trace: that of your
 * HTTP instrumentation's span, or else of a span named `request`. Elsewhere it opens no span, so on other servers wrap
 * the handler in `traced`.
 *
 * The scope follows promises, timers and callbacks. A generator or an RxJS Observable that `fn` or a decorated method
 * returns keeps it, whoever reads or subscribes. A job in a queue, an `EventEmitter`'s listener and the operators below
 * a `Subject` run in the scope of whoever wakes them: start those with `detached`, and name their tenant again.
 */
export function withScope<T>(options: ScopeOptions, fn: () => T): T {
  const owner = 'withScope()';
  checkScopeOptions(options, owner);
  if (typeof fn !== 'function') throw invalid(owner, 'the second argument', 'a function that starts the work', fn);
  const outer = currentScope();
  const scope = layerOf(options, owner)(outer);
  const active = standsApart(options, outer, scope) ? ROOT_CONTEXT : requestContext(scope);
  if (!options.signal || options.signal === scope.signal) return within(scope, active, fn);
  const controller = new LinkedController([scope.signal, options.signal]);
  return within({ ...scope, signal: controller.signal }, active, fn, () => controller.unlink());
}

/**
 * Calls `fn` with nothing of the caller's: no tenant, run, limits, conversation or trace. Only `configure()` holds.
 * It is for a queue's worker, which would otherwise go on in the scope of whichever request woke it.
 *
 * Inside `fork`, `evaluate` and `compare` it still has no effect, and stays under their budget.
 */
export function detached<T>(fn: () => T): T {
  if (typeof fn !== 'function') throw invalid('detached()', 'the argument', 'a function that starts the work', fn);
  return within(inheritedByDetached(currentScope()), ROOT_CONTEXT, fn);
}

/** The tenant that `withScope` or `run` has set around the caller. A tool uses it to find that tenant's data. */
export function currentTenant(): string | undefined {
  return currentScope().tenant;
}
