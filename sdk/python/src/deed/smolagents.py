"""smolagents: `CodeAgent(guard_tools(deed, tools), model)`, and ToolCallingAgent alike."""

from collections.abc import Iterable
from typing import Any, TypeVar

from smolagents import ActionStep, FinalAnswerStep, MultiStepAgent, Tool

from ._client import Deed
from ._cutoff import is_partial_object
from ._errors import CutOff
from ._guard import by_name

__all__ = ["guard_tools", "record_conversation"]

Agent = TypeVar("Agent", bound=MultiStepAgent)


def guard_tools(deed: Deed, tools: Iterable[Tool]) -> list[Tool]:
    """Return guarded tools, for agents that run them in this process.

    A denial is raised, so that a CodeAgent's program stops there. The agent shows it to the model.
    """
    return [_GuardedTool(deed, tool) for tool in tools]


def record_conversation(deed: Deed, agent: Agent) -> Agent:
    """Have an agent record each task as a user's message, and its answer if that is text. Return it."""
    run = agent.run

    def recording_run(task: str, *args: Any, **kwargs: Any) -> Any:
        deed.record("user", task)  # no callback comes before the first step's calls
        return run(task, *args, **kwargs)

    def answered(step: FinalAnswerStep) -> None:
        if isinstance(step.output, str):
            deed.record("assistant", str(step.output), calls=_calls(agent))

    agent.run = recording_run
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
        if self._was_cut_off(args):
            raise CutOff
        arguments = by_name(self.inputs, args, kwargs)
        with self._deed.attempt(
            self.name, arguments, schema=self._schema(), description=self.description
        ) as attempt:
            return attempt.returned(self._tool(**arguments))

    def _was_cut_off(self, args: tuple[Any, ...]) -> bool:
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
