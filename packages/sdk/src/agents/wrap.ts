// The one wrapper behind every decorator and plain-function form.

import { isGeneratorFunction } from 'node:util/types';
import { withReruns } from '../model/feature.js';
import type { Approvable } from '../model/tool.js';
import { keepingScope } from '../scope/follow.js';
import { callerScope } from '../scope/inheritance.js';
import { markSideEffect } from '../scope/retry.js';
import { currentScope } from '../scope/scope.js';
import { checkMayHaveEffect } from '../scope/trial.js';
import { activeTracer, type OpenSpan, observe } from '../telemetry/span.js';
import { callRole } from './call-role.js';
import { factsOf, withoutHash } from './identity.js';
import { type Fn, takeOver, type Wrapped, wrappedOf } from './metadata.js';
import { checkToolName, type Declaration } from './options.js';
import { afterApproval, callOwnTool, isStep, withContext } from './own-call.js';
import { underLinks } from './own-links.js';

export interface Site {
  readonly key: string;
  readonly isMethod: boolean;
}

function callTraced(wrapped: Wrapped, self: unknown, args: unknown[]): unknown {
  const { key, isMethod, declaration } = wrapped;
  const { traced, retry } = declaration;
  const scope = currentScope();
  const call = (span?: OpenSpan): unknown => wrapped.callIn(span, self, args);
  // With no provider there is no span, but a generator must still keep its scope.
  if (!retry && !activeTracer()) return keepingScope(scope, call);
  const className = isMethod ? factsOf(self)?.className : undefined;
  const name = traced?.name ?? (className ? `${className}.${key}` : key || 'anonymous');
  return observe({ kind: 'function', name, attributes: { ...traced?.attributes }, scope }, call);
}

/** `fn` with `addition` declared. A wrapper is never wrapped again, so any order of decorators makes one span. */
export function wrap(fn: Fn, addition: Declaration, { key, isMethod }: Site): Fn {
  const inner = wrappedOf(fn);
  const original = inner?.original ?? fn;
  const declaration = { ...inner?.declaration, ...addition };
  const { role, traced, retry, tool } = declaration;
  const name = tool?.name ?? withoutHash(key);
  if (addition.tool) checkToolName(name);
  const isAsync = original.constructor?.name === 'AsyncFunction';

  function call(self: unknown, args: unknown[], isAsync: boolean): unknown {
    if (tool && !role && !isGeneratorFunction(original)) {
      const scope = callerScope();
      if (isStep(scope, name)) {
        return callOwnTool(wrapped, { ...tool, name, isAsync }, scope, self, args);
      }
    }
    if (tool && !tool.readOnly) {
      const scope = currentScope();
      // What a role gives is the next member's input, so nothing can stand in for it.
      const standIn = role ? undefined : scope.trial?.standIn;
      if (!standIn) checkMayHaveEffect(scope, name);
      markSideEffect(scope);
      if (standIn) {
        standIn(name, args[0]);
        return undefined;
      }
    }
    if (role) return callRole(wrapped, role, self, args);
    const given = tool ? withContext(args, currentScope()) : args;
    return traced || retry ? callTraced(wrapped, self, given) : original.apply(self, given);
  }

  function callAsTool(tool: Approvable, self: unknown, args: unknown[]): unknown {
    if (!tool.approval) return call(self, args, isAsync);
    const approved = (hasWaited: boolean): unknown => call(self, args, isAsync || hasWaited);
    return afterApproval(tool, args[0], isGeneratorFunction(original), approved);
  }

  function wrapper(this: unknown, ...args: unknown[]): unknown {
    try {
      if (!tool) return call(this, args, isAsync);
      const named = { ...tool, name };
      const result = underLinks(named, args[0], (first) =>
        callAsTool(named, this, first === args[0] ? args : [first, ...args.slice(1)]),
      );
      return isAsync ? Promise.resolve(result) : result;
    } catch (error) {
      if (isAsync) return Promise.reject(error);
      throw error;
    }
  }

  const callIn: Wrapped['callIn'] = (span, self, args) =>
    retry ? withReruns(retry, span, () => original.apply(self, args)) : original.apply(self, args);
  const wrapped: Wrapped = {
    callIn,
    wrapper,
    original,
    key,
    isMethod: isMethod || inner?.isMethod === true,
    declaration,
  };
  takeOver(fn, wrapped);
  return wrapper;
}
