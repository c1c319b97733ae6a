"""A study of other numerics. It opens whole and its files can be rewritten, but nothing is added to it."""

import logging
from contextlib import closing
from dataclasses import dataclass

from lode_tune.config.numerics import other_numerics
from lode_tune.config.run import RunConfig
from lode_tune.config.section import fold_key
from lode_tune.data.dataset import Dataset
from lode_tune.data.sources import load_dataset
from lode_tune.errors import InputError
from lode_tune.files import bundled
from lode_tune.migrations import has_another_default, without_retired
from lode_tune.models.timm_models import fetch_pretrained
from lode_tune.results.folder import StudyFolder
from lode_tune.results.ledger import Ledger
from lode_tune.results.records import Manifest
from lode_tune.results.snapshot import StudySnapshot
from lode_tune.study.preparation import Checked, storable
from lode_tune.study.resuming import SETTLED_ONCE, how_to_start_afresh, require_same_code
from lode_tune.training.identity import changes, identity

log = logging.getLogger(__name__)

SPACE = "search.space"


@dataclass(frozen=True)
class Closed(Checked):
    """Its data is read only where that is needed, because today's readers may read it otherwise."""

    stored: Manifest

    def require_nothing_to_train(self, folder: StudyFolder, label: str | None) -> Manifest:
        """The stored manifest, if the study is whole and the file asks for nothing else."""
        stored = self.stored
        fact = f"the study in {folder.path} {other_numerics(stored.numerics, self.numerics, stored.release)}"
        remedy = f"For today's numbers, {how_to_start_afresh(label)}."
        if lines := "".join(f"  {line}\n" for line in self._changes()):
            raise InputError(f"{fact}, so it can't be changed or extended:\n{lines}{remedy}")
        require_same_code(self, stored, folder.path, label)
        with closing(Ledger(folder, stored, self.config.tracking.optuna)) as ledger:
            arms = StudySnapshot(folder, stored, ledger.runs, ledger.selections).arm_runs()
        is_whole = all(run and run.state != "running" for runs in arms.values() for run in runs)
        if not (arms and is_whole and all(run and run.state == "complete" for run in arms["tuned"])):
            raise InputError(f"{fact}, so its missing runs would not be comparable with the others. {remedy}")
        log.warning("%s. Nothing is trained, and these are its stored results. %s", fact, remedy)
        config = storable(stored.config.model_copy(update={"report": self.config.report}))
        return stored.model_copy(
            update={
                "source": stored.source or self.source,
                "config": config,
                "placement": self.document.placement,
            }
        )

    def dataset(self) -> Dataset:
        """The study's own data, from where the file says that it is now."""
        config = self.stored.config.with_values(_places(self.config))
        pretrained = fetch_pretrained(config)
        if (pretrained and pretrained.record) == self.stored.pretrained:
            # A stored fingerprint may also cover the classes that the study left out.
            for classes in [config.data.classes, None] if config.data.classes else [None]:
                data = config.data.model_copy(update={"classes": classes})
                dataset = load_dataset(data, pretrained)
                if dataset.has_archives_split and dataset.fingerprint != self.stored.data.fingerprint:
                    # The study may have held out a quarter instead.
                    dataset = load_dataset(data.model_copy(update={"test_folder": "none"}), pretrained)
                if dataset.fingerprint == self.stored.data.fingerprint:
                    return dataset
        raise InputError("the data or the weights, as they are read today, are not those of the study.")

    def _changes(self) -> list[str]:
        """A default or a bundled study that has changed since is no change of the user's."""
        began = self.stored.config
        if _places(began) != _places(self.config):
            try:
                self.dataset()
            except InputError as error:
                return [str(error)]
        before, after = without_retired(identity(began), began.method.name), identity(self.config)
        paths = [path for path in before | after if self._is_asked_for(path, after, path in before)]
        return changes(*({path: each.get(path) for path in paths} for each in (before, after)))

    def _is_asked_for(self, path: str, fields: dict[str, object], existed: bool) -> bool:
        if fields.get(path) == "auto" or (path in SETTLED_ONCE and fields.get(path) is True):
            return False
        if path.startswith(SPACE):
            return self._is_written(path) or (path not in fields and self._is_written(SPACE))
        if path.startswith("lode.") and self.stored.config.lode is None:
            return self._is_written("lode")
        if path == "method.name" or path not in fields or self._is_written(path):
            return True
        name, core = self.config.method.name, self.stored.numerics.core
        return existed and self._place(path) is None and not has_another_default(path, name, core)

    def _is_written(self, path: str) -> bool:
        place = self._place(path)
        return place is not None and not place.startswith(str(bundled("search_spaces")))

    def _place(self, path: str) -> str | None:
        return self.document.places.get(tuple(map(fold_key, path.split("."))))


def _places(config: RunConfig) -> dict[str, object]:
    """Where its data and its weights are."""
    paths = "data.source", "data.root", "data.train_list", "data.test_list", "model.weights"
    return {path: config.value_at(path) for path in paths}
