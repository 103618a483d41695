// Keeps a call one action when its framework stops it to ask a person, and later starts it again.

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, unlink, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

import { Problem, Undecided, messageOf } from "./errors.js";
import { describe, field } from "./json.js";
import { warn } from "./spool.js";
import { type Transport, pathOf } from "./transport.js";
import type { Action, Call } from "./types.js";

// What LangGraph throws through a tool that it will call again.
const SIGNALS = new Set<unknown>(["GraphInterrupt", "NodeInterrupt", "GraphDrained"]);

export function isPause(error: unknown): boolean {
  return SIGNALS.has(field(error, "name"));
}

function nameOf(call: Call): string {
  const identity = describe([call.callId ?? call.run, call.tool, call.arguments]).text;
  return `${createHash("sha256").update(identity).digest("hex")}.paused`;
}

/** The file that names a paused call's action, so that another process can resume it too. */
export class Pause {
  readonly #transport: Transport;
  readonly #call: Call;
  readonly #file: string;

  constructor(transport: Transport, folder: string, call: Call) {
    this.#transport = transport;
    this.#call = call;
    this.#file = join(folder, nameOf(call));
  }

  /** It does not yield, so that a new call is still judged by its arguments as they were given. */
  isKept(): boolean {
    return existsSync(this.#file);
  }

  async keep(id: string): Promise<void> {
    try {
      await mkdir(dirname(this.#file), { recursive: true, mode: 0o700 });
      await writeFile(this.#file, id, { mode: 0o600 });
    } catch (error) {
      warn(`action ${id} is paused, and will resume as a new one: ${messageOf(error)}`);
    }
  }

  /** Returns the paused action's id, once, if what allowed it still stands. */
  async resume(): Promise<string | undefined> {
    const id = await readFile(this.#file, "utf8").catch(() => "");
    if (!id) return undefined;
    const stands = await this.#stands(id);
    try {
      await unlink(this.#file); // of two callers, only one gets past this
    } catch {
      return undefined;
    }
    const unchanged = nameOf(this.#call) === basename(this.#file);
    return stands && unchanged ? id : undefined;
  }

  async #stands(id: string): Promise<boolean> {
    const get = <T>(path: string): Promise<T> => this.#transport.request<T>("GET", path, {});
    try {
      const action = await get<Action>(pathOf("actions", id));
      const run = await get<{ status: string; contract: { not_after: string } }>(pathOf("runs", action.run));
      if (run.status === "revoked" || Date.parse(run.contract.not_after) <= Date.now()) return false;
      return !(await get<{ revoked?: boolean }>("/v1/me")).revoked;
    } catch (error) {
      if (error instanceof Problem && error.status === 404) return false;
      throw new Undecided(error);
    }
  }
}
