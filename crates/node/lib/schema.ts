// Zod is reached through the Standard Schema interfaces, so it need not be installed.

/** A schema of Zod 4.2 or later, whose parsed value is a `T`. */
export interface Schema<T = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Validation<T> | Promise<Validation<T>>;
    readonly jsonSchema: { readonly input: (options: { target: "draft-2020-12" }) => JsonSchema };
  };
}

export type JsonSchema = Record<string, unknown>;

export type Validation<T> = { readonly value: T; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

/** What the model must send: the schema's input, before defaults and transforms. */
export function toJsonSchema(schema: Schema): JsonSchema {
  const converter = schema?.["~standard"]?.jsonSchema;
  if (!converter) throw new TypeError("expected a schema of Zod 4.2 or later (not of zod/mini)");
  return converter.input({ target: "draft-2020-12" });
}

export function describeIssue({ message, path = [] }: Issue): string {
  const field = path.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
  return field === "" ? message : `\`${field}\`: ${message}`;
}
