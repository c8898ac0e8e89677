// Turns a role's `tools` list into tools that the loop can run.
import { ConfigError } from '../errors/errors.js';
import type { Tool, ToolOptions } from '../model/tool.js';
import { withoutHash } from './identity.js';
import { type Fn, methodsOf, wrappedOf } from './metadata.js';
import type { ToolSource } from './options.js';

/** A method bound by `roles()` carries its tool under this key. */
export const BOUND_TOOL: unique symbol = Symbol.for('spancast.tool');

export function toolFrom(options: ToolOptions, key: string, fn: Fn, self: unknown): Tool {
  const wrapped = wrappedOf(fn);
  // The tool span stands for the method's own. Only a role, which is an agent too, has a second.
  const execute: Tool['execute'] =
    wrapped && !wrapped.declaration.role
      ? (args, context, span) => wrapped.callIn(span, self, [args, context])
      : (args, context) => fn.call(self, args, context);
  return { ...options, name: options.name ?? withoutHash(key), execute, body: { fn, self } };
}

function toolsOf(self: unknown): Map<string, Tool> {
  const tools = new Map<string, Tool>();
  if (Object(self) !== self) return tools;
  for (const [key, { declaration, get }] of methodsOf(self as object)) {
    if (declaration.tool) tools.set(key, toolFrom(declaration.tool, key, get(self as object), self));
  }
  return tools;
}

function named(name: string, own: ReadonlyMap<string, Tool>, role: string): Tool {
  const tools = [...own.values()];
  const tool = tools.find((candidate) => candidate.name === name) ?? own.get(name);
  if (tool) return tool;
  const choices = tools.length > 0 ? `, or choose from: ${tools.map((known) => known.name).join(', ')}` : '';
  throw new ConfigError(
    'UNKNOWN_TOOL',
    `Role "${role}" lists the tool "${name}", but its class has no such tool. Put @Tool() on that method${choices}.`,
  );
}

function given(source: object, role: string): Tool[] {
  if (BOUND_TOOL in Object(source)) return [Reflect.get(source, BOUND_TOOL) as Tool];
  if (typeof (source as Partial<Tool> | undefined)?.execute === 'function' && 'input' in source)
    return [source as Tool];
  const wrapped = wrappedOf(source);
  if (wrapped?.declaration.tool && !wrapped.isMethod) {
    return [toolFrom(wrapped.declaration.tool, wrapped.key, wrapped.wrapper, undefined)];
  }
  const tools = [...toolsOf(source).values()];
  if (tools.length > 0) return tools;
  throw new ConfigError(
    'UNKNOWN_TOOL',
    `Role "${role}" lists something that is no tool. List the name of a @Tool method, a function made by tool(), ` +
      'a method bound by roles(), or an instance that has @Tool methods.',
  );
}

export function resolveTools(sources: readonly ToolSource[], self: unknown, role: string): Tool[] {
  let own: Map<string, Tool> | undefined;
  return sources.flatMap((source) => {
    if (typeof source !== 'string') return given(source, role);
    own ??= toolsOf(self);
    return named(source, own, role);
  });
}
