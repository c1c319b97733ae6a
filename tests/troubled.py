"""A user's method that keeps a journal of the tasks that it starts, and goes wrong on request."""

import ctypes
import os
import signal
import socket
import time
from pathlib import Path

from lode_tune.methods.er import Er


class Troubled(Er):
    class Settings(Er.Settings):
        fault: str = "none"
        journal: str = ""
        pause: float = 0

    def start_task(self):
        fault, task, journal = self.settings.fault, self.task.index, Path(self.settings.journal)
        if self.settings.journal:
            with journal.open("a") as file:
                print(task, fault, os.getpid(), socket.gethostname(), file=file)
        time.sleep(self.settings.pause)
        while task == 2 and self.settings.journal and Path(f"{journal}.hold").exists():
            time.sleep(0.1)
        if fault in ("raise", "crash"):
            print(f"starting task {task}")
        if task == 2 and fault == "crash":
            ctypes.string_at(0)
        if task == 2 and fault == "raise":
            raise RuntimeError("the sky fell")
        if task == 2 and fault == "diverge":
            self.network.head.weight.fill_(float("nan"))
        if task == 2 and (
            fault == "die" or (fault == "die once" and journal.read_text().count("2 die o") == 1)
        ):
            os.kill(os.getpid(), signal.SIGKILL)
