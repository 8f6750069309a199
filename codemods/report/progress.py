"""A line on a terminal's stderr, for runs long enough to need one."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1


@contextmanager
def progress_line(activity: str = "Checking") -> Iterator[Callable[[int, int], None] | None]:
    """Shows the time taken, and the count once the work has reported one."""
    if not sys.stderr.isatty():
        yield None
        return
    line = _Line(activity)
    # A thread draws it, as reading and parsing take long before there is anything to count.
    drawing = threading.Thread(target=line.draw_until_finished, daemon=True)
    drawing.start()
    try:
        yield line.update
    finally:
        line.finished.set()
        drawing.join()


class _Line:
    def __init__(self, activity: str) -> None:
        self.finished = threading.Event()
        self._activity = activity
        self._count = ""
        self._started = time.monotonic()

    def update(self, done: int, total: int) -> None:
        self._count = f"{done:,} of {total:,}, "

    def draw_until_finished(self) -> None:
        shown, pause = "", _QUIET_SECONDS
        while not self.finished.wait(pause):
            seconds = time.monotonic() - self._started
            shown = f"{self._activity}: {self._count}{seconds:.1f} s".ljust(len(shown))
            print(f"\r{shown}", end="", file=sys.stderr, flush=True)
            pause = _REDRAW_SECONDS
        if shown:
            print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)
