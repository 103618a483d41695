import atexit
import collections
import contextlib
import hashlib
import logging
import os
import threading
import time
import uuid
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ._errors import DeedError, Problem
from ._http import Transport
from ._seal import Seals

log = logging.getLogger("deed")

_MAX_IN_MEMORY = 10_000
_MAX_BACKOFF = 30.0
_GRACE_AT_EXIT = 2.0
_NEVER_TAKEN = {400, 404, 409, 413, 422}  # a bad key can still be put right
_SEALED = ".sealed"
_PLAIN = ".report"  # as the first release wrote them


@dataclass(frozen=True)
class Report:
    """A POST that has yet to arrive. Its key sorts by age."""

    path: str
    body: bytes
    key: str = field(default_factory=lambda: f"{time.time_ns():020d}-{uuid.uuid4().hex}")
    file: Path | None = None  # if it was read from disk


def write_private(path: Path, content: bytes) -> None:
    """Write a file that only its owner can read."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)


class Spool:
    """Keeps each report in a file KEY.sealed: the path, a newline and the sealed body, as the Go SDK does."""

    def __init__(self, folder: Path, key: str) -> None:
        self._folder = folder
        self._seals = Seals(key)
        self._in_memory: collections.OrderedDict[str, Report] = collections.OrderedDict()

    def add(self, report: Report) -> None:
        partial = self._folder / f"{report.key}.partial"
        try:
            write_private(partial, report.path.encode() + b"\n" + self._seals.seal(report.path, report.body))
            partial.rename(partial.with_suffix(_SEALED))
        except OSError as error:
            if len(self._in_memory) >= _MAX_IN_MEMORY:
                log.warning("dropped a report, since the spool cannot be written: %s", error)
                return
            log.warning("keeping a report in memory, since the spool cannot be written: %s", error)
            self._in_memory[report.key] = report

    def sync(self) -> None:
        """Make the waiting reports outlive a power cut. It is not done by add, which must not wait."""
        for path in [*self._files(), self._folder]:
            with contextlib.suppress(OSError):  # delivered meanwhile, or a folder on Windows
                descriptor = os.open(path, os.O_RDONLY if path == self._folder else os.O_RDWR)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)

    def __iter__(self) -> Iterator[Report]:
        yield from filter(None, map(self._read, self._files()))
        yield from list(self._in_memory.values())

    def _read(self, file: Path) -> Report | None:
        try:
            path, _, body = file.read_bytes().partition(b"\n")
        except OSError:  # another process has delivered it
            return None
        report = Report(path.decode("ascii", "ignore"), body, file.stem, file)
        try:
            if not report.path.startswith("/v1/"):
                raise ValueError("it is not a report")
            return self._open(report) if file.suffix == _SEALED else report
        except ValueError as error:
            self.set_aside(report, f"it is damaged: {error}")
            return None

    def _open(self, report: Report) -> Report | None:
        body = self._seals.open(report.path, report.body)
        if body is None:
            log.warning("%s was written under another key; set DEED_OLD_KEY to that key", report.file)
            return None
        return replace(report, body=body)

    def remove(self, report: Report) -> None:
        self._in_memory.pop(report.key, None)
        if report.file:
            with contextlib.suppress(OSError):  # if it stays, sending it again changes nothing
                report.file.unlink()

    def set_aside(self, report: Report, why: str) -> None:
        kept = None
        if report.file:
            with contextlib.suppress(OSError):
                kept = report.file.rename(report.file.with_suffix(".refused"))
        log.warning("a report cannot be delivered (%s); %s", why, f"see {kept}" if kept else "it is not kept")
        self.remove(report)

    def _files(self) -> list[Path]:
        try:
            return sorted(file for file in self._folder.iterdir() if file.suffix in (_SEALED, _PLAIN))
        except OSError:
            return []


def default_folder(transport: Transport) -> Path:
    root = os.environ.get("DEED_STATE") or os.path.expanduser("~/.local/state/deed")
    identity = hashlib.sha256(f"{transport.url}\n{transport.key}".encode()).hexdigest()[:16]
    return Path(root, identity, "spool")


class Reporter:
    """Delivers reports exactly once, from a thread that lives while any are waiting."""

    def __init__(self, transport: Transport, folder: Path) -> None:
        self._transport = transport
        self._spool = Spool(folder.absolute(), transport.key)
        self._reset()
        _reporters.add(self)
        if any(True for _ in self._spool):  # left by an earlier process
            self._wake()

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._again = False
        self._hurry = threading.Event()
        self._idle = threading.Event()
        self._idle.set()

    def queue(self, report: Report) -> None:
        self._spool.add(self._without_key(report))
        self._wake()

    def send(self, report: Report) -> None:
        """Deliver a report now, or else queue it."""
        report = self._without_key(report)
        try:
            self._post(report)
        except DeedError:
            self.queue(report)

    def flush(self, timeout: float) -> bool:
        self._hurry.set()
        return self._idle.wait(timeout)

    def _without_key(self, report: Report) -> Report:
        """Hide the key that a tool may have printed. Every try must send the same body."""
        if not self._transport.key.startswith("deed_"):
            return report
        return replace(report, body=report.body.replace(self._transport.key.encode(), b"[redacted:deed_key]"))

    def _post(self, report: Report) -> None:
        self._transport.request("POST", report.path, report.body, key=report.key)

    def _wake(self) -> None:
        with self._lock:
            self._again = True
            if self._idle.is_set():
                with contextlib.suppress(RuntimeError):  # at shutdown, the next process delivers
                    threading.Thread(target=self._deliver, name="deed-reporter", daemon=True).start()
                    self._idle.clear()

    def _deliver(self) -> None:
        while self._woken():
            pause = 0.1
            while not self._drain():
                self._hurry.wait(pause)
                pause = 0.1 if self._hurry.is_set() else min(2 * pause, _MAX_BACKOFF)
                self._hurry.clear()

    def _woken(self) -> bool:
        with self._lock:
            woken, self._again = self._again, False
            if not woken:
                self._idle.set()
            return woken

    def _drain(self) -> bool:
        for report in self._spool:
            try:
                self._post(report)
            except DeedError as error:
                if not (isinstance(error, Problem) and error.status in _NEVER_TAKEN):
                    log.info("reports are waiting: %s", error)
                    self._spool.sync()
                    return False
                self._spool.set_aside(report, error.detail)
            else:
                self._spool.remove(report)
        return True


_reporters: weakref.WeakSet[Reporter] = weakref.WeakSet()


@atexit.register
def _flush_all() -> None:
    deadline = time.monotonic() + _GRACE_AT_EXIT
    for reporter in list(_reporters):
        reporter.flush(max(deadline - time.monotonic(), 0))


def _forget_threads() -> None:
    for reporter in _reporters:
        reporter._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
