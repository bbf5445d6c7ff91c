"""The way of one compiled signature from Numba's IR to Perch's code.

    caller    lower ─ start ─ Numba optimises, mostly without the GIL ─ attach ─ first call
    thread              └─ link ─ submit
    libperch                        └─ cache or daemon ─ swap

So on a hit the first call already finds Perch's code, and nothing has waited for it.
"""

import atexit
import ctypes
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from perch import imports, library, remarks
from perch.capture import Piece
from perch.errors import UnusableError, warn_once
from perch.link import Linked, link


@dataclass
class Source:
    """All that a job needs, and nothing that holds only in this process."""

    name: str
    symbol: str
    pieces: list[Piece]
    gate: str | None  # The variable through which Numba's code finds the slot.
    parallel_lines: frozenset[int] = frozenset()  # Of the loops that Numba runs on threads.
    linked: Linked | None = None

    def link(self) -> Linked:
        self.linked = self.linked or link(self.pieces, self.symbol)
        return self.linked


_HEAD_START_SECONDS = 0.002  # For the caller to get into LLVM without queueing for the GIL.
_FAILURE_SECONDS = 0.2  # In which the courier finds that there is no daemon.

_unfinished: set["Job"] = set()


class Job:
    def __init__(self, source: Source, codegen: Any) -> None:
        """Starts at once. Call it, and `attach`, under Numba's compiler lock."""
        self.source = source
        self.module: library.Module | None = None
        self.obstacle = ""  # Why there is no module.
        self.overruled = False  # Numba's threads are to be preferred.
        self.submitted = 0.0
        self._slot = library.forever(ctypes.c_void_p())
        self._codegen = codegen
        self._symbols = {symbol for piece in source.pieces for symbol in piece.symbols}
        self._known = imports.look_up(codegen, self._symbols)
        self._attached = False
        self._start()

    @property
    def replaced(self) -> bool:
        return bool(self._slot) and self.source.gate is not None

    def attach(self) -> None:
        """Connects the slot to Numba's code, which is now finished."""
        if self.source.gate:
            gate = imports.look_up(self._codegen, [self.source.gate])[self.source.gate]
            ctypes.c_void_p.from_address(gate).value = ctypes.addressof(self._slot)
        self._known = self._known | imports.look_up(self._codegen, self._symbols - self._known.keys())
        self._attached = True
        if self.source.linked:
            self._submit()

    def wait(self, seconds: float | None) -> bool:
        return self._finished.wait(seconds)

    def _start(self) -> None:
        self._lock = threading.Lock()
        self._finished = threading.Event()
        _unfinished.add(self)
        if self.source.linked:
            self._submit()
        else:
            # Not a daemon thread: a process that ends now should still fill the cache for the next.
            if not _start_thread(self._submit_soon, daemon=False):
                self._submit()

    def _submit_soon(self) -> None:
        time.sleep(_HEAD_START_SECONDS)
        self._submit()

    def _submit(self) -> None:
        with self._lock:
            if self.module or self.obstacle:
                return
            try:
                linked = self.source.link()
                if linked.hidden_state:
                    raise UnusableError("it has state that Perch cannot share, as an objmode block does")
                if not self._attached and not self._known.keys() >= linked.needed:
                    return  # It refers to its own library, as a recursive function does.
                # Numba's threads give way only once the remarks have been read.
                slot = None if self.source.parallel_lines else self._slot
                bound = imports.bind(linked, self._known)
                self.module = library.Module(self.source.name, linked.text, linked.entry, bound, slot)
            except Exception as error:  # Numba's code is as good as ever.
                self.obstacle = (
                    str(error) if isinstance(error, UnusableError) else f"cannot extract its IR: {error!r}"
                )
                self._finish()
                return
        self.submitted = time.monotonic()
        if not _start_thread(self._watch, daemon=True):
            self._finish()

    def _watch(self) -> None:
        assert self.module
        try:
            status = self.module.wait(library.FOREVER)
            if status == library.OK and self.source.parallel_lines:
                self.overruled = not remarks.all_on_threads(self.module.loops(), self.source.parallel_lines)
                if not self.overruled:
                    self.module.look_up(self._slot)
            elif status != library.OK and (report := self.module.report()).get("reason") != "disabled":
                warn_once(self.source.name, report.get("error", ""))
        finally:
            self._finish()

    def _finish(self) -> None:
        self._finished.set()  # First: a child forked in between would otherwise wait for ever.
        _unfinished.discard(self)

    def restart(self) -> None:
        """A forked child has neither the parent's threads nor its request."""
        self.module = None
        self._start()


def _start_thread(work: Callable[[], None], daemon: bool) -> bool:
    try:
        threading.Thread(target=work, name="perch", daemon=daemon).start()
    except RuntimeError:  # The interpreter is exiting, or has no more threads.
        return False
    return True


@atexit.register
def _hear_of_failures() -> None:
    """So that a short script gets the warning too."""
    for job in list(_unfinished):
        job.wait(max(job.submitted + _FAILURE_SECONDS - time.monotonic(), 0))


def _restart_in_child() -> None:
    for job in list(_unfinished):
        job.restart()


os.register_at_fork(after_in_child=_restart_in_child)
