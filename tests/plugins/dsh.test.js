import assert from "node:assert/strict";
import { test } from "node:test";

import { FAULTS, answering, decision, load } from "./support.js";

const call = (id, input, name = "read") => ({ type: "tool-call", id, name, arguments: input });
const repair = (id, note) => ({ calls: [{ id, name: "read", input: '{"path":"a"}', note }] });
const chunksOf = (kind, blocks) => [...blocks.map((block, index) => ({ type: "block-end", index, block })), { type: "finish", reason: { kind } }];
const result = { isError: false, content: [{ type: "text", text: "a\n[exit code: 3]" }] };

async function start(t, script, header = {}) {
  const { module, asked } = await load(t, "dsh/toolsplint.js", script);
  const [listeners, steered] = [new Map(), []];
  const agent = { session: { header: { id: "s", ...header } }, steer: (message) => steered.push(message.content[0].text) };
  const tools = { get: (name) => (name === "read" ? { name, parameters: {} } : undefined) };
  module.apply({ on: (event, listener) => listeners.set(event, listener), agents: { get: () => agent }, tools });
  const execution = (callId, more) => ({ callId, rootCallId: callId, name: "read", arguments: {}, agent, ...more });
  return {
    asked,
    async respond(kind, blocks, request = {}) {
      const chunks = [];
      for await (const chunk of listeners.get("llm/stream")({ tools: [tools.get("read")], ...request }, () => chunksOf(kind, blocks))) chunks.push(chunk);
      return chunks;
    },
    begin: (id, more) => listeners.get("tools/pre-execute")(execution(id, more), () => ({ kind: "ask" })),
    end: (id, more, verdict = { kind: "accept" }) => listeners.get("tools/post-execute")(execution(id, more), result, () => verdict),
    stop: async () => (await listeners.get("agent/turn-stopping")({ agent }), steered.splice(0)),
  };
}

test("a call is repaired in the stream, is left to dsh's checks, and its notes follow its result", async (t) => {
  const host = await start(t, answering({ "PluginStep 1": repair("1", "one"), "PostToolUse 1": decision({ additionalContext: "more" }) }));
  const chunks = await host.respond("tool-calls", [call("1", "{file: a", "Read"), call("2", "{}")]);
  assert.deepEqual(chunks, chunksOf("tool-calls", [call("1", '{"path":"a"}'), call("2", "{}")]));
  assert.deepEqual([await host.begin("1"), await host.begin("2")], [{ kind: "ask" }, { kind: "ask" }]);
  assert.deepEqual(await host.end("2"), { kind: "accept" });
  assert.deepEqual((await host.end("1")).content, [...result.content, { type: "text", text: "\none\nmore" }]);
  assert.equal(host.asked().at(-1).tool_response.last_line, "[exit code: 3]");
});

test("a response that is cut off, and one for a title, are not shown to the binary", async (t) => {
  const host = await start(t, answering({ "PluginStep 1": repair("1") }));
  const blocks = [call("1", '{"path": "a')];
  assert.deepEqual(await host.respond("max-tokens", blocks), chunksOf("max-tokens", blocks));
  assert.deepEqual(await host.respond("stop", blocks, { purpose: "session-title" }), chunksOf("stop", blocks));
  assert.deepEqual(host.asked(), []);
});

test("a denied call is stopped, and a call to no tool is reported as rejected", async (t) => {
  const host = await start(t, answering({ "PreToolUse 1": decision({ permissionDecisionReason: "No." }) }));
  assert.deepEqual(await host.begin("1"), { kind: "deny", reason: "No." });
  await host.begin("2", { name: "teleport" });
  await host.end("2", { name: "teleport" });
  assert.deepEqual(host.asked().map((payload) => payload.hook_event_name), ["PreToolUse", "PostToolBatch"]);
});

test("the note on a script's call comes with the script's result, and undoes no other plugin's verdict", async (t) => {
  const host = await start(t, answering({ "PreToolUse inner": decision({ additionalContext: "note" }) }));
  await host.begin("inner", { rootCallId: "1" });
  assert.deepEqual(await host.end("inner", { rootCallId: "1" }), { kind: "accept" });
  const { additionalContexts, ...verdict } = await host.end("1", {}, { kind: "block", feedback: [] });
  assert.deepEqual([verdict, additionalContexts[0].content[0].text], [{ kind: "block", feedback: [] }, "note"]);
});

test("a call that came as text is added after it", async (t) => {
  const host = await start(t, answering({ "PluginStep undefined": repair("9") }));
  assert.deepEqual((await host.respond("stop", [{ type: "text", text: "read(a)" }])).slice(1), [
    { type: "block-start", index: 1, blockType: "tool-call" },
    { type: "block-end", index: 1, block: call("9", '{"path":"a"}') },
    { type: "finish", reason: { kind: "tool-calls" } },
  ]);
});

for (const [event, header] of [["Stop", {}], ["SubagentStop", { origin: "subagent", parentSession: "p" }]]) {
  test(`a stalled turn goes on after ${event}, which says how the response ended`, async (t) => {
    const host = await start(t, answering({ [`${event} undefined`]: { reason: "Go on." } }), header);
    await host.respond("stop", [{ type: "reasoning", text: "Hm." }]);
    assert.deepEqual(await host.stop(), ["Go on."]);
    await host.respond("max-tokens", [{ type: "text", text: "Now:" }]);
    await host.stop();
    const stops = host.asked().filter((payload) => payload.hook_event_name === event);
    assert.deepEqual(stops.map((stop) => [stop.has_reasoning, stop.stop_reason]), [[true, "stop"], [false, "none"]]);
    assert.equal(stops[0].parent_id, header.parentSession);
  });
}

for (const [fault, script] of Object.entries(FAULTS)) {
  test(`a call goes on as sent if the answer is ${fault}`, async (t) => {
    const host = await start(t, script);
    const blocks = [call("1", '{"file":"a"}')];
    assert.deepEqual(await host.respond("tool-calls", blocks), chunksOf("tool-calls", blocks));
    assert.deepEqual([await host.begin("1"), await host.end("1"), await host.stop()], [{ kind: "ask" }, { kind: "accept" }, []]);
  });
}
