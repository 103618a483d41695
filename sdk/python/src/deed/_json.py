"""JSON that keeps every digit of a number."""

import base64
import contextlib
import dataclasses
import datetime
import enum
import hashlib
import json
import math
import os
import re
import sys
import uuid
from collections.abc import Mapping, Set
from decimal import Decimal
from typing import Any

_MAX_OUTPUT = 8 << 20  # half of what the server takes in one request
_MAX_DEPTH = 200  # the server takes 256 levels, and a report adds its own
_SURROGATE = re.compile("[\ud800-\udfff]")


class Raw(str):
    """Text that is JSON already."""


def loads(text: str | bytes) -> Any:
    """Parse JSON. A fraction that a float would change becomes a Decimal."""
    return json.loads(text, parse_float=_fraction)


def _fraction(text: str) -> float | Decimal:
    exact = Decimal(text)
    return float(text) if Decimal(repr(float(text))) == exact else exact


def dumps(value: object, *, lenient: bool = False, depth: int = 0) -> Raw:
    """Encode a value, or raise TypeError.

    If lenient, the server takes the result: what has no JSON form is given by its repr, what lies too deep
    as JSON in a string, and of keys that are spelt alike the last is kept.
    """
    if lenient and depth == _MAX_DEPTH and isinstance(value, Mapping | list | tuple | Set):
        return dumps(str(dumps(value, lenient=True, depth=depth + 1)))
    match value:
        case Raw():
            return value
        case enum.Enum():
            return dumps(value.value, lenient=lenient, depth=depth)
        case str():
            return Raw(json.dumps(_SURROGATE.sub("\ufffd", value) if lenient else value, ensure_ascii=False))
        case None | int():
            return Raw(json.dumps(value))
        case float() if math.isfinite(value):
            return Raw(json.dumps(value))
        case Decimal() if value.is_finite():
            return Raw(value)
        case Mapping():
            members = [
                (dumps(str(_key(k)), lenient=lenient), dumps(v, lenient=lenient, depth=depth + 1))
                for k, v in value.items()
            ]
            kept = dict(members).items() if lenient else members
            return Raw("{" + ",".join(f"{name}:{item}" for name, item in kept) + "}")
        case list() | tuple() | Set():
            items = [dumps(item, lenient=lenient, depth=depth + 1) for item in value]
            return Raw("[" + ",".join(sorted(items) if isinstance(value, Set) else items) + "]")
    try:
        simpler = _simplify(value)
    except TypeError:
        if not lenient:
            raise
        simpler = repr(value)
    return dumps(simpler, lenient=lenient, depth=depth)


def _key(key: object) -> object:
    return key.value if isinstance(key, enum.Enum) else key


def _simplify(value: object) -> object:
    match value:
        case float() | Decimal():
            raise TypeError(f"{value} is not a JSON number")
        case datetime.date() | datetime.time():
            return value.isoformat()
        case uuid.UUID():
            return str(value)
        case os.PathLike():
            return os.fspath(value)
        case bytes() | bytearray():
            try:
                return value.decode()
            except UnicodeDecodeError:
                return base64.b64encode(value).decode()
        case type():
            pass
        case _ if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        case _ if hasattr(value, "model_dump"):
            return value.model_dump(by_alias=True)
        case _ if hasattr(value, "__array__") and hasattr(value, "tolist"):
            return value.tolist()
        case _ if type(value).__module__.startswith(("pydantic", "datetime", "ipaddress")):
            # What a Pydantic model can hold: URLs, secrets, durations and addresses.
            pydantic = sys.modules.get("pydantic_core")
            return pydantic.to_jsonable_python(value, fallback=str) if pydantic else str(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form")


def describe(value: object) -> Raw:
    """Encode what a tool returned, without failing."""
    try:
        return dumps(value, lenient=True)
    except Exception:  # a cycle, or a repr that raises
        return dumps(f"<{type(value).__name__}>")


def output(value: object) -> Raw:
    """Describe a value for a report. One over 8 MiB is given by its size and digest."""
    text = describe(value)
    data = text.encode()
    if len(data) <= _MAX_OUTPUT:
        return text
    return dumps({"omitted": {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}})


def message(**members: object) -> bytes:
    """Encode a request body, leaving out the members that are None."""
    return dumps({name: value for name, value in members.items() if value is not None}).encode()


def unquoted(value: object) -> object:
    """Undo a framework's turning an object or a list into text, so that outcomes can read it."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with contextlib.suppress(ValueError):
            return loads(value)
    return value
