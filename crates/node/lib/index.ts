export type { JsonSchema, Schema } from "./schema.js";
export { type Hints, type Invalid, type Options, type Result, type Runnable, Tools } from "./tools.js";
export { type Definition, Executor, type Noted, type ToolOptions, parse } from "./typed.js";
