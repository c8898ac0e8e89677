// A server's schema for a tool, as one that arguments can be checked against. The server checks them too, so what
// cannot be used here is left to it, and keeps no tool from loading.
import { ConfigError } from '../errors/errors.js';
import { fieldsOf, isFields } from '../values/json.js';
import type { JsonSchema, Schema } from '../values/schema.js';
import { mapSchemas, referredTo } from '../values/schema-gaps.js';

function attempt<T>(make: () => T): T | undefined {
  try {
    return make();
  } catch {
    return undefined;
  }
}

function readable(root: JsonSchema): JsonSchema {
  return mapSchemas(root, (node) => {
    // Servers in other languages write null for a keyword that is not set.
    for (const key of Object.keys(node)) if (node[key] === null && key !== 'const') delete node[key];
    if (referredTo(root, node.$ref) === undefined) delete node.$ref;
    if (!Array.isArray(node.required)) delete node.required;
    // The validator keeps schemas by their id, and would check one tool by another's.
    delete node.$id;
    return node;
  });
}

const compiles = (pattern: unknown): boolean => attempt(() => new RegExp(String(pattern), 'u')) !== undefined;

function checkable(schema: JsonSchema): JsonSchema {
  return mapSchemas(schema, (node) => {
    const { pattern, patternProperties, additionalProperties, ...rest } = node;
    if (Object.keys(fieldsOf(patternProperties)).every(compiles))
      Object.assign(rest, { patternProperties, additionalProperties });
    return compiles(pattern) ? { ...rest, pattern } : rest;
  });
}

export async function inputOf(inputSchema: object): Promise<Schema> {
  const { fromJsonSchema } = await import('@modelcontextprotocol/client').catch((cause) => {
    const message = 'mcpTools() needs a package: npm install @modelcontextprotocol/client';
    throw new ConfigError('MISSING_PEER', message, { cause });
  });
  const schema = readable({ type: 'object', ...(isFields(inputSchema) && inputSchema) });
  const checked = checkable(schema);
  const compile = (one: JsonSchema) => fromJsonSchema(one as Parameters<typeof fromJsonSchema>[0])['~standard'];
  const { validate } =
    attempt(() => compile(checked)) ??
    attempt(() => compile({ ...checked, $schema: 'http://json-schema.org/draft-07/schema#' })) ??
    compile({ type: 'object' });
  const standard = { version: 1, vendor: 'mcp', validate, jsonSchema: { input: () => schema } } as const;
  return { '~standard': standard };
}
