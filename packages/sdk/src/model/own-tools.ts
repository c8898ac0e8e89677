// The tools that an application's own call offers. They stand in its `params`, each in its client's shape.
import { ConfigError } from '../errors/errors.js';
import { type Fields, fieldsOf, listOf, stringOf } from '../values/json.js';
import type { ModelRequest, ToolDefinition } from './model.js';

type Params = ModelRequest['params'];

const LISTS = ['tools', 'functions'];
/** Servers refuse these in a request that has no tools. */
const ABOUT_TOOLS = ['tool_choice', 'toolChoice', 'toolConfig', 'function_call', 'parallel_tool_calls'];

/** A provider's own tool, such as a web search, may have no name but its type. */
function definitionOf(tool: Fields): ToolDefinition {
  const own = fieldsOf(tool.function ?? tool.custom ?? tool);
  const schema = fieldsOf(own.parameters ?? own.parametersJsonSchema ?? own.input_schema ?? own.inputSchema);
  return {
    name: String(own.name ?? own.server_label ?? own.type ?? Object.keys(own)[0]),
    description: stringOf(own.description),
    input: { schema, strict: undefined, instruction: () => JSON.stringify(schema) },
  };
}

export const toolsIn = (params: Params): ToolDefinition[] =>
  LISTS.flatMap((list) => listOf(params?.[list]))
    .flatMap((tool) => listOf(tool.functionDeclarations ?? [tool]))
    .map(definitionOf);

/** `params` without those of `before` that `after` lacks. */
export function withToolsLeft(
  params: Params,
  before: readonly ToolDefinition[],
  after: readonly ToolDefinition[] = [],
): Params {
  const isSame = (one: ToolDefinition, other: ToolDefinition): boolean =>
    one.name === other.name && one.description === other.description;
  if (!after.every((tool) => before.some((known) => isSame(known, tool)))) {
    throw new ConfigError(
      'INVALID_OPTION',
      "A link in `use` has added or changed a tool of an instrumented client's call. It can take tools out of " +
        "`call.tools`. Make any other change in `call.params`, which holds them in the client's shape.",
    );
  }
  const gone = before.map(({ name }) => name).filter((name) => !after.some((tool) => tool.name === name));
  if (gone.length === 0) return params;
  const left = (tools: unknown): Fields[] =>
    listOf(tools).flatMap((tool) => {
      if (!tool.functionDeclarations) return gone.includes(definitionOf(tool).name) ? [] : [tool];
      const functionDeclarations = left(tool.functionDeclarations);
      return functionDeclarations.length > 0 ? [{ ...tool, functionDeclarations }] : [];
    });
  const kept: Fields = { ...params };
  for (const list of LISTS) kept[list] = left(kept[list]);
  const unused = LISTS.filter((list) => listOf(kept[list]).length === 0);
  for (const field of unused.length === LISTS.length ? [...unused, ...ABOUT_TOOLS] : unused) delete kept[field];
  return kept;
}
