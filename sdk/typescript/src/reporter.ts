import { setTimeout as sleep } from "node:timers/promises";

import { Problem } from "./errors.js";
import type { Report, Spool } from "./spool.js";
import { type Transport, timerMs } from "./transport.js";

const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 30_000;
const NEVER_TAKEN = [400, 404, 409, 413, 422]; // a bad key can still be put right

/** Delivers reports exactly once. Its pauses between tries do not keep the process alive. */
export class Reporter {
  readonly #transport: Transport;
  readonly #spool: Spool;
  #delivery?: Promise<void>;
  #again = false;
  #hurry = new AbortController();

  constructor(transport: Transport, spool: Spool) {
    this.#transport = transport;
    this.#spool = spool;
    this.#wake(); // for what an earlier process left
  }

  queue(report: Report): void {
    this.#spool.add(this.#withoutKey(report));
    this.#wake();
  }

  /** Delivers a report now, or else queues it. */
  async send(report: Report): Promise<void> {
    await this.#post(this.#withoutKey(report)).catch(() => this.queue(report));
  }

  async flush(timeoutMs: number): Promise<boolean> {
    this.#hurry.abort();
    const done = new AbortController();
    await Promise.race([this.#delivery, sleep(timerMs(timeoutMs), undefined, { signal: done.signal })]);
    done.abort();
    return this.#delivery === undefined;
  }

  /** Hides the key that a tool may have printed. Every try must send the same body. */
  #withoutKey(report: Report): Report {
    const { key } = this.#transport;
    return key.startsWith("deed_") ? { ...report, body: report.body.replaceAll(key, "[redacted:deed_key]") } : report;
  }

  #post({ path, body, key }: Report): Promise<unknown> {
    return this.#transport.request("POST", path, { body, idempotencyKey: key });
  }

  #wake(): void {
    this.#again = true;
    this.#delivery ??= this.#deliver();
  }

  async #deliver(): Promise<void> {
    while (this.#again) {
      this.#again = false;
      for (let pause = FIRST_BACKOFF_MS; !(await this.#drain());) {
        const { signal } = this.#hurry;
        await sleep(pause, undefined, { ref: false, signal }).catch(() => (this.#hurry = new AbortController()));
        pause = signal.aborted ? FIRST_BACKOFF_MS : Math.min(2 * pause, MAX_BACKOFF_MS);
      }
    }
    this.#delivery = undefined;
  }

  async #drain(): Promise<boolean> {
    for await (const report of this.#spool) {
      try {
        await this.#post(report);
        await this.#spool.remove(report);
      } catch (error) {
        if (!(error instanceof Problem && NEVER_TAKEN.includes(error.status))) {
          await this.#spool.sync();
          return false;
        }
        await this.#spool.setAside(report, error.message);
      }
    }
    return true;
  }
}
