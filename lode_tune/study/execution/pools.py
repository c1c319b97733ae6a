"""Decides where each study trains, and which studies share one pool of workers."""

import logging
import os
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from lode_tune.config.card_record import CardRecord
from lode_tune.errors import InputError, StudyError
from lode_tune.study.execution.cluster import ray_session
from lode_tune.study.execution.resources import Allocation, Node, allocate
from lode_tune.study.execution.signals import Interruption
from lode_tune.study.preparation import Prepared

log = logging.getLogger(__name__)


class Cluster:
    """Ray, which is started or joined only when a study needs a worker."""

    def __init__(self, address: str | None, stack: ExitStack, interruption: Interruption) -> None:
        self._address, self._stack, self._interruption = address, stack, interruption
        self._shares: dict[str, float] = {}  # of a GPU, by study

    @cached_property
    def scratch(self) -> Path:
        self._stack.enter_context(self._interruption.watched())
        scratch = self._stack.enter_context(ray_session(self._address))
        self._interruption.listen()
        return scratch

    def place_new(self, study: Prepared) -> tuple[Allocation, CardRecord | None]:
        """What a new study would get on its own and, if that is a GPU, the timings of its step there."""
        wanted = study.config.resources.gpu
        if wanted != "auto":
            self._allocate(study, wanted)  # refuses what no node has, for which Ray would wait for ever
        card = self._time_card(study) if wanted and self._gpu_nodes() else None
        self._shares[study.name] = card.share if card else 0.0
        return self._allocate(study, self._shares[study.name]), card

    def place_stored(self, study: Prepared, card: CardRecord | None) -> None:
        wanted = study.config.resources.gpu
        if wanted != "auto":
            self._shares[study.name] = wanted
        elif self._gpu_nodes():
            card = card or self._time_card(study)
            self._shares[study.name] = card.share if card else 0.0
        else:
            self._shares[study.name] = 0.0
            if card is not None:
                log.warning("%s began on a GPU (%s), and goes on without one.", study.name, card.card)

    def pools(self, studies: Sequence[Prepared]) -> dict[Allocation, list[Prepared]]:
        """Placed studies, grouped by their workers. Automatic shares of a GPU all rise to the largest."""
        automatic = [each.name for each in studies if each.config.resources.gpu == "auto"]
        largest = max((self._shares[name] for name in automatic), default=0.0)
        pools: dict[Allocation, list[Prepared]] = {}
        for study in studies:
            share = self._shares[study.name]
            allocation = self._allocate(study, largest if share and study.name in automatic else share)
            pools.setdefault(allocation, []).append(study)
        return pools

    def _nodes(self) -> list[Node]:
        _ = self.scratch
        import ray

        return [node["Resources"] for node in ray.nodes() if node["Alive"]]

    def _gpu_nodes(self) -> list[Node]:
        return [node for node in self._nodes() if node.get("GPU")]

    def _allocate(self, study: Prepared, share: float) -> Allocation:
        joined = (self._address or os.environ.get("RAY_ADDRESS") or "local") != "local"
        return allocate(study.config.resources, share, self._nodes(), can_grow=joined)

    def _time_card(self, study: Prepared) -> CardRecord | None:
        """None if the GPU can't be used and the study leaves the choice of device to us."""
        import ray

        from lode_tune.study.execution.deaths import last_line
        from lode_tune.training.timing.card import card_sample, measure_card

        resources = study.config.resources
        cores = min(node.get("CPU", 0) / node["GPU"] for node in self._gpu_nodes())
        setup, most_trials = study.heaviest(), max(1, int(cores / resources.cpu))
        log.info("%s: timing its step on the GPU.", study.name)
        try:
            # The task's process ends after one call, which frees the card.
            task: Any = ray.remote(num_cpus=0, num_gpus=1, max_calls=1)(measure_card)
            measured = ray.get(
                task.remote(ray.put(card_sample(setup)), most_trials, setup.stream.train.images.nbytes)
            )
        except ray.exceptions.RayError as error:
            raise StudyError(
                f"{study.name} failed while it was timed on the GPU: {last_line(error)}"
            ) from None
        if isinstance(measured, CardRecord):
            for note in measured.notes:
                log.warning("%s: %s.", study.name, note)
            return measured
        if resources.gpu != "auto":
            raise InputError(
                f"resources.gpu asks for a GPU, but {measured} To use the CPU, set resources.gpu to 0."
            )
        log.warning("The cluster has a GPU, but %s Training runs on the CPU.", measured)
        return None
