"""A trained method that classifies images or vectors, and its files."""

import io
import json
import os
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from torch import nn

from lode_tune._version import __version__
from lode_tune.acceleration.devices import CPU
from lode_tune.config.numerics import Numerics
from lode_tune.config.run import RunConfig
from lode_tune.data.dataset import Pixels, Rows
from lode_tune.data.kinds import Kind
from lode_tune.data.model_input import Pretrained
from lode_tune.data.stream import Stream
from lode_tune.errors import InputError
from lode_tune.files import write_atomically
from lode_tune.migrations import FORMAT, todays_model, todays_settings
from lode_tune.plugins import Code, Sources, require_own_code
from lode_tune.training.features import Embedder, Features
from lode_tune.training.loop.checkpoints import MissingWeightsError, self_contained
from lode_tune.training.loop.learner import Learner
from lode_tune.training.setup import Setup

DESCRIPTION, STATE = "predictor.json", "state.pt"
BACKBONE = "backbone.npz"  # only for a method that was trained on features, and whose checkpoint lacks it
IN_A_STUDY = Path("predictors", "mlflow", "data")
# A stored model runs on the CPU, and needs no compiler.
PLAIN_STEP = {"train.compile": False, "train.fused_norm": False}
Origin = dict[str, Any]  # the `numerics` and the `release` that trained a model


class TrainedModel:
    """Takes uint8 images of N × H × W × C, of the size that it was trained on, and normalises them itself.

    A pretrained model also scales them, so it takes any size. One that was trained on vectors takes N × D
    floats instead.

    It keeps only a checkpoint until it is used, so that a list of results holds no data and no GPU memory.
    """

    def __init__(self, description: dict[str, Any], checkpoint: bytes, backbone: bytes = b"") -> None:
        self._description, self._checkpoint, self._backbone = description, checkpoint, backbone
        self._learner: Learner | None = None
        self._embedder: Embedder | None = None
        self.classes: list[str] = list(description["classes"])  # in the order of the scores
        self.numerics = Numerics.model_validate(description["numerics"])
        self._kind = Kind(description.get("kind", Kind.IMAGES))

    def scores(self, images: ArrayLike) -> NDArray[np.float32]:
        """A row for each image, with a score for each of `classes`. The largest is the prediction."""
        shape, any_size = tuple(self._description["shape"]), bool(self._description.get("pretrained"))
        stored = self._kind.stored(images, shape, any_size)
        return self._restored().scores(self._features(stored) if self._backbone else stored).numpy()

    def predict(self, images: ArrayLike) -> NDArray[np.str_]:
        """Each image's class, by name."""
        names: NDArray[np.str_] = np.array(self.classes)[self.scores(images).argmax(axis=1)]
        return names

    @classmethod
    def of(cls, setup: Setup, checkpoint: bytes, origin: Origin | None) -> Self:
        """`setup` holds the images, also where the method was trained on their features."""
        whole = checkpoint if setup.on_features else self_contained(checkpoint, setup.stream.pretrained)
        return cls(describe_model(setup) | (origin or {}), whole, backbone_file(setup))

    @classmethod
    def after(cls, learner: Learner, setup: Setup, origin: Origin | None) -> Self:
        restorable = learner.restorable
        model = cls.of(setup, learner.checkpoint() if restorable else b"", origin)
        model._learner = None if restorable else learner
        return model

    @classmethod
    def read(cls, folder: Path, trust_code: bool) -> Self:
        description = todays_model(json.loads((folder / DESCRIPTION).read_bytes()), folder)
        backbone = (folder / BACKBONE).read_bytes() if description["on_features"] else b""
        model = cls(description, (folder / STATE).read_bytes(), backbone)
        if not trust_code:
            require_own_code(model._sources(), folder / DESCRIPTION)
        try:
            finished = model._restored().finished
        except MissingWeightsError:  # only the last task's checkpoint holds them
            finished = False
        if not finished:
            raise InputError(f"the run in {folder} has not finished. Run the same command again.")
        return model

    def save(self, folder: Path) -> None:
        write_atomically(folder / DESCRIPTION, json.dumps(self._description))
        write_atomically(folder / STATE, self._checkpoint)
        if self._backbone:
            write_atomically(folder / BACKBONE, self._backbone)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_learner": None, "_embedder": None}  # a user's class can't be pickled by name

    def _sources(self) -> Sources:
        return {name: Code.model_validate(code) for name, code in self._description["sources"].items()}

    def _features(self, pixels: Pixels) -> Features:
        if self._embedder is None:
            weights = dict(np.load(io.BytesIO(self._backbone), allow_pickle=False))
            pretrained = Pretrained.described(self._description["pretrained"]).with_weights(weights)
            self._embedder = Embedder(pretrained, self._restored().config.train, CPU)
        return self._embedder(pixels)

    def _restored(self) -> Learner:
        if self._learner is None:
            if not self._checkpoint:
                raise InputError(
                    "this model was not stored, as its method keeps state outside its checkpoint."
                )
            stored = self._description
            pretrained = Pretrained.described(stored["pretrained"]) if stored.get("pretrained") else None
            images = np.zeros((0, *stored["shape"]), self._kind.dtype)
            nothing = Rows(images, np.zeros(0, dtype=np.int64), kind=self._kind)
            if pretrained and self._backbone:
                nothing = nothing.with_vectors(np.zeros((0, 1, 1, pretrained.width), np.float32))
            tasks = tuple(range(*task) for task in stored["tasks"])
            stream = Stream(
                nothing,
                nothing,
                tasks,
                tuple(stored["classes"]),
                stored["normalisation"],
                pretrained=pretrained,
            )
            setup = Setup.of(RunConfig.model_validate(stored["config"]), stream, self._sources())
            settings = todays_settings(setup.config.method.model_dump(), setup.method.Settings.model_fields)
            sized = stored.get("sized_values", {})
            learner = Learner(setup.with_values({"method": settings, **sized}), seed=0)
            for buffer in learner.buffers():
                buffer.register_load_state_dict_pre_hook(_with_fitting_buffer)  # type: ignore[no-untyped-call]
            learner.restore(self._checkpoint)
            self._learner = learner
        return self._learner


def _with_fitting_buffer(buffer: nn.Module, state: dict[str, Any], prefix: str, *_: object) -> None:
    """A replay buffer that was stored in another shape starts empty, as the model will train no more."""
    empty = buffer.state_dict(prefix=prefix)
    if any(name not in state or state[name].shape != values.shape for name, values in empty.items()):
        state |= empty


def describe_model(setup: Setup) -> dict[str, Any]:
    config, stream = setup.config, setup.stream
    return {
        "format": FORMAT,
        "numerics": setup.numerics.model_dump(),
        "release": __version__,
        "config": config.with_values(PLAIN_STEP | {"model.weights": None}).model_dump(mode="json"),
        "kind": stream.kind.value,
        "shape": stream.train.images.shape[1:],
        "tasks": [[task.start, task.stop] for task in stream.tasks],
        "classes": stream.classes,
        "normalisation": stream.normalisation,
        "sources": {name: code.model_dump() for name, code in setup.sources.items()},
        "pretrained": stream.pretrained and stream.pretrained.description(),
        "on_features": setup.on_features,
        "sized_values": setup.sized_values,  # a stored model has too little of its data to work these out
    }


def backbone_file(setup: Setup) -> bytes:
    """Empty where the checkpoint holds the backbone."""
    buffer = io.BytesIO()
    if setup.stream.pretrained and setup.on_features:
        np.savez(buffer, **dict[str, Any](setup.stream.pretrained.weights))
    return buffer.getvalue()


def load_model(folder: str | os.PathLike[str], *, trust_code: bool = False) -> TrainedModel:
    """The model in a folder of `train --output`, or a finished study's winner on its first replay seed.

    If the method or the network is a `file.py`, this runs the stored copy of that code: unasked if it is
    the user's own, and otherwise only with `trust_code`.
    """
    path = Path(folder).expanduser()
    found = next((place for place in (path, path / IN_A_STUDY) if (place / STATE).exists()), None)
    if found is None:
        raise InputError(
            f"{path} holds no model. Give a folder of `train --output`, or a finished study's. Running a "
            "finished study again stores its model, and trains nothing."
        )
    return TrainedModel.read(found, trust_code)
