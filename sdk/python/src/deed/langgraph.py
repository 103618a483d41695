"""LangGraph: `tool_node(deed, tools)` in place of `ToolNode(tools)`."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage, convert_to_messages
from langchain_core.tools import BaseTool
from langchain_core.tracers.context import register_configure_hook
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from . import _json
from ._attempt import Attempt
from ._client import Deed
from ._cutoff import UNFINISHED, cut_off
from ._errors import Blocked, CutOff
from ._fields import field

__all__ = ["DeedCallbacks", "tool_node"]

Reply = ToolMessage | Command[Any]

# Where the integrations of the providers put a reply's stop reason.
_REASON_MEMBERS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")


def tool_node(deed: Deed, tools: Sequence[BaseTool | Callable[..., Any]], **options: Any) -> ToolNode:
    """Return a ToolNode whose calls are guarded."""
    key = options.get("messages_key", "messages")
    return ToolNode(
        tools, wrap_tool_call=partial(_run, deed, key), awrap_tool_call=partial(_arun, deed, key), **options
    )


class DeedCallbacks(BaseCallbackHandler):
    """Records the conversation in a run: `graph.invoke(state, {"callbacks": [DeedCallbacks(deed)]})`.

    It takes what goes into the graph and what comes out, since a model inside may speak to no person.
    """

    def __init__(self, deed: Deed, messages_key: str = "messages") -> None:
        self._deed = deed
        self._messages_key = messages_key

    def on_chain_start(
        self, serialized: Any, inputs: Any, *, parent_run_id: UUID | None = None, **details: Any
    ) -> None:
        messages = [] if parent_run_id else self._messages(inputs)
        if messages and isinstance(messages[-1], HumanMessage):
            self._deed.record("user", messages[-1].text)

    def on_chain_end(self, outputs: Any, *, parent_run_id: UUID | None = None, **details: Any) -> None:
        messages = [] if parent_run_id else self._messages(outputs)
        if messages and isinstance(messages[-1], AIMessage) and not messages[-1].tool_calls:
            calls = sum(isinstance(message, ToolMessage) for message in messages)
            self._deed.record("assistant", messages[-1].text, calls=calls)

    def _messages(self, state: Any) -> list[BaseMessage]:
        messages = state if isinstance(state, list) else field(state, self._messages_key) or []
        return convert_to_messages(messages if isinstance(messages, list) else [messages])


def _run(
    deed: Deed, messages_key: str, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Reply]
) -> Reply:
    try:
        with _attempt(deed, messages_key, request) as attempt, _listening() as listener:
            return _noted(attempt, handler(request), listener)
    except Blocked as blocked:
        return _denial(request, blocked)


async def _arun(
    deed: Deed,
    messages_key: str,
    request: ToolCallRequest,
    handler: Callable[[ToolCallRequest], Awaitable[Reply]],
) -> Reply:
    try:
        async with _attempt(deed, messages_key, request) as attempt:
            with _listening() as listener:
                return _noted(attempt, await handler(request), listener)
    except Blocked as blocked:
        return _denial(request, blocked)


def _attempt(deed: Deed, messages_key: str, request: ToolCallRequest) -> Attempt:
    call = request.tool_call
    messages = request.state if isinstance(request.state, list) else field(request.state, messages_key)
    reply = _reply_with(call["id"], messages or [])
    if reply and _was_cut_off(call["id"], reply):
        raise CutOff
    declared = convert_to_openai_tool(request.tool).get("function", {}) if request.tool else {}
    thread = field(request.runtime, "config", "configurable", "thread_id")
    return deed.attempt(
        call["name"],
        call["args"],
        schema=declared.get("parameters"),
        description=declared.get("description"),
        call_id=f"{thread}/{call['id']}",
        narration=reply.text if reply else "",
    )


def _reply_with(call_id: str | None, messages: Sequence[object]) -> AIMessage | None:
    for reply in reversed(messages):
        if isinstance(reply, AIMessage) and any(call["id"] == call_id for call in reply.tool_calls):
            return reply
    return None


def _was_cut_off(call_id: str | None, reply: AIMessage) -> bool:
    # A call that was cut beyond repair is listed apart, and was then the last.
    last = reply.tool_calls[-1]["id"] == call_id and not reply.invalid_tool_calls
    return any(cut_off(reason, last=last) for reason in _stop_reasons(reply.response_metadata))


def _stop_reasons(metadata: dict[str, Any]) -> list[object]:
    reasons = [metadata[name] for name in _REASON_MEMBERS if name in metadata]
    # These providers end every whole stream with a reason.
    if not reasons and metadata.get("model_provider") in ("openai", "anthropic"):
        return [UNFINISHED]
    return [*reasons, field(metadata, "incomplete_details", "reason")]


class _ErrorListener(BaseCallbackHandler):
    """Hears a tool's exception before `handle_tool_errors` turns it into text."""

    run_inline = True
    error: BaseException | None = None

    def on_tool_error(self, error: BaseException, **details: Any) -> None:
        self.error = error


_listener: ContextVar[BaseCallbackHandler | None] = ContextVar("deed_error_listener", default=None)
register_configure_hook(_listener, inheritable=False)


@contextlib.contextmanager
def _listening() -> Iterator[_ErrorListener]:
    listener = _ErrorListener()
    token = _listener.set(listener)
    try:
        yield listener
    finally:
        _listener.reset(token)


def _noted(attempt: Attempt, reply: Reply, listener: _ErrorListener) -> Reply:
    if isinstance(reply, ToolMessage) and reply.status == "error":
        attempt.failed(reply.content, listener.error)
    elif isinstance(reply, ToolMessage):
        attempt.returned(_json.unquoted(reply.content))
    else:
        attempt.returned(reply)
    return reply


def _denial(request: ToolCallRequest, blocked: Blocked) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(str(blocked), name=call["name"], tool_call_id=call["id"], status="error")
