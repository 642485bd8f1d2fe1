// Finds the package that holds this machine's native module and programs.

import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const manifest: { version: string; optionalDependencies: Record<string, string> } = require("../package.json");

/** The path of a file in that package. */
export function nativeFile(file: string): string {
  const name = `toolsplint-${platform()}`;
  if (!(name in manifest.optionalDependencies)) {
    throw new Error(`toolsplint has no build for ${platform()}\nhint: build the command from its source, with Rust`);
  }
  try {
    return join(dirname(require.resolve(`${name}/package.json`)), file);
  } catch (cause) {
    throw new Error(
      `cannot find ${name}, the package with toolsplint's native code for this machine\n` +
        "hint: install again on this machine without `--omit=optional`, " +
        `or run \`npm install ${name}@${manifest.version}\``,
      { cause },
    );
  }
}

function platform(): string {
  const system = `${process.platform}-${process.arch}`;
  if (process.platform !== "linux") return system;
  return `${system}-${isMusl() ? "musl" : "gnu"}`;
}

function isMusl(): boolean {
  try {
    return readFileSync("/proc/self/maps", "latin1").includes("/ld-musl-");
  } catch {
    // The report is slower, and needs no /proc.
    const report = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
    return report.header.glibcVersionRuntime === undefined;
  }
}
