"""Times several trials at once, each in a process of its own as a study's workers are."""

import multiprocessing
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Protocol, Self

from lode_tune.acceleration.devices import first_line

LONGEST_WAIT_SECONDS = 300


class Timed(Protocol):
    def steps_per_second(self, seconds: float) -> float: ...


class TrialProcessError(Exception):
    """A process failed, died or gave no answer."""


class SideBySide:
    """Each process calls `make_trial`, which must be picklable, and lives until the context ends."""

    def __init__(self, make_trial: Callable[[], Timed]) -> None:
        self._make_trial = make_trial
        self._processes: list[BaseProcess] = []
        self._pipes: list[Connection] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.kill()
            process.join()

    def steps_per_second(self, trials: int, seconds: float) -> float:
        """The total over this many trials, timed once all of them have warmed up."""
        try:
            new = [self._start() for _ in range(trials - len(self._pipes))]
            for pipe in new:
                pipe.send(self._make_trial)
            for pipe in new:
                _answer(pipe)
            for pipe in self._pipes[:trials]:
                pipe.send(seconds)
            return sum(_answer(pipe) for pipe in self._pipes[:trials])
        except (EOFError, OSError):
            raise TrialProcessError("a process died") from None

    def _start(self) -> Connection:
        context = multiprocessing.get_context("spawn")  # CUDA doesn't survive a fork
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        process.start()
        theirs.close()
        self._processes.append(process)
        self._pipes.append(ours)
        return ours


def _answer(pipe: Connection) -> float:
    answer: float | str = pipe.recv() if pipe.poll(LONGEST_WAIT_SECONDS) else "a process gave no answer"
    if isinstance(answer, str):
        raise TrialProcessError(answer)
    return answer


def _serve(pipe: Connection) -> None:
    # The pipe closes when the parent dies, and Ctrl-C is the parent's to report.
    with suppress(OSError, KeyboardInterrupt):
        try:
            trial = pipe.recv()()
            pipe.send(0.0)
            while True:
                pipe.send(trial.steps_per_second(pipe.recv()))
        except Exception as error:
            pipe.send(first_line(error))
