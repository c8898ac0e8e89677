// The schema as servers take it: an object at the root and, where it can be had, a form for strict mode.

import type { ModelSchema } from '../model/model.js';
import { describedWith, schemaInstruction } from '../prompts/schema.js';
import { mapValues } from '../values/collections.js';
import { mapSchemas, withoutGaps } from '../values/schema-gaps.js';
import { DEFS, jsonTypeOf, KNOWN_FORMATS, type Node, type Shape, takesNull, typesOf } from './shape.js';

/** The field that holds a list, a scalar or a union at the root. */
export const WRAPPER_KEY = 'value';

export const isWrapped = ({ root }: Shape): boolean => root.type !== 'object' || Boolean(root.anyOf ?? root.allOf);

/** Past these, a schema is sent without strict mode. The reply is checked all the same. */
const LIMITS = { depth: 10, properties: 5000, enumValues: 1000 };
const KEPT = new Set([
  ...['type', 'enum', 'const', 'title', 'description', 'minLength', 'maxLength', 'minItems', 'maxItems'],
  ...['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'],
]);
const STRUCTURAL = new Set(['$ref', 'anyOf', 'properties', 'required', 'additionalProperties', 'items', 'prefixItems']);
const BEYOND_STRICT = ['allOf', 'not', 'if', 'patternProperties', 'propertyNames', 'dependentSchemas'];

// Servers compile patterns into grammars, and each knows another part of the syntax.
function isPortable(key: string, value: unknown): boolean {
  if (key === 'format') return KNOWN_FORMATS.has(String(value));
  return KEPT.has(key) || (key === 'pattern' && /^\^(?!.*(\(\?|\\|[*+?}]\?|[$^].*\$$)).*\$$/.test(String(value)));
}

/** The model is told of a pattern that its server may not compile. */
function withPortablePattern(node: Node): Node {
  const { pattern, ...rest } = node;
  if (pattern === undefined || isPortable('pattern', pattern)) return node;
  return { ...rest, description: describedWith(node.description, [['pattern', pattern]]) };
}

function withDefs(root: Node, defs: Shape['defs'], change: (node: Node) => Node): Node {
  if (defs.size === 0) return root;
  return { ...root, $defs: Object.fromEntries([...defs].map(([ref, node]) => [ref.slice(DEFS.length), change(node)])) };
}

class Strict {
  possible = true;
  #properties = 0;
  #enumValues = 0;

  constructor(private readonly shape: Shape) {}

  convert(node: Node, depth: number): Node {
    // Nothing may stand beside a reference.
    if (node.$ref) return { $ref: node.$ref };
    if (BEYOND_STRICT.some((key) => key in node)) this.possible = false;
    const strict: Node = {};
    const unenforced: [string, unknown][] = [];
    for (const [key, value] of Object.entries(node)) {
      if (isPortable(key, value)) strict[key] = value;
      else if (!STRUCTURAL.has(key)) unenforced.push([key, value]);
    }
    if (unenforced.length > 0) strict.description = describedWith(node.description, unenforced);
    if (node.anyOf) return { ...strict, anyOf: node.anyOf.map((branch) => this.convert(branch, depth)) };
    const constants = 'const' in node ? [node.const] : node.enum;
    this.#enumValues += node.enum?.length ?? 0;
    if (constants && !node.type) strict.type = [...new Set(constants.map(jsonTypeOf))];
    const types = typesOf(strict);
    if (types.includes('object')) Object.assign(strict, this.#object(node, depth + 1));
    if (types.includes('array')) strict.items = this.#items(node, depth + 1);
    const { properties, enumValues } = LIMITS;
    if (types.length === 0 || this.#properties > properties || this.#enumValues > enumValues) this.possible = false;
    return strict;
  }

  #object({ properties, required = [], additionalProperties }: Node, depth: number): Node {
    const listed = Object.keys(properties ?? {});
    // Below the root, an object that lists no fields and forbids none is meant to take any.
    const isOpen =
      !properties || additionalProperties || (depth > 1 && listed.length === 0 && additionalProperties !== false);
    if (isOpen || depth > LIMITS.depth || required.some((name) => !listed.includes(name))) this.possible = false;
    const fields = mapValues(properties ?? {}, (field, key) => {
      const strict = this.convert(field, depth);
      // Every field must be there, so null stands for "left out".
      if (required.includes(key) || takesNull(field, this.shape)) return strict;
      const { description, ...rest } = strict;
      return { ...(description && { description }), anyOf: [...(rest.anyOf ?? [rest]), { type: 'null' }] };
    });
    const names = Object.keys(fields);
    this.#properties += names.length;
    return { properties: fields, required: names, additionalProperties: false };
  }

  // A tuple is a list to strict mode only if all its items are alike.
  #items({ prefixItems = [], items }: Node, depth: number): Node {
    const [first = {}, ...rest] = items ? [...prefixItems, items] : prefixItems;
    if (depth > LIMITS.depth || rest.some((item) => JSON.stringify(item) !== JSON.stringify(first))) {
      this.possible = false;
    }
    return this.convert(first, depth);
  }
}

export function wireSchemaOf(shape: Shape): ModelSchema {
  const root: Node = isWrapped(shape)
    ? { type: 'object', properties: { [WRAPPER_KEY]: shape.root }, required: [WRAPPER_KEY] }
    : shape.root;
  const converter = new Strict(shape);
  const strict = withDefs(converter.convert(root, 0), shape.defs, (node) => converter.convert(node, 0));
  const whole = withDefs(root, shape.defs, (node) => node);
  const schema = mapSchemas(withoutGaps(whole), withPortablePattern);
  const json = JSON.stringify(whole);
  const instruction = (hasTools = false): string => schemaInstruction(json, hasTools);
  return { schema, strict: converter.possible ? strict : undefined, instruction };
}
