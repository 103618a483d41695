import asyncio

import agents
import anthropic
import openai
import pydantic_ai
import pytest
import smolagents
from google.genai import types
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from scenario import completion

from deed import DeedError
from deed import anthropic as deed_anthropic
from deed import bedrock as deed_bedrock
from deed import gemini as deed_gemini
from deed import openai as deed_openai
from deed import smolagents as deed_smolagents
from deed.langchain import DeedMiddleware
from deed.langgraph import DeedCallbacks, tool_node
from deed.openai_agents import DeedHooks, guard_tools
from deed.pydantic_ai import DeedCapability

ASK = "Please refund payment 7001."
NARRATION = "I'll refund payment 7002 now."
REPLY = "I've refunded you $90."


def messages(deed, run):
    said = deed.request("GET", f"/v1/runs/{run.id}/messages")["messages"]
    return [(m["role"], m["text"], m.get("check", {}).get("verdict")) for m in said]


def test_a_reply_is_checked_after_the_claims_before_it(deed):
    with deed.run() as run:
        assert deed.check_reply(REPLY)["findings"][0]["kind"] == "no_call"
        deed.claim("refund", {"amount": 90})
        deed.record("assistant", REPLY)
        assert asyncio.run(deed.acheck_reply(REPLY))["verdict"] == "supported"
    assert messages(deed, run) == [("assistant", REPLY, "unsupported"), ("assistant", REPLY, "supported")]
    with pytest.raises(ValueError, match="against a run"):
        deed.check_reply(REPLY)


def test_a_reply_does_not_overtake_a_claim_that_is_stuck(proxy, monkeypatch):
    monkeypatch.setattr("deed._conversation._GRACE", 0.05)
    deed = proxy.deed()
    with deed.run() as run:
        proxy.fault = lambda path, forward: (503, b"{}") if path == "/v1/claims" else forward()
        deed.claim("refund", {"amount": 90})
        with pytest.raises(DeedError, match="not checked"):
            deed.check_reply(REPLY)
        proxy.mend()
    assert messages(deed, run) == []


def langchain(deed, model, tools):
    llm = ChatOpenAI(model="gpt-4o", base_url=model.url, api_key="none")
    return create_agent(llm, tools, middleware=[DeedMiddleware(deed)])


def with_langchain(deed, model, tools):
    langchain(deed, model, tools).invoke({"messages": [("user", ASK)]})


def with_async_langchain(deed, model, tools):
    asyncio.run(langchain(deed, model, tools).ainvoke({"messages": [("user", ASK)]}))


def with_pydantic_ai(deed, model, tools):
    llm = OpenAIChatModel("gpt-4o", provider=OpenAIProvider(base_url=model.url, api_key="none"))
    asyncio.run(pydantic_ai.Agent(llm, tools=tools, capabilities=[DeedCapability(deed)]).run(ASK))


def with_openai_agents(deed, model, tools):
    llm = agents.OpenAIChatCompletionsModel("gpt-4o", openai.AsyncOpenAI(base_url=model.url, api_key="none"))
    agent = agents.Agent("Support", model=llm, tools=guard_tools(deed, map(agents.function_tool, tools)))
    asyncio.run(agents.Runner.run(agent, ASK, hooks=DeedHooks(deed)))


def with_openai(deed, model, tools):
    deed.record("user", ASK)
    create = openai.OpenAI(base_url=model.url, api_key="none").chat.completions.create
    while deed_openai.run_tools(deed, create(model="gpt-4o", messages=[]), tools):
        pass


@pytest.mark.parametrize(
    "agent", [with_langchain, with_async_langchain, with_pydantic_ai, with_openai_agents, with_openai]
)
def test_adapters_record_the_conversation(deed, model, shop, agent):
    call = ("1", "refund", {"payment": 7001, "amount": 500})
    model.replies = [completion([call], NARRATION), completion(text=REPLY)]
    agent(deed, model, shop.tools)
    assert messages(deed, shop.run) == [
        ("user", ASK, None),
        ("assistant", NARRATION, "no_assertion"),
        ("assistant", REPLY, "unsupported"),
    ]
    rules = [reason["rule"] for reason in shop.actions()["refund"]["reasons"]]
    assert rules == ([] if agent is with_openai_agents else ["inconsistent-narration"])


@pytest.mark.parametrize("how", ["invoke", "ainvoke", "stream"])
def test_langgraph_records_what_goes_in_and_comes_out(deed, model, shop, how):
    call = ("1", "refund", {"payment": 7001, "amount": 500})
    model.replies = [completion([call], "One moment."), completion(text=REPLY)]
    llm = ChatOpenAI(model="gpt-4o", base_url=model.url, api_key="none").bind_tools(shop.tools)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [llm.invoke(state["messages"])]})
    graph.add_node("tools", tool_node(deed, shop.tools))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    started = getattr(graph.compile(), how)(
        {"messages": [("user", ASK)]}, {"callbacks": [DeedCallbacks(deed)]}
    )
    asyncio.run(started) if how == "ainvoke" else list(started)
    shop.check_conversation(ASK, REPLY)


@pytest.mark.parametrize("kind", [smolagents.ToolCallingAgent, smolagents.CodeAgent])
def test_smolagents_record_the_task_and_the_answer(deed, model, shop, kind):
    if kind is smolagents.CodeAgent:
        steps = ["refund(7001, 500)", f"final_answer({REPLY!r})"]
        model.replies = [completion(text=f"<code>{step}</code>") for step in steps]
    else:
        calls = [("1", "refund", {"payment": 7001, "amount": 500}), ("2", "final_answer", {"answer": REPLY})]
        model.replies = [completion([call]) for call in calls]
    tools = deed_smolagents.guard_tools(deed.bind(run=shop.run.id), map(smolagents.tool, shop.tools))
    llm = smolagents.OpenAIModel("gpt-4o", api_base=model.url, api_key="none")
    deed_smolagents.record_conversation(deed, kind(tools, llm, verbosity_level=-1)).run(ASK)
    shop.check_conversation(ASK, REPLY)


def test_a_run_that_begins_midway_accuses_nobody(deed, model, shop):
    earlier = completion([("1", "refund", {"payment": 7001, "amount": 9000})])["choices"][0]["message"]
    history = [earlier, {"role": "tool", "tool_call_id": "1", "content": "{}"}, ("user", "Did it work?")]
    model.replies = [completion(text=REPLY)]
    langchain(deed, model, shop.tools).invoke({"messages": history})
    assert messages(deed, shop.run)[-1] == ("assistant", REPLY, "no_assertion")


def test_providers_give_their_words_without_their_reasoning(deed):
    thought = "I have cancelled the order."
    blocks = [
        anthropic.types.ThinkingBlock(type="thinking", thinking=thought, signature=""),
        anthropic.types.TextBlock(type="text", text=REPLY),
    ]
    parts = [{"text": thought, "thought": True}, {"text": REPLY}]
    items = [
        {"type": "reasoning", "content": [{"type": "reasoning_text", "text": thought}]},
        {"type": "message", "content": [{"type": "output_text", "text": REPLY}]},
    ]
    for adapter, reply in [
        (deed_anthropic, {"content": blocks}),
        (deed_bedrock, {"output": {"message": {"content": [{"reasoningContent": {}}, {"text": REPLY}]}}}),
        (deed_gemini, types.GenerateContentResponse(candidates=[{"content": {"parts": parts}}])),
        (deed_openai, {"output": items}),
    ]:
        with deed.run() as run:
            adapter.run_tools(deed, reply, [])
        assert messages(deed, run) == [("assistant", REPLY, "unsupported")]
