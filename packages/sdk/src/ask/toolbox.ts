import { ConfigError } from '../errors/errors.js';
import type { ToolDefinition } from '../model/model.js';
import type { Tool } from '../model/tool.js';
import { type Contract, contractOf } from '../output/contract.js';
import type { RoleState, Scope } from '../scope/scope.js';
import { shielded } from './shield.js';

export interface ReadyTool {
  readonly tool: Tool;
  readonly contract: Contract<unknown>;
}

/** A role's tools by name, and as the model is told of them. */
export interface Toolbox {
  readonly tools: ReadonlyMap<string, ReadyTool>;
  readonly definitions: readonly ToolDefinition[] | undefined;
}

export const NO_TOOLS: Toolbox = { tools: new Map(), definitions: undefined };

export async function openToolbox(role: RoleState, more: readonly Tool[] = []): Promise<Toolbox> {
  const tools = new Map<string, ReadyTool>();
  for (const tool of [...((await role.tools?.()) ?? []), ...more]) {
    if (tools.has(tool.name)) {
      throw new ConfigError(
        'DUPLICATE_TOOL',
        `Role "${role.name}" lists two tools named "${tool.name}". Remove one, or give it another name.`,
      );
    }
    tools.set(tool.name, { tool: shielded(tool), contract: await contractOf(tool.input, `Tool "${tool.name}"`) });
  }
  const definitions = [...tools.values()].map(({ tool: { name, description }, contract }) => ({
    name,
    description,
    input: contract.wire,
  }));
  return tools.size > 0 ? { tools, definitions } : NO_TOOLS;
}

/** The scope of a tool or a `verify`: the caller's agent and model, without its briefing, instructions and tools. */
export function apartFromRole(scope: Scope, name: string): Scope {
  const role = scope.role && { ...scope.role, instructions: undefined, tools: undefined };
  return { ...scope, role, brief: undefined, final: false, path: `${scope.path}/${name}` };
}
