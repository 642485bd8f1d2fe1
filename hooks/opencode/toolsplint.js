// Shows each of OpenCode's tool calls to the toolsplint binary, and applies what comes back.
// All judgement is the binary's. If it is missing, slow or broken, the call goes on as sent.

import { execFile } from "node:child_process";

const HOOK = ["toolsplint", "hook"];
const TIMEOUT_MS = 30000;

/**
 * @typedef {{tool: string, sessionID: string, callID: string, args?: object}} Call
 * @typedef {{updatedInput?: object, additionalContext?: string, permissionDecisionReason?: string}} Decision
 * @typedef {{hookSpecificOutput?: Decision, systemMessage?: string}} Reply
 * @typedef {{output?: string, content?: object[]}} Result
 * @typedef {{tui: {showToast(toast: {body: {message: string, variant: string}}): Promise<unknown>}}} Client
 */

/** @type {(payload: object) => Promise<Reply>} */
const ask = (payload) =>
  new Promise((resolve) => {
    const options = { timeout: TIMEOUT_MS, maxBuffer: Infinity };
    const child = execFile(HOOK[0], [...HOOK.slice(1), "opencode"], options, (_, stdout) => resolve(stdout));
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload));
  })
    .then((stdout) => JSON.parse(stdout) ?? {})
    .catch(() => ({}));

/** @param {{client: Client, directory: string}} context */
export const Toolsplint = async ({ client, directory }) => {
  /** The model of each conversation. @type {Map<string, string>} */
  const models = new Map();
  /** The notes of each conversation that wait for a result. @type {Map<string, string[]>} */
  const notes = new Map();

  /** @type {(event: string, call: Call, input?: object) => Promise<Decision>} */
  const tell = async (event, call, input) => {
    const reply = await ask({
      hook_event_name: event,
      session_id: call.sessionID,
      cwd: directory,
      model: models.get(call.sessionID),
      tool_name: call.tool,
      tool_use_id: call.callID,
      tool_input: input,
    });
    if (reply.systemMessage) client.tui.showToast({ body: { message: reply.systemMessage, variant: "info" } }).catch(() => {});
    return reply.hookSpecificOutput ?? {};
  };

  return {
    /** @param {{sessionID: string, model?: {id: string}}} request */
    "chat.params": async ({ sessionID, model }) => {
      if (model) models.set(sessionID, model.id);
    },

    /** @type {(call: Call, output: {args: Record<string, unknown>}) => Promise<void>} */
    "tool.execute.before": async (call, { args }) => {
      const { updatedInput, additionalContext: note, permissionDecisionReason } = await tell("PreToolUse", call, args);
      if (permissionDecisionReason) throw new Error(permissionDecisionReason);
      if (note) notes.set(call.sessionID, [...(notes.get(call.sessionID) ?? []), note]);
      if (updatedInput) {
        // OpenCode keeps its own reference to this object.
        for (const key of Object.keys(args)) delete args[key];
        Object.assign(args, updatedInput);
      }
    },

    /** @type {(call: Call, result: Result) => Promise<void>} */
    "tool.execute.after": async (call, result) => {
      await tell("PostToolUse", call, call.args);
      // This fires only on success, so the notes of calls that failed ride on the next result too.
      const text = (notes.get(call.sessionID) ?? []).join("\n");
      notes.delete(call.sessionID);
      if (text && Array.isArray(result.content)) result.content.push({ type: "text", text });
      else if (text) result.output = `${result.output ?? ""}\n\n${text}`;
    },
  };
};
