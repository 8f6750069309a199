"""Holds back the signals that end a process, until it has put its files in order."""

import signal
import threading
from contextlib import ExitStack
from typing import Self

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP")  # Windows lacks the last


class HeldSignals:
    """A signal has its usual effect on exit. A handler that raised could cut a clean-up short."""

    def __init__(self) -> None:
        self._received: list[int] = []
        self._restore = ExitStack()

    def __enter__(self) -> Self:
        if threading.current_thread() is not threading.main_thread():
            return self  # only that one may set handlers
        for number in signal.Signals:
            # Under nohup, a hang-up must stay ignored.
            if number.name in _NAMES and signal.getsignal(number) is not signal.SIG_IGN:
                previous = signal.signal(number, lambda got, _: self._received.append(got))
                self._restore.callback(signal.signal, number, previous)
        return self

    def __exit__(self, *_: object) -> None:
        self._restore.close()
        if self._received:
            signal.raise_signal(self._received[0])

    def stop_if_asked(self) -> None:
        """Call this wherever the work can be abandoned."""
        if self._received:
            raise KeyboardInterrupt
