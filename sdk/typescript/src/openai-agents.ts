import { promiseHooks } from "node:v8";

import {
  type FunctionTool,
  NoopTrace,
  OpenAIChatCompletionsModel,
  type Runner,
  type Tool,
  ToolTimeoutError,
  createCustomSpan,
  getCurrentSpan,
  getCurrentTrace,
  withTraceContext,
} from "@openai/agents";

import { cutOff } from "./cutoff.js";
import type { Deed } from "./deed.js";
import { Blocked, CutOff } from "./errors.js";
import { field } from "./json.js";

/** Has a runner record what the user asks and what its agents answer, whenever it works in a run. */
export function recordConversation(deed: Deed, runner: Runner): Runner {
  runner.on("agent_start", (_context, _agent, input) => {
    const last = input?.at(-1);
    if (!last || !("role" in last) || last.role !== "user") return;
    const parts = typeof last.content === "string" ? [{ text: last.content }] : last.content;
    void deed.record("user", parts.flatMap((part) => ("text" in part ? [part.text] : [])).join("\n"));
  });
  runner.on("agent_end", (_context, _agent, output) => void deed.record("assistant", output));
  return runner;
}

/** Returns guarded copies of function tools. Other kinds are refused, not let through unguarded. */
export function guardTools<Context>(deed: Deed, tools: Tool<Context>[]): Tool<Context>[] {
  watchForCuts();
  return tools.map((tool) => {
    if (tool.type !== "function")
      throw new TypeError(`only function tools can be guarded, and ${tool.name} is not one`);
    const invoke: FunctionTool<Context>["invoke"] = async (context, input, details) => {
      const { name, parameters: schema, description } = tool;
      const call = { tool: name, arguments: parseAsToolWill(input), schema, description, signal: details?.signal };
      try {
        if (details?.toolCall && cutIds.has(details.toolCall.callId)) throw new CutOff();
        return await deed.attempt(call, async (attempt) => {
          const errors: unknown[] = [];
          const { result, caught } = await watch(() => overhear(errors, () => tool.invoke(context, input, details)));
          if (caught && attempt.output === undefined) attempt.failed(result, errors.at(-1)); // unless the tool has said more
          // Outside a runner, a tool keeps its own timeoutMs, and returns a message when that is over.
          const timeout = errors.find((error) => error instanceof ToolTimeoutError);
          if (timeout) attempt.failed(result, timeout);
          return result;
        });
      } catch (error) {
        if (error instanceof Blocked) return error.message;
        throw error;
      }
    };
    return { ...tool, invoke };
  });
}

/** The calls that a model did not finish. A tool is given its call's id, but nothing of the reply. */
const cutIds = new Set<string>();
let watching = false;

/** Reads each chat completion's finish_reason, which the library drops before any of its hooks. */
function watchForCuts(): void {
  if (watching) return;
  watching = true;
  const model = OpenAIChatCompletionsModel.prototype;
  // eslint-disable-next-line @typescript-eslint/unbound-method -- each is called on its model
  const { getResponse, getStreamedResponse } = model;
  model.getResponse = async function (request) {
    const response = await getResponse.call(this, request);
    noteEnding(response.output, finishReason(response.providerData));
    return response;
  };
  model.getStreamedResponse = async function* (request) {
    let reason: unknown;
    for await (const event of getStreamedResponse.call(this, request)) {
      if (event.type === "model") reason = finishReason(event.event) ?? reason;
      if (event.type === "response_done") noteEnding(event.response.output, reason);
      yield event;
    }
  };
}

function finishReason(reply: unknown): unknown {
  return field(reply, "choices", "0", "finish_reason");
}

function noteEnding(output: unknown[], reason: unknown): void {
  const ids = output.map((item) => field(item, "callId")).filter((id) => typeof id === "string");
  for (const [i, id] of ids.entries()) {
    if (cutOff(reason, i === ids.length - 1)) cutIds.add(id);
    else cutIds.delete(id); // some providers use the same ids in each reply
  }
}

/**
 * A tool catches its own errors and returns what its errorFunction says. The only other sign is a mark
 * on the current span, which may be missing, shared or deaf, so the tool runs under a copy.
 */
async function watch(invoke: () => Promise<unknown>): Promise<{ result: unknown; caught: boolean }> {
  const current = getCurrentSpan();
  const span = (current ?? createCustomSpan({ data: { name: "tool" }, disabled: true })).clone();
  const earlier = span.error;
  const result = await withTraceContext({ trace: getCurrentTrace() ?? new NoopTrace(), span }, invoke);
  const mark = span.error === earlier ? null : span.error;
  if (mark) current?.setError(mark);
  return { result, caught: mark?.message.startsWith("Error running tool") ?? false };
}

/**
 * Collects the errors of the promises that `start` makes before it returns. One of them is the promise
 * of the tool's own function, and the library shows its error to nobody but the errorFunction. An error
 * travels outwards, so the last one collected is the one that the library caught.
 */
function overhear<T>(errors: unknown[], start: () => T): T {
  const promises: Promise<unknown>[] = [];
  const stop = promiseHooks.onInit((promise) => promises.push(promise)) as () => void;
  try {
    return start();
  } finally {
    stop();
    for (const promise of promises) promise.catch((error: unknown) => errors.push(error));
  }
}

function parseAsToolWill(input: string): unknown {
  try {
    return JSON.parse(input || "{}");
  } catch {
    return { input };
  }
}
