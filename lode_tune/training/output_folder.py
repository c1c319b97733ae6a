"""The folder of `train --output`: a run's checkpoint while it trains, and then its result and its model."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lode_tune.config.numerics import Numerics, other_numerics
from lode_tune.config.run import RunConfig, flattened
from lode_tune.data.stream import Stream
from lode_tune.errors import InputError
from lode_tune.files import write_atomically
from lode_tune.learning.learner import Learner
from lode_tune.migrations import todays_model, without_retired
from lode_tune.plugins import Code, Sources, split_reference
from lode_tune.training.trained_model import (
    BACKBONE,
    DESCRIPTION,
    STATE,
    Origin,
    backbone_file,
    describe_model,
)

log = logging.getLogger(__name__)

RESULT = "result.json"
# The data and the code count by their content, so they may move.
PATHS = ("data.source", "data.root", "data.train_folder", "data.test_folder", "model.weights")


class OutputFolder:
    def __init__(
        self, path: Path, learner: Learner, stream: Stream, fingerprint: str, sources: Sources
    ) -> None:
        """`stream` holds the images, also where the learner has their features."""
        self._path, self._learner, config = path.expanduser(), learner, learner.config
        self._code = {field: sources[name] for field, name in config.references().items()}
        settings = {key: value for key, value in flattened(config.meaning()).items() if key not in PATHS}
        settings |= {field: split_reference(name)[1] for field, name in config.references().items()}
        settings |= {
            "seed": learner.seed,
            "content of the data": fingerprint,
            "data.padding": learner.method.data.padding,
        }
        if stream.pretrained:
            settings |= flattened(stream.pretrained.record.model_dump(), "the model's ")
        self._backbone = backbone_file(config, stream, sources)
        self._description = describe_model(config, stream, sources) | {
            "settings": settings,
            "code": {field: code.model_dump() for field, code in self._code.items()},
        }
        self.origin: Origin = {key: self._description[key] for key in ("numerics", "release")}

    @contextmanager
    def resumed(self) -> Iterator[None]:
        """Become the folder's only writer, and bring the learner to where an earlier run stopped."""
        self._path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._path / ".lock").acquire(timeout=0)
        except Timeout:
            raise InputError(f"another lode-tune is training in {self._path}.") from None
        with lock:
            if any((self._path / name).exists() for name in (DESCRIPTION, STATE, BACKBONE, RESULT)):
                self._require_the_same_run()
                self._restore()
                self._require_todays_numerics()
            else:
                write_atomically(self._path / DESCRIPTION, json.dumps(self._description))
            if self._backbone:
                write_atomically(self._path / BACKBONE, self._backbone)
            yield

    def save_checkpoint(self) -> None:
        if unsaved := self._learner.unsaved_attributes():
            lost = ", ".join(f"self.{path}" for path in unsaved[:5])
            log.warning("A checkpoint would lose %s, so neither this task nor the model is stored.", lost)
        else:
            write_atomically(self._path / STATE, self._learner.checkpoint())

    def save_result(self, result: dict[str, Any]) -> None:
        write_atomically(self._path / RESULT, json.dumps(result, indent=1))

    def _require_the_same_run(self) -> None:
        try:
            stored = todays_model(json.loads((self._path / DESCRIPTION).read_bytes()), self._path)
            before, code = stored["settings"], stored["code"]
            began = RunConfig.model_validate(stored["config"])
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(
                f"{self._path} holds files that `train` would replace, and no whole {DESCRIPTION} of its "
                "own. Choose another folder."
            ) from None
        now = json.loads(json.dumps(self._description["settings"]))
        settings = {key: value for key, value in flattened(began.meaning()).items() if key in now}
        before = settings | without_retired(before, began.method.name)
        changed = [
            f"{key}: {before.get(key)} -> {now.get(key)}"
            for key in before | now
            if before.get(key) != now.get(key)
        ]
        for field in self._code.keys() & code.keys():
            files = self._code[field].changed_files(Code.model_validate(code[field]), f"the file of {field}")
            changed += [f"{file} has changed" for file in files]
        if changed:
            raise InputError(f"{self._path} holds another run ({'; '.join(changed)}). Choose another folder.")
        self.origin = {key: stored[key] for key in self.origin}

    def _require_todays_numerics(self) -> None:
        """A finished run of other numerics is only read."""
        stored, today = (
            Numerics.model_validate(each["numerics"]) for each in (self.origin, self._description)
        )
        if stored != today:
            fact = f"the run in {self._path} {other_numerics(stored, today, self.origin['release'])}"
            if not self._learner.finished:
                raise InputError(f"{fact}, so it can't go on. To start afresh, choose another folder.")
            log.warning("%s. This is its stored result. To train afresh, choose another folder.", fact)

    def _restore(self) -> None:
        file = self._path / STATE
        if not file.exists():
            return
        try:
            self._learner.restore(file.read_bytes())
        except Exception as error:  # a cut-off file can fail in any layer of the reader
            raise InputError(f"{file} is damaged ({error}). Delete it to train again from task 1.") from None
        log.info("Carrying on in %s after task %d.", self._path, len(self._learner.history))
