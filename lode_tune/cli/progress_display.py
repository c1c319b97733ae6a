"""One bar for the whole command, and one for each running sequence. Off a terminal, only lines are shown."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

from lode_tune.cli.terminal import progress_console
from lode_tune.results.phrases import duration
from lode_tune.results.progress import Listener, Update


@contextmanager
def live_progress() -> Iterator[Listener]:
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[note]}", markup=False),
    )
    display = Progress(*columns, console=progress_console, transient=True, refresh_per_second=4)
    whole = display.add_task("task sequences", note="")
    bars: dict[tuple[str, str], TaskID] = {}

    def show(update: Update) -> None:
        if not progress_console.is_terminal:
            return
        display.start()  # only now, because decoding images has a live display of its own
        run, key, left = update.run, (update.study, update.run.key), update.progress.seconds_left
        note = f"about {duration(left)} left" if left else ""
        display.update(whole, completed=update.ended, total=update.sequences, note=note)
        if key not in bars:
            bars[key] = display.add_task(f"  {update.study}, {run.name}", total=update.tasks, note=run.stage)
        display.update(bars[key], completed=len(run.history))
        if run.state != "running":
            display.remove_task(bars.pop(key))

    try:
        yield show
    finally:
        if display.live.is_started:
            display.stop()
