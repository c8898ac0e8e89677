// How an agent and a role are named, wherever the name is needed.

import { entryOf } from '../values/collections.js';
import { type ClassDeclaration, classDeclarationOf } from './metadata.js';
import type { RoleOptions } from './options.js';

export interface ClassFacts extends ClassDeclaration {
  readonly className: string;
}

const facts = new WeakMap<object, ClassFacts>();

/** The facts of the class of `self`, which is an instance or, in a static method, the class. */
export function factsOf(self: unknown): ClassFacts | undefined {
  const owner: unknown = typeof self === 'function' ? self : self?.constructor;
  if (typeof owner !== 'function') return undefined;
  return entryOf(facts, owner, () => ({ ...classDeclarationOf(owner), className: owner.name }));
}

export const withoutHash = (key: string): string => (key.startsWith('#') ? key.slice(1) : key);

export function roleName(role: RoleOptions, key: string): string {
  return role.name ?? (withoutHash(key) || 'agent');
}

/** The name on `@Agent`, else the role's own where the class has no `@Agent`, else the class's. */
export function agentName(owner: ClassFacts | undefined, role: RoleOptions | undefined, key: string): string {
  const declared = owner?.agent ? owner.agent.name : role?.name;
  return declared ?? (owner?.className || withoutHash(key) || 'agent');
}
