"""The `model` section: which backbone extracts the features, and where its weights come from."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from lode_tune.config.section import Section, known_name
from lode_tune.errors import did_you_mean
from lode_tune.plugins import is_reference

NO_BACKBONE = "none"
NETWORKS = ("auto", "resnet18", "reduced-resnet18", "resnet32", "mlp", NO_BACKBONE)
TIMM = "timm:"
# These would swap the weights or the head behind the study's back.
_RESERVED_BY_TIMM = (
    "pretrained", "pretrained_cfg", "pretrained_cfg_overlay", "checkpoint_path", "num_classes", "in_chans",
    "features_only", "img_size",
)  # fmt: skip


class ModelConfig(Section):
    name: str = Field(
        "auto",
        description="resnet18, reduced-resnet18, resnet32, mlp, timm:NAME, file.py:Name, or none for vectors",
    )
    arguments: dict[str, Any] = Field({}, description="keyword arguments for a timm model or a file.py:Name")
    frozen: bool = Field(False, description="the backbone takes no gradient, and stays in evaluation mode")
    weights: str | None = Field(
        None, min_length=1, description="a timm model's file, in place of the download"
    )
    crop: Annotated[float, Field(ge=0.1, le=2)] | Literal["auto"] = Field(
        "auto", description="the share of each side that a timm model sees; auto is the model's own"
    )
    interpolation: Literal["auto", "bilinear", "bicubic"] = Field(
        "auto", description="how images are scaled for a timm model; auto is the model's own"
    )

    @property
    def timm_name(self) -> str | None:
        return self.name.removeprefix(TIMM) if self.name.startswith(TIMM) else None

    @property
    def starts_at_random(self) -> bool:
        """Whether it is a bundled network that has weights."""
        return not (self.timm_name or is_reference(self.name) or self.name == NO_BACKBONE)

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        if is_reference(name):
            return name
        library, _, rest = name.replace("/", ":", 1).partition(":")
        if library.strip().lower() == "timm" and rest.strip():
            # The hub shows a model as timm/NAME, and that is what gets pasted.
            return TIMM + name.strip()[len(library.lstrip()) + 1 :].strip()
        if (found := known_name(name, NETWORKS)) is None:
            raise ValueError(
                f"there is no network '{name}'. {did_you_mean(name, NETWORKS)} For timm's, write timm:NAME"
            )
        return found

    @model_validator(mode="after")
    def _fields_suit_the_network(self) -> Self:
        if self.timm_name:
            if reserved := next((key for key in self.arguments if key in _RESERVED_BY_TIMM), None):
                raise ValueError(
                    f"arguments can't set {reserved}. The weights come from model.weights or the hub, the "
                    "input's size from data.image_size, and the head from the method"
                )
            return self
        for field in ("weights", "crop", "interpolation"):
            if getattr(self, field) not in (None, "auto"):
                raise ValueError(f"{field} is for a timm:NAME, and would have no effect on {self.name}")
        if self.arguments and not is_reference(self.name):
            raise ValueError(f"{self.name} takes no arguments. They are for a timm:NAME or a file.py:Name")
        return self
