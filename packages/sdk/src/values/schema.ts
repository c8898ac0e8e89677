export type JsonSchema = Record<string, unknown>;

export interface SchemaIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

export type SchemaResult<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly SchemaIssue[] };

/** A zod schema, or one of another Standard Schema library that offers JSON Schema. */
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
