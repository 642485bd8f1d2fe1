export type { Definitions } from "./definitions.js";
export type { JsonSchema, Schema } from "./schema.js";
export { type Hints, type Invalid, type Options, type Result, type Runnable, Tools } from "./tools.js";
export { Executor, type Noted, type ToolOptions, parse } from "./typed.js";
