// A schema as an agreement with a model: what to ask for, and how to read what comes back.

import { isDeepStrictEqual } from 'node:util';
import type { ModelSchema } from '../model/model.js';
import { echoesSchema, problemsOf, SEVERAL, strangeKeys } from '../prompts/problems.js';
import { isFields, parseJson } from '../values/json.js';
import type { Schema, SchemaIssue } from '../values/schema.js';
import { decode } from './decode.js';
import { findJson, unfenced, type Values } from './find-json.js';
import { roundedIn } from './rounded.js';
import { admits, mayHold, type Shape, shapeOf, someBranch } from './shape.js';
import { sourceOf } from './source.js';
import { isWrapped, WRAPPER_KEY, wireSchemaOf } from './wire-schema.js';

export type Checked<T> = { ok: true; value: T } | { ok: false; problems: string[] };

export interface Contract<T> {
  readonly wire: ModelSchema;
  /** Reads a reply, or a tool call's arguments. It throws only what the schema's own code throws. */
  read(text: string, areArguments?: boolean): Promise<Checked<T>>;
  /** What a reply's JSON so far holds of the schema's input. It may change `json`. */
  unfinished(json: unknown): unknown;
}

/** What a value was read from. */
interface Source {
  readonly text: string;
  readonly areArguments: boolean;
}

// Some versions of zod copy this key by assignment, which would let a reply choose its result's prototype.
function dropProtoKeys(value: unknown): void {
  if (typeof value !== 'object' || value === null) return;
  if (Object.hasOwn(value, '__proto__')) Reflect.deleteProperty(value, '__proto__');
  for (const item of Array.isArray(value) ? value : Object.values(value)) dropProtoKeys(item);
}

type Issues = readonly SchemaIssue[];

interface ZodSchema<T> {
  safeParseAsync(value: unknown): Promise<Validated<T>>;
}

/** As the standard words it, or as zod does. */
type Validated<T> = {
  readonly value?: T;
  readonly data?: T;
  readonly issues?: Issues;
  readonly error?: { issues: Issues };
};

// zod's Standard Schema entry tries a synchronous parse first. That runs an async refinement twice, and leaves its
// first rejection unhandled, which ends the process.
function validated<T>(schema: Schema<T> & Partial<ZodSchema<T>>, value: unknown): Validated<T> | Promise<Validated<T>> {
  const standard = schema['~standard'];
  return standard.vendor === 'zod' && schema.safeParseAsync ? schema.safeParseAsync(value) : standard.validate(value);
}

const refused = async (problem: string): Promise<Checked<never>> => ({ ok: false, problems: [problem] });

const failed = (issues: Issues): Checked<never> => ({ ok: false, problems: problemsOf(issues) });

/** Digits that were lost are looked for in the result too, since a schema may make a number of a string. */
async function validate<T>(schema: Schema<T>, given: unknown, text: string): Promise<Checked<T>> {
  const rounded = roundedIn(given, text);
  if (rounded.length > 0) return failed(rounded);
  const { error, issues = error?.issues, data, value = data } = await validated(schema, given);
  if (issues) return failed(issues);
  const made = roundedIn(value, text);
  return made.length > 0 ? failed(made) : { ok: true, value: value as T };
}

class SchemaContract<T> implements Contract<T> {
  readonly wire: ModelSchema;
  readonly #wrapped: boolean;

  constructor(
    private readonly schema: Schema<T>,
    private readonly shape: Shape,
  ) {
    this.wire = wireSchemaOf(shape);
    this.#wrapped = isWrapped(shape);
  }

  unfinished(json: unknown): unknown {
    dropProtoKeys(json);
    return decode(this.#wrapped && isFields(json) ? json[WRAPPER_KEY] : json, this.shape, 'unfinished');
  }

  read(text: string, areArguments = false): Promise<Checked<T>> {
    const source = { text, areArguments };
    let echoed = false;
    const found = findJson(text, (value) => {
      const isEcho = this.#isEcho(value);
      echoed ||= isEcho;
      return !isEcho && (isFields(value) || this.#admits(value));
    });
    if ('problem' in found)
      return this.#withoutJson(unfenced(text), echoed ? echoesSchema(this.wire.schema) : found.problem, source);
    found.values.forEach(dropProtoKeys);
    const [only] = found.values;
    if (found.values.length > 1) return this.#onlyPassing(found, source);
    return this.#isEcho(only) ? refused(echoesSchema(this.wire.schema)) : this.#check(only, source);
  }

  async #onlyPassing({ values, asides }: Values, source: Source): Promise<Checked<T>> {
    const distinct = new Map(values.map((value) => [JSON.stringify(value), value]));
    const results: Checked<T>[] = [];
    for (const value of distinct.values()) {
      const result = await this.#check(value, source);
      if (result.ok && asides?.has(value)) return refused(SEVERAL);
      results.push(result);
    }
    const passed = results.filter(({ ok }) => ok);
    const chosen = passed[0] ?? results.at(-1);
    // To pick one of two answers would be a guess.
    return chosen && passed.length <= 1 ? chosen : { ok: false, problems: [SEVERAL] };
  }

  #admits(value: unknown): boolean {
    return someBranch(this.shape.root, this.shape, (node) => admits(node, value));
  }

  // A schema whose fields are all optional would pass its own echo, as an empty answer.
  #isEcho(value: unknown): boolean {
    if (!isFields(value) || value.type !== 'object' || !isFields(value.properties)) return false;
    const own = Object.keys(this.wire.schema.properties ?? {});
    const echoed = value.properties;
    return own.length > 0 && !own.includes('properties') && own.every((key) => key in echoed && !(key in value));
  }

  // A schema whose fields are all optional would pass `{"output": {…}}`, and lose all that is in it.
  #isStrange(value: unknown): boolean {
    const { root } = this.shape;
    if (root.required?.length || !isFields(value) || Object.keys(root.properties ?? {}).length === 0) return false;
    const keys = Object.keys(value);
    return keys.length > 0 && !keys.some((key) => mayHold(root, key, this.shape));
  }

  #withoutJson(text: string, problem: string, source: Source): Promise<Checked<T>> {
    // A choice may come as the bare word.
    const isChoice = someBranch(
      this.shape.root,
      this.shape,
      (node) => node.const === text || !!node.enum?.includes(text),
    );
    return isChoice ? this.#validate(text, source) : refused(problem);
  }

  #check(value: unknown, source: Source): Promise<Checked<T>> {
    if (!this.#wrapped) {
      // Some servers encode a tool's arguments twice.
      const twice = typeof value === 'string' && parseJson(value) !== undefined && value.startsWith('{');
      if (twice) return this.read(value, source.areArguments);
      if (this.#isStrange(value)) return refused(strangeKeys(this.wire.schema));
      return this.#validate(value, source);
    }
    if (!isFields(value) || !Object.hasOwn(value, WRAPPER_KEY)) return this.#validate(value, source);
    const inner = value[WRAPPER_KEY];
    const isAlone = Object.keys(value).length === 1;
    // A schema whose fields are all optional would pass the wrapper itself, as an empty answer.
    if ((isAlone || this.#admits(inner)) && !mayHold(this.shape.root, WRAPPER_KEY, this.shape))
      return this.#validate(inner, source);
    // The model may have left the wrapper out, and the answer may have a field of the same name.
    return isAlone
      ? this.#either(inner, value, false, source)
      : this.#either(value, inner, !this.#admits(value), source);
  }

  /** The first reading that passes. If neither does, the problems are those of the likelier. */
  async #either(one: unknown, other: unknown, otherIsLikelier: boolean, source: Source): Promise<Checked<T>> {
    const first = await this.#validate(one, source);
    if (first.ok) return first;
    const second = await this.#validate(other, source);
    return second.ok || otherIsLikelier ? second : first;
  }

  #validate(value: unknown, { text, areArguments }: Source): Promise<Checked<T>> {
    const plain = decode(value, this.shape);
    const checked = validate(this.schema, plain, text);
    return areArguments
      ? checked.then((first) => (first.ok ? first : (this.#unquoted(value, plain, text) ?? first)))
      : checked;
  }

  /** Some servers' parsers give every argument as a string, whatever the model is told. */
  #unquoted(value: unknown, plain: unknown, text: string): Promise<Checked<T>> | undefined {
    const unquoted = decode(value, this.shape, 'unquoting');
    dropProtoKeys(unquoted);
    return isDeepStrictEqual(unquoted, plain) ? undefined : validate(this.schema, unquoted, text);
  }
}

const contracts = new WeakMap<object, Contract<unknown>>();

/** `owner` names what the schema belongs to, for the error about one that cannot be sent to a model. */
export async function contractOf<T>(schema: Schema<T>, owner: string): Promise<Contract<T>> {
  if (!contracts.has(schema)) {
    const contract = new SchemaContract(schema, shapeOf(await sourceOf(schema, owner), owner));
    // Calls that start together must share one, since what a server refuses is remembered by schema.
    if (!contracts.has(schema)) contracts.set(schema, contract);
  }
  return contracts.get(schema) as Contract<T>;
}
