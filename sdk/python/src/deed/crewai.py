"""CrewAI: `Agent(..., tools=guard_tools(deed, tools))`."""

import asyncio
import contextlib
import inspect
from collections.abc import Iterable, Iterator
from typing import Any

from crewai.hooks.contexts import StepContext
from crewai.hooks.dispatch import InterceptionPoint, get_scoped_hooks, scoped_hooks
from crewai.tools import BaseTool
from crewai.tools.tool_failure import ToolFailure
from pydantic import PrivateAttr

from ._attempt import Attempt
from ._client import Deed
from ._errors import Blocked
from ._guard import by_name

__all__ = ["guard_tools", "record_conversation"]


def guard_tools(deed: Deed, tools: Iterable[BaseTool]) -> list[BaseTool]:
    """Return guarded tools. Their results are never cached, so that each call is decided."""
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

    hooks = {point: get_scoped_hooks(point) for point in InterceptionPoint}  # a scope hides the outer one
    hooks[InterceptionPoint.PRE_STEP].append(started)
    hooks[InterceptionPoint.POST_STEP].append(answered)
    with scoped_hooks(hooks):
        yield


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
