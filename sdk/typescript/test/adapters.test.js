import assert from "node:assert/strict";
import { test } from "node:test";

import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { ChatOpenAI, ChatOpenAICompletions } from "@langchain/openai";
import { Command, MemorySaver, interrupt } from "@langchain/langgraph";
import * as agents from "@openai/agents";
import * as ai from "ai";
import * as deedAi from "deed-sdk/ai";
import * as deedAnthropic from "deed-sdk/anthropic";
import { deedMiddleware } from "deed-sdk/langchain";
import * as deedOpenai from "deed-sdk/openai";
import * as deedAgents from "deed-sdk/openai-agents";
import * as langchain from "langchain";
import OpenAI from "openai";
import { z } from "zod";

import { actionsOf, connect, server, startModel } from "./harness.js";

agents.setTraceProcessors([]); // nothing is exported
// To count the tokens of a stream, LangChain would download a tokenizer.
for (const model of [ChatOpenAI, ChatOpenAICompletions]) model.prototype.getNumTokens = async () => 0;

const ask = { role: "user", content: "Settle it." };
const calls = [
  { id: "call1", name: "refund", input: { payment: "p1", amount: 500 } },
  { id: "call2", name: "close_account", input: { customer: "ada" } },
];
const schemas = {
  refund: z.object({ payment: z.string(), amount: z.number() }),
  close_account: z.object({ customer: z.string() }),
};

function completion(calls, finish_reason = calls ? "tool_calls" : "stop") {
  const tool_calls = calls?.map(({ id, name, input }) => {
    return {
      id,
      type: "function",
      function: { name, arguments: typeof input === "string" ? input : JSON.stringify(input) },
    };
  });
  const message = { role: "assistant", content: calls ? null : "Done.", tool_calls };
  return {
    id: calls ? "first" : "last",
    choices: [{ index: 0, message, finish_reason }],
  };
}

/** Runs an agent with two tools against a scripted model. */
async function settle(t, replies, agent) {
  const deed = connect();
  const model = await startModel(t, replies);
  const ran = [];
  const functions = {
    refund({ payment, amount }) {
      if (amount < 0) throw new Error("a refund is never negative");
      if (payment === "slow")
        return fetch(model.url, { signal: AbortSignal.abort(new DOMException("", "TimeoutError")) });
      if (payment === "down") throw Object.assign(new Error("no luck"), { status: 503 });
      ran.push([payment, amount]);
      return { refund: "re_1" };
    },
    close_account: () => ran.push("closed"),
  };
  const tools = Object.entries(functions).map(([name, execute]) => ({
    name,
    description: name,
    schema: schemas[name],
    execute,
  }));
  const client = { baseURL: model.url, apiKey: "none" };
  const { id, actions } = await deed.run({ task: "Settle a complaint" }, async (run) => {
    await agent({ deed, client, functions, tools });
    return { id: run.id, actions: await actionsOf(run) };
  });
  const { messages } = await deed.request("GET", `/v1/runs/${id}/messages`);
  return { ran, actions, messages, heard: model.heard };
}

/** The refund runs and is recorded, the closure does not, and the model hears of both. */
function testAdapter(name, agent, replies = [completion(calls), completion()]) {
  test(name, async (t) => {
    const { ran, actions, heard } = await settle(t, replies, agent);
    assert.deepEqual(ran, [["p1", 500]]);
    assert.deepEqual(actions.map((a) => [a.tool, a.decision, a.execution, a.arguments, a.output]).sort(), [
      ["close_account", "deny", "none", calls[1].input, undefined],
      ["refund", "allow", "ok", calls[0].input, { refund: "re_1" }],
    ]);
    assert.match(heard, /re_1/);
    assert.match(heard, /Accounts stay open\. \[keep-accounts\]/);
  });
}

async function openaiChat({ deed, client, functions }, options) {
  const { completions } = new OpenAI(client).chat;
  const reply = await completions.create({ model: "gpt-4o", messages: [ask] });
  const results = await deedOpenai.runTools(deed, reply, functions, options);
  const last = await completions.create({ model: "gpt-4o", messages: [ask, reply.choices[0].message, ...results] });
  assert.deepEqual(await deedOpenai.runTools(deed, last, functions), []);
}

async function openaiResponses({ deed, client, functions }) {
  const { responses } = new OpenAI(client);
  const reply = await responses.create({ model: "gpt-4o", input: [ask] });
  const input = await deedOpenai.runTools(deed, reply, functions);
  assert.deepEqual(
    input.map((item) => item.call_id),
    ["call1", "call2"],
  );
  await responses.create({ model: "gpt-4o", previous_response_id: reply.id, input });
}

async function anthropic({ deed, client, functions }) {
  const create = (...messages) => new Anthropic(client).messages.create({ model: "claude", max_tokens: 100, messages });
  const reply = await create(ask);
  const results = await deedAnthropic.runTools(deed, reply, functions);
  assert.deepEqual(
    results[0].content.map((block) => block.is_error),
    [false, true],
  );
  await create(ask, { role: "assistant", content: reply.content }, ...results);
}

function createLangchainAgent({ deed, client, tools }, { streaming, checkpointer } = {}) {
  return langchain.createAgent({
    checkpointer,
    model: new ChatOpenAI({ model: "gpt-4o", apiKey: "none", configuration: client, streaming }),
    tools: tools.map(({ execute, ...about }) => langchain.tool(execute, about)),
    middleware: [deedMiddleware(deed)],
  });
}

function langchainAgent(setup, options) {
  return createLangchainAgent(setup, options).invoke({ messages: [ask] });
}

function vercel({ deed, client, tools }, wrap = (execute) => execute) {
  const entries = tools.map(({ name, schema, execute }) => [
    name,
    ai.tool({ inputSchema: schema, execute: wrap(execute) }),
  ]);
  return ai.generateText({
    model: createOpenAI(client).chat("gpt-4o"),
    tools: deedAi.guardTools(deed, Object.fromEntries(entries)),
    stopWhen: ai.stepCountIs(2),
    onStepFinish: deedAi.recordSteps(deed),
    messages: [ask],
  });
}

function yielding(execute) {
  return async function* (input) {
    yield "working";
    yield execute(input);
  };
}

function openaiAgent({ deed, client, tools }, config = {}, options = {}) {
  const agent = new agents.Agent({
    name: "Support",
    model: new agents.OpenAIChatCompletionsModel(new OpenAI(client), "gpt-4o"),
    tools: deedAgents.guardTools(
      deed,
      tools.map(({ schema, ...rest }) => agents.tool({ parameters: schema, ...rest })),
    ),
  });
  return deedAgents.recordConversation(deed, new agents.Runner(config)).run(agent, "Settle it.", options);
}

testAdapter("OpenAI Chat Completions", openaiChat);
testAdapter("OpenAI Responses", openaiResponses, [
  {
    id: "1",
    output: calls.map(({ id, name, input }) => ({
      type: "function_call",
      call_id: id,
      name,
      arguments: JSON.stringify(input),
    })),
  },
  { id: "2", output: [] },
]);
testAdapter("Anthropic", anthropic, [
  { content: calls.map((call) => ({ type: "tool_use", ...call })) },
  { content: [] },
]);
testAdapter("LangChain", langchainAgent);
testAdapter("Vercel AI", vercel);
testAdapter("Vercel AI, with tools that yield", (setup) => vercel(setup, yielding));
testAdapter(
  "Vercel AI, with a schema that transforms",
  ({ tools: [refund, closure], ...setup }) => {
    const schema = schemas.refund.extend({ amount: z.string().transform(Number) });
    return vercel({ ...setup, tools: [{ ...refund, schema }, closure] });
  },
  [completion([{ ...calls[0], input: { payment: "p1", amount: "500" } }, calls[1]]), completion()],
);
testAdapter("OpenAI Agents", openaiAgent);

for (const [agent, roles] of [
  [openaiChat, ["assistant"]],
  [vercel, ["assistant"]],
  [openaiAgent, ["user", "assistant"]],
  [langchainAgent, ["user", "assistant"]],
]) {
  test(`${agent.name} records the conversation`, async (t) => {
    const last = completion();
    last.choices[0].message.content = "I've refunded you $90.";
    const { messages } = await settle(t, [completion([calls[0]]), last], agent);
    assert.deepEqual(
      messages.map(({ role }) => role),
      roles,
    );
    assert.equal(messages.at(-1).check.findings[0].kind, "wrong_value");
  });
}

test("a reply is checked after the claims before it, and recorded once", async () => {
  const deed = connect();
  const reply = "I've refunded you $90.";
  await deed.run({}, async ({ id }) => {
    assert.equal((await deed.checkReply(reply)).findings[0].kind, "no_call");
    deed.claim({ tool: "refund", arguments: { amount: 90 } });
    await deedAnthropic.runTools(deed, { content: [{ type: "text", text: reply }] }, {});
    assert.equal((await deed.checkReply(reply)).verdict, "supported");
    assert.equal((await deed.request("GET", `/v1/runs/${id}/messages`)).messages.length, 2);
  });
  await assert.rejects(deed.checkReply(reply), /against a run/);
});

for (const agent of [openaiChat, vercel, openaiAgent, langchainAgent]) {
  for (const [input, execution] of [
    [{ payment: "p1", amount: -1 }, "error"],
    [{ payment: "slow", amount: 1 }, "unknown"],
    [{ payment: "down", amount: 1 }, "unknown"],
  ]) {
    test(`${agent.name} reports the failure of ${input.payment} as ${execution}`, async (t) => {
      const replies = [completion([{ id: "call1", name: "refund", input }]), completion()];
      // LangChain passes on an error that comes through a middleware.
      const { actions } = await settle(t, replies, (setup) =>
        agent(setup).catch((error) => assert.equal(agent, langchainAgent, error)),
      );
      assert.deepEqual(
        actions.map((action) => action.execution),
        [execution],
      );
    });
  }
}

const smallRefund = JSON.stringify(calls[0].input);
for (const [way, invoke] of Object.entries({
  "in a runner": (tool, runContext) => agents.invokeFunctionTool({ tool, runContext, input: smallRefund, details: {} }),
  "by itself": (tool, runContext) => tool.invoke(runContext, smallRefund),
})) {
  test(`OpenAI Agents reports a tool's timeoutMs as unknown ${way}`, async (t) => {
    const deed = connect();
    // The time runs out only once the tool has begun, however long its decision takes.
    const timeoutMs = 7;
    let begin;
    const begun = new Promise((resolve) => (begin = resolve));
    const later = globalThis.setTimeout;
    t.mock.method(globalThis, "setTimeout", (fn, ms, ...rest) =>
      later(ms === timeoutMs ? () => begun.then(fn) : fn, ms, ...rest),
    );
    const execute = (_input, _context, { signal }) => {
      begin();
      return new Promise((_resolve, reject) => signal.addEventListener("abort", () => reject(new Error("gave up"))));
    };
    const slow = agents.tool({
      name: "refund",
      description: "refund",
      parameters: schemas.refund,
      execute,
      timeoutMs,
    });
    const [guarded] = deedAgents.guardTools(deed, [slow]);
    let ended;
    const tool = { ...guarded, invoke: (...given) => (ended = guarded.invoke(...given)) };
    const [action] = await deed.run({ task: "Settle a complaint" }, async (run) => {
      await invoke(tool, new agents.RunContext());
      await ended.catch(() => {}); // a runner goes on without it
      return actionsOf(run);
    });
    assert.equal(action.execution, "unknown");
  });
}

// Two refunds, of which the second was to be for 1250.
const refunds = [calls[0], { id: "call2", name: "refund", input: { payment: "p2", amount: 12 } }];
const cutRefunds = [calls[0], { ...refunds[1], input: '{"payment":"p2","amount":12' }];
const whole = ["p1", 500];

function response(reason) {
  const output = refunds.map(({ id, name, input }) => ({
    type: "function_call",
    call_id: id,
    name,
    arguments: JSON.stringify(input),
  }));
  return [{ id: "1", status: "incomplete", incomplete_details: { reason }, output }, { output: [] }];
}

function message(stop_reason) {
  return [{ content: refunds.map((call) => ({ type: "tool_use", ...call })), stop_reason }];
}

async function anthropicOnce({ deed, client, functions }) {
  const reply = await new Anthropic(client).messages.create({ model: "claude", max_tokens: 9, messages: [ask] });
  const results = await deedAnthropic.runTools(deed, reply, functions);
  assert.match(results[0].content.at(-1).content, /cut off/);
}

function streamed(calls, finish_reason) {
  const { id, choices } = completion(calls);
  const tool_calls = choices[0].message.tool_calls?.map((call, index) => ({ ...call, index }));
  const chunks = [{ delta: { ...choices[0].message, tool_calls } }, { delta: {}, finish_reason }];
  return chunks.map((choice) => `data: ${JSON.stringify({ id, choices: [{ index: 0, ...choice }] })}\n\n`).join("");
}

const langchainStreaming = (setup) => langchainAgent(setup, { streaming: true });
const openaiAgentStreaming = async (setup) => (await openaiAgent(setup, {}, { stream: true })).completed;

for (const [agent, reason, replies, expected] of [
  [openaiChat, "length", [completion(refunds, "length"), completion()], [whole]],
  [openaiChat, "content_filter", [completion(refunds, "content_filter"), completion()], []],
  [openaiResponses, "max_output_tokens", response("max_output_tokens"), [whole]],
  [openaiResponses, "content_filter", response("content_filter"), []],
  [anthropicOnce, "max_tokens", message("max_tokens"), [whole]],
  [anthropicOnce, "refusal", message("refusal"), []],
  [anthropicOnce, "no reason", message(null), [whole]],
  [langchainStreaming, "length", [streamed(cutRefunds, "length"), streamed(undefined, "stop")], [whole]],
  [langchainStreaming, "no reason", [streamed(cutRefunds, null), streamed(undefined, "stop")], [whole]],
  [
    langchainStreaming,
    "tool_calls",
    [streamed(refunds, "tool_calls"), streamed(undefined, "stop")],
    [whole, ["p2", 12]],
  ],
  [langchainAgent, "content_filter", [completion(refunds, "content_filter"), completion()], []],
  [vercel, "length", [completion(refunds, "length"), completion()], []],
  [openaiAgent, "length", [completion(cutRefunds, "length"), completion()], [whole]],
  [openaiAgent, "length, with completed arguments", [completion(refunds, "length"), completion()], [whole]],
  [openaiAgentStreaming, "length", [streamed(refunds, "length"), streamed(undefined, "stop")], [whole]],
  [openaiAgent, "tool_calls", [completion(refunds), completion()], [whole, ["p2", 12]]],
]) {
  test(`${agent.name} runs only finished calls after ${reason}`, async (t) => {
    const { ran } = await settle(t, replies, agent);
    assert.deepEqual(ran.sort(), expected);
  });
}

for (const [stopped, expected] of [
  [false, [["allow", "ok"]]],
  [
    true,
    [
      ["allow", "running"],
      ["deny", "none"],
    ],
  ],
]) {
  test(`a LangGraph interrupt resumes its action unless the agent is stopped: ${stopped}`, async (t) => {
    const admin = connect({ key: server.adminKey });
    const checkpointer = new MemorySaver();
    const { actions } = await settle(t, [completion([calls[0]]), completion()], async ({ deed, client, tools }) => {
      const asking = [{ ...tools[0], execute: () => interrupt("Sure?") }];
      const agent = createLangchainAgent({ deed, client, tools: asking }, { checkpointer });
      const thread = { configurable: { thread_id: "1" } };
      await agent.invoke({ messages: [ask] }, thread);
      if (stopped) await admin.request("POST", "/v1/agents/agent/revoke", {});
      await agent.invoke(new Command({ resume: "yes" }), thread);
    }).finally(() => admin.request("POST", "/v1/agents/agent/restore", {}));
    assert.deepEqual(
      actions.map((action) => [action.decision, action.execution]),
      expected,
    );
  });
}

for (const [tracing, everywhere, tracingDisabled] of [
  ["on", false, false],
  ["off for the run", false, true],
  ["off everywhere", true, false],
]) {
  test(`OpenAI Agents reports the error that an errorFunction words, with tracing ${tracing}`, async (t) => {
    agents.setTracingDisabled(everywhere);
    const both = [{ id: "call0", name: "refund", input: { payment: "p1", amount: -1 } }, calls[0]];
    const { actions, heard } = await settle(t, [completion(both), completion()], ({ tools, ...setup }) => {
      const wording = tools.map((tool) => ({ ...tool, errorFunction: () => "No luck." }));
      return openaiAgent({ ...setup, tools: wording }, { tracingDisabled });
    });
    assert.deepEqual(actions.map((a) => [a.execution, a.output]).sort(), [
      ["error", { error: "No luck." }],
      ["ok", { refund: "re_1" }],
    ]);
    assert.match(heard, /No luck/);
  });
}

for (const [name, input, said] of [
  ["constructor", "{}", /there is no tool/],
  ["refund", '{"payment":', /SyntaxError/],
  ["refund", "[1]", /must be a JSON object/],
  ["refund", '{"payment":1,"amount":1}', /Deed denied/],
]) {
  test(`a bad call becomes its result: ${name} ${input}`, async (t) => {
    const tools = [{ type: "function", function: { name: "refund", parameters: z.toJSONSchema(schemas.refund) } }];
    const replies = [completion([{ id: "call1", name, input }]), completion()];
    const { ran, heard } = await settle(t, replies, (setup) => openaiChat(setup, { tools }));
    assert.deepEqual(ran, []);
    assert.match(heard, said);
  });
}

test("long numbers run as they were judged", async (t) => {
  const input = '{"note":"\\"9007199254740993\\\\","payment":9007199254740993,"amount":1.0000000000000000001}';
  const { ran, actions } = await settle(
    t,
    [completion([{ id: "call1", name: "refund", input }]), completion()],
    openaiChat,
  );
  const { note, payment, amount } = actions[0].arguments;
  assert.deepEqual(
    [note, payment, String(amount)],
    ['"9007199254740993\\', 9007199254740993n, "1.0000000000000000001"],
  );
  assert.deepEqual(ran, [[payment, amount]]);
});
