// Marks what a `Model` does, so that its requests are not taken for the application's own, and counted again.
import { currentScope, declareFields, inScope } from '../scope/scope.js';

declare module '../scope/scope.js' {
  interface Scope {
    /** The scope of the model call that is being sent. */
    readonly sending: Scope | undefined;
  }
}

declareFields('place', { sending: undefined });

export function whileSending<T>(send: () => T): T {
  const scope = currentScope();
  return inScope({ ...scope, sending: scope }, send);
}

/** A role that a `Model` calls is a step of its own, and its requests are its own again. */
export function isSending(): boolean {
  const { sending, step } = currentScope();
  return sending !== undefined && sending.step === step;
}
