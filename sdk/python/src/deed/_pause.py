"""Keeps a call one action when its framework stops it to ask a person, and later starts it again."""

import hashlib
import time
from pathlib import Path

from . import _json
from ._errors import Problem
from ._failures import class_names
from ._http import Transport, path_of
from ._reporter import log, write_private
from ._types import Action

# What LangGraph, Pydantic AI and LlamaIndex raise through a tool that they will call again.
_SIGNALS = frozenset({"GraphInterrupt", "GraphDrained", "ApprovalRequired", "WaitingForEvent"})


def is_pause(error: BaseException) -> bool:
    return bool(class_names(error) & _SIGNALS)


class Pause:
    """The file that names a paused call's action, so that another process can resume it too."""

    def __init__(self, transport: Transport, folder: Path, call: object) -> None:
        self._transport = transport
        self._file = folder / f"{hashlib.sha256(_json.describe(call).encode()).hexdigest()}.paused"

    def keep(self, action_id: str) -> None:
        try:
            write_private(self._file, action_id.encode())
        except OSError as error:
            log.warning("action %s is paused, and will resume as a new one: %s", action_id, error)

    def resume(self) -> Action | None:
        """Return the paused action, once, if what allowed it still stands."""
        try:
            action: Action = self._transport.request("GET", path_of("actions", self._file.read_text()))
            stands = self._stands(action)
            self._file.unlink()  # of two callers, only one gets past this
        except OSError:
            return None
        except Problem as problem:
            if problem.status != 404:
                raise
            return None
        return action if stands else None

    def _stands(self, action: Action) -> bool:
        run = self._transport.request("GET", path_of("runs", action["run"]))
        now = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime())  # times in UTC sort as text
        if run["status"] == "revoked" or run["contract"]["not_after"] < now:
            return False
        return not self._transport.request("GET", "/v1/me").get("revoked")
