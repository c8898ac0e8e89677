// What a schema describes, whichever way a library has written it. Recordings hold it, so it must not change.

import { entryOf } from '../values/collections.js';
import { canonical, digest, fieldsOf } from '../values/json.js';
import type { Message } from '../values/message.js';
import { withoutGaps } from '../values/schema-gaps.js';

type Node = Record<string, unknown>;

/** Deeper levels stand as a digest, since a recursive schema doubles with each. */
const SPELT_OUT = 3;
const DEPTH = 16;
/** Where a pattern stands on the wire if servers may not compile it. */
const PATTERN_NOTE = / ?\(pattern: ".*"\)$/;

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : value === undefined ? [] : [value]);

/** So that no `redact` takes a digest for a number or a key. */
const inLetters = (hex: string): string =>
  hex.slice(0, 16).replace(/\d/g, (digit) => 'ghijklmnop'.charAt(Number(digit)));

function merge(a: Node, b: Node): Node {
  const properties = (a.properties ?? b.properties) && { ...fieldsOf(a.properties), ...fieldsOf(b.properties) };
  return { ...a, ...b, properties, required: [...listOf(a.required), ...listOf(b.required)] };
}

/** Names, types, choices and descriptions. Bounds and patterns are left out: a replayed reply is held to them anyway. */
class Shapes {
  readonly #known = new Map<unknown, unknown[]>();

  constructor(private readonly root: Node) {}

  of(node: unknown, depth: number): unknown {
    if (depth > DEPTH) return '…';
    const byDepth = entryOf(this.#known, node, () => []);
    byDepth[depth] ??= this.#describe(fieldsOf(node), depth);
    return byDepth[depth];
  }

  #describe(node: Node, depth: number): unknown {
    const descriptions = new Set<unknown>();
    const choices = this.#alternatives(node, descriptions, []).flatMap((one) => this.#choices(one, depth));
    const sorted = [...new Set(choices.map((choice) => canonical(choice)))].sort().map((json) => JSON.parse(json));
    const is = sorted.length === 1 ? sorted[0] : sorted;
    const shape = descriptions.size > 0 ? { is, description: [...descriptions].sort().join('\n') } : is;
    return depth > SPELT_OUT ? inLetters(digest(canonical(shape))) : shape;
  }

  /** The plain nodes that `node` stands for, with references followed and unions and intersections opened. */
  #alternatives(node: Node, descriptions: Set<unknown>, followed: readonly unknown[]): Node[] {
    const { $ref, anyOf, oneOf, allOf, description, ...plain } = node;
    if (followed.includes($ref)) return [];
    const own = typeof description === 'string' ? description.replace(PATTERN_NOTE, '') : description;
    if (own !== undefined && (own !== '' || description === '')) descriptions.add(own);
    const open = (inner: unknown): Node[] =>
      this.#alternatives(fieldsOf(inner), descriptions, $ref === undefined ? followed : [...followed, $ref]);
    const target =
      typeof $ref === 'string' ? fieldsOf(this.root.$defs)[$ref.slice($ref.lastIndexOf('/') + 1)] : undefined;
    const union = anyOf ?? oneOf;
    const parts = [...[...listOf(target), ...listOf(allOf)].map(open), ...(union ? [listOf(union).flatMap(open)] : [])];
    return parts.reduce((all, part) => all.flatMap((one) => part.map((other) => merge(one, other))), [plain]);
  }

  #choices(node: Node, depth: number): unknown[] {
    const values = 'const' in node ? [node.const] : node.enum;
    if (Array.isArray(values)) return values.map((value) => (value === null ? 'null' : `= ${canonical(value)}`));
    const inner = (child: unknown): unknown => this.of(child, depth + 1);
    return listOf(node.type ?? 'any').map((type) => {
      if (type === 'array') return { list: [...listOf(node.prefixItems), ...listOf(node.items)].map(inner) };
      if (type !== 'object') return type;
      const required = listOf(node.required);
      const fields = Object.entries(fieldsOf(node.properties)).map(([key, field]) => [
        required.includes(key) ? key : `${key}?`,
        inner(field),
      ]);
      const others = fieldsOf(node.additionalProperties);
      return { fields: Object.fromEntries(fields), others: Object.keys(others).length > 0 ? inner(others) : undefined };
    });
  }
}

const shapes = new WeakMap<Node, unknown>();

/** Takes a JSON Schema as it is sent to a model, with its definitions under `$defs`. */
export function shapeOfSchema(schema: unknown): unknown {
  const root = fieldsOf(schema);
  return entryOf(shapes, root, () => {
    // A recording may hold a schema that was sent with its gaps.
    const whole = withoutGaps(root);
    return new Shapes(whole).of(whole, 0);
  });
}

/** Takes tools as a span holds them. */
export function toolShapes(tools: readonly unknown[]): unknown[] {
  return tools.map(fieldsOf).map(({ name, description, parameters }) => ({
    name,
    description,
    input: shapeOfSchema(parameters),
  }));
}

/** A digest of what a span leaves out of messages, so that two requests with different images never look alike. */
export function attachmentsOf(messages: readonly Message[]): string | undefined {
  const unseen = messages.flatMap((message) => [
    ...('name' in message && message.name ? [message.name] : []),
    ...(Array.isArray(message.content) ? message.content.filter((part) => part?.type !== 'text') : []),
  ]);
  return unseen.length > 0 ? digest(canonical(unseen)) : undefined;
}
