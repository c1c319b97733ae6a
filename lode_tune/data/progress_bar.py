"""Shows that long work is under way: with a bar on a terminal, and otherwise with a line now and then."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import Progress

log = logging.getLogger(__name__)

LINE_SECONDS = 60


@contextmanager
def progress(action: str, total: int, done_before: int = 0) -> Iterator[Callable[[int], None]]:
    """Yields a function that counts further work as done."""
    console, done = Console(stderr=True), done_before
    has_bar = console.is_terminal and log.isEnabledFor(logging.INFO)
    started = shown = time.monotonic()
    with Progress(console=console, transient=True, redirect_stdout=False, disable=not has_bar) as display:
        bar = display.add_task(action, total=total, completed=done)

        def advance(amount: int) -> None:
            nonlocal done, shown
            done = min(done + amount, total)  # which may be an estimate
            display.update(bar, completed=done)
            if not has_bar and (now := time.monotonic()) - shown >= LINE_SECONDS:
                seconds = (now - started) * (total - done) / max(1, done - done_before)
                shown, left = now, timedelta(seconds=round(seconds))
                log.info("%s: %d%% done, about %s left.", action, 100 * done // total, left)

        yield advance
