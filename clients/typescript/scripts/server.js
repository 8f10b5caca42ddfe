// Runs the binary that WHYLEDGER_BIN names, on a data folder of its own.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

// The caller's own settings could point at a real key or witness.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith("WHYLEDGER_")),
);

export class Server {
  #binary = process.env.WHYLEDGER_BIN ?? "";
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #process;
  folder = "";
  url = "";
  /** An admin's token. */
  token = "";

  static async start() {
    const server = new Server();
    if (!server.#binary) throw new Error("set WHYLEDGER_BIN to the path of a built whyledger binary");
    server.folder = mkdtempSync(join(tmpdir(), "whyledger-"));
    server.token = server.run(["token", "create", "--role", "admin"]).trim();
    await server.listen();
    return server;
  }

  /**
   * Runs a command that must succeed, and gives its output.
   * @param {string[]} words
   */
  run(words, input = "") {
    const options = { input, env, stdio: /** @type {const} */ ("pipe"), maxBuffer: Infinity };
    return execFileSync(this.#binary, ["--data", join(this.folder, "data"), ...words], options).toString();
  }

  /** Listens on a free port, which `url` then names. */
  async listen() {
    const words = [
      "--data",
      join(this.folder, "data"),
      "--json",
      "serve",
      "--listen=127.0.0.1:0",
      "--log=error",
    ];
    const child = spawn(this.#binary, words, { env, stdio: ["ignore", "pipe", "inherit"] });
    this.#process = child;
    for await (const line of createInterface(child.stdout)) {
      this.url = JSON.parse(line).url;
      if (this.url) return;
    }
    throw new Error("the server ended before it listened");
  }

  async kill() {
    if (this.#process?.kill("SIGKILL")) await once(this.#process, "exit");
  }

  async remove() {
    await this.kill();
    rmSync(this.folder, { recursive: true });
  }
}
