"""How a call ends when its tool raises: failed, unknown, or only paused."""

import asyncio
import contextlib
import socket
import urllib.request

import boto3
import botocore.config
import httpx
import openai
import pydantic_ai
import pytest
import requests
import urllib3
from conftest import serving
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from pydantic_ai.models.test import TestModel as ScriptedModel

from deed import Deed
from deed.langgraph import tool_node
from deed.pydantic_ai import DeedCapability


def with_boto3(url):
    keys = {"aws_access_key_id": "none", "aws_secret_access_key": "none"}
    once = botocore.config.Config(retries={"total_max_attempts": 1})
    boto3.client("sqs", "us-east-1", endpoint_url=url, config=once, **keys).list_queues()


CLIENTS = {
    "urllib": lambda url: urllib.request.urlopen(url, b"{}"),
    "urllib3": lambda url: urllib3.request("GET", url, retries=urllib3.Retry(0, status_forcelist=[404, 524])),
    "requests": lambda url: requests.post(url).raise_for_status(),
    "httpx": lambda url: httpx.post(url).raise_for_status(),
    "openai": lambda url: openai.OpenAI(base_url=url, api_key="none", max_retries=0).models.list(),
    "boto3": with_boto3,
}


@pytest.mark.parametrize(("status", "execution"), [(524, "unknown"), (404, "error"), (None, "unknown")])
def test_a_5xx_or_no_answer_is_unknown(deed, shop, status, execution):
    with serving(lambda request, body: status and (status, b"{}")) as url:
        for name, send in CLIENTS.items():
            with contextlib.suppress(Exception), deed.attempt(name, {}):
                send(url)
    assert {tool: a["execution"] for tool, a in shop.actions().items()} == dict.fromkeys(CLIENTS, execution)


def test_a_timeout_is_unknown(deed, shop):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for client in (requests, httpx):
            with contextlib.suppress(Exception), deed.attempt(client.__name__, {}):
                client.post(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=(60, 0.01))
    assert [a["execution"] for a in shop.actions().values()] == ["unknown", "unknown"]


@pytest.mark.parametrize(
    ("text", "execution"),
    [
        ("billing returned 503", "unknown"),
        ("error: 500 is more than the balance", "error"),
        ("server closed the connection unexpectedly", "unknown"),
        ("(2013, 'Lost connection to MySQL server during query')", "unknown"),
        ("HTTP 502 from billing", "unknown"),
        ("cannot refund 500", "error"),
        ("timeout must be positive", "error"),
    ],
)
def test_a_failure_that_is_only_text(deed, shop, text, execution):
    with deed.attempt("noted", {}) as attempt:
        attempt.failed(text)
    with contextlib.suppress(RuntimeError), deed.attempt("raised", {}):
        raise RuntimeError(text)
    assert [a["execution"] for a in shop.actions().values()] == [execution, execution]


@pytest.fixture(params=["sync", "async"])
def invoke(request):
    """Run a graph of one tool node, with a new connection each time, as another process would."""
    saver = InMemorySaver()

    def invoke(deed, tool, given=None, **options):
        graph = StateGraph(MessagesState).add_node("tools", tool_node(deed, [tool], **options))
        compiled = graph.add_edge(START, "tools").compile(checkpointer=saver)
        call = AIMessage("", tool_calls=[{"id": "1", "name": tool.__name__, "args": {}}])
        args = (given or {"messages": [call]}, {"configurable": {"thread_id": "1"}})
        return compiled.invoke(*args) if request.param == "sync" else asyncio.run(compiled.ainvoke(*args))

    return invoke


@pytest.mark.parametrize(("error", "execution"), [(TimeoutError, "unknown"), (ValueError, "error")])
def test_langgraph_hides_an_error_behind_text(deed, shop, invoke, error, execution):
    def notify():
        """Notify."""
        raise error

    invoke(deed, notify, handle_tool_errors="No luck.")
    assert shop.actions()["notify"]["execution"] == execution


def confirm():
    """Ask twice."""
    return [interrupt("Sure?"), interrupt("Really?")]


def test_an_interrupted_call_is_one_action(server, deed, invoke):
    with deed.run() as first:
        invoke(deed, confirm)
        invoke(deed, confirm, Command(resume="yes"))
    assert [a["execution"] for a in deed.actions(run=first.id)] == ["running"]
    later = Deed(server.url, server.key)
    with later.run() as second:
        invoke(later, confirm, Command(resume="quite"))
        assert list(deed.actions(run=second.id)) == []
        (action,) = deed.actions(run=first.id)
        assert (action["execution"], deed.action(action["id"])["output"]) == ("ok", ["yes", "quite"])
        invoke(later, confirm)
        assert len(list(deed.actions(run=second.id))) == 1


@pytest.mark.parametrize("stopped", ["run", "agent"])
def test_a_stopped_agent_does_not_resume(server, deed, shop, invoke, stopped):
    admin = Deed(server.url, server.admin_key)
    invoke(deed, confirm)
    admin.request(
        "POST", f"/v1/runs/{shop.run.id}/revoke" if stopped == "run" else "/v1/agents/agent/revoke", {}
    )
    try:
        state = invoke(deed, confirm, Command(resume="yes"))
    finally:
        admin.request("POST", "/v1/agents/agent/restore", {})
    assert "[revoked]" in state["messages"][-1].content


def test_pydantic_ai_asks_for_approval_inside_a_tool(deed, shop):
    def notify(ctx: pydantic_ai.RunContext):
        if not ctx.tool_call_approved:
            raise pydantic_ai.ApprovalRequired
        return "done"

    agent = pydantic_ai.Agent(
        ScriptedModel(),
        tools=[notify],
        capabilities=[DeedCapability(deed)],
        output_type=[str, pydantic_ai.DeferredToolRequests],
    )
    paused = asyncio.run(agent.run("Settle it."))
    answers = pydantic_ai.DeferredToolResults(approvals={paused.output.approvals[0].tool_call_id: True})
    asyncio.run(agent.run(message_history=paused.all_messages(), deferred_tool_results=answers))
    assert [a["execution"] for a in deed.actions(run=shop.run.id)] == ["ok"]
