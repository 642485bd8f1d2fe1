// Tells a signal that was sent to our whole process group from one that was sent to us alone.
//
// The system does not say which it was. So an idle shell is kept in the group, where only the first kind reaches it.

import { spawn } from "node:child_process";

/** It prints those of the signals in its arguments that it gets, and ends with its stdin, and so with us. */
const SCRIPT = 'for signal; do trap "echo $signal" "${signal#SIG}"; done; read -r line; exit 0';

export class Witness {
  readonly #signals: string[];
  /** What has been reported, and not yet asked about. */
  readonly #seen = new Set<string>();
  #endShell: () => Promise<string[]>;

  constructor(signals: string[]) {
    this.#signals = signals;
    this.#endShell = startShell(signals);
  }

  /** Whether the whole group has had this signal, since the last time of asking. */
  async hasHad(signal: string): Promise<boolean> {
    // The next is started first, so that no signal falls between the two.
    const endShell = this.#endShell;
    this.#endShell = startShell(this.#signals);
    for (const reported of await endShell()) this.#seen.add(reported);
    return this.#seen.delete(signal);
  }
}

/** Returns the function that ends the shell, and gives the signals that it has had. */
function startShell(signals: string[]): () => Promise<string[]> {
  const shell = spawn("/bin/sh", ["-c", SCRIPT, "sh", ...signals], { env: {}, stdio: ["pipe", "pipe", "ignore"] });
  let printed = "";
  shell.stdout.on("data", (text) => (printed += text));
  const report = new Promise<string[]>((resolve) => {
    // With no shell to be had, every signal counts as ours alone.
    shell.on("error", () => resolve([]));
    // One that came before its trap was set has killed it.
    shell.on("close", (_status, killer) => resolve(killer ? [killer] : printed.split("\n")));
  });
  return () => {
    // It may have been stopped with the group, and only we continued.
    if (shell.pid) shell.kill("SIGCONT");
    shell.stdin.destroy();
    return report;
  };
}
