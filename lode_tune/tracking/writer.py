"""Writes one study into MLflow. Every call can be repeated, and sends only what MLflow lacks."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lode_tune.results.progress import StudyProgress
from lode_tune.results.records import Manifest, Run, Selection, short_hash
from lode_tune.tracking.location import TrackingStore
from lode_tune.tracking.mlflow_internals import change_run_id
from lode_tune.tracking.parent_run import PREDICTOR, RESULT_TAGS, Summary, progress_tags
from lode_tune.tracking.run_contents import (
    NAME,
    Measurement,
    measurements,
    numerics_tags,
    params,
    role_tags,
    state_tags,
)
from lode_tune.tracking.saved_views import view_tags

if TYPE_CHECKING:
    from mlflow import MlflowClient

STUDY = "lode_tune.study"  # the manifest's id
KEY = "lode_tune.key"  # the run's key in the ledger, or PARENT
LOGGED = "lode_tune.logged"  # how many tasks MLflow has, and a hash of their accuracies
RESULT = "lode_tune.result"  # the digest of the export whose scores the parent shows
PUBLISHED = "lode_tune.published"  # the digest of the export among the parent's artifacts
FILES = "lode_tune.files"  # a hash of those artifacts' names and sizes
VIEWS = "lode_tune.views"  # a hash of the saved views that were last written
PARENT = "parent"
PARENT_ID = "mlflow.parentRunId"
STATUSES = {"running": "RUNNING", "complete": "FINISHED", "pruned": "KILLED", "failed": "FAILED"}
METRICS_PER_CALL = 800
NO_PREDICTOR = "flavors: {}  # The network of the present winner was lost, so there is none to load.\n"


@dataclass
class _Copy:
    """What MLflow is known to hold of one run."""

    id: str
    status: str
    tags: dict[str, str]
    params: Collection[str] = ()  # their names


class MlflowWriter:
    def __init__(
        self,
        store: TrackingStore,
        manifest: Manifest,
        former_ids: Mapping[str, str],
        before_call: Callable[[], None],
    ) -> None:
        """Runs that the workspace's file has lost get their `former_ids` back, so the export stays true.

        `before_call` comes before each call to MLflow, and may raise to stop the writing.
        """
        from mlflow import MlflowClient

        self.is_uploading = False
        self._last_ended_ms = 0
        self._store, self._manifest, self._before_call = store, manifest, before_call
        self._former_ids = former_ids if store.is_own else {}
        self._mlflow = MlflowClient(store.uri)
        self._experiment = self._find_experiment()
        self._copies = self._find_copies()
        if PARENT not in self._copies:
            self._create(PARENT, manifest.created_ms, {NAME: manifest.config.name})
        self._parent = self._copies[PARENT]
        self._describe_study()

    def write_run(self, run: Run, selection: Selection | None, stopped: bool) -> None:
        """`stopped` says that no driver is at work, so an unfinished run must not look as if it ran."""
        copy, self._last_ended_ms = self._copies.get(run.key), max(self._last_ended_ms, run.ended_ms or 0)
        if copy is None and selection is None and run.stage == "replay":
            return  # it ran ahead, and its test score must not be seen while the search can still be changed
        if copy is not None and not _continues(run, copy.tags.get(LOGGED)):
            # It was trained again after a lost checkpoint, and MLflow can't take a metric back.
            self._client.delete_run(self._copies.pop(run.key).id)
            copy = None
        tags = {PARENT_ID: self._parent.id, **state_tags(run), **numerics_tags(self._manifest)}
        # While an extension searches there is no selection, and a replay keeps the role that it had.
        if copy is None or selection is not None or "superseded" not in copy.tags:
            tags |= role_tags(run, selection)
        copy = copy or self._create(run.key, run.started_ms, tags)
        logged, settings = int(copy.tags.get(LOGGED, "0").partition(":")[0]), {}
        if LOGGED not in copy.tags:
            settings = params(
                self._manifest.config.of_search(run.search).run_config().with_values(run.values)
            ) | {"seed": run.seed}
        self._log(copy, tags | {LOGGED: _mark(run, len(run.history))}, measurements(run, logged), settings)
        is_cut_short = stopped and run.state == "running"
        self._set_status(copy, "KILLED" if is_cut_short else STATUSES[run.state], run.ended_ms)

    def write_progress(self, status: str, progress: StudyProgress | None) -> None:
        if status != "FINISHED":
            self._drop_results(keep=())
        self._log(self._parent, progress_tags(self._manifest, status, progress))
        # A study that is copied long after it finished keeps its true duration.
        self._set_status(self._parent, status, self._last_ended_ms if status == "FINISHED" else None)

    def publish(self, summary: Summary) -> None:
        parent = self._parent
        self._drop_results(keep=summary.tags)
        self._log(parent, summary.tags | {RESULT: summary.digest}, summary.metrics)
        sizes = artifact_sizes(self._client, parent.id)
        present = {name.partition("/")[0] for name in sizes}
        wanted = {path.name for path in summary.artifacts.iterdir()}
        if PREDICTOR in present - wanted and parent.tags.get(PUBLISHED, summary.digest) != summary.digest:
            # It may be an earlier winner's. MLflow's client can't delete it, so it is made not to load.
            self._client.log_text(parent.id, NO_PREDICTOR, f"{PREDICTOR}/MLmodel")
        # Copying within the workspace costs little, and also repairs a file that kept its size.
        if self._store.is_own or not is_published(parent.tags, summary.digest, sizes) or wanted - present:
            self.is_uploading = True
            try:
                self._client.log_artifacts(parent.id, str(summary.artifacts))
            finally:
                self._before_call()  # the server has just answered
                self.is_uploading = False
            sizes = artifact_sizes(self._client, parent.id)
        self._log(parent, {PUBLISHED: summary.digest, FILES: short_hash(sizes)})

    def shows_running(self, key: str) -> bool:
        return key in self._copies and self._copies[key].status == "RUNNING"

    def run_ids(self) -> dict[str, str]:
        return {key: copy.id for key, copy in list(self._copies.items())}

    @property
    def _client(self) -> "MlflowClient":
        self._before_call()
        return self._mlflow

    def _find_experiment(self) -> str:
        from mlflow.exceptions import MlflowException

        name = self._manifest.config.name
        experiment = self._client.get_experiment_by_name(name)
        if experiment is None:
            try:
                # The tag makes the UI open on the table of runs.
                tags = {"mlflow.experimentKind": "custom_model_development"}
                return self._client.create_experiment(name, self._store.artifact_location(name), tags)
            except MlflowException:
                # Another driver may have created it in the meantime.
                if (experiment := self._client.get_experiment_by_name(name)) is None:
                    raise
        if experiment.lifecycle_stage != "active":
            self._client.restore_experiment(experiment.experiment_id)  # a deleted one still holds the name
        return str(experiment.experiment_id)

    def _find_copies(self) -> dict[str, _Copy]:
        copies: dict[str, _Copy] = {}
        doubles, token = [], None
        while True:
            query = f"tags.`{STUDY}` = '{self._manifest.id}'"
            page = self._client.search_runs([self._experiment], query, max_results=200, page_token=token)
            for run in page:
                copy = _Copy(run.info.run_id, run.info.status, dict(run.data.tags), set(run.data.params))
                if copies.setdefault(copy.tags[KEY], copy) is not copy:
                    doubles.append(copy.id)  # from a request that timed out, and went through after all
            if not (token := page.token):
                break
        for double in doubles:
            self._client.delete_run(double)
        return copies

    def _create(self, key: str, started_ms: int, tags: dict[str, str]) -> _Copy:
        tags = {**tags, STUDY: self._manifest.id, KEY: key, "mlflow.source.name": "lode-tune"}
        run_id = self._client.create_run(self._experiment, started_ms, tags, tags[NAME]).info.run_id
        if key in self._former_ids:
            run_id = change_run_id(self._store.file, run_id, self._former_ids[key])
        self._copies[key] = _Copy(run_id, "RUNNING", tags)
        return self._copies[key]

    def _describe_study(self) -> None:
        from mlflow.entities import Dataset, DatasetInput

        config, data, views = self._manifest.config, self._manifest.data, view_tags(self._manifest)
        if self._parent.tags.get(VIEWS) != short_hash(views):
            for name, view in views.items():
                self._client.set_experiment_tag(self._experiment, name, view)
        fixed = {}
        if LOGGED not in self._parent.tags:
            search = config.search
            fixed = {path: value for path, value in params(config).items() if path not in search.space}
            fixed |= {f"space.{path}": domain for path, domain in search.model_dump()["space"].items()}
            fixed |= {"search.sampler": search.sampler, "search.protocol": self._manifest.tuning}
            source, digest = Path(config.data.source).name, data.fingerprint[7:39]
            dataset = Dataset(source, digest, "code", "{}", profile=data.model_dump_json())
            self._client.log_inputs(self._parent.id, [DatasetInput(dataset)])
        tags = {"data.fingerprint": data.fingerprint, LOGGED: "0", VIEWS: short_hash(views)}
        tags |= {"data.known_as": data.known_as} if data.known_as else {}
        self._log(self._parent, tags | numerics_tags(self._manifest), settings=fixed)

    def _drop_results(self, keep: Iterable[str]) -> None:
        """Remove the tags that were true of an earlier winner."""
        for name in self._parent.tags.keys() - set(keep):
            if name.startswith(RESULT_TAGS):
                self._client.delete_tag(self._parent.id, name)
                del self._parent.tags[name]

    def _log(
        self,
        copy: _Copy,
        tags: dict[str, str],
        measured: Sequence[Measurement] = (),
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """Send nothing unless a tag has changed. MLflow writes tags last, so they vouch for the rest."""
        from mlflow.entities import Metric, Param, RunTag

        tags = {name: value[:5000] for name, value in tags.items()}
        changed = {name: value for name, value in tags.items() if copy.tags.get(name) != value}
        if not changed:
            return
        metrics = [Metric(*each) for each in measured]
        while len(metrics) > METRICS_PER_CALL:
            self._client.log_batch(copy.id, metrics[:METRICS_PER_CALL])
            metrics = metrics[METRICS_PER_CALL:]
        # MLflow refuses to change a param, and the release that sent it may have spelt its value otherwise.
        unsent = {name: value for name, value in (settings or {}).items() if name not in copy.params}
        texts = [Param(name, str(value)[:6000]) for name, value in unsent.items()]
        self._client.log_batch(copy.id, metrics, texts, [RunTag(*tag) for tag in changed.items()])
        copy.tags |= changed

    def _set_status(self, copy: _Copy, status: str, ended_ms: int | None) -> None:
        if copy.status == status:
            return
        if status == "RUNNING":
            self._client.update_run(copy.id, status)
        else:
            self._client.set_terminated(copy.id, status, ended_ms)
        copy.status = status


def artifact_sizes(client: "MlflowClient", run_id: str, folder: str | None = None) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for entry in client.list_artifacts(run_id, folder):
        sizes |= (
            artifact_sizes(client, run_id, entry.path) if entry.is_dir else {entry.path: entry.file_size or 0}
        )
    return sizes


def is_published(parent_tags: Mapping[str, str], digest: str, sizes: dict[str, int]) -> bool:
    """Whether the parent run has the files of the export with this digest, at their uploaded sizes."""
    return parent_tags.get(PUBLISHED) == digest and parent_tags.get(FILES) == short_hash(sizes)


def _mark(run: Run, tasks: int) -> str:
    return f"{tasks}:{short_hash([run.started_ms, [result.accuracies for result in run.history[:tasks]]])}"


def _continues(run: Run, mark: str | None) -> bool:
    """Whether the run's history begins with the tasks that MLflow has."""
    return mark is None or mark == _mark(run, int(mark.partition(":")[0]))
