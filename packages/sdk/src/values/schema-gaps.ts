// JSON Schema allows more ways of writing a thing than model servers take.

import { unescape as percentDecode } from 'node:querystring';
import { mapValues } from './collections.js';
import { type Fields, isFields } from './json.js';
import type { JsonSchema } from './schema.js';

/** The keywords that hold a schema or a list of them, and those that hold schemas by name. */
const HOLDERS = new Set([
  ...['items', 'prefixItems', 'additionalItems', 'unevaluatedItems', 'contains', 'additionalProperties'],
  ...['unevaluatedProperties', 'propertyNames', 'anyOf', 'oneOf', 'allOf', 'not', 'if', 'then', 'else'],
]);
const BY_NAME = new Set(['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions']);

/** A copy of `schema` in which `change` has had each schema, the innermost first. It may alter what it is given. */
export function mapSchemas(schema: JsonSchema, change: (node: JsonSchema) => JsonSchema): JsonSchema {
  const inner = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(inner) : isFields(value) ? mapSchemas(value, change) : value;
  return change(
    mapValues(schema, (value, key) =>
      HOLDERS.has(key) ? inner(value) : BY_NAME.has(key) && isFields(value) ? mapValues(value, inner) : value,
    ),
  );
}

function fill(node: JsonSchema): JsonSchema {
  if (node.properties || node.items) node.type ??= node.properties ? 'object' : 'array';
  if (Array.isArray(node.type) && !node.anyOf) {
    const { type: types, description, ...rest } = node;
    const anyOf = (types as unknown[]).map((type) => (type === 'null' ? { type } : fill({ ...rest, type })));
    return { ...(description !== undefined && { description }), anyOf };
  }
  if (node.type === 'array') node.items ??= Array.isArray(node.prefixItems) ? { anyOf: node.prefixItems } : {};
  if (node.type !== 'object') return node;
  // A server that makes a grammar of the schema allows no other fields than those listed, unless it is told to.
  if (!node.properties) node.additionalProperties ??= true;
  const properties = { ...(node.properties as Fields) };
  for (const name of Array.isArray(node.required) ? node.required : []) {
    properties[name] ??= isFields(node.additionalProperties) ? node.additionalProperties : {};
  }
  return { ...node, properties };
}

/** `schema` with one type to a node, `items` on each list, and `properties` on each object for all that it requires. */
export const withoutGaps = (schema: JsonSchema): JsonSchema => mapSchemas(schema, fill);

/** What a `$ref` names inside `root`. Undefined for one that leads nowhere, or to another document. */
export function referredTo(root: JsonSchema, pointer: unknown): unknown {
  if (typeof pointer !== 'string' || !/^#(\/|$)/.test(pointer)) return undefined;
  const names = pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  // Not every library escapes a name as a URL's fragment must be.
  return names.reduce<unknown>((at, name) => Object(at)[name] ?? Object(at)[percentDecode(name)], root);
}
