import contextlib
import copy
import functools
import inspect
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, overload
from urllib.parse import urlencode

from . import _json
from ._attempt import Attempt, Petition, read_action
from ._conversation import Conversation
from ._errors import Held
from ._guard import guarded, name_of
from ._http import Transport, in_thread, path_of
from ._pause import Pause, is_pause
from ._reporter import Report, Reporter, default_folder, log
from ._types import Action, Plan, ReplyCheck, Role, Statement, Status

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
R = TypeVar("R")

_LONGEST_WAIT = 60.0
_GRACE_AT_CLOSE = 5.0


class Deed:
    """An agent's connection to a Deed server. It is safe to share between threads and tasks.

    Args:
        url: The server. Defaults to DEED_URL, or else http://127.0.0.1:7433.
        key: An agent key. Defaults to DEED_KEY.
        wait: Seconds that a held call waits for a person.
        timeout: Seconds that one request may take, retries included.
        spool: The folder for reports that the server has yet to take. It must serve one agent only.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        wait: float = 300,
        timeout: float = 30,
        spool: str | os.PathLike[str] | None = None,
    ) -> None:
        self._transport = Transport(
            url or os.environ.get("DEED_URL", ""), key or os.environ.get("DEED_KEY", ""), timeout
        )
        self._wait = wait
        self._folder = (Path(spool) if spool else default_folder(self._transport)).absolute()
        self._reporter = Reporter(self._transport, self._folder)
        self._conversation = Conversation(self._transport, self._reporter)
        self._ambient: ContextVar[Statement | None] = ContextVar("deed_statement", default=None)
        self._bound: Statement = {}

    def __deepcopy__(self, memo: object) -> "Deed":
        return self  # frameworks copy the tools that hold it

    @overload
    def guard(
        self, function: Callable[P, R], /, *, tool: str | None = None, ignore: Collection[str] = ()
    ) -> Callable[P, R]: ...

    @overload
    def guard(
        self, /, *, tool: str | None = None, ignore: Collection[str] = ()
    ) -> Callable[[Callable[P, R]], Callable[P, R]]: ...

    def guard(
        self,
        function: Callable[..., Any] | None = None,
        /,
        *,
        tool: str | None = None,
        ignore: Collection[str] = (),
    ) -> Callable[..., Any]:
        """Make a function, sync or async, raise Blocked in place of running unless Deed allows it.

        Args:
            tool: The tool's name in rules. Defaults to the function's.
            ignore: Parameters that Deed is not shown, such as a database connection.
        """
        if function is None:
            return functools.partial(self.guard, tool=tool, ignore=ignore)
        attempt = functools.partial(
            self.attempt, tool or name_of(function), description=inspect.getdoc(function)
        )
        return guarded(function, attempt, {ignore} if isinstance(ignore, str) else ignore)

    def attempt(
        self,
        tool: str,
        arguments: object,
        *,
        schema: Mapping[str, Any] | None = None,
        description: str | None = None,
        call_id: str | None = None,
        **statement: "Unpack[Statement]",
    ) -> Attempt:
        """Guard a block: `with deed.attempt("refund", arguments) as attempt: ...`.

        Args:
            call_id: The framework's id of the call, by which a paused call is known when it resumes.
                Without one it is known by its run, tool and arguments.
        """
        request = self._request(tool, arguments, statement) | {"schema": schema, "description": description}
        pause = Pause(self._transport, self._folder, [call_id or request.get("run"), tool, arguments])
        petition = Petition(self._transport, self._reporter, "/v1/actions", request, self._wait, pause)
        return Attempt(petition, self._reporter)

    def call(self, tool: str, arguments: object, **statement: "Unpack[Statement]") -> Action:
        """Have Deed make a call with its own credentials. The action has the output."""
        return self._call(tool, arguments, statement).allowed()

    async def acall(self, tool: str, arguments: object, **statement: "Unpack[Statement]") -> Action:
        """Like `call`."""
        return await self._call(tool, arguments, statement).aallowed()

    def claim(
        self,
        tool: str,
        arguments: object,
        *,
        status: Status = "ok",
        output: object = None,
        claim: object = None,
        **statement: "Unpack[Statement]",
    ) -> None:
        """Report a call after the fact, exactly once. It never raises, or waits for the network."""
        try:
            stated = self._request(tool, _json.describe(arguments), statement)
            request = {name: _json.describe(value) for name, value in stated.items() if value is not None}
            said = {"output": output, "claim": claim}
            request |= {name: _json.output(value) for name, value in said.items() if value is not None}
            self._reporter.queue(Report("/v1/claims", _json.message(**request, status=status)))
        except Exception:
            log.exception("dropped a claim about %s", tool)

    def check_reply(self, text: str, *, run: str | None = None) -> ReplyCheck:
        """Record a reply before it is sent, and tell whether the run's actions bear it out.

        Args:
            run: Defaults to the run that the caller is in.
        """
        run = run or self._statement({}).get("run")
        if not run:
            raise ValueError("a reply is checked against a run: call this inside `with deed.run()`")
        return self._conversation.check(run, text)

    async def acheck_reply(self, text: str, *, run: str | None = None) -> ReplyCheck:
        """Like `check_reply`."""
        run = run or self._statement({}).get("run")
        return await in_thread(lambda: self.check_reply(text, run=run))

    def record(self, role: Role, text: str, *, run: str | None = None, calls: int = 0) -> None:
        """Add a message to the run's conversation. It never raises, and outside a run does nothing.

        Args:
            calls: How many tool calls the conversation has had. If the run holds fewer, as when it began
                midway, no finding rests on the lack of a call.
        """
        run = run or self._statement({}).get("run")
        if run and text.strip():
            self._conversation.record(run, role, text, calls)

    async def arecord(self, role: Role, text: str, *, run: str | None = None, calls: int = 0) -> None:
        """Like `record`."""
        run = run or self._statement({}).get("run")
        if run and text.strip():
            await in_thread(lambda: self.record(role, text, run=run, calls=calls))

    def flush(self, timeout: float = 10) -> bool:
        """Wait for queued reports to arrive, and tell whether all have. The rest stay on disk."""
        return self._reporter.flush(timeout)

    def run(
        self,
        task: str | None = None,
        *,
        plan: Plan | None = None,
        tools: Sequence[str] | None = None,
        subject: str | None = None,
    ) -> "Run":
        """Put the calls of a `with` or `async with` block in one run, narrowed to `tools` if given."""
        task = task and _json.describe(task)  # often a user's words, cut anywhere
        return Run(self, _json.message(task=task, plan=plan, tools=tools, subject=subject))

    @contextlib.contextmanager
    def stating(self, **statement: "Unpack[Statement]") -> Iterator[None]:
        """Send a plan, rationale, context or run with the calls that a `with` block makes."""
        token = self._ambient.set(self._statement(statement))
        try:
            yield
        finally:
            self._ambient.reset(token)

    def bind(self, **statement: "Unpack[Statement]") -> "Deed":
        """Return a connection that sends the statement with every call, from whichever thread."""
        bound = copy.copy(self)
        bound._bound = self._bound | statement
        return bound

    def action(self, action_id: str, *, wait: float = 0) -> Action:
        """Read an action, waiting up to a minute while it is held, running or pending."""
        return read_action(self._transport, action_id, min(wait, _LONGEST_WAIT))

    def actions(self, **filters: str) -> Iterator[Action]:
        """List actions, newest first, filtered by run, tool, decision, outcome and so on."""
        while True:
            page = self.request("GET", f"/v1/actions?{urlencode(filters)}")
            yield from page["actions"]
            if not page.get("next"):
                return
            filters["cursor"] = page["next"]

    def request(self, method: str, path: str, body: object = None) -> Any:
        """Send any request of the HTTP API, and return the parsed answer."""
        return self._transport.request(method, path, None if body is None else _json.dumps(body).encode())

    def _statement(self, statement: Statement) -> Statement:
        return (self._ambient.get() or Statement()) | self._bound | statement

    def _request(self, tool: str, arguments: object, statement: Statement) -> dict[str, object]:
        self._conversation.moved_on()
        return {"tool": tool, "arguments": arguments, **self._statement(statement)}

    def _call(self, tool: str, arguments: object, statement: Statement) -> Petition:
        request = self._request(tool, arguments, statement)
        return Petition(self._transport, self._reporter, "/v1/calls", request, self._wait)


class Run:
    """One task under one contract. Entering opens it, and leaving closes it.

    Its holds stay open for a later run. Leaving by an exception aborts the run, which ends them,
    unless the exception is a Held or a pause, or comes of one.
    """

    id: str

    def __init__(self, deed: Deed, request: bytes) -> None:
        self._deed = deed
        self._request = request
        self._scope = contextlib.ExitStack()

    def revise(self, plan: Plan) -> None:
        """Replace the run's plan."""
        self._deed.request("POST", path_of("runs", self.id) + "/plan", {"plan": plan})

    def __enter__(self) -> "Run":
        self._open()
        self._scope.enter_context(self._deed.stating(run=self.id))
        return self

    async def __aenter__(self) -> "Run":
        await in_thread(self._open)
        self._scope.enter_context(self._deed.stating(run=self.id))
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._scope.close()
        self._close(error)

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._scope.close()
        await in_thread(lambda: self._close(error))

    def _open(self) -> None:
        self.id = self._deed._transport.request("POST", "/v1/runs", self._request)["id"]

    def _close(self, error: BaseException | None) -> None:
        body = b'{"aborted":true}' if error and not _will_resume(error) else b"{}"
        # The close goes behind the run's claims in the queue, so that they arrive in an open run.
        self._deed._reporter.queue(Report(path_of("runs", self.id) + "/close", body))
        self._deed.flush(_GRACE_AT_CLOSE)


def _will_resume(error: BaseException) -> bool:
    """Tell whether an exception only puts the task off. Frameworks wrap and group what tools raise."""
    causes, seen = [error], set()
    while causes:
        cause = causes.pop()
        if isinstance(cause, Held) or is_pause(cause):
            return True
        seen.add(id(cause))
        behind = [cause.__cause__, cause.__context__, *getattr(cause, "exceptions", ())]
        causes += [other for other in behind if isinstance(other, BaseException) and id(other) not in seen]
    return isinstance(error, SystemExit) and not error.code
