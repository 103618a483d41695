import { AsyncLocalStorage } from "node:async_hooks";
import { resolve } from "node:path";

import { Attempt, isAsyncGenerator } from "./attempt.js";
import { Conversation } from "./conversation.js";
import { Held, messageOf } from "./errors.js";
import { describe, isObject, output, stringify } from "./json.js";
import { Pause, isPause } from "./pause.js";
import { petition, readAction } from "./petition.js";
import { Reporter } from "./reporter.js";
import { Spool, defaultFolder, newReport, warn } from "./spool.js";
import { Transport, pathOf } from "./transport.js";
import type { Action, Call, Claim, Plan, ReplyCheck, Role, RunRequest, Statement } from "./types.js";

const LONGEST_WAIT_MS = 60_000;
const GRACE_AT_CLOSE_MS = 5000;

export interface DeedOptions {
  /** Defaults to DEED_URL, or else http://127.0.0.1:7433. */
  url?: string;
  /** An agent key. Defaults to DEED_KEY. */
  key?: string;
  /** How long a held call waits for a person. Defaults to five minutes. */
  waitMs?: number;
  /** How long one request may take, retries included. Defaults to 30 seconds. */
  timeoutMs?: number;
  /** The folder for reports that the server has yet to take. It must serve one agent only. */
  spool?: string;
}

export interface GuardOptions<Args extends unknown[]> extends Pick<Call, "schema" | "description"> {
  /** Says what Deed is shown. By default that is a lone object as it is, and else `{args: [...]}`. */
  arguments?: (...args: Args) => unknown;
}

export interface RecordOptions {
  run?: string;
  /**
   * How many tool calls the conversation has had. If the run holds fewer, as when it began midway, no
   * finding rests on the lack of a call.
   */
  calls?: number;
}

export interface Run {
  id: string;
  /** Replaces the run's plan. */
  revise(plan: Plan): Promise<void>;
}

/** An agent's connection to a Deed server. */
export class Deed {
  readonly #transport: Transport;
  readonly #reporter: Reporter;
  readonly #conversation: Conversation;
  readonly #folder: string;
  readonly #waitMs: number;
  readonly #ambient = new AsyncLocalStorage<Statement>();

  constructor({ url, key, waitMs = 300_000, timeoutMs = 30_000, spool }: DeedOptions = {}) {
    this.#transport = new Transport(url ?? process.env.DEED_URL ?? "", key ?? process.env.DEED_KEY ?? "", timeoutMs);
    this.#folder = resolve(spool ?? defaultFolder(this.#transport.url, this.#transport.key));
    this.#reporter = new Reporter(this.#transport, new Spool(this.#folder, this.#transport.key));
    this.#conversation = new Conversation(this.#transport, this.#reporter);
    this.#waitMs = waitMs;
  }

  /** Makes a function, sync or async, reject with Blocked in place of running unless Deed allows it. */
  guard<Args extends unknown[], T>(
    tool: string,
    fn: (...args: Args) => AsyncGenerator<T>,
    options?: GuardOptions<Args>,
  ): (...args: Args) => AsyncGenerator<T>;
  guard<Args extends unknown[], T>(
    tool: string,
    fn: (...args: Args) => T,
    options?: GuardOptions<Args>,
  ): (...args: Args) => Promise<Awaited<T>>;
  guard(tool: string, fn: (...args: unknown[]) => unknown, options: GuardOptions<unknown[]> = {}): unknown {
    const { arguments: shown = defaultArguments, ...about } = options;
    const perform = (args: unknown[], work: () => unknown): unknown => {
      const call = { tool, arguments: shown(...args), ...about };
      return isAsyncGenerator(fn) ? this.stream(call, work as () => AsyncIterable<unknown>) : this.attempt(call, work);
    };
    return function (this: unknown, ...args: unknown[]) {
      return perform(args, () => fn.apply(this, args));
    };
  }

  /** Does the work if Deed allows the call, and reports the result. Otherwise it rejects with Blocked. */
  async attempt<T>(call: Call, work: (attempt: Attempt) => T): Promise<Awaited<T>> {
    return (await this.#begin(this.#stated(call))).run(work);
  }

  /** Like `attempt`, for work that yields. Deed is asked when the first item is. */
  stream<T>(call: Call, work: () => AsyncIterable<T>): AsyncGenerator<T> {
    return this.#stream(this.#stated(call), work);
  }

  /** Has Deed make a call with its own credentials. The action has the output. */
  call(call: Omit<Call, "schema" | "description" | "callId">): Promise<Action> {
    return petition(this.#transport, this.#reporter, "/v1/calls", this.#stated(call), this.#waitMs);
  }

  /** Reports a call after the fact, exactly once. It never throws, or waits for the network. */
  claim(claim: Claim): void {
    try {
      const said = { arguments: describe(claim.arguments), output: output(claim.output), claim: output(claim.claim) };
      this.#reporter.queue(newReport("/v1/claims", stringify({ ...this.#stated(claim), ...said }, true)));
    } catch (error) {
      warn(`dropped a claim: ${messageOf(error)}`);
    }
  }

  /** Records a reply before it is sent, and tells whether the run's actions bear it out. */
  async checkReply(text: string, { run = this.#ambient.getStore()?.run }: { run?: string } = {}): Promise<ReplyCheck> {
    if (!run) throw new TypeError("a reply is checked against a run: call this inside deed.run()");
    return this.#conversation.check(run, text);
  }

  /** Adds a message to the run's conversation. It never rejects, and outside a run does nothing. */
  async record(role: Role, text: string, options: RecordOptions = {}): Promise<void> {
    const run = options.run ?? this.#ambient.getStore()?.run;
    if (run && text.trim()) await this.#conversation.record(run, role, text, options.calls);
  }

  /** Waits for queued reports to arrive, and tells whether all have. The rest stay on disk. */
  flush(timeoutMs = 10_000): Promise<boolean> {
    return this.#reporter.flush(timeoutMs);
  }

  /**
   * Puts the calls that the work makes in one run, and closes it afterwards. Its holds stay open for a
   * later run. An error aborts the run, which ends them, unless it is a Held or a pause, or comes of one.
   */
  async run<T>(request: RunRequest, work: (run: Run) => T): Promise<Awaited<T>> {
    const task = request.task && describe(request.task); // often a user's words, cut anywhere
    const { id } = await this.request<{ id: string }>("POST", "/v1/runs", { ...request, task });
    const revise = async (plan: Plan): Promise<void> => {
      await this.request("POST", `${pathOf("runs", id)}/plan`, { plan });
    };
    let closing = "{}";
    try {
      return await this.stating({ run: id }, () => work({ id, revise }));
    } catch (error) {
      if (!willResume(error)) closing = '{"aborted":true}';
      throw error;
    } finally {
      // The close goes behind the run's claims in the queue, so that they arrive in an open run.
      this.#reporter.queue(newReport(`${pathOf("runs", id)}/close`, closing));
      await this.flush(GRACE_AT_CLOSE_MS);
    }
  }

  /** Sends a plan, rationale, context or run with the calls that the work makes. */
  stating<T>(statement: Statement, work: () => T): T {
    return this.#ambient.run(this.#stated(statement), work);
  }

  /** Reads an action, waiting up to a minute while it is held, running or pending. */
  action(id: string, { waitMs = 0 }: { waitMs?: number } = {}): Promise<Action> {
    return readAction(this.#transport, id, Math.min(waitMs, LONGEST_WAIT_MS));
  }

  /** Lists actions, newest first, filtered by run, tool, decision, outcome and so on. */
  async *actions(filter: Record<string, string> = {}): AsyncGenerator<Action> {
    for (const query = new URLSearchParams(filter); ;) {
      const page = await this.request<{ actions: Action[]; next?: string }>("GET", `/v1/actions?${query.toString()}`);
      yield* page.actions;
      if (!page.next) return;
      query.set("cursor", page.next);
    }
  }

  /** Sends any request of the HTTP API, and returns the parsed answer. */
  async request<T = unknown>(method: string, path: string, body?: unknown): Promise<T> {
    return this.#transport.request(method, path, { body: body === undefined ? undefined : stringify(body) });
  }

  /** A member left undefined must not take a call out of its run. */
  #stated<T extends Statement>(said: T): T {
    if ("tool" in said) this.#conversation.movedOn();
    const given = Object.entries(said).filter(([, value]) => value !== undefined);
    return { ...this.#ambient.getStore(), ...Object.fromEntries(given) } as T;
  }

  async #begin(call: Call): Promise<Attempt> {
    const pause = new Pause(this.#transport, this.#folder, call);
    const resumed = pause.isKept() ? await pause.resume() : undefined;
    const id = resumed ?? (await petition(this.#transport, this.#reporter, "/v1/actions", call, this.#waitMs)).id;
    return new Attempt(id, this.#reporter, pause, call.signal);
  }

  async *#stream<T>(call: Call, work: () => AsyncIterable<T>): AsyncGenerator<T> {
    yield* (await this.#begin(call)).stream(work);
  }
}

/** Tells whether an error only puts the task off. Frameworks wrap and group what tools throw. */
function willResume(error: unknown): boolean {
  const causes = new Set([error]);
  for (const cause of causes) {
    if (cause instanceof Held || isPause(cause)) return true;
    if (cause instanceof Error) causes.add(cause.cause);
    if (cause instanceof AggregateError) for (const each of cause.errors) causes.add(each);
  }
  return false;
}

function defaultArguments(...args: unknown[]): unknown {
  if (args.length === 0) return {};
  return args.length === 1 && isObject(args[0]) ? args[0] : { args };
}
