"""The OpenAI Agents SDK: `Agent(..., tools=guard_tools(deed, tools))`."""

import copy
import functools
import json
from collections.abc import AsyncIterator, Iterable
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    Model,
    ModelResponse,
    RunContextWrapper,
    RunHooks,
    Tool,
    TResponseInputItem,
)
from agents.tool import (
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext

from ._client import Deed
from ._cutoff import Completion, cut_ids, note_ending
from ._errors import Blocked, CutOff
from ._fields import field, text_of
from .openai import _text

__all__ = ["DeedHooks", "guard_tools"]


class DeedHooks(RunHooks[Any]):
    """Records the conversation in a run: `Runner.run(agent, text, hooks=DeedHooks(deed))`."""

    def __init__(self, deed: Deed) -> None:
        self._deed = deed
        self._calls: dict[int, int] = {}  # before each request in progress, by its context

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[TResponseInputItem],
    ) -> None:
        kinds = (str(field(item, "type")) for item in input_items)
        self._calls[id(context)] = sum(kind.endswith("_call") for kind in kinds)
        if input_items and field(input_items[-1], "role") == "user":
            await self._deed.arecord("user", text_of(field(input_items[-1], "content")))

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        await self._deed.arecord("assistant", _text(response), calls=self._calls.pop(id(context), 0))


def guard_tools(deed: Deed, tools: Iterable[FunctionTool]) -> list[Tool]:
    """Return guarded copies of function tools. Other kinds are refused, not let through unguarded."""
    _watch_for_cuts(Model)
    return [_guarded(deed, tool) for tool in tools]


def _watch_for_cuts(kind: Any) -> None:
    """Read each chat completion's finish_reason, which the library drops before any of its hooks.

    The library itself refuses an incomplete reply of the Responses API.
    """
    for name in ("_fetch_response", "_fetch_chat_response"):
        fetch = vars(kind).get(name)
        if fetch and not hasattr(fetch, "_deed_watches"):
            setattr(kind, name, _watching(fetch))
    for subclass in kind.__subclasses__():
        _watch_for_cuts(subclass)


def _watching(fetch: Any) -> Any:
    @functools.wraps(fetch)
    async def watching(*args: Any, **kwargs: Any) -> Any:
        reply = await fetch(*args, **kwargs)
        if isinstance(reply, tuple):
            return reply[0], _WatchedStream(reply[1])
        _note(Completion(), reply)
        return reply

    vars(watching)["_deed_watches"] = True
    return watching


def _note(completion: Completion, reply: object) -> None:
    completion.add(reply)
    note_ending([call.id for call in completion.calls], completion.reason)


class _WatchedStream:
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    async def __aiter__(self) -> AsyncIterator[Any]:
        completion = Completion()
        async for chunk in self._stream:
            _note(completion, chunk)
            yield chunk


def _guarded(deed: Deed, tool: FunctionTool) -> FunctionTool:
    if not isinstance(tool, FunctionTool):
        raise TypeError(f"only function tools can be guarded, not a {type(tool).__name__}")
    # A tool turns its exceptions into text. This copy raises them, so that they are reported.
    raising = set_function_tool_failure_error_function(copy.copy(tool), None)

    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        try:
            # A stream may break off with no reason given. Its arguments then fail to parse, or are absent.
            absent = not arguments and tool.params_json_schema.get("properties")
            if absent or context.tool_call_id in cut_ids:
                raise CutOff
            parsed = json.loads(arguments or "{}")  # as the tool will
            schema, description = tool.params_json_schema, tool.description
            async with deed.attempt(tool.name, parsed, schema=schema, description=description) as attempt:
                return attempt.returned(await raising.on_invoke_tool(context, arguments))
        except Blocked as blocked:
            return str(blocked)
        except Exception as error:
            text = await maybe_invoke_function_tool_failure_error_function(
                function_tool=tool, context=context, error=error
            )
            if text is None:
                raise
            return text

    guarded = copy.copy(tool)
    guarded.on_invoke_tool = invoke
    return guarded
