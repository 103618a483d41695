"""LlamaIndex: `FunctionAgent(tools=guard_tools(deed, tools), ...)`."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from llama_index.core.agent.workflow import AgentOutput, BaseWorkflowAgent
from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.instrumentation.event_handlers import BaseEventHandler
from llama_index.core.instrumentation.events import BaseEvent
from llama_index.core.instrumentation.events.llm import LLMChatEndEvent, LLMChatInProgressEvent
from llama_index.core.memory import BaseMemory
from llama_index.core.tools import AsyncBaseTool, BaseTool, FunctionTool, ToolOutput, adapt_to_async_tool
from llama_index.core.workflow import Context
from llama_index_instrumentation import get_dispatcher

from . import _json
from ._attempt import Attempt
from ._client import Deed
from ._cutoff import cut_ids, cut_off, is_partial_object, note_ending
from ._errors import Blocked, CutOff
from ._fields import field
from ._guard import by_name

__all__ = ["guard_tools", "record_conversation"]

Agent = TypeVar("Agent", bound=BaseWorkflowAgent)

_OWN_CONTEXT = "_deed_context"


def guard_tools(deed: Deed, tools: Iterable[BaseTool | Callable[..., Any]]) -> list[Any]:
    """Return guarded tools, from tools of any kind or plain functions."""
    _watch_for_cuts()
    return [
        _GuardedTool(
            deed, adapt_to_async_tool(t) if isinstance(t, BaseTool) else FunctionTool.from_defaults(t)
        )
        for t in tools
    ]


@functools.cache
def _watch_for_cuts() -> None:
    get_dispatcher().add_event_handler(_Endings())


class _Endings(BaseEventHandler):
    """Reads why each reply ended, which an agent does not keep."""

    def handle(self, event: BaseEvent, **kwargs: Any) -> None:
        if not isinstance(event, LLMChatEndEvent | LLMChatInProgressEvent) or event.response is None:
            return
        if reason := _stop_reason(event.response.raw):
            calls = (block for block in event.response.message.blocks if isinstance(block, ToolCallBlock))
            note_ending([call.tool_call_id or "" for call in calls], reason)


# Where providers put the reason, in a whole reply and in an event of a stream.
_REASON_PATHS = (
    ("finish_reason",),
    ("stop_reason",),
    ("delta", "stop_reason"),
    ("stopReason",),
    ("messageStop", "stopReason"),
    ("done_reason",),
    ("incomplete_details", "reason"),
    ("response", "incomplete_details", "reason"),
)


def _stop_reason(raw: object) -> object:
    choice = next(iter(field(raw, "choices") or []), raw)
    return next(filter(None, (field(choice, *path) for path in _REASON_PATHS)), None)


def record_conversation(deed: Deed, agent: Agent) -> Agent:
    """Have an agent record the user's messages and its answers, and return it."""
    take_step, finalize = agent.take_step, agent.finalize

    async def recording_step(ctx: Context, *args: Any, **kwargs: Any) -> AgentOutput:
        if not await ctx.store.get("num_iterations", default=0):
            await deed.arecord("user", await ctx.store.get("user_msg_str", default=""))
        return await take_step(ctx, *args, **kwargs)

    async def recording_finalize(ctx: Context, output: AgentOutput, memory: BaseMemory) -> AgentOutput:
        output = await finalize(ctx, output, memory)
        calls = sum(message.role == "tool" for message in await memory.aget_all())
        await deed.arecord("assistant", output.response.content or "", calls=calls)
        return output

    # An agent has no callback that it waits for, and a message must not overtake a call.
    vars(agent).update(take_step=recording_step, finalize=recording_finalize)
    return agent


class _GuardedTool(FunctionTool):
    """A FunctionTool, since agents hand their workflow's context to no other kind."""

    def __init__(self, deed: Deed, tool: AsyncBaseTool) -> None:
        super().__init__(self.call, tool.metadata, self.acall)
        self.requires_context = True  # it holds the model's reply
        self.ctx_param_name = getattr(tool, "ctx_param_name", None) or _OWN_CONTEXT
        self._deed = deed
        self._tool = tool

    def call(self, *args: Any, **kwargs: Any) -> ToolOutput:
        try:
            with self._attempt(args, kwargs) as attempt:
                return _noted(attempt, self._tool.call(*args, **kwargs))
        except Blocked as blocked:
            return self._denial(blocked)

    async def acall(self, *args: Any, **kwargs: Any) -> ToolOutput:
        context = kwargs.get(self.ctx_param_name or "")
        kwargs.pop(_OWN_CONTEXT, None)
        try:
            if context and await self._was_cut_off(context, self._arguments(args, kwargs)):
                raise CutOff
            async with self._attempt(args, kwargs) as attempt:
                return _noted(attempt, await self._tool.acall(*args, **kwargs))
        except Blocked as blocked:
            return self._denial(blocked)

    async def _was_cut_off(self, context: Context, arguments: dict[str, Any]) -> bool:
        """Look for the call in the model's reply, where its arguments have not been completed."""
        messages = await context.store.get("scratchpad", default=[])
        if not messages:
            return False
        reply, name = messages[-1], self.metadata.get_name()
        reason = reply.additional_kwargs.get("stop_reason") or reply.additional_kwargs.get("finish_reason")
        calls = [block for block in reply.blocks if isinstance(block, ToolCallBlock)]
        whole: list[object] = []
        cut = False
        for call in (call for call in calls if call.tool_name == name):
            ruled_out = (call.tool_call_id or "") in cut_ids or cut_off(reason, last=call is calls[-1])
            if ruled_out or is_partial_object(call.tool_kwargs):
                cut = True
            else:
                whole.append(_json.unquoted(call.tool_kwargs))
        return cut and arguments not in whole

    def _arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        arguments = by_name(self.metadata.get_parameters_dict().get("properties", ()), args, kwargs)
        arguments.pop(self.ctx_param_name or "", None)
        return arguments

    def _attempt(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Attempt:
        return self._deed.attempt(
            self.metadata.get_name(),
            self._arguments(args, kwargs),
            schema=self.metadata.get_parameters_dict(),
            description=self.metadata.description,
        )

    def _denial(self, blocked: Blocked) -> ToolOutput:
        text = str(blocked)
        return ToolOutput(self.metadata.get_name(), text, raw_input={}, raw_output=text, is_error=True)


def _noted(attempt: Attempt, output: ToolOutput) -> ToolOutput:
    if output.is_error:
        attempt.failed(output.exception or output.content)
    else:
        attempt.returned(output.raw_output)
    return output
