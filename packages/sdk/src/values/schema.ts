import { ConfigError } from '../errors/errors.js';
import { invalid } from '../errors/expect.js';

export type JsonSchema = Record<string, unknown>;

export interface SchemaIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

export type SchemaResult<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly SchemaIssue[] };

/**
 * A zod 4 or `zod/mini` schema, or one of another library that offers Standard JSON Schema: wrap a valibot schema in
 * `toStandardJsonSchema()`. It describes an `output` or a tool's `input`. Optional fields, unions, recursion, dates,
 * transforms and refinements all work. Define a schema once, outside the method, since each schema object is converted
 * once.
 *
 * How it is sent:
 * - An optional field, or one with a default, may be `null`, which is read as left out unless the field is nullable.
 * - A list, a scalar or a union at the root is `{ "value": … }`. A bare value is read too.
 * - A date is an ISO 8601 string. With no zone it is UTC.
 * - Transforms, pipes and refinements are sent as their input, and run here. A refinement's message goes back to the
 *   model.
 * - Strict mode is left off for records without enum keys, tuples of mixed types, loose objects and `unknown`, and past
 *   10 levels, 5,000 properties or 1,000 enum values. The reply is checked all the same.
 * - A map, set, bigint, symbol, file, function, `custom` or `instanceof` throws `UNSUPPORTED_SCHEMA` before any request.
 * - On local servers a response format keeps the model from calling tools. So, except on OpenAI and Azure, a role with
 *   tools has its schema in the prompt alone. If it has used a tool and its answer then fails the schema, the next
 *   attempt has the response format in place of the tools.
 *
 * How a reply is read:
 * - Valid JSON is never altered, except that a key named `__proto__` is dropped.
 * - JSON in a fence counts before JSON on lines of its own, and that before JSON in a sentence. Reasoning is skipped.
 * - What may be prose is not read from a sentence: `[1]`, `[4, 5]`, `[ ]`, `{}`, `row["id"]` or `["Title"](url)`.
 * - Forgiven are trailing or missing commas, comments, single or curly quotes, bare keys, `True` and `None`, full-width
 *   colons and commas, raw line breaks or unescaped pairs of quotes in a string, and the bare word for an enum at the root.
 * - In a tool's arguments, a string is read as JSON where the schema takes no string and the result passes.
 * - Nothing is guessed. The check fails for an integer that a number cannot hold (give a 19-digit id `z.string()`),
 *   JSON that is not closed or is over 100 levels deep, an empty reply, a copy of the schema, an object with none of
 *   its keys, two different valid answers, and more than 16 values.
 * - The model is told at most 10 problems, of 300 characters each, such as
 *   `Field "lines[0].n": expected number, received string`. A reply that was cut off, filtered or refused is a
 *   `ModelError` instead.
 */
export interface Schema<Output = unknown> {
  readonly '~standard': {
    readonly vendor: string;
    readonly validate: (value: unknown) => SchemaResult<Output> | Promise<SchemaResult<Output>>;
    readonly types?: { readonly output: Output } | undefined;
  };
}

export function isSchema(value: unknown): value is Schema {
  return typeof (value as Partial<Schema> | null | undefined)?.['~standard']?.validate === 'function';
}

/** The error for an option that is no schema. Before 3.24, zod's own have no `~standard`. */
export function notSchema(owner: string, option: string, value: unknown): ConfigError {
  if (!Object(value)._def?.typeName) return invalid(owner, option, 'a zod schema, such as z.object({})', value);
  return new ConfigError(
    'UNSUPPORTED_SCHEMA',
    `${owner}: ${option} is of zod 3, which offers no JSON Schema. Use zod 4.`,
  );
}
