// Shows each of DeepSeek Harness's tool calls to the toolsplint binary before dsh reads it, and applies what comes back.

import { execFile } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";

const LONGEST_STATUS = 100;

/**
 * @typedef {{type: string, text?: string}} Block
 * @typedef {{type: "tool-call", id: string, name: string, arguments: string}} ToolCall
 * @typedef {{type: string, index?: number, block?: any, blockType?: string, reason?: {kind: string}}} Chunk
 * @typedef {{name: string, parameters: object}} Tool
 * @typedef {{sessionId?: string, purpose?: string, model: string, tools?: Tool[]}} Request
 * @typedef {{id: string, cwd?: string, origin?: string, parentSession?: string}} Header
 * @typedef {{session: {header: Header}, steer(message: object): void}} Agent
 * @typedef {{callId: string, rootCallId: string, name: string, arguments: unknown, agent?: Agent}} Execution
 * @typedef {{isError: boolean, content: Block[]}} Result
 * @typedef {{kind: string, content?: Block[], feedback?: Block[], additionalContexts?: object[]}} Verdict
 * @typedef {{tool_use_id: string, tool_name: string, tool_input: string}} Call
 */

/**
 * @typedef {object} Context
 * @property {(event: string, listener: (...parts: any[]) => unknown, options?: {prepend: boolean}) => void} on
 * @property {{get(id?: string): Agent | undefined}} agents
 * @property {{get(name: string, agent?: Agent): Tool | undefined}} tools
 * @property {{info(format: string, line: string): void}} logger
 */

/** @type {(content: Block[]) => string} */
const textOf = (content) => content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");

/** @type {(text: string) => object} */
const messageOf = (text) => ({
  id: randomUUID(),
  role: "user",
  content: [{ type: "text", text }],
  source: { kind: "plugin", plugin: "toolsplint", form: "notice", summary: "toolsplint" },
});

/** Arguments that are not JSON are a text by now. @type {(execution: Execution) => Call} */
const callOf = ({ callId, name, arguments: input }) => ({
  tool_use_id: callId,
  tool_name: name,
  tool_input: typeof input === "string" ? input : JSON.stringify(input),
});

/** One agent's calls, from the model's response to their results. */
class Session {
  /** @type {Pick<Request, "model" | "tools">} */
  request = { model: "" };
  /** The calls that have been let through, and have not ended. @type {Map<string, Call>} */
  running = new Map();
  notes = new Notes();
  /** The latest response. It has its text and a reason only if it stopped normally, with no call. @type {LastMessage} */
  last = { last_assistant_message: "", has_reasoning: false, stop_reason: "none" };

  /** @param {Context} context @param {Agent} agent */
  constructor(context, agent) {
    this.context = context;
    this.agent = agent;
  }

  /** A script can call a tool that is in no request. @type {(event: string, subject: object, called?: Tool) => Promise<Reply>} */
  async ask(event, subject, called) {
    const { id, cwd, origin, parentSession } = this.agent.session.header;
    const tools = [...(this.request.tools ?? []), ...(called ? [called] : [])];
    const reply = await askNewProcess(execFile, "dsh", {
      hook_event_name: event,
      session_id: id,
      ...(origin === "subagent" ? { agent_id: id, parent_id: parentSession } : {}),
      cwd,
      model: this.request.model,
      schemas: Object.fromEntries(tools.map(({ name, parameters }) => [name, parameters])),
      ...subject,
    });
    if (reply.systemMessage) this.context.logger.info("%s", reply.systemMessage);
    return reply;
  }

  /** @type {(repair: Repair) => ToolCall} */
  adopt({ id, name, input, note }) {
    this.notes.keep(id, note);
    return { type: "tool-call", id, name, arguments: input };
  }

  /**
   * Only the end of a call counts for dsh, so that alone is held until the response is whole.
   * @param {Request} request
   * @param {AsyncIterable<Chunk>} chunks
   * @returns {AsyncGenerator<Chunk>}
   */
  async *respond({ model, tools }, chunks) {
    this.request = { model, tools };
    this.running.clear();
    this.notes.waiting.clear();
    this.last = { last_assistant_message: "", has_reasoning: false, stop_reason: "none" };
    /** @type {[Chunk[], Block[]]} */
    const [held, said] = [[], []];
    let nextIndex = 0;
    for await (const chunk of chunks) {
      nextIndex = Math.max(nextIndex, (chunk.index ?? -1) + 1);
      if (chunk.block?.type === "tool-call") {
        held.push(chunk);
      } else if (chunk.reason?.kind !== "stop" && chunk.reason?.kind !== "tool-calls") {
        if (chunk.block) said.push(chunk.block);
        // dsh runs nothing of a response that was cut off or has failed.
        if (chunk.type === "finish") yield* held.splice(0);
        yield chunk;
      } else if (held.length > 0) {
        yield* await this.repair(held.splice(0));
        yield chunk;
      } else {
        yield* await this.recover(said, nextIndex, chunk);
      }
    }
    yield* held;
  }

  /** @type {(ends: Chunk[]) => Promise<Chunk[]>} */
  async repair(ends) {
    /** @type {[Chunk[], EarlierCall[]]} */
    const [repaired, earlier] = [[], []];
    for (const end of ends) {
      const call = { tool_use_id: end.block.id, tool_name: end.block.name, tool_input: end.block.arguments };
      const { calls } = await this.ask("PluginStep", { ...call, earlier_calls: asEarlier(earlier) });
      const block = calls?.[0] ? { ...end.block, ...this.adopt(calls[0]) } : end.block;
      earlier.push({ tool_name: block.name, tool_input: block.arguments });
      repaired.push({ ...end, block });
    }
    return repaired;
  }

  /** The last chunks of a response that has no call. @type {(said: Block[], first: number, finish: Chunk) => Promise<Chunk[]>} */
  async recover(said, first, finish) {
    const text = textOf(said);
    const { calls = [] } = await this.ask("PluginStep", { last_assistant_message: text });
    if (calls.length === 0) {
      const has_reasoning = said.some((block) => block.type === "reasoning");
      this.last = { last_assistant_message: text, has_reasoning, stop_reason: "stop" };
      return [finish];
    }
    const blocks = calls.flatMap((call, position) => [
      { type: "block-start", index: first + position, blockType: "tool-call" },
      { type: "block-end", index: first + position, block: this.adopt(call) },
    ]);
    return [...blocks, { ...finish, reason: { kind: "tool-calls" } }];
  }

  /** Why the call must not run, if it must not. @type {(execution: Execution) => Promise<string | undefined>} */
  async begin(execution) {
    const tool = this.context.tools.get(execution.name, this.agent);
    if (!tool) return undefined;
    const call = callOf(execution);
    const subject = { ...call, earlier_calls: asEarlier([...this.running.values()]) };
    const decision = (await this.ask("PreToolUse", subject, tool)).hookSpecificOutput ?? {};
    if (decision.permissionDecisionReason) return decision.permissionDecisionReason;
    this.notes.keep(call.tool_use_id, decision.additionalContext);
    this.running.set(call.tool_use_id, call);
    return undefined;
  }

  /** Reports how a call has ended, and gives the notes that are due. @type {(execution: Execution, result: Result) => Promise<string[]>} */
  async end(execution, { isError, content }) {
    const { callId, rootCallId, name } = execution;
    const [call, text, tool] = [callOf(execution), textOf(content), this.context.tools.get(name, this.agent)];
    let reply;
    if (!this.running.delete(callId)) {
      reply = await this.ask("PostToolBatch", { tool_calls: [{ ...call, tool_response: text }] });
    } else if (isError) {
      reply = await this.ask("PostToolUseFailure", { ...call, error: text }, tool);
    } else {
      // Only that line shows that a command has failed.
      const last = text.trimEnd().split("\n").at(-1) ?? "";
      const tool_response = { digest: digestOf(createHash, content), last_line: last.length <= LONGEST_STATUS ? last : "" };
      reply = await this.ask("PostToolUse", { ...call, tool_response }, tool);
    }
    this.notes.keep(callId, reply.hookSpecificOutput?.additionalContext);
    if (callId === rootCallId) return this.notes.take(callId);
    // The model sees only the result of the script that has made this call.
    for (const note of this.notes.take(callId)) this.notes.keep(rootCallId, note);
    return [];
  }

  async stop() {
    const event = this.agent.session.header.origin === "subagent" ? "SubagentStop" : "Stop";
    const { reason } = await this.ask(event, this.last);
    if (reason) this.agent.steer(messageOf(reason));
  }
}

/** @type {(verdict: Verdict, result: Result, note: string) => Verdict} */
function withNote(verdict, result, note) {
  // Another plugin has blocked the result or given it a new value, and its content is not yet made.
  if (verdict.kind !== "accept" || "value" in verdict) {
    return { ...verdict, additionalContexts: [...(verdict.additionalContexts ?? []), messageOf(note)] };
  }
  return { ...verdict, content: [...(verdict.content ?? result.content), { type: "text", text: `\n${note}` }] };
}

export const name = "toolsplint";
export const inject = ["agents", "tools"];

/** @param {Context} context */
export function apply(context) {
  /** @type {WeakMap<Agent, Session>} */
  const sessions = new WeakMap();
  /** @type {(agent?: Agent) => Session | undefined} */
  const sessionOf = (agent) => {
    if (agent && !sessions.has(agent)) sessions.set(agent, new Session(context, agent));
    return agent && sessions.get(agent);
  };

  context.on("llm/stream", (/** @type {Request} */ request, next) => {
    // A request for a title or a summary has a purpose, and runs no tool.
    const session = request.purpose || !request.tools?.length ? undefined : sessionOf(context.agents.get(request.sessionId));
    return session ? session.respond(request, next()) : next();
  });

  // Never `allow`, which would skip the checks that come after ours.
  context.on("tools/pre-execute", async (/** @type {Execution} */ execution, next) => {
    const reason = await sessionOf(execution.agent)?.begin(execution);
    return reason ? { kind: "deny", reason } : next();
  });

  /** @type {(execution: Execution, result: Result, next: () => Promise<Verdict>) => Promise<Verdict>} */
  const report = async (execution, result, next) => {
    const verdict = await next();
    const notes = (await sessionOf(execution.agent)?.end(execution, result)) ?? [];
    return notes.length > 0 ? withNote(verdict, result, notes.join("\n")) : verdict;
  };
  // It is outermost, since dsh's own listeners cut a long result, or pass over one that has been changed.
  context.on("tools/post-execute", report, { prepend: true });

  context.on("agent/turn-stopping", (/** @type {{agent: Agent}} */ { agent }) => sessionOf(agent)?.stop());
}
