"""Finds the calls that a model did not finish writing.

Libraries complete cut JSON, so `{"amount": 12` of `{"amount": 1250}` looks like a whole call. Only
the reason for which the reply ended shows the difference.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ._fields import field

UNFINISHED = "incomplete"
"""The reason to give for a stream that ended without one."""

# The model ran out of room or was disconnected, which harms only what it wrote last.
_STOPPED_EARLY = frozenset(
    {
        UNFINISHED,
        "in_progress",
        "interrupted",
        "length",
        "max_output_tokens",
        "max_tokens",
        "model_context_window_exceeded",
        "model_length",
    }
)
# The provider withdrew the reply, or failed while writing it.
_WITHDRAWN = frozenset(
    {
        "blocklist",
        "cancelled",
        "content_filter",
        "content_filtered",
        "error",
        "failed",
        "guardrail_intervened",
        "malformed_function_call",
        "malformed_model_output",
        "malformed_tool_use",
        "prohibited_content",
        "recitation",
        "refusal",
        "safety",
        "schema_enforcement_failed",
        "spii",
        "unexpected_tool_call",
    }
)


def cut_off(reason: object, *, last: bool) -> bool:
    """Tell whether a reply's stop reason, in any provider's words, rules out one of its calls."""
    word = str(getattr(reason, "value", reason)).lower()
    return word in _WITHDRAWN or (last and word in _STOPPED_EARLY)


# Some frameworks give a tool its call's id, but nothing of the reply that the call was in.
cut_ids: set[str] = set()


def note_ending(ids: Sequence[str], reason: object) -> None:
    """Bring `cut_ids` up to date with a reply's calls. Some providers use the same ids in each reply."""
    cut_ids.difference_update(ids)
    cut_ids.update(id for n, id in enumerate(ids, 1) if cut_off(reason, last=n == len(ids)))


@dataclass
class Call:
    id: str = ""
    name: str = ""
    arguments: str = ""


class Completion:
    """The calls and the stop reason of a reply in the format of Chat Completions, whole or in chunks."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.reason: object = None
        self._by_index: dict[object, Call] = {}

    def add(self, reply: object) -> None:
        choice = next(iter(field(reply, "choices") or []), None)
        self.reason = field(choice, "finish_reason") or self.reason
        for part in field(choice, "message", "tool_calls") or field(choice, "delta", "tool_calls") or []:
            id, index = field(part, "id"), field(part, "index")
            call = self._by_index.get(index)
            if call is None or (id and id != call.id):
                call = self._by_index[index] = Call(id or "")
                self.calls.append(call)
            call.name = field(part, "function", "name") or call.name
            arguments = field(part, "function", "arguments") or ""
            call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)


def is_partial_object(arguments: object) -> bool:
    """Tell whether arguments are the text of a JSON object that does not end."""
    if not (isinstance(arguments, str) and arguments.lstrip().startswith("{")):
        return False
    try:
        json.loads(arguments, strict=False)
    except ValueError:
        return True
    return False


_QUOTED_OR_BRACE = re.compile(r""""(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|[{}]""", re.DOTALL)


def is_unclosed(text: str) -> bool:
    """Tell whether the first object in a text, in JSON or as Python writes it, lacks its end."""
    _, opened, rest = text.partition("{")
    depth = len(opened)
    for token in _QUOTED_OR_BRACE.findall(rest):
        depth += (token == "{") - (token == "}")
        if depth == 0:
            break
    return depth > 0
