"""What `lode-tune plan` prints."""

import logging
from pathlib import Path

from lode_tune.cli.tables import print_table
from lode_tune.config.card_record import CardRecord
from lode_tune.config.documents import Overrides
from lode_tune.results.phrases import duration
from lode_tune.study.forecast import Forecast, forecast
from lode_tune.study.preparation import prepare
from lode_tune.tracking.location import TrackingStore

log = logging.getLogger(__name__)


def print_plan(study: str, overrides: Overrides) -> None:
    for prepared in prepare(study, overrides).values():
        TrackingStore.choose(Path(), prepared.config.tracking.uri)  # refuses what `run` would refuse
        for path, value in prepared.starts_outside().items():
            log.warning(
                "%s starts from %s = %s, which its search can't propose. Widen search.space, or move it.",
                prepared.name,
                path,
                value,
            )
        _print_forecast(forecast(prepared))
        print(prepared.what_is_searched())


def _print_forecast(forecast: Forecast) -> None:
    allocation = forecast.allocation
    print(f"{forecast.name}: the file, the data and the resources are in order.")
    if forecast.card:
        _print_card(forecast.card)
    print(f"{allocation.concurrent} at once, each on {allocation.cpu:g} CPU and {allocation.gpu:g} GPU.")
    rows = [(stage, str(runs), duration(seconds)) for stage, (runs, seconds) in forecast.stages.items()]
    print_table(["stage", "sequences", "time"], [*rows, ("total", "", duration(forecast.seconds))])
    images, seconds = forecast.embedding
    if images:
        print(f"Before that, {images:,} images are embedded once, in about {duration(seconds)}.")
    memory, disk = forecast.memory_bytes / 2**30, forecast.disk_bytes / 2**20
    print(f"Memory: about {memory:.1f} GiB. Disk: about {disk:,.0f} MiB.")


def _print_card(card: CardRecord) -> None:
    word = {True: "yes", False: "no"}
    rows = [
        (word[each.graph], word[each.fused_norm], str(each.trials), f"{each.steps_per_second:g}")
        for each in card.timings
    ]
    print_table(["CUDA graph", "fused batch norm", "trials on the card", "steps a second"], rows)
    for note in card.notes:
        print(f"Note: {note}.")
    choices = ", ".join(f"{path} {str(value).lower()}" for path, value in card.values.items())
    print(f"On this {card.card}, a study would take {choices}.")
