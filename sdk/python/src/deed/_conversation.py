"""A run's messages. They go behind the reports that wait, so that a reply never overtakes its calls."""

from . import _json
from ._errors import DeedError
from ._http import Transport, path_of
from ._reporter import Report, Reporter
from ._types import ReplyCheck, Role

_GRACE = 5.0


class Conversation:
    def __init__(self, transport: Transport, reporter: Reporter) -> None:
        self._transport = transport
        self._reporter = reporter
        self._last: tuple[tuple[str, Role, str], Report] | None = None

    def record(self, run: str, role: Role, text: str, calls: int) -> None:
        self._reporter.queue(self._report(run, role, text, calls))
        self._reporter.flush(_GRACE)

    def check(self, run: str, text: str) -> ReplyCheck:
        report = self._report(run, "assistant", text, 0)
        if not self._reporter.flush(_GRACE):
            raise DeedError("the reply was not checked, since earlier reports have yet to reach Deed")
        check: ReplyCheck = self._transport.request("POST", report.path, report.body, key=report.key)
        return check

    def moved_on(self) -> None:
        """Note a call, after which the same words are a new message."""
        self._last = None

    def _report(self, run: str, role: Role, text: str, calls: int) -> Report:
        """A message that an adapter has just recorded keeps its key, so checking it adds no second one."""
        last = self._last
        if not last or last[0] != (run, role, text):
            body = _json.message(role=role, text=_json.describe(text), calls=calls or None)
            last = self._last = (run, role, text), Report(path_of("runs", run) + "/messages", body)
        return last[1]
