// The engine, for tools whose schemas are known at run time.

import { resolve } from "node:path";
import { toJson } from "./json.js";
import { type NativeTools, type Packed, native } from "./native.js";
import { type Schema, toCheckedSchema } from "./schema.js";

/** What a schema cannot say of a tool: a `[tools]` table of the configuration. */
export interface Hints {
  /** What the tool does. */
  role?: "read" | "write" | "edit" | "patch" | "shell" | "search" | "glob";
  /** Which field holds what for its role, where their names are not the usual ones. */
  fields?: Record<string, unknown>;
  /** All that the tool does with an edit. */
  habits?: readonly string[];
  /** Further names under which a model may call it. */
  names?: readonly string[];
  /** Fields that hold file paths. */
  paths?: readonly string[];
  /** Other names for a field, applied when the field itself is absent. */
  aliases?: Record<string, readonly string[]>;
  /** Fields where the schema says number, but the tool means integer. */
  integers?: readonly string[];
  /** Undeclared keys that are safe to drop. */
  ignore?: readonly string[];
  /** Groups of fields that go together, with the default that each gets when another is sent without it. */
  together?: readonly Record<string, unknown>[];
  /** Names of repairs to leave out. */
  disable?: readonly string[];
}

export interface Options {
  /** Hints by the name of a tool, or by a glob of names. */
  hints?: Record<string, Hints>;
  /** The folder that paths refer to. Edits are then matched to their files, and a note may quote a file. */
  folder?: string;
  /** Gets each result, for your own metrics. */
  onResult?: (result: Result) => void;
}

/** What has been made of one call. */
export type Result = Runnable | Invalid;

export interface Runnable {
  outcome: "valid" | "repaired";
  /** The tool that is meant. */
  name: string;
  /** The arguments to run it with, as `JSON.parse` reads them. An integer beyond 2^53 is exact only in `json`. */
  arguments: Record<string, unknown>;
  /** The same as JSON text, in which every number has its digits. */
  json: string;
  /** The name of each rule that was applied. */
  repairs: string[];
  /** What to tell the model beside the tool's result, if anything. */
  note: string | null;
}

export interface Invalid {
  outcome: "invalid";
  name: string;
  arguments: null;
  json: null;
  repairs: string[];
  /** What to tell the model in place of a result. */
  note: string;
}

/** On its way to the engine it would become U+FFFD, and the call would run with that. */
const LONE_SURROGATE = "it holds half of a UTF-16 surrogate pair, which is not text";

/** The tools that a model may call. Each schema is compiled once. */
export class Tools {
  protected static readonly hasDoubles: boolean = false;
  readonly #native: NativeTools;
  readonly #onResult: Options["onResult"];

  /**
   * @param definitions MCP, OpenAI or Anthropic definitions, parsed or as JSON: one, a list, or `{tools: [...]}`.
   * @throws If the definitions, the hints or the folder cannot be used.
   */
  constructor(definitions: string | object, options: Options = {}) {
    this.#native = compile(definitions, options, { isPartial: false, hasDoubles: new.target.hasDoubles });
    this.#onResult = options.onResult;
  }

  /** Judges a call. A string is the raw text of its arguments. A faulty call is a result, never an exception. */
  repair(name: string, args?: unknown): Result {
    const result = this.#judge(name, args);
    this.#onResult?.(result);
    return result;
  }

  /** Judges the calls that a message holds as text. If any of them cannot run, there is one invalid result. */
  findCalls(text: string | null | undefined): Result[] {
    if (text === null || text === undefined) return [];
    if (typeof text !== "string") throw new TypeError("expected the text of a message");
    let results = this.#native.findCalls(text).map((packed) => unpack(packed).result);
    if (results[0] && !text.isWellFormed()) results = [refuse(results[0].name, LONE_SURROGATE)];
    for (const result of results) this.#onResult?.(result);
    return results;
  }

  #judge(name: string, args: unknown = ""): Result {
    if (typeof name !== "string") return refuse("", "it names no tool");
    let json;
    try {
      json = typeof args === "string" ? args : toJson(args);
    } catch (error) {
      return refuse(name, error instanceof Error ? error.message : "its arguments cannot be read");
    }
    return judge(this.#native, name, json).result;
  }
}

/** For calls that run with parsed arguments: no repair makes a number that `JSON.parse` would round. */
export class ParsedTools extends Tools {
  protected static override readonly hasDoubles = true;
}

export function refuse(name: string, cause: string): Invalid {
  return { outcome: "invalid", name, arguments: null, json: null, repairs: [], note: native.retryNote(cause) };
}

/** Checks the options too. A set `isPartial` if the agent may have further tools, which it has turned off. */
export function compile(
  definitions: string | object,
  { hints, folder, onResult, ...others }: Options,
  { isPartial, hasDoubles }: { isPartial: boolean; hasDoubles: boolean },
): NativeTools {
  const [unknown] = Object.keys(others);
  if (unknown) throw new TypeError(`unknown option \`${unknown}\`, expected \`hints\`, \`folder\` or \`onResult\``);
  if (onResult && typeof onResult !== "function") throw new TypeError("`onResult` is not a function");
  const json = typeof definitions === "string" ? definitions : JSON.stringify(definitions, replaceZod);
  if (json === undefined || json === "null") throw new TypeError("expected tool definitions");
  return new native.Tools(json, hints && toJson(hints), folder && resolve(folder), isPartial, hasDoubles);
}

export interface Judgement {
  result: Result;
  /** The note with which to stop the call, unless it has been stopped before. */
  stopOnce: string | null;
}

export function judge(tools: NativeTools, name: string, json: string): Judgement {
  if (!name.isWellFormed() || !json.isWellFormed()) return { result: refuse(name, LONE_SURROGATE), stopOnce: null };
  const packed = tools.repair(name, json);
  if (packed !== null) return unpack(packed);
  const result: Result = { outcome: "valid", name, arguments: JSON.parse(json), json, repairs: [], note: null };
  return { result, stopOnce: null };
}

export function unpack(packed: Packed): Judgement {
  const end = packed.indexOf("\0");
  const list = end < 0 ? packed : packed.slice(0, end);
  const note = end < 0 ? null : packed.slice(end + 1);
  const [outcome, name, repairs, stopOnce, args] = JSON.parse(list);
  const json = outcome === "invalid" ? null : list.slice(list.indexOf("\n") + 1, -1);
  return { result: { outcome, name, arguments: args, json, repairs, note } as Result, stopOnce };
}

/** Written out as it is, a Zod schema would pass for a JSON Schema that allows anything. */
function replaceZod(_key: string, value: unknown): unknown {
  const isZod = typeof value === "object" && value !== null && "safeParse" in value && "~standard" in value;
  return isZod ? toCheckedSchema(value as Schema) : value;
}
