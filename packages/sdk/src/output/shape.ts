// Brings any library's JSON Schema into the one plain form that prompts, servers and the decoder work from.
import { ConfigError } from '../errors/errors.js';
import { mapValues } from '../values/collections.js';
import { isFields } from '../values/json.js';
import type { JsonSchema } from '../values/schema.js';
import { referredTo } from '../values/schema-gaps.js';
import { DATE_MARK, UNFIT_MARK } from './source.js';

export interface Node extends JsonSchema {
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  properties?: Record<string, Node>;
  required?: string[];
  additionalProperties?: Node | boolean;
  prefixItems?: Node[];
  items?: Node;
  anyOf?: Node[];
  allOf?: Node[];
  $ref?: string;
}

export interface Shape {
  readonly root: Node;
  /** By `$ref`. */
  readonly defs: ReadonlyMap<string, Node>;
  /** The strings that the schema wants as `Date` objects. */
  readonly dates: ReadonlySet<Node>;
  /** Whether any field may be left out. */
  readonly hasOptional: boolean;
}

export const DEFS = '#/$defs/';
/** Formats that models and servers know by name. Their patterns run to hundreds of tokens. */
export const KNOWN_FORMATS = new Set(['date-time', 'date', 'duration', 'email', 'hostname', 'ipv4', 'ipv6', 'uuid']);
const NOISE = ['$schema', '$id', 'id', '$defs', 'definitions', 'readOnly', 'oneOf', 'additionalItems', DATE_MARK];

export const typesOf = ({ type }: Node): string[] => (typeof type === 'string' ? [type] : (type ?? []));

const isNever = (node: unknown): boolean =>
  node === false || (isFields(node) && isFields(node.not) && Object.keys(node.not).length === 0);

class Tidier {
  readonly defs = new Map<string, Node>();
  readonly dates = new Set<Node>();
  hasOptional = false;
  readonly #refs = new Map<string, string>();

  constructor(
    private readonly source: JsonSchema,
    private readonly owner: string,
  ) {}

  tidy(given: unknown, path: string): Node {
    if (!isFields(given)) return given === false ? { not: {} } : {};
    if (given[UNFIT_MARK]) throw this.#unfit(path, String(given[UNFIT_MARK]));
    const node: Node = { ...given };
    for (const key of NOISE) delete node[key];
    if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
    if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
    if (KNOWN_FORMATS.has(String(node.format))) delete node.pattern;
    if (given[DATE_MARK]) this.dates.add(node);
    if (typeof given.$ref === 'string') node.$ref = this.#define(given.$ref, path);
    const branches = given.anyOf ?? given.oneOf;
    if (Array.isArray(branches)) node.anyOf = branches.filter((b) => !isNever(b)).map((b) => this.tidy(b, path));
    if (Array.isArray(given.allOf)) node.allOf = given.allOf.map((part) => this.tidy(part, path));
    this.#tidyList(node, given, path);
    this.#tidyObject(node, path);
    return node;
  }

  #unfit(path: string, why: string): ConfigError {
    return new ConfigError('UNSUPPORTED_SCHEMA', `${this.owner}: ${path ? `field "${path}"` : 'the schema'} ${why}.`);
  }

  #define(pointer: string, path: string): string {
    const known = this.#refs.get(pointer);
    if (known) return known;
    const target = referredTo(this.source, pointer);
    if (target === undefined) {
      throw this.#unfit(path, `refers to ${pointer}, which is not part of the schema. Put the definition in $defs`);
    }
    const name = /(?<=\/)[a-z]\w*$/i.exec(pointer)?.[0] ?? 'item';
    const ref = this.defs.has(DEFS + name) ? `${DEFS}${name}-${this.defs.size}` : DEFS + name;
    this.#refs.set(pointer, ref);
    this.defs.set(ref, {});
    this.defs.set(ref, this.tidy(target, path));
    return ref;
  }

  #tidyList(node: Node, given: JsonSchema, path: string): void {
    // Draft 7 writes a tuple as a list under `items`.
    const [first, rest] = Array.isArray(given.items)
      ? [given.items, given.additionalItems]
      : [given.prefixItems, given.items];
    delete node.items;
    if (Array.isArray(first)) node.prefixItems = first.map((item, index) => this.tidy(item, `${path}[${index}]`));
    if (rest === false) node.maxItems = node.prefixItems?.length ?? 0;
    else if (rest !== undefined) node.items = this.tidy(rest, `${path}[]`);
  }

  #tidyObject(node: Node, path: string): void {
    const within = (key: string): string => (path ? `${path}.${key}` : key);
    const names = isFields(node.propertyNames) ? this.tidy(node.propertyNames, path) : undefined;
    delete node.propertyNames;
    const others = node.additionalProperties;
    // A record with a fixed set of keys is an object like any other.
    if (names?.enum && !node.properties && isFields(others)) {
      node.properties = Object.fromEntries(names.enum.map((key) => [String(key), others]));
      node.additionalProperties = false;
      node.required &&= node.required.map(String);
    } else {
      if (names && Object.keys(names).some((key) => key !== 'type')) node.propertyNames = names;
      if (isFields(others)) node.additionalProperties = isNever(others) ? false : this.tidy(others, within('*'));
    }
    if (!node.properties) return;
    const fields = Object.entries(node.properties).filter(([key, field]) => {
      if (isNever(field) && node.required?.includes(key)) throw this.#unfit(within(key), 'allows no value. Remove it');
      return !isNever(field);
    });
    this.hasOptional ||= fields.some(([key]) => !node.required?.includes(key));
    node.properties = mapValues(Object.fromEntries(fields), (field, key) => this.tidy(field, within(key)));
  }
}

export function shapeOf(source: JsonSchema, owner: string): Shape {
  const tidier = new Tidier(source, owner);
  const { defs, dates } = tidier;
  const top = tidier.tidy(source, '');
  // Servers want the root spelt out, and a named schema is only a reference to its definition.
  const root = (top.$ref && defs.get(top.$ref)) || top;
  return { root, defs, dates, hasOptional: tidier.hasOptional };
}

/** Whether `test` holds for one of the alternatives that `node` stands for. */
export function someBranch(node: Node, shape: Shape, test: (node: Node) => boolean, seen = new Set<Node>()): boolean {
  if (seen.has(node)) return false;
  seen.add(node);
  const inner = (branch: Node): boolean => someBranch(branch, shape, test, seen);
  if (node.$ref) return inner(shape.defs.get(node.$ref) ?? {});
  return node.anyOf?.some(inner) ?? node.allOf?.every(inner) ?? test(node);
}

export function jsonTypeOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

/** Whether `value` is of the type, or among the constants, that `node` itself names. */
export function admits(node: Node, value: unknown): boolean {
  if ('const' in node) return node.const === value;
  if (node.enum) return node.enum.includes(value);
  const types = typesOf(node);
  return (
    types.length === 0 || types.includes(jsonTypeOf(value)) || (types.includes('integer') && Number.isInteger(value))
  );
}

export const takesNull = (node: Node, shape: Shape): boolean => someBranch(node, shape, (leaf) => admits(leaf, null));

/** Whether an object that fits `node` may have `key` as a field that the schema keeps. */
export function mayHold(node: Node, key: string, shape: Shape, seen = new Set<Node>()): boolean {
  if (seen.has(node)) return false;
  seen.add(node);
  const parts = node.$ref ? [shape.defs.get(node.$ref) ?? {}] : (node.anyOf ?? node.allOf);
  if (parts) return parts.some((part) => mayHold(part, key, shape, seen));
  const { properties, additionalProperties } = node;
  return admits(node, {}) && (!properties || Object.hasOwn(properties, key) || Boolean(additionalProperties));
}
