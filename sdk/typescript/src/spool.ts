import { createHash, randomUUID } from "node:crypto";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { open, readFile, readdir, rename, unlink } from "node:fs/promises";
import { homedir } from "node:os";
import { join, parse, resolve } from "node:path";

import { messageOf } from "./errors.js";
import { Seals } from "./seal.js";

const MAX_IN_MEMORY = 10_000;
const SEALED = ".sealed";
const PLAIN = ".report"; // as the first release wrote them

/** A POST that has yet to arrive. Its key sorts by age. */
export interface Report {
  key: string;
  path: string;
  body: string;
  /** Set if it was read from disk. */
  file?: string;
}

let latest = 0n;

export function newReport(path: string, body: string): Report {
  const now = BigInt(Date.now()) * 1_000_000n;
  latest = now > latest ? now : latest + 1n;
  return { key: `${String(latest).padStart(20, "0")}-${randomUUID()}`, path, body };
}

export function defaultFolder(url: string, key: string): string {
  const identity = createHash("sha256").update(`${url}\n${key}`).digest("hex").slice(0, 16);
  return join(process.env.DEED_STATE || join(homedir(), ".local", "state", "deed"), identity, "spool");
}

export function warn(message: string): void {
  process.emitWarning(message, "DeedWarning");
}

async function syncFile(path: string, flags: string): Promise<void> {
  try {
    const file = await open(path, flags);
    await file.sync().finally(() => file.close());
  } catch {
    // It was delivered meanwhile, or is a folder on Windows.
  }
}

/** Keeps each report in a file KEY.sealed: the path, a newline and the sealed body, as the Go SDK does. */
export class Spool {
  readonly #folder: string;
  readonly #seals: Seals;
  readonly #inMemory = new Set<Report>();

  constructor(folder: string, apiKey: string) {
    this.#folder = resolve(folder);
    this.#seals = new Seals(apiKey);
  }

  /** Writes at once, so that the report outlives a process.exit on the next line. */
  add(report: Report): void {
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      const content = Buffer.concat([Buffer.from(`${report.path}\n`), this.#seals.seal(report.path, report.body)]);
      writeFileSync(this.#file(report, ".partial"), content, { mode: 0o600 });
      renameSync(this.#file(report, ".partial"), this.#file(report, SEALED));
    } catch (error) {
      const full = this.#inMemory.size >= MAX_IN_MEMORY;
      if (!full) this.#inMemory.add(report);
      warn(`${full ? "dropped a report" : "keeping a report in memory"}: ${messageOf(error)}`);
    }
  }

  /** Makes the waiting reports outlive a power cut. Left until delivery fails, so that add never waits. */
  async sync(): Promise<void> {
    for (const name of await this.#names()) await syncFile(join(this.#folder, name), "r+");
    await syncFile(this.#folder, "r");
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Report> {
    for (const name of await this.#names()) {
      const report = await this.#read(join(this.#folder, name));
      if (report) yield report;
    }
    yield* this.#inMemory;
  }

  async #read(file: string): Promise<Report | undefined> {
    const content = await readFile(file).catch(() => undefined);
    if (!content) return undefined; // another process has delivered it
    const end = content.indexOf("\n");
    const stored = content.subarray(end + 1);
    const report = { key: parse(file).name, path: content.toString("utf8", 0, end), body: "", file };
    try {
      if (!report.path.startsWith("/v1/")) throw new Error("it is not a report");
      const body = file.endsWith(SEALED) ? this.#seals.open(report.path, stored) : stored.toString();
      if (body !== undefined) return { ...report, body };
      warn(`${file} has to wait: it was written under another key; set DEED_OLD_KEY to that key`);
    } catch (error) {
      await this.setAside(report, `it is damaged: ${messageOf(error)}`);
    }
    return undefined;
  }

  async remove(report: Report): Promise<void> {
    this.#inMemory.delete(report);
    if (report.file) await unlink(report.file).catch(() => {}); // if it stays, sending it again changes nothing
  }

  async setAside(report: Report, why: string): Promise<void> {
    const kept = this.#file(report, ".refused");
    warn(`a report cannot be delivered (${why}); ${report.file ? `see ${kept}` : "it is not kept"}`);
    if (report.file) await rename(report.file, kept).catch(() => {});
    await this.remove(report);
  }

  async #names(): Promise<string[]> {
    const names = await readdir(this.#folder).catch(() => []);
    return names.filter((name) => name.endsWith(SEALED) || name.endsWith(PLAIN)).sort();
  }

  #file(report: Report, suffix: string): string {
    return join(this.#folder, report.key + suffix);
  }
}
