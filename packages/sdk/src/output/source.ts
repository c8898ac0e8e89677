// Gets the JSON Schema of what a schema takes in, from the schema's own library.
import { ConfigError } from '../errors/errors.js';
import { messageOf } from '../errors/message.js';
import { isSchema, type JsonSchema, type Schema } from '../values/schema.js';

/** Marks left in the library's JSON Schema, since only a walk of the result knows each field's path. */
export const DATE_MARK = 'x-spancast-date';
export const UNFIT_MARK = 'x-spancast-unfit';

/** Types that JSON has no form for, each with what to use in its place. */
const UNFIT: Readonly<Record<string, string>> = {
  bigint: 'z.string().transform(BigInt)',
  map: 'z.record()',
  set: 'z.array()',
  undefined: '.optional()',
  void: '.optional()',
  nan: 'z.null()',
  symbol: 'z.string()',
  file: 'z.string()',
  function: 'a schema of plain data',
  custom: 'a schema of plain data with .refine() or .transform()',
};

function mark(type: string, json: JsonSchema): JsonSchema {
  if (type === 'date') return Object.assign(json, { type: 'string', format: 'date-time', [DATE_MARK]: true });
  // A user may have described the type with `.meta({ type })`.
  if (Object.hasOwn(UNFIT, type) && !json.anyOf && (type === 'file' || !json.type)) {
    json[UNFIT_MARK] = `is of type ${type}, which JSON has no form for. Use ${UNFIT[type]}`;
  }
  return json;
}

interface ZodSite {
  readonly zodSchema: { readonly _zod: { readonly def: { readonly type: string } } };
  readonly jsonSchema: JsonSchema;
}

const ZOD_OPTIONS = {
  unrepresentable: 'any',
  override: ({ zodSchema, jsonSchema }: ZodSite): void => void mark(zodSchema._zod.def.type, jsonSchema),
};

const unfit = (type: string): JsonSchema => ({
  [UNFIT_MARK]: `is of type ${type}, which JSON has no form for. Use a schema of plain data`,
});

interface ValibotSite {
  readonly valibotSchema: { readonly type: string };
  readonly jsonSchema: JsonSchema;
  readonly errors?: readonly string[];
}

const VALIBOT_OPTIONS = {
  // A check that JSON Schema cannot state is still made locally.
  errorMode: 'ignore',
  overrideSchema: ({ valibotSchema: { type }, jsonSchema, errors }: ValibotSite): JsonSchema | undefined => {
    if (type === 'date') return mark(type, jsonSchema);
    return errors?.length && Object.keys(jsonSchema).length === 0 ? unfit(type) : undefined;
  },
};

// Left to itself, arktype writes each of these as `{}`, which no reply can then pass.
const ARKTYPE_OPTIONS = {
  fallback: {
    date: ({ base }: { base: JsonSchema }): JsonSchema => mark('date', { ...base }),
    domain: ({ domain }: { domain: string }): JsonSchema => unfit(domain),
    proto: ({ proto }: { proto: { name: string } }): JsonSchema => unfit(proto.name),
    unit: ({ unit }: { unit: unknown }): JsonSchema => unfit(typeof unit),
  },
};

const LIBRARY_OPTIONS: Readonly<Record<string, object>> = {
  zod: ZOD_OPTIONS,
  valibot: VALIBOT_OPTIONS,
  arktype: ARKTYPE_OPTIONS,
};

interface Converter {
  input(options: { target: string; libraryOptions?: object }): JsonSchema;
}

async function convert(schema: Schema): Promise<JsonSchema | undefined> {
  const { vendor, jsonSchema } = schema['~standard'] as Schema['~standard'] & { jsonSchema?: Converter };
  if (jsonSchema) return jsonSchema.input({ target: 'draft-2020-12', libraryOptions: LIBRARY_OPTIONS[vendor] });
  if (!('_zod' in schema)) return undefined;
  // zod/mini leaves the converter out of its schemas.
  const { toJSONSchema } = await import('zod/v4/core');
  return toJSONSchema(schema as never, { ...ZOD_OPTIONS, io: 'input' } as never) as JsonSchema;
}

export async function sourceOf(schema: Schema, owner: string): Promise<JsonSchema> {
  if (!isSchema(schema)) {
    throw new ConfigError('INVALID_SCHEMA', `${owner} needs a schema, such as z.object({ … }).`);
  }
  const source = await convert(schema).catch((cause) => {
    const message = `${owner}: the schema cannot be put as JSON Schema. ${messageOf(cause)}`;
    throw new ConfigError('UNSUPPORTED_SCHEMA', message, { cause });
  });
  if (source) return source;
  const { vendor } = schema['~standard'];
  const fix =
    vendor === 'zod'
      ? 'Use zod 4.'
      : "Use zod 4, or wrap it in its library's Standard JSON Schema adapter, such as valibot's toStandardJsonSchema().";
  throw new ConfigError('UNSUPPORTED_SCHEMA', `${owner}: this ${vendor} schema offers no JSON Schema. ${fix}`);
}
