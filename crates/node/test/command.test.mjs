import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { COMMAND, readFromCheckout } from "./common.mjs";

/** An agent that prints each line and signal that it gets, and exits with 7 when its stdin ends. */
const AGENT = `
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1"]) process.on(signal, () => console.log(signal));
  process.stdin.on("data", (text) => process.stdout.write(text)).on("end", () => process.exit(7));
  console.log("ready");`;

const upstream = createServer().listen(0, "127.0.0.1").unref();
await once(upstream, "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (upstream.address());
const RUN = ["run", "--upstream", `http://127.0.0.1:${port}`, "--", "node", "-e"];

test("the command runs the README's example", () => {
  const input = readFromCheckout("examples/auto-link.json");
  const { status, stdout, stderr } = spawnSync(COMMAND, ["hook"], { input, encoding: "utf8" });
  assert.deepEqual([status, stderr], [0, ""]);
  assert.equal(JSON.parse(stdout).hookSpecificOutput.updatedInput.file_path, "/p/notes.md");
});

test("the exit status and stderr are the program's", () => {
  const { status, stderr } = spawnSync(COMMAND, ["--no such $flag"], { encoding: "utf8" });
  assert.equal(status, 2);
  assert.match(stderr, /--no such \$flag/);
});

test("a program that a signal ends is seen to end by it", () => {
  assert.equal(spawnSync(COMMAND, [...RUN, 'process.kill(process.pid, "SIGTERM")']).signal, "SIGTERM");
});

for (const receiver of ["launcher", "whole group"]) {
  test(`an agent gets each signal to the ${receiver} once`, { timeout: 60_000 }, async (context) => {
    const launcher = spawn(COMMAND, [...RUN, AGENT], { detached: true, stdio: ["pipe", "pipe", "ignore"] });
    context.after(() => launcher.stdin.end());
    const lines = createInterface(launcher.stdout)[Symbol.asyncIterator]();
    const nextLine = async () => (await lines.next()).value;
    assert.equal(await nextLine(), "ready");
    assert.ok(launcher.pid);
    for (const signal of ["SIGINT", "SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1"]) {
      process.kill(receiver === "launcher" ? launcher.pid : -launcher.pid, signal);
      assert.equal(await nextLine(), signal);
      // Time for a second copy to arrive, if one was sent.
      await setTimeout(200);
      launcher.stdin.write("typed\n");
      assert.equal(await nextLine(), "typed");
    }
    launcher.stdin.end();
    assert.deepEqual(await once(launcher, "exit"), [7, null]);
  });
}
