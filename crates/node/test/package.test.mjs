import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { readFromCheckout } from "./common.mjs";

const require = createRequire(import.meta.url);

test("`import` and `require` give the same things", async () => {
  for (const name of ["toolsplint", "toolsplint/ai", "toolsplint/zod"]) {
    const imported = await import(name);
    const required = Object.entries(require(name));
    assert.ok(required.length > 0);
    for (const [key, value] of required) assert.equal(imported[key], value, key);
  }
});

test("nothing runs at installation, and the hook is offered only as a native program", () => {
  const platform = readdirSync("node_modules").find((name) => name.startsWith("toolsplint-"));
  assert.equal(require("toolsplint/package.json").scripts, undefined);
  assert.equal(require(`${platform}/package.json`).scripts, undefined);
  assert.deepEqual(readdirSync("node_modules/.bin"), ["toolsplint"]);
  const input = readFromCheckout("examples/auto-link.json");
  const answer = execFileSync(`node_modules/${platform}/bin/toolsplint-hook`, { input, encoding: "utf8" });
  assert.equal(JSON.parse(answer).hookSpecificOutput.updatedInput.file_path, "/p/notes.md");
});

test("a missing platform package is named, with what to do", (context) => {
  const folder = mkdtempSync(join(tmpdir(), "toolsplint-"));
  context.after(() => rmSync(folder, { recursive: true }));
  cpSync("node_modules/toolsplint", folder, { recursive: true });
  const message = /cannot find toolsplint-\w+-.*\nhint: .*npm install toolsplint-/;
  assert.throws(() => require(folder), message);
  const { status, stderr } = spawnSync("node", [join(folder, "dist/command.js")], { encoding: "utf8" });
  assert.equal(status, 1);
  assert.match(stderr, message);
});

for (const page of ["README.md", "docs/building-an-agent.md", "docs/reference/libraries.md", "crates/node/README.md"]) {
  test(`the examples in ${page} print what their comments say`, () => {
    const blocks = Array.from(readFromCheckout(page).matchAll(/```[jt]s\n(.*?)```/gs), ([, code]) => code);
    const examples = blocks.filter((code) => code.includes("console.log"));
    assert.ok(examples.length > 0);
    for (const input of examples) {
      const printed = execFileSync("node", ["--input-type=module"], { input, encoding: "utf8" });
      const said = Array.from(input.matchAll(/console\.log\(.*\); \/\/ (.*\n)/g), ([, line]) => line);
      assert.equal(printed, said.join(""));
    }
  });
}
