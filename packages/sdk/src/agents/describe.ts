import { isAsyncFunction } from 'node:util/types';
import { isThenable } from '../scope/follow.js';
import { agentName, factsOf, roleName, withoutHash } from './identity.js';
import { methodsOf } from './metadata.js';
import type { RoleOptions } from './options.js';

export interface RoleDescription {
  readonly name: string;
  readonly method: string;
  readonly description: string | undefined;
  /** Undefined where they are an asynchronous function, or a function and a class was given. */
  readonly instructions: string | undefined;
  /** The tools that the role lists by name. */
  readonly tools: readonly string[];
}

export interface ToolDescription {
  readonly name: string;
  readonly method: string;
  readonly description: string;
  readonly readOnly: boolean;
}

export interface AgentDescription {
  readonly name: string;
  readonly description: string | undefined;
  readonly roles: readonly RoleDescription[];
  readonly tools: readonly ToolDescription[];
}

function instructionsOf({ instructions }: RoleOptions, instance: unknown): string | undefined {
  if (typeof instructions === 'string') return instructions;
  if (instance === undefined || isAsyncFunction(instructions)) return undefined;
  const given = instructions(instance as never);
  if (!isThenable(given)) return given;
  given.then(undefined, () => {});
  return undefined;
}

/**
 * Lists what the decorators declare on a class or an instance, so that a container can discover its agents. Undefined
 * when it has no `@Agent`, role or tool.
 */
export function describe(classOrInstance: unknown): AgentDescription | undefined {
  return outline(classOrInstance, typeof classOrInstance === 'function' ? undefined : classOrInstance);
}

/** As `describe`. With no `instance` it calls none of the user's functions. */
export function outline(classOrInstance: unknown, instance?: unknown): AgentDescription | undefined {
  const owner = Object(classOrInstance) === classOrInstance ? factsOf(classOrInstance) : undefined;
  if (!owner) return undefined;
  const isClass = typeof classOrInstance === 'function';
  const roles: RoleDescription[] = [];
  const tools: ToolDescription[] = [];
  const methods = methodsOf(isClass ? classOrInstance.prototype : classOrInstance);
  for (const [method, { declaration }] of methods) {
    const { role, tool } = declaration;
    if (role) {
      const { description } = role;
      const instructions = instructionsOf(role, instance);
      const listed = Array.isArray(role.tools) ? role.tools.filter((source) => typeof source === 'string') : [];
      roles.push({ name: roleName(role, method), method, description, instructions, tools: listed });
    }
    if (tool) {
      const { name = withoutHash(method), description, readOnly = false } = tool;
      tools.push({ name, method, description, readOnly });
    }
  }
  if (!owner.agent && roles.length + tools.length === 0) return undefined;
  const run = methods.get('run')?.declaration.role;
  return { name: agentName(owner, run, ''), description: owner.agent?.description ?? run?.description, roles, tools };
}
