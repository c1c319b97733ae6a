"""A method whose tasks are mostly sleep, so that two cores can stand in for many workers."""

import os
import time
import zlib

from lode_tune.methods.er import Er


class Sleeper(Er):
    class Settings(Er.Settings):
        seconds: float = 0
        journal: str = os.devnull

    def start_task(self) -> None:
        """Sleep between half and one and a half times `seconds`, depending on the learning rate."""
        started, spread = time.time(), zlib.crc32(repr(self.train_config.lr).encode()) / 2**32
        time.sleep(self.settings.seconds * (0.5 + spread))
        with open(self.settings.journal, "a") as journal:
            print(started, time.time(), file=journal)
