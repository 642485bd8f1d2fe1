import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { Tools } from "toolsplint";
import { z } from "zod";
import { COMMAND, EDIT_WITH_SPACES, folderWithTabs, readFromCheckout } from "./common.mjs";

const schema = {
  type: "object",
  properties: { path: { type: "string" }, limit: { type: "integer" }, extra: {} },
  required: ["path"],
};
const READ = { name: "read", inputSchema: schema };
const tools = new Tools(READ);

test("the library gives the binary's answers on every reported case", () => {
  const input = readFromCheckout("crates/core/tests/cases/reported.jsonl");
  const cases = input.trimEnd().split("\n");
  const answers = execFileSync(COMMAND, ["repair", "--jsonl"], { input, encoding: "utf8" }).trimEnd().split("\n");
  assert.ok(cases.length > 100);
  assert.equal(answers.length, cases.length);
  for (const [index, line] of cases.entries()) {
    const { id, tools: definitions, call, text } = JSON.parse(line);
    const offered = new Tools(definitions);
    const results = call ? [offered.repair(call.name, call.arguments)] : offered.findCalls(text);
    const answer = JSON.parse(answers[index] ?? "");
    const foundNothing = !call && answer.outcome === "valid";
    const expected = [];
    for (const { outcome, name, output, repairs_applied, note } of foundNothing ? [] : (answer.calls ?? [answer])) {
      expected.push([outcome, name, output, repairs_applied, note]);
    }
    const actual = results.map((each) => [each.outcome, each.name, each.arguments, each.repairs, each.note]);
    assert.deepEqual(actual, expected, id);
  }
});

test("definitions come in each provider's form, parsed or as text", () => {
  const forms = [
    READ,
    { tools: [READ] },
    [{ name: "read", input_schema: schema }],
    [{ type: "function", function: { name: "read", parameters: schema } }],
    [{ type: "function", name: "read", parameters: schema }],
  ];
  const withZod = { name: "read", inputSchema: z.object({ path: z.string(), limit: z.int().optional() }) };
  for (const form of [...forms, ...forms.map((each) => JSON.stringify(each)), withZod]) {
    assert.equal(new Tools(form).repair("read", { path: "a", limit: "3" }).json, '{"path":"a","limit":3}');
  }
});

test("bad definitions and options are errors that say why", () => {
  assert.throws(() => new Tools("{"), /not JSON/);
  assert.throws(() => new Tools([{ name: "read" }]), /no tool has/);
  // @ts-expect-error
  assert.throws(() => new Tools(), /expected tool definitions/);
  assert.throws(() => new Tools(READ, { hints: { raed: {} } }), /there is no tool `raed`/);
  // @ts-expect-error
  assert.throws(() => new Tools(READ, { hints: { read: { path: [] } } }), /`paths`/);
  assert.throws(() => new Tools(READ, { folder: "absent" }), /is not a folder/);
  // @ts-expect-error
  assert.throws(() => new Tools(READ, { on_result() {} }), /unknown option `on_result`/);
});

test("a value that JSON cannot hold is refused, and not dropped or replaced", () => {
  /** @type {unknown[]} */
  const cycle = [];
  cycle.push(cycle, cycle);
  const deep = JSON.parse("[".repeat(3000) + "]".repeat(3000));
  const values = [NaN, -Infinity, [undefined], () => 1, Symbol(), new Map(), new Date(), Buffer.from("a"), cycle, deep];
  for (const extra of [...values, "\ud800"]) {
    const result = tools.repair("read", { path: "a", extra });
    assert.deepEqual([result.outcome, result.arguments, result.json], ["invalid", null, null]);
    assert.match(result.note ?? "", /toolsplint/);
  }
  for (const args of [undefined, null, NaN, Buffer.from("{}"), "[".repeat(100_000)]) {
    assert.equal(tools.repair("read", args).outcome, "invalid");
  }
  // @ts-expect-error
  assert.equal(tools.repair(undefined, "{}").outcome, "invalid");
});

test("half a surrogate pair never runs as U+FFFD", () => {
  const leak = (/** @type {string} */ path) => `<tool_call>{"name":"read","arguments":{"path":"${path}"}}</tool_call>`;
  assert.equal(tools.repair("read", '{"path": "a\ud800"}').outcome, "invalid");
  assert.equal(tools.repair("read\ud800", '{"path": "a"}').outcome, "invalid");
  assert.equal(tools.findCalls(leak("a\ud800"))[0]?.outcome, "invalid");
  assert.deepEqual(tools.findCalls(leak("a😀"))[0]?.arguments, { path: "a😀" });
  assert.deepEqual(tools.findCalls("Done \ud800"), []);
});

test("a space that JSON lacks, after a valid call, does not reach its parser", () => {
  const tools = new Tools({ name: "list", parameters: { type: "object" } });
  for (const space of ["\u00a0", "\f\n", " \u3000"]) {
    const { outcome, json, note } = tools.repair("list", `{"a": 1}${space}`);
    assert.deepEqual({ outcome, json, note }, { outcome: "valid", json: '{"a": 1}', note: null });
  }
});

test("large integers keep their digits in `json`", () => {
  const expected = '{"path":"a","limit":12345678901234567891}';
  assert.equal(tools.repair("read", '{"path": "a", "limit": "12345678901234567891"}').json, expected);
  assert.equal(tools.repair("read", { path: "a", limit: 12345678901234567891n }).json, expected);
});

test("parsed arguments are only read, whichever realm made them", () => {
  const sent = runInNewContext('Object.freeze({ path: "a", limit: null, extra: undefined })');
  assert.deepEqual(tools.repair("read", sent).arguments, { path: "a" });
  assert.equal(new Tools({ type: "function", name: "now" }).repair("now").json, "{}");
});

test("hints apply, and the callback gets each result", () => {
  /** @type {import("toolsplint").Result[]} */
  const seen = [];
  const hinted = new Tools(READ, { hints: { read: { aliases: { path: ["doc"] } } }, onResult: (r) => seen.push(r) });
  const results = [hinted.repair("read", { doc: "a" }), hinted.repair("read", NaN), ...hinted.findCalls("read{}")];
  assert.deepEqual(results[0]?.arguments, { path: "a" });
  assert.equal(results.length, 3);
  assert.deepEqual(seen, results);
});

test("an edit is matched to its file only with a folder", () => {
  const text = z.string();
  const edit = { name: "edit", inputSchema: z.object({ file_path: text, old_string: text, new_string: text }) };
  assert.equal(new Tools(edit).repair("edit", EDIT_WITH_SPACES).outcome, "valid");
  const result = new Tools(edit, { folder: folderWithTabs() }).repair("edit", EDIT_WITH_SPACES);
  assert.equal(result.arguments?.old_string, "\tx = 1\n\treturn x");
});

test("a description that is cut inside an emoji leaves the repairs on", () => {
  const description = "Reads 📄".slice(0, 7);
  const cut = new Tools({ name: "read", description, inputSchema: { ...schema, description } });
  assert.equal(cut.repair("read", { path: "a", limit: "3" }).json, '{"path":"a","limit":3}');
});
