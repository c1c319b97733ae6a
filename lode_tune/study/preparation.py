"""Everything that can be checked and settled about a study before Ray starts."""

import os
import uuid
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from lode_tune._version import __version__
from lode_tune.acceleration.devices import CPU
from lode_tune.config.card_record import CardRecord
from lode_tune.config.data_fields import DataConfig
from lode_tune.config.documents import Overrides, read_documents
from lode_tune.config.evidence import DataRecord, EarlierStudy, SpaceChange
from lode_tune.config.numerics import Numerics, todays_numerics
from lode_tune.config.parsing import Document
from lode_tune.config.run import RunConfig
from lode_tune.config.space import Dimension, check_varied, searched_settings
from lode_tune.config.study_file import SearchId, StudyConfig, automatic_lag
from lode_tune.config.validation import check_run, space_of, validate_cells
from lode_tune.data.class_names import labels_in_use
from lode_tune.data.dataset import Dataset
from lode_tune.data.model_input import Pretrained
from lode_tune.data.sources import load_dataset
from lode_tune.data.stream import Stream, final_stream, search_stream
from lode_tune.data.summary import copied_test_images
from lode_tune.methods import find_method
from lode_tune.models.timm_models import fetch_pretrained
from lode_tune.plugins import Code, Sources
from lode_tune.results.ledger import without_password
from lode_tune.results.phrases import describe_values
from lode_tune.results.records import Manifest, Stage, now_ms
from lode_tune.study.lineage import held_against, inherited_values
from lode_tune.study.search.sampling import trial_budget
from lode_tune.study.search.workload import Workload, expected_workload
from lode_tune.study.starting_values import earlier_studies
from lode_tune.training.costs import with_backbone_cost
from lode_tune.training.features import with_random_features
from lode_tune.training.inputs import read_sources, warn_of_other_numerics
from lode_tune.training.preflight import require_a_scoring, review
from lode_tune.training.settling import fitted_space, resolve
from lode_tune.training.setup import Setup
from lode_tune.training.step_options import settle_step_options


@dataclass(frozen=True)
class Checked:
    """A study whose file and code are in order. Its data has not been read."""

    document: Document
    config: StudyConfig
    dimensions: list[Dimension]
    sources: Sources
    numerics: Numerics

    @property
    def name(self) -> str:
        return self.config.name

    @property
    def source(self) -> dict[str, Code]:
        return {field: self.sources[reference] for field, reference in self.config.references().items()}


@dataclass(frozen=True)
class Prepared(Checked):
    """Its config has the `auto` values that depend on the data settled."""

    asked: StudyConfig  # the config before that
    setup: Setup  # of the replay of the file's own values, on its first seed
    dataset: Dataset
    tuning_dataset: Dataset

    def check(self, config: RunConfig) -> None:
        """Raise ValueError for values that the method refuses on this data."""
        check_run(config, self.setup.method)
        self.setup.method.check(config, self.setup.stream)

    @cached_property
    def start_from(self) -> tuple[list[EarlierStudy], list[SpaceChange]]:
        """Only a new study asks, so the earlier ones may be gone by the time it resumes."""
        return earlier_studies(self.config, self.dimensions, self.check, self.document)

    @property
    def second_task_fields(self) -> list[str]:
        """A user's method might keep one in a buffer, which a shared first task would then overwrite."""
        is_bundled = "method.name" not in self.config.references()
        return [f"method.{name}" for name in self.setup.method.second_task_fields if is_bundled]

    def timing_setup(self, final: bool) -> Setup:
        """It costs what the real one does, but nothing need be embedded for it."""
        stream = self.stream(final).with_even_tasks()
        return self.setup.on(
            with_random_features(with_backbone_cost(stream)) if self.setup.on_features else stream
        )

    def images_key(self, final: bool, seed: int, search: SearchId) -> Hashable:
        """Equal for the runs of one command whose streams have the same images, in any order of tasks."""
        config = self.config.of_search(search)
        protocol = config.search.protocol
        data = config.data if final else protocol.transfer or config.data
        if data.leaves_images_out or (protocol.first_tasks and not final):
            data = data.for_seed(seed)
        if final:
            return id(self.dataset), data.model_dump_json()
        return id(self.tuning_dataset), data.model_dump_json(), protocol.first_tasks

    def stream(self, final: bool, seed: int | None = None, search: SearchId = None) -> Stream:
        """The seed matters only to the fields that are `per_seed`. By default it is the stage's first."""
        config = self.config.of_search(search)
        if final:
            return final_stream(
                self.dataset, config.data.for_seed(config.replay.seeds[0] if seed is None else seed)
            )
        protocol = config.search.protocol
        data = (protocol.transfer or config.data).for_seed(
            config.search.training_seed if seed is None else seed
        )
        return search_stream(self.tuning_dataset, data, protocol.first_tasks)

    def shortened_setups(self) -> Iterator[Setup]:
        """Under `first_tasks`, a seed's own stream may be far shorter than another's."""
        config = self.config
        if config.train.evaluate_every and config.search.protocol.first_tasks and config.data.per_seed_fields:
            for each in dict.fromkeys([None, *config.searches]):
                search = config.of_search(each).search
                for seed in (search.training_seed, *search.confirmation_seeds):
                    yield self.setup.on(self.stream(False, seed, each))

    @property
    def trials(self) -> int:
        return trial_budget(self.config, self.dimensions)

    def what_is_searched(self) -> str:
        _, fixed = searched_settings(self.setup.method.Settings, self.config.search.space)
        values = ", ".join(f"{path} = {self.config.value_at(path)}" for path in fixed)
        unsearched = f" Not searched: {values}." if fixed else ""
        firsts = "".join(
            f" From {each.source}: {describe_values(each.values)}." for each in self.start_from[0]
        )
        return f"Searched: {', '.join(self.config.search.space) or 'nothing'}.{unsearched}{firsts}"

    def starts_outside(self) -> dict[str, Any]:
        """The starting values that the search can't propose, by path."""
        start = self.config if self.config.lode else self.config.with_values({"lode": {}})
        return {
            each.path: start.value_at(each.path)
            for each in self.dimensions
            if not each.holds(start.value_at(each.path))
        }

    def workload(self) -> dict[Stage, Workload]:
        return expected_workload(self.config, self.dimensions, self.second_task_fields)

    def sequences(self) -> int:
        return sum(each.sequences for each in self.workload().values())

    def heaviest(self) -> Setup:
        """For timing, with each searched count, such as a batch size, at its largest."""
        counts = [each for each in self.dimensions if all(type(end) is int for end in each.ends)]
        return self.timing_setup(False).with_values({each.path: max(each.ends) for each in counts})

    def step_options(self, device: torch.device) -> dict[str, bool | str]:
        """The number of workers has no say in these, because they move a score's last bits."""
        return settle_step_options(self.setup.on(self.stream(False)), device, self.sequences())

    def new_manifest(
        self, card: CardRecord | None = None, workers: float = 1, lag: int | None = None
    ) -> Manifest:
        """`card` is None for a study on the CPU, and `workers` is the study's part of the pool.

        `lag` is that of the entries that have already begun, and takes the place of `auto`.
        """
        settled: dict[str, Any] = dict(card.values if card else self.step_options(CPU))
        if self.config.search.lag == "auto":
            settled["search.lag"] = lag or automatic_lag(workers / len(self.config.searches))
        data, stream = self.config.data, self.stream(False)
        order = labels_in_use(self.dataset.classes, data)
        names = self.dataset.domains or [self.dataset.classes[label] for label in order]
        inherited = inherited_values(self.config, self.document)
        return Manifest(
            id=uuid.uuid4().hex,
            created_ms=now_ms(),
            numerics=self.numerics,
            release=__version__,
            config=storable(self.config.with_values(settled)),
            card=card,
            data=DataRecord(
                fingerprint=self.dataset.fingerprint,
                classes=len(order),
                names=list(names) if data.class_order == "per_seed" else [],
                training_rows=len(self.setup.stream.train)
                if data.leaves_images_out
                else int(np.isin(self.dataset.train.labels, order).sum()),
                validation_rows=len(stream.scored),
                test_rows=int(np.isin(self.dataset.test.labels, order).sum()),
                copied_test_images=copied_test_images(self.dataset, data),
                tested_in_trained_groups=self.dataset.tested_in_trained_groups,
                known_as=self.dataset.known_as,
            ),
            pretrained=self.dataset.pretrained_record,
            tuning_fingerprint=self.tuning_dataset.fingerprint,
            code={field: code.digest for field, code in self.source.items()},
            source=self.source,
            near_one=[each.path for each in self.dimensions if each.near_one],
            second_task_fields=self.second_task_fields,
            start_from=[held_against(each, self.dataset, data) for each in self.start_from[0]],
            inherited=inherited and held_against(inherited, self.dataset, data),
            placement=self.document.placement,
            space_changes=self.start_from[1],
            search_tasks=len(self.setup.on(stream).tasks),
            replay_tasks=len(self.setup.tasks),
        )


def prepare(study: str | os.PathLike[str], overrides: Overrides) -> dict[str | None, Prepared]:
    """Each `compare` entry by its label, or the one study under None."""
    return with_data(check(study, overrides))


def check(study: str | os.PathLike[str], overrides: Overrides) -> dict[str | None, Checked]:
    checked = {}
    documents = read_documents(study, overrides)
    for label, valid in validate_cells(documents, find_method).items():
        document = documents[label]
        _, method = find_method(valid.config.method.name)
        warn_of_other_numerics(document, valid.config, method)
        checked[label] = Checked(
            document,
            valid.config,
            valid.dimensions,
            read_sources(valid.config),
            todays_numerics(method.numerics),
        )
    return checked


def with_data(checked: Mapping[str | None, Checked]) -> dict[str | None, Prepared]:
    datasets: dict[Hashable, Dataset] = {}
    models: dict[str, Pretrained] = {}

    def dataset_for(data: DataConfig, pretrained: Pretrained | None) -> Dataset:
        key = data.loading_key(), id(pretrained)
        if key not in datasets:
            datasets[key] = load_dataset(data, pretrained)
        return datasets[key]

    prepared = {}
    for label, each in checked.items():
        config, transfer = each.config, each.config.search.protocol.transfer
        pretrained = fetch_pretrained(config, models)
        dataset, tuning_dataset = (
            dataset_for(data, pretrained) for data in (config.data, transfer or config.data)
        )
        if transfer is not None:
            _require_disjoint(dataset, config.data, tuning_dataset, transfer, each.document)
        setup = resolve(config, dataset, each.sources, config.replay.seeds)
        dimensions = fitted_space(each.dimensions, config, setup)
        settled = config.with_values(setup.config.meaning() | space_of(dimensions))
        prepared[label] = one = Prepared(
            **vars(replace(each, config=settled, dimensions=dimensions)),
            asked=config,
            setup=setup,
            dataset=dataset,
            tuning_dataset=tuning_dataset,
        )
        review([setup.on(one.stream(False)), setup], dimensions)
        require_a_scoring(one.shortened_setups(), dimensions)
        check_varied(settled.run_config(), settled.replay.vary, dimensions, one.check, each.document)
    return prepared


def _require_disjoint(
    dataset: Dataset, data: DataConfig, tuning: Dataset, transfer: DataConfig, document: Document
) -> None:
    where = "search.protocol.transfer"
    for field in (
        "augment",
        "padding",
        "scenario",
        *(("image_size", "normalise") if dataset.pretrained else ()),
    ):
        if getattr(transfer, field) != getattr(data, field):
            raise document.refuse(f"{where}.{field}", f"the search and the replay share data.{field}.")
    replayed, tuned = labels_in_use(dataset.classes, data), labels_in_use(tuning.classes, transfer)
    # How pixels are read follows the classes in use, so the same files can have two fingerprints.
    same_files = all(
        getattr(data, key) == getattr(transfer, key) for key in ("source", "root", "train_folder")
    )
    if tuning.fingerprint == dataset.fingerprint or (same_files and tuning.classes == dataset.classes):
        if common := [dataset.classes[label] for label in replayed if label in tuned]:
            fix = "Give it, and data.classes, classes of their own."
            raise document.refuse(where, f"it shares the class '{common[0]}' with the replay. {fix}")
        return
    seen = {hash(image.tobytes()) for image in tuning.train.of_classes(tuned).images}
    held_back = [rows.of_classes(replayed).images for rows in (dataset.train, dataset.test)]
    if shared := sum(hash(image.tobytes()) in seen for images in held_back for image in images):
        raise document.refuse(
            where, f"{shared} of the replay's images are in it too. The two must be disjoint."
        )


def storable(config: StudyConfig) -> StudyConfig:
    return config.with_values({f"tracking.{key}": without_password(url) for key, url in config.tracking})
