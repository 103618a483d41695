"""Tells a call that failed from one whose effect is unknown."""

import itertools
import re
from collections.abc import Iterator

from ._fields import field
from ._types import Status

_MOST_CAUSES = 32

# HTTP and database libraries have errors of their own for a lost reply, which share only words.
_LOST_NAME = re.compile(
    "Timeout|TimedOut|DeadlineExceeded|ConnectionReset|ConnectionAborted|ConnectionClosed|ConnectionLost"
    "|BrokenPipe|Disconnected|IncompleteRead|RemoteProtocol|ChunkedEncoding|ClientPayload|SSLEOF"
    r"|\b(Read|Write)Error\b|\bCallDeferred\b"
)
_LOST_TEXT = re.compile(
    r"timed out|i/o timeout|timeout ?(error|expired|exceeded)|timeout of \d+ ?ms exceeded"
    r"|read ?timeout|\b(write|socket)timeout|deadline[ _]?exceeded|context canceled"
    r"|(operation|request) was (aborted|cancell?ed)|(^|: )(terminated|aborted|fetch failed)$"
    r"|connection (to server )?(was |is )?(reset|aborted|closed|lost|terminated)|invalid connection"
    r"|(lost|closed( the)?|terminating) connection|(server|remote) ?disconnected|server has gone away"
    r"|broken pipe|socket hang up|other side closed|ended prematurely|premature close"
    r"|unexpected EOF|: EOF$|EOF detected|SSL SYSCALL error|(^|\.\.\. )no data received"
    r"|IncompleteRead|RemoteProtocolError|\b(Abort|Cancelled|Read|ChunkedEncoding)Error\b"
    r"|\b(ECONNRESET|ECONNABORTED|EPIPE|ETIMEDOUT)\b|server sent GOAWAY|stream error: stream ID"
    r"|(code = |StatusCode\.|\b14 )Unavailable|\((InternalFailure|ServiceUnavailable|InternalError)\)"
    r"|\b(http|status|status[ _]?code|error code|http error|server error)\W{1,3}5\d\d\b"
    r"|\b(error|returned|answered|responded|(responded|failed) with)[ :(]{1,3}5\d\d([:)\"]|\.?$)"
    r"|\b5\d\d (server error|error responses)"
    r"|internal server error|bad gateway|service unavailable|gateway time-?out",
    re.IGNORECASE,
)
# Where HTTP clients, and the libraries built on them, keep a response's status.
_STATUS_PATHS = (
    ("status_code",),
    ("status",),
    ("http_status",),
    ("code",),
    ("response", "status_code"),
    ("response", "ResponseMetadata", "HTTPStatusCode"),
)


def status_of(failure: object) -> Status:
    """Return "unknown" after an interruption, a timeout, a lost connection or an HTTP 5xx.

    The failure is an exception, or the text that a framework has made of one.
    """
    if isinstance(failure, BaseException):
        lost = any(map(_lost_reply, _causes(failure)))
    else:
        lost = isinstance(failure, str) and bool(_LOST_TEXT.search(failure))
    return "unknown" if lost else "error"


def class_names(error: BaseException) -> set[str]:
    """Name an error's classes, so that a library's errors are known without importing it."""
    return {kind.__name__ for kind in type(error).__mro__}


def _lost_reply(error: BaseException) -> bool:
    if not isinstance(error, Exception):  # an interruption or a cancellation
        return True
    names = class_names(error)
    # urllib3 derives the error for a refused connection from that for a timeout.
    if "NewConnectionError" not in names and _LOST_NAME.search(" ".join(names)):
        return True
    status = _http_status(error)
    if status:
        return status >= 500
    return bool(_LOST_TEXT.search(str(error)))


def _http_status(error: Exception) -> int | None:
    for path in _STATUS_PATHS:
        status = field(error, *path)
        if isinstance(status, int) and 400 <= status < 600:
            return status
    return None


def _causes(error: BaseException) -> Iterator[BaseException]:
    """Libraries wrap the socket's error in their own, and task groups gather them."""
    found = [error]
    for cause in itertools.islice(found, _MOST_CAUSES):
        yield cause
        members = getattr(cause, "exceptions", ()) if "BaseExceptionGroup" in class_names(cause) else ()
        found += filter(None, [cause.__cause__ or cause.__context__, *members])
