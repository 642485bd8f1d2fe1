#!/usr/bin/env node
// Runs the native `toolsplint` as if we were not there: the terminal, the signals and the exit status are its own.

import { type ChildProcess, spawn } from "node:child_process";
import { accessSync, constants as access } from "node:fs";
import { constants } from "node:os";
import { nativeFile } from "./platform.js";
import { Witness } from "./witness.js";

const PASSED_ON: NodeJS.Signals[] = ["SIGALRM", "SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2"];

function run(args: string[]): void {
  const isWindows = process.platform === "win32";
  const program = nativeFile(isWindows ? "bin/toolsplint.exe" : "bin/toolsplint");
  // A failed `execve` would abort, with no message of ours.
  accessSync(program, access.X_OK);
  // From 22.15 on, Node.js can make way for the program.
  if (!isWindows && "execve" in process && typeof process.execve === "function") {
    process.execve(program, [program, ...args], process.env);
  }

  // The handlers come first, so that no signal can end us and leave the program behind.
  if (isWindows) {
    // The console tells each of its processes.
    for (const signal of ["SIGINT", "SIGBREAK"]) process.on(signal, () => {});
  } else {
    passSignals((signal) => child.kill(signal));
  }
  const child: ChildProcess = spawn(program, args, { stdio: "inherit" });
  child.on("error", fail);
  child.on("exit", exitLike);
}

/** The program has had what was sent to our whole group, and twice Ctrl-C would mean "quit" to an agent. */
function passSignals(send: (signal: NodeJS.Signals) => void): void {
  const witness = new Witness(PASSED_ON);
  let turn = Promise.resolve();
  for (const signal of PASSED_ON) {
    process.on(signal, () => {
      turn = turn.then(async () => {
        if (!(await witness.hasHad(signal))) send(signal);
      });
    });
  }
}

function exitLike(status: number | null, signal: NodeJS.Signals | null): never {
  if (signal === null) process.exit(status);
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
  // Node.js ignores a few, such as SIGPIPE.
  process.exit(128 + constants.signals[signal]);
}

function fail(error: unknown): never {
  console.error(`error: ${error instanceof Error ? error.message : error}`);
  // Not 2, which a harness would take from a hook as a denial.
  process.exit(1);
}

try {
  run(process.argv.slice(2));
} catch (error) {
  fail(error);
}
