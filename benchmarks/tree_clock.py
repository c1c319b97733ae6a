"""The processor time of a process and of all that it starts."""

from contextlib import suppress

import psutil


class TreeClock:
    """Ray doesn't collect an ended worker's time, so each process counts as it stood at its last reading."""

    def __init__(self, pid: int) -> None:
        self._root = psutil.Process(pid)
        self._seconds = {self._root: 0.0}

    def read(self) -> float:
        with suppress(psutil.NoSuchProcess):
            self._seconds = dict.fromkeys(self._root.children(recursive=True), 0.0) | self._seconds
        for process in filter(psutil.Process.is_running, self._seconds):
            with suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                self._seconds[process] = times.user + times.system
        return sum(self._seconds.values())
