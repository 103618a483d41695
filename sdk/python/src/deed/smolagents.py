"""smolagents: `CodeAgent(guard_tools(deed, tools), model)`, and ToolCallingAgent alike."""

import functools
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

from smolagents import ActionStep, FinalAnswerStep, MultiStepAgent, Tool
from smolagents.utils import Retrying

from . import _json
from ._client import Deed
from ._cutoff import Completion, cut_off, is_partial_object
from ._errors import CutOff
from ._guard import by_name

__all__ = ["guard_tools", "record_conversation"]

Agent = TypeVar("Agent", bound=MultiStepAgent)


def guard_tools(deed: Deed, tools: Iterable[Tool]) -> list[Tool]:
    """Return guarded tools, for agents that run them in this process.

    A denial is raised, so that a CodeAgent's program stops there. The agent shows it to the model.
    """
    _watch_for_cuts()
    return [_GuardedTool(deed, tool) for tool in tools]


# An agent runs a reply's calls in the context in which it asked the model, or in a copy of it.
_latest_reply: ContextVar[Completion] = ContextVar("deed_latest_reply")


@functools.cache
def _watch_for_cuts() -> None:
    """Read each reply where all API models fetch it. They drop a stream's finish_reason at once."""
    fetch = Retrying.__call__

    @functools.wraps(fetch)
    def watching(*args: Any, **kwargs: Any) -> Any:
        reply, completion = fetch(*args, **kwargs), Completion()
        _latest_reply.set(completion)
        if kwargs.get("stream"):
            return _watched(reply, completion)
        completion.add(reply)
        return reply

    Retrying.__call__ = watching  # type: ignore[method-assign]


def _watched(stream: Iterable[Any], completion: Completion) -> Iterator[Any]:
    for chunk in stream:
        completion.add(chunk)
        yield chunk


def record_conversation(deed: Deed, agent: Agent) -> Agent:
    """Have an agent record each task as a user's message, and its answer if that is text. Return it."""
    run = agent.run

    def recording_run(task: str, *args: Any, **kwargs: Any) -> Any:
        deed.record("user", task)  # no callback comes before the first step's calls
        return run(task, *args, **kwargs)

    def answered(step: FinalAnswerStep) -> None:
        if isinstance(step.output, str):
            deed.record("assistant", str(step.output), calls=_calls(agent))

    agent.run = recording_run  # type: ignore[method-assign]
    agent.step_callbacks.register(FinalAnswerStep, answered)
    return agent


def _calls(agent: MultiStepAgent) -> int:
    """Count the calls that the agent remembers. Those inside a CodeAgent's programs do not show."""
    steps = (step for step in agent.memory.steps if isinstance(step, ActionStep))
    names = (call.name for step in steps for call in step.tool_calls or [])
    return sum(name not in ("final_answer", "python_interpreter") for name in names)


class _GuardedTool(Tool):
    skip_forward_signature_validation = True

    def __init__(self, deed: Deed, tool: Tool) -> None:
        self.name, self.description, self.inputs = tool.name, tool.description, tool.inputs
        self.output_type, self.output_schema = tool.output_type, tool.output_schema
        self.is_initialized = True
        self._deed = deed
        self._tool = tool

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        arguments = by_name(self.inputs, args, kwargs)
        if self._is_partial(args) or self._was_cut_off(arguments):
            raise CutOff
        with self._deed.attempt(
            self.name, arguments, schema=self._schema(), description=self.description
        ) as attempt:
            return attempt.returned(self._tool(**arguments))

    def _was_cut_off(self, arguments: dict[str, Any]) -> bool:
        """A tool is not told which call it serves, so it looks for its arguments among the whole ones."""
        reply = _latest_reply.get(Completion())
        calls = [call for call in reply.calls if call.name == self.name]
        whole = [call for call in calls if not cut_off(reply.reason, last=call is reply.calls[-1])]
        return len(whole) < len(calls) and arguments not in (_json.unquoted(call.arguments) for call in whole)

    def _is_partial(self, args: tuple[Any, ...]) -> bool:
        """The library passes arguments that it cannot parse as the value of the first input."""
        if len(args) != 1 or not is_partial_object(args[0]):
            return False
        first_member = args[0].lstrip('{" \n').partition('"')[0]
        return any(name.startswith(first_member) for name in self.inputs)

    def _schema(self) -> dict[str, Any]:
        properties = {name: _property(declared) for name, declared in self.inputs.items()}
        required = [name for name, declared in self.inputs.items() if not declared.get("nullable")]
        return {"type": "object", "properties": properties, "required": required}


def _property(declared: dict[str, Any]) -> dict[str, Any]:
    """Translate an input, which may be nullable or have a type that JSON Schema lacks."""
    kinds = [declared["type"]] if isinstance(declared["type"], str) else list(declared["type"])
    schema = {"description": declared["description"]}
    if {"any", "image", "audio"} & set(kinds):
        return schema
    return schema | {"type": sorted({*kinds, "null"}) if declared.get("nullable") else declared["type"]}
