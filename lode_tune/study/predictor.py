"""The winner's trained network as an MLflow model. Stored models name this module, so it must stay here."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from lode_tune._version import __version__
from lode_tune.training.trained_model import TrainedModel


def save_predictor(folder: Path, model: TrainedModel) -> None:
    """Written by hand, because MLflow's own `save_model` starts a process to guess the requirements."""
    from mlflow.models import Model

    (folder / "data").mkdir(parents=True)
    model.save(folder / "data")
    extra = "[timm]" if model._description["pretrained"] else ""
    (folder / "requirements.txt").write_text(f"lode-tune{extra}>={__version__}\n")
    Model().add_flavor("python_function", loader_module=__name__, data="data").save(str(folder / "MLmodel"))


class Predictor:
    def __init__(self, folder: Path) -> None:
        # Loading any MLflow model runs the code that it names, and MLflow passes no option on.
        self.model = TrainedModel.read(folder, trust_code=True)

    def predict(self, model_input: Any, params: Any = None) -> NDArray[Any]:
        """From N × H × W × C uint8 images, or N × D floats, to their classes' names."""
        return self.model.predict(model_input)


def _load_pyfunc(path: str) -> Predictor:
    return Predictor(Path(path))
