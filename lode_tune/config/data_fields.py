"""The `data` section: where the images are, how they are read, and how they become a sequence of tasks."""

from collections.abc import Hashable
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from lode_tune.config.section import Section, fold_name
from lode_tune.config.stream_fields import Blurry, LongTail, require_a_sound_stream, with_stream_defaults

DATA_SETS = ("digits", "cifar10", "cifar100", "tiny-imagenet")
# These say how to read one source. Each is `auto` or None unless the user knows better.
LIST_FIELDS = ("train_list", "test_list")
READING_FIELDS = ("train_folder", "test_folder", *LIST_FIELDS, "pixel_range", "background")

Seed = Annotated[int, Field(ge=0, lt=2**31)]
Classes = Annotated[list[int | str], Field(min_length=2)]
FolderName = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
BlackAndWhite = Annotated[list[float], Field(min_length=2, max_length=2)]
TaskSize = Annotated[int, Field(ge=1, le=100_000)]


class FirstThen(Section):
    first: TaskSize = Field(description="classes in the first task")
    then: TaskSize = Field(description="classes in each later task")


class MeanStd(Section):
    mean: list[float] = Field(min_length=1, max_length=3, description="of each channel, with white as 1")
    std: list[Annotated[float, Field(gt=0)]] = Field(
        min_length=1, max_length=3, description="each channel's deviation, on the same scale"
    )

    @field_validator("mean", "std", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, int | float) else value

    @field_validator("mean", "std")
    @classmethod
    def _white_is_one(cls, values: list[float]) -> list[float]:
        if max(values) > 1:
            raise ValueError("pixels run from 0 to 1 here. Divide the values by 255")
        return values


Tasks = int | list[int] | FirstThen | Literal["auto"]
_TASK_FORMS = {list: "<list>", dict: "<first>", FirstThen: "<first>"}


class DataConfig(Section):
    source: str = Field(
        min_length=1,
        description="digits, cifar10, cifar100, tiny-imagenet, an image folder, a .npz, a list or parquet",
    )
    root: str | None = Field(None, description="where the named data sets are kept; by default, the cache")
    scenario: Literal["class", "domain", "blurry"] = Field(
        "class", description="each task brings new classes, a new domain, or classes that other tasks share"
    )
    tasks: Annotated[
        Annotated[Annotated[int, Field(ge=1, le=1000)] | Literal["auto"], Tag("<count>")]
        | Annotated[Annotated[list[TaskSize], Field(min_length=1, max_length=1000)], Tag("<list>")]
        | Annotated[FirstThen, Tag("<first>")],
        Discriminator(lambda value: _TASK_FORMS.get(type(value), "<count>")),
    ] = Field(5, description="their number, each one's number of classes, or {first: 50, then: 10}")
    classes: Classes | None = Field(None, description="use these classes only")
    domains: Classes | None = Field(None, description="in the domain scenario, use these domains only")
    class_order: Literal["natural", "per_seed"] | Seed | Classes = Field(
        "natural", description="natural, a seed to shuffle by, per_seed, or a list of every class"
    )
    blurry: Blurry | None = Field(None, description="for that scenario, such as {disjoint: 0.5, moved: 0.1}")
    long_tail: LongTail | None = Field(
        None, description="thin out the training images, such as {ratio: 0.01, order: ordered}"
    )
    shots: int | None = Field(
        None, ge=1, le=10**7, description="training images of each class after the first task"
    )
    label_noise: float = Field(
        0.0, ge=0, lt=1, description="the share of training and validation labels that are wrong"
    )
    clean_validation: bool = Field(False, description="label_noise spares the validation labels")
    stream_seed: Literal["per_seed"] | Seed = Field(
        "per_seed", description="draws the blur, the tail, the shots and the noise; a number fixes them"
    )
    validation: float = Field(
        0.05, gt=0, lt=1, description="the share of each class's training images that scores the trials"
    )
    split_seed: Seed = Field(0, description="the seed that picks the validation images")
    train_on_validation: bool = Field(True, description="the runs that are tested train on those images too")
    augment: Literal["auto", "crop_flip", "crop_flip_jitter", "resized_crop", "none"] = Field(
        "auto", description="auto goes by the images' size, and by whether the model is pretrained or frozen"
    )
    padding: Annotated[int, Field(ge=0, le=4096)] | Literal["auto"] = Field(
        "auto", description="pixels by which crop_flip may shift; auto is an eighth of a side, and at least 4"
    )
    crop_area: float = Field(
        0.08, gt=0, le=1, description="the least share of an image's area that resized_crop takes"
    )
    normalise: Annotated[
        Annotated[Literal["auto", "none"], Tag("<word>")] | Annotated[MeanStd, Tag("<values>")],
        Discriminator(lambda value: "<values>" if isinstance(value, dict | MeanStd) else "<word>"),
    ] = Field(
        "auto", description="auto, none, or {mean: [...], std: [...]}; auto is a pretrained model's own"
    )
    image_size: int | None = Field(
        None, ge=1, le=4096, description="scale and crop the images to this many pixels a side"
    )
    train_folder: Literal["auto"] | FolderName = Field(
        "auto", description="the folder in source that holds the training classes; . is source itself"
    )
    test_folder: Literal["auto", "none"] | FolderName = Field(
        "auto", description="the folder in source that holds the test classes; none holds out a quarter"
    )
    train_list: str | None = Field(
        None, min_length=1, description="a file that lists the training images in source, and their labels"
    )
    test_list: str | None = Field(None, min_length=1, description="the same for the test images")
    pixel_range: Literal["auto"] | BlackAndWhite = Field(
        "auto", description="the values of black and white in arrays and in images of over 8 bits"
    )
    background: Literal["auto", "white", "black", "grey"] = Field(
        "auto", description="the colour that transparent images are laid on"
    )

    @field_validator("pixel_range")
    @classmethod
    def _black_below_white(cls, ends: object) -> object:
        if isinstance(ends, list) and ends[0] >= ends[1]:
            raise ValueError("give the value of black and then the higher value of white, as in [0, 4095]")
        return ends

    @model_validator(mode="before")
    @classmethod
    def _a_task_for_each_domain(cls, values: Any) -> Any:
        if isinstance(values, dict) and fold_name(str(values.get("scenario"))) == "domain":
            return {"tasks": "auto", **values}
        return values

    @model_validator(mode="after")
    def _auto_needs_domains(self) -> Self:
        if self.tasks == "auto" and self.scenario != "domain":
            raise ValueError("tasks: auto is for the domain scenario. Give the number of tasks")
        return self

    @model_validator(mode="after")
    def _one_way_to_read(self) -> Self:
        if self.domains and self.scenario != "domain":
            raise ValueError("domains is for the domain scenario. Set scenario to domain, or remove it")
        if self.test_list and not self.train_list:
            raise ValueError("test_list needs train_list, which says what is trained on")
        if self.train_list and (self.train_folder, self.test_folder) != ("auto", "auto"):
            raise ValueError("the lists give the split, so remove train_folder and test_folder")
        return self

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_the_stream(cls, values: Any) -> Any:
        return with_stream_defaults(values) if isinstance(values, dict) else values

    @model_validator(mode="after")
    def _a_sound_stream(self) -> Self:
        require_a_sound_stream(self)
        return self

    @property
    def leaves_images_out(self) -> bool:
        return bool(self.long_tail or self.shots)

    @property
    def is_drawn(self) -> bool:
        """Whether `stream_seed` has a say in the training examples."""
        return bool(self.blurry or self.label_noise or self.leaves_images_out)

    @property
    def per_seed_fields(self) -> list[str]:
        """Those that take each run's own seed."""
        names = ["class_order", *["stream_seed"] * self.is_drawn]
        return [name for name in names if getattr(self, name) == "per_seed"]

    def for_seed(self, seed: int) -> Self:
        """The section that a run on this seed uses."""
        return self.model_copy(update=dict.fromkeys(self.per_seed_fields, seed))

    def loading_key(self) -> Hashable:
        """Two sections with the same key load the same data set."""
        fields = {"source", "root", "classes", "domains", "image_size", *READING_FIELDS}
        return self.model_dump_json(include=fields), self.scenario == "domain"
