"""A call that the model did not finish never runs, and one that it finished before still does."""

import asyncio
import json

import agents
import anthropic
import boto3
import openai
import pydantic_ai
import pytest
import smolagents
from google import genai
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from mistralai.client import Mistral
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from scenario import CUT, ENDINGS, REFUNDS, WHOLE, completion, ended, events, resent, streamed

from deed import anthropic as deed_anthropic
from deed import bedrock as deed_bedrock
from deed import gemini as deed_gemini
from deed import mistral as deed_mistral
from deed import openai as deed_openai
from deed import openai_agents as deed_agents
from deed import smolagents as deed_smolagents
from deed.langchain import DeedMiddleware
from deed.pydantic_ai import DeedCapability

ASK = {"role": "user", "content": "Settle it."}


def chat_reply(model, reason):
    model.replies = [completion(REFUNDS, reason=reason)]
    client = openai.OpenAI(base_url=model.url, api_key="none")
    return deed_openai, client.chat.completions.create(model="gpt-4o", messages=[ASK])


def responses_reply(model, reason):
    output = [
        {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(args)}
        for id, name, args in REFUNDS
    ]
    model.replies = [{"status": "incomplete", "incomplete_details": {"reason": reason}, "output": output}]
    client = openai.OpenAI(base_url=model.url, api_key="none")
    return deed_openai, client.responses.create(model="gpt-4o", input="Settle it.")


def mistral_reply(model, reason):
    model.replies = [completion(REFUNDS, reason=reason)]
    with Mistral(api_key="none", server_url=model.url) as client:
        return deed_mistral, client.chat.complete(model="mistral", messages=[ASK])


def anthropic_reply(model, reason):
    uses = [{"type": "tool_use", "id": id, "name": name, "input": args} for id, name, args in REFUNDS]
    model.replies = [{"role": "assistant", "content": uses, "stop_reason": reason}]
    client = anthropic.Anthropic(base_url=model.url, api_key="none")
    return deed_anthropic, client.messages.create(model="claude", max_tokens=9, messages=[ASK])


def gemini_reply(model, reason):
    parts = [{"functionCall": {"name": name, "args": args}} for _, name, args in REFUNDS]
    model.replies = [{"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}]}]
    with genai.Client(api_key="none", http_options={"base_url": model.url}) as client:
        return deed_gemini, client.models.generate_content(model="gemini", contents="Settle it.")


def bedrock_reply(model, reason):
    uses = [{"toolUse": {"toolUseId": id, "name": name, "input": args}} for id, name, args in REFUNDS]
    model.replies = [{"output": {"message": {"role": "assistant", "content": uses}}, "stopReason": reason}]
    keys = {"aws_access_key_id": "none", "aws_secret_access_key": "none"}
    client = boto3.client("bedrock-runtime", "us-east-1", endpoint_url=model.url, **keys)
    return deed_bedrock, client.converse(modelId="nova", messages=[])


@pytest.mark.parametrize(
    ("ask", "reason", "ran"),
    [
        (chat_reply, "length", [WHOLE]),
        (chat_reply, "content_filter", []),
        (responses_reply, "max_output_tokens", [WHOLE]),
        (responses_reply, "content_filter", []),
        (mistral_reply, "model_length", [WHOLE]),
        (mistral_reply, "error", []),
        (anthropic_reply, "max_tokens", [WHOLE]),
        (anthropic_reply, "model_context_window_exceeded", [WHOLE]),
        (anthropic_reply, "refusal", []),
        (gemini_reply, "MAX_TOKENS", [WHOLE]),
        (gemini_reply, "SAFETY", []),
        (bedrock_reply, "max_tokens", [WHOLE]),
        (bedrock_reply, "guardrail_intervened", []),
    ],
)
def test_providers(deed, model, shop, ask, reason, ran):
    adapter, reply = ask(model, reason)
    results = adapter.run_tools(deed, reply, shop.tools)
    assert shop.ran == ran
    assert str(results).count("cut off") == len(REFUNDS) - len(ran)
    assert len(list(deed.actions(run=shop.run.id))) == len(ran)


def test_an_anthropic_stream_that_breaks_off(deed, model, shop):
    start = {"role": "assistant", "content": [], "stop_reason": None, "usage": {}}
    use = {"type": "tool_use", "id": "1", "name": "refund", "input": {}}
    model.replies = [
        events(
            {"type": "message_start", "message": start},
            {"type": "content_block_start", "index": 0, "content_block": use},
            {
                "type": "content_block_delta",
                "index": 0,
                "delta": {"type": "input_json_delta", "partial_json": CUT},
            },
        )
    ]
    client = anthropic.Anthropic(base_url=model.url, api_key="none")
    with client.messages.stream(model="claude", max_tokens=9, messages=[ASK]) as stream:
        list(stream)
        reply = stream.current_message_snapshot
    assert "cut off" in str(deed_anthropic.run_tools(deed, reply, shop.tools))
    assert shop.ran == []


@pytest.mark.parametrize(
    ("reason", "ran"),
    [
        ("length", [WHOLE]),
        (None, [WHOLE]),
        ("content_filter", []),
        ("tool_calls", [WHOLE, ("refund", 2, 12)]),
    ],
)
def test_langchain_completes_cut_json(deed, model, shop, reason, ran):
    model.replies = [streamed([REFUNDS[0], ("2", "refund", CUT)], reason), streamed([], "stop")]
    llm = ChatOpenAI(model="gpt-4o", base_url=model.url, api_key="none", streaming=True)
    create_agent(llm, shop.tools, middleware=[DeedMiddleware(deed)]).invoke({"messages": [ASK]})
    assert sorted(shop.ran) == ran


def test_pydantic_ai(deed, model, shop):
    model.replies = [completion(REFUNDS, reason="length"), completion(text="Done.")]
    llm = OpenAIChatModel("gpt-4o", provider=OpenAIProvider(base_url=model.url, api_key="none"))
    asyncio.run(pydantic_ai.Agent(llm, tools=shop.tools, capabilities=[DeedCapability(deed)]).run("Settle."))
    assert shop.ran == [WHOLE]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("reason", "ran"), ENDINGS)
def test_openai_agents_with_arguments_that_the_provider_completed(deed, model, shop, stream, reason, ran):
    async def run():
        if not stream:
            return await agents.Runner.run(agent, "Settle it.")
        return [event async for event in agents.Runner.run_streamed(agent, "Settle it.").stream_events()]

    model.replies = [ended(calls, why, stream) for calls, why in [*resent(reason), ([], "stop")]]
    llm = agents.OpenAIChatCompletionsModel("gpt-4o", openai.AsyncOpenAI(base_url=model.url, api_key="none"))
    tools = deed_agents.guard_tools(deed, [agents.function_tool(shop.tools[0])])
    agent = agents.Agent("Support", model=llm, tools=tools)
    asyncio.run(run())
    assert sorted(shop.ran) == ran


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("reason", "ran"), ENDINGS)
def test_smolagents_with_arguments_that_the_provider_completed(deed, model, shop, stream, reason, ran):
    done = ([("4", "final_answer", {"answer": "Done."})], "tool_calls")
    model.replies = [ended(calls, why, stream) for calls, why in [*resent(reason), done]]
    llm = smolagents.OpenAIModel("gpt-4o", api_base=model.url, api_key="none")
    tools = deed_smolagents.guard_tools(deed, [smolagents.tool(shop.tools[0])])
    smolagents.ToolCallingAgent(tools, llm, stream_outputs=stream, verbosity_level=-1).run("Settle it.")
    assert sorted(shop.ran) == ran


@pytest.mark.parametrize("arguments", ["", '{"payment": 1'])
def test_openai_agents(deed, model, shop, arguments):
    def refund(payment: int = 0):
        shop.ran.append(payment)

    model.replies = [completion([("1", "refund", arguments)], reason="length"), completion(text="Done.")]
    llm = agents.OpenAIChatCompletionsModel("gpt-4o", openai.AsyncOpenAI(base_url=model.url, api_key="none"))
    tools = deed_agents.guard_tools(deed, [agents.function_tool(refund)])
    asyncio.run(agents.Runner.run(agents.Agent("Support", model=llm, tools=tools), "Settle it."))
    assert shop.ran == []


def test_smolagents(deed, model, shop):
    def notify(customer: str) -> str:
        """Notify a customer.

        Args:
            customer: Whom.
        """
        shop.ran.append(customer)
        return "sent"

    model.replies = [
        completion([("1", "notify", '{"customer": "ad')], reason="length"),
        completion([("2", "final_answer", {"answer": "Done."})]),
    ]
    llm = smolagents.OpenAIModel("gpt-4o", api_base=model.url, api_key="none")
    tools = deed_smolagents.guard_tools(deed, [smolagents.tool(notify)])
    smolagents.ToolCallingAgent(tools, llm, verbosity_level=-1).run("Settle it.")
    assert shop.ran == []
    assert "cut off" in json.dumps(model.requests[-1])
