"""CrewAI: `Agent(..., tools=guard_tools(deed, tools))`."""

import asyncio
import contextlib
import inspect
import re
from collections.abc import Iterable, Iterator
from typing import Any

from crewai import hooks
from crewai.events import LLMCallCompletedEvent, crewai_event_bus
from crewai.hooks.contexts import StepContext
from crewai.hooks.dispatch import InterceptionPoint, get_scoped_hooks, scoped_hooks
from crewai.tools import BaseTool
from crewai.tools.tool_failure import ToolFailure
from pydantic import PrivateAttr

from ._attempt import Attempt
from ._client import Deed
from ._cutoff import cut_off, is_unclosed
from ._errors import Blocked, CutOff
from ._guard import by_name

__all__ = ["guard_tools", "record_conversation"]


def guard_tools(deed: Deed, tools: Iterable[BaseTool]) -> list[BaseTool]:
    """Return guarded tools. Their results are never cached, so that each call is decided."""
    _watch_for_cuts()
    return [_GuardedTool.around(deed, tool) for tool in tools]


@contextlib.contextmanager
def record_conversation(deed: Deed) -> Iterator[None]:
    """Record each task of the crews that a `with` block starts as a user's message, and its answer."""

    def started(step: StepContext) -> None:
        if step.kind == "task":
            deed.record("user", step.task.description)

    def answered(step: StepContext) -> None:
        if step.kind == "task":
            calls = sum(message["role"] == "tool" for message in step.output.messages)
            deed.record("assistant", step.output.raw, calls=calls)

    scope = {point: get_scoped_hooks(point) for point in InterceptionPoint}  # a scope hides the outer one
    scope[InterceptionPoint.PRE_STEP].append(started)
    scope[InterceptionPoint.POST_STEP].append(answered)
    with scoped_hooks(scope):
        yield


# CrewAI repairs cut arguments before a tool sees them, so the cut is looked for in the model's reply.
# A call in text shows it by itself, and has its arguments replaced by this mark.
_CUT = "cut_off_before_the_end"
_TEXT_CALL = re.compile(r"Action\s*\d*\s*Input\s*\d*\s*:(.*)", re.DOTALL)
# A call that a provider has parsed shows it only by the stop reason. These are the agents and tasks whose
# latest reply had such calls and was cut.
_cut_replies: set[tuple[str, str]] = set()


def _watch_for_cuts() -> None:
    if _mark_cut_text not in hooks.get_after_llm_call_hooks():
        hooks.register_after_llm_call_hook(_mark_cut_text)
    if _is_whole not in hooks.get_before_tool_call_hooks():
        hooks.register_before_tool_call_hook(_is_whole)
        hooks.register_after_tool_call_hook(_explain_cut)
        crewai_event_bus.on(LLMCallCompletedEvent)(_note_stop_reason)


def _mark_cut_text(context: hooks.LLMCallHookContext) -> str | None:
    reply = context.response or ""
    call = _TEXT_CALL.search(reply)
    if context.executor is None or call is None or "Final Answer:" in reply or not is_unclosed(call[1]):
        return None
    return f'{reply[: call.start(1)]} {{"{_CUT}": true}}'


def _note_stop_reason(source: Any, event: Any) -> None:
    turn = (event.agent_id or "", event.task_id or "")
    if isinstance(event.response, list) and cut_off(event.finish_reason, last=True):
        _cut_replies.add(turn)
    else:
        _cut_replies.discard(turn)


def _was_cut(context: hooks.ToolCallHookContext) -> bool:
    turn = (str(getattr(context.agent, "id", "")), str(getattr(context.task, "id", "")))
    return _CUT in context.tool_input or turn in _cut_replies


def _is_whole(context: hooks.ToolCallHookContext) -> bool:
    crewai_event_bus.flush(timeout=5)  # events are handled on other threads
    return not _was_cut(context)


def _explain_cut(context: hooks.ToolCallHookContext) -> str | None:
    return str(CutOff()) if _was_cut(context) else None


def _never_cache(arguments: Any = None, result: Any = None) -> bool:
    return False


class _GuardedTool(BaseTool):
    _deed: Deed = PrivateAttr()
    _tool: BaseTool = PrivateAttr()

    @classmethod
    def around(cls, deed: Deed, tool: BaseTool) -> BaseTool:
        fields = {name: getattr(tool, name) for name in BaseTool.model_fields}
        fields["cache_function"] = _never_cache
        guarded = cls(**fields)
        guarded._deed, guarded._tool = deed, tool
        return guarded

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        try:
            with self._attempt(args, kwargs) as attempt:
                output = self._tool._run(*args, **kwargs)
                return _noted(attempt, asyncio.run(output) if inspect.iscoroutine(output) else output)
        except Blocked as blocked:
            return ToolFailure(message=str(blocked))

    async def _arun(self, *args: Any, **kwargs: Any) -> Any:
        try:
            async with self._attempt(args, kwargs) as attempt:
                return _noted(attempt, await self._tool._arun(*args, **kwargs))
        except Blocked as blocked:
            return ToolFailure(message=str(blocked))

    def _attempt(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Attempt:
        fields = self.args_schema.model_fields
        # CrewAI fills in defaults, and the None of `note: str = None` would not fit the schema.
        absent = {
            name for name, field in fields.items() if field.default is None and kwargs.get(name) is None
        }
        arguments = by_name(fields, args, {name: kwargs[name] for name in kwargs if name not in absent})
        # CrewAI passes the fields by their names, whatever their aliases.
        schema = self.args_schema.model_json_schema(by_alias=False)
        return self._deed.attempt(self.name, arguments, schema=schema, description=self.description)


def _noted(attempt: Attempt, output: Any) -> Any:
    if isinstance(output, ToolFailure):
        attempt.failed(output.message)
        return output
    return attempt.returned(output)
