// Shows each of OpenCode's tool calls to the toolsplint binary, and applies what comes back.
// All judgement is the binary's. If it is missing, slow or broken, the call goes on as sent.

import { execFile } from "node:child_process";

const HOOK = ["toolsplint", "hook"];
const TIMEOUT_MS = 30000;

/**
 * @typedef {{tool: string, sessionID: string, callID: string, args?: object}} Call
 * @typedef {{updatedInput?: object, additionalContext?: string, permissionDecisionReason?: string}} Decision
 * @typedef {{hookSpecificOutput?: Decision, systemMessage?: string, reason?: string}} Reply
 * @typedef {{output?: string, content?: object[], metadata?: {sessionId?: string}}} Result
 * @typedef {{agent: string, providerID: string, modelID: string, finish?: string}} MessageInfo
 * @typedef {{info: MessageInfo, parts: {type: string, text?: string}[]}} Message
 */

/**
 * @typedef {object} Sessions
 * @property {(request: {path: {id: string}, query: {limit: number}}) => Promise<{data?: Message[]}>} messages
 * @property {(request: {path: {id: string}, body: object}) => Promise<{data?: Message}>} prompt
 * @property {(request: {path: {id: string}}) => Promise<unknown>} abort
 */

/**
 * @typedef {object} Client
 * @property {Sessions} session
 * @property {{showToast(toast: {body: {message: string, variant: string}}): Promise<unknown>}} tui
 */

/** What OpenCode takes for a sub-agent's answer. @type {(message: Message) => string} */
const answerOf = (message) => message.parts.findLast((part) => part.type === "text")?.text ?? "";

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

  /** The parent of each sub-agent that may be asked again. @type {Map<string, string>} */
  const parents = new Map();

  /** @type {(reply: Reply) => void} */
  const show = ({ systemMessage: message }) => {
    if (message) client.tui.showToast({ body: { message, variant: "info" } }).catch(() => {});
  };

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
    show(reply);
    return reply.hookSpecificOutput ?? {};
  };

  /**
   * Gives a sub-agent more turns for as long as the binary asks for them, and puts its last answer in the result.
   * @type {(id: string, result: Result) => Promise<void>}
   */
  const finishSubagent = async (id, result) => {
    let message = (await client.session.messages({ path: { id }, query: { limit: 1 } })).data?.at(-1);
    while (message?.info.finish === "stop") {
      const { agent, providerID, modelID } = message.info;
      const answer = answerOf(message);
      const reply = await ask({
        hook_event_name: "SubagentStop",
        agent_id: id,
        parent_id: parents.get(id),
        cwd: directory,
        model: modelID,
        last_assistant_message: answer,
      });
      show(reply);
      if (!reply.reason || !parents.has(id)) return;
      const body = { agent, model: { providerID, modelID }, parts: [{ type: "text", text: reply.reason }] };
      message = (await client.session.prompt({ path: { id }, body })).data;
      const [output, next] = [result.output ?? "", message && answerOf(message)];
      // A long answer has been cut short in the result.
      if (next) result.output = output.includes(answer) ? output.replace(answer, () => next) : `${output}\n\n${next}`;
    }
  };

  return {
    /** @param {{event: {type: string, properties: {sessionID?: string}}}} news */
    event: async ({ event }) => {
      if (event.type !== "session.idle") return;
      // The user has interrupted the parent, and a turn that we started must not outlive it.
      for (const [id, parent] of parents) {
        if (parent !== event.properties.sessionID) continue;
        parents.delete(id);
        client.session.abort({ path: { id } }).catch(() => {});
      }
    },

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
      const subagent = call.tool === "task" && result.metadata?.sessionId;
      if (subagent) {
        parents.set(subagent, call.sessionID);
        await finishSubagent(subagent, result).catch(() => {});
        parents.delete(subagent);
      }
      await tell("PostToolUse", call, call.args);
      // This fires only on success, so the notes of calls that failed ride on the next result too.
      const text = (notes.get(call.sessionID) ?? []).join("\n");
      notes.delete(call.sessionID);
      if (text && Array.isArray(result.content)) result.content.push({ type: "text", text });
      else if (text) result.output = `${result.output ?? ""}\n\n${text}`;
    },
  };
};
