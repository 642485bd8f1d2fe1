// A tool, as each API wants it defined.

import type { JsonSchema } from "./schema.js";

export interface ToolFacts {
  name: string;
  description: string | undefined;
  jsonSchema: JsonSchema;
}

type Named = { name: string; description: string };
type ObjectSchema = JsonSchema & { type: "object" };

export interface Definitions {
  chat: { type: "function"; function: Named & { parameters: ObjectSchema } };
  responses: Named & { type: "function"; strict: false; parameters: ObjectSchema };
  anthropic: Named & { input_schema: ObjectSchema };
  mcp: Named & { inputSchema: ObjectSchema };
}

export type Api = keyof Definitions;

export function define<A extends Api>(api: A, { name, description, jsonSchema }: ToolFacts): Definitions[A] {
  const named = { name, description: description ?? String(jsonSchema.description ?? "") };
  const schema = structuredClone(jsonSchema) as ObjectSchema;
  const forms: Definitions = {
    chat: { type: "function", function: { ...named, parameters: schema } },
    responses: { type: "function", strict: false, ...named, parameters: schema },
    anthropic: { ...named, input_schema: schema },
    mcp: { ...named, inputSchema: schema },
  };
  if (!Object.hasOwn(forms, api)) {
    throw new TypeError(`unknown API \`${api}\`, expected one of ${Object.keys(forms).join(", ")}`);
  }
  return forms[api];
}
