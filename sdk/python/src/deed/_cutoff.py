"""Finds the calls that a model did not finish writing.

Libraries complete cut JSON, so `{"amount": 12` of `{"amount": 1250}` looks like a whole call. Only
the reason for which the reply ended shows the difference.
"""

import json
import re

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
