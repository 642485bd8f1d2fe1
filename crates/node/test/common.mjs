import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

export const COMMAND = resolve("node_modules/.bin/toolsplint");

/** @param {string} path */
export function readFromCheckout(path) {
  return readFileSync(join(process.env.TOOLSPLINT_CHECKOUT ?? "", path), "utf8");
}

/** A folder whose a.py is indented with tabs. It goes when test.sh ends. */
export function folderWithTabs() {
  const folder = mkdtempSync(resolve("folder-"));
  writeFileSync(join(folder, "a.py"), "def f():\n\tx = 1\n\treturn x\n");
  return folder;
}

export const EDIT_WITH_SPACES = {
  file_path: "a.py",
  old_string: "    x = 1\n    return x",
  new_string: "    x = 2\n    return x",
};
