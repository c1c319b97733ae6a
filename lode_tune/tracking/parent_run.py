"""What a study's parent run shows: its budget and progress while it runs, and then its result and files."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from lode_tune.config.evidence import effort
from lode_tune.report.pages.study_page import write_figures, write_tables
from lode_tune.results.folder import StudyFolder
from lode_tune.results.phrases import (
    arm_label,
    counted,
    describe_values,
    difference_and_interval,
    duration,
    mean_and_deviation,
    spelled_out,
    tabled_arms,
)
from lode_tune.results.progress import StudyProgress
from lode_tune.results.records import Manifest
from lode_tune.results.snapshot import StudySnapshot
from lode_tune.results.statistics import comparisons
from lode_tune.tracking.run_contents import Measurement

DESCRIPTION = "mlflow.note.content"
PREDICTOR = "predictor"  # the model's path among the artifacts
RESULT_TAGS = ("winner", "verdict.")  # the beginnings of the tags that hold only for a finished study


@dataclass(frozen=True)
class Summary:
    """What the parent run shows once the study is finished."""

    tags: dict[str, str]
    metrics: list[Measurement]
    artifacts: Path
    digest: str  # the export's: a server that has these files already needs no second upload


def progress_tags(manifest: Manifest, status: str, progress: StudyProgress | None) -> dict[str, str]:
    """`status` is the parent run's, in MLflow's words."""
    search, seeds = manifest.config.search, len(manifest.config.replay.seeds)
    budget = {"trials": search.trials, "finalists": search.finalists, "replay_seeds": seeds}
    budget |= {"earlier_trials": effort(manifest.earlier_studies)} if manifest.earlier_studies else {}
    budget |= {"searches": len(manifest.config.searches)}
    each = " in each seed's search," * manifest.config.is_repeated
    tags = {f"budget.{name}": str(count) for name, count in budget.items()}
    if status == "FINISHED":
        return tags | {"progress": "finished"}
    state = {"RUNNING": "running", "KILLED": "interrupted", "FAILED": "failed"}[status]
    if progress is not None:
        state += f": {progress.stage}, {progress.done} of {progress.total} done"
        if status == "RUNNING" and progress.seconds_left is not None:
            state += f", about {duration(progress.seconds_left)} left"
    lines = [
        f"**{state.capitalize()}.**" + ("" if status == "RUNNING" else " Run the same command to carry on."),
        f"The budget is at most {counted(search.trials, 'trial')}, {counted(search.finalists, 'finalist')}"
        f"{each} and {counted(seeds, 'replay seed')}.",
    ]
    return tags | {"progress": state, DESCRIPTION: "\n\n".join(lines)}


def model_folder(folder: StudyFolder) -> Path:
    """The study's own copy of its MLflow model, from which MLflow's is restored without reading any data."""
    return folder.predictors / "mlflow"


def summarise_study(snapshot: StudySnapshot, digest: str, artifacts: Path) -> Summary:
    """Also gathers the files to upload in the empty folder `artifacts`."""
    folder, selection, best, arms = snapshot.folder, snapshot.selection, snapshot.best, snapshot.arms()
    assert selection is not None and best is not None
    for file in (folder.export_file, folder.trials_file, folder.report_file):
        if file.exists():
            shutil.copyfile(file, artifacts / file.name)
    if model_folder(folder).exists():
        shutil.copytree(model_folder(folder), artifacts / PREDICTOR)
    write_figures(snapshot, artifacts / "figures")
    write_tables(snapshot, artifacts / "tables")
    verdicts = {each.against: each for each in comparisons(arms)}
    # The description is Markdown, in which the user's values must stay as they were typed.
    values = f" `` {describe_values(best.values)} ``" if best.values else ""
    lines = [f"**Winner: {best.name}**{values}", ""]
    for name, arm in tabled_arms(snapshot).items():
        verdict = verdicts.get(name)
        versus = f"; tuned is **{verdict.verdict}**, {difference_and_interval(verdict)}" if verdict else ""
        lines.append(f"- {arm_label(name)}: {mean_and_deviation(arm)}{versus}")
    lines += [
        "",
        f"This is the test {spelled_out(snapshot.objective)}. Artifacts has `best.yaml` and the report.",
    ]
    tags = {"winner": best.name, DESCRIPTION: "\n".join(lines)}
    tags |= {f"winner.{path}": str(value) for path, value in best.values.items()}
    tags |= {f"widened.{each.path}": f"at trial {each.trial}" for each in snapshot.space_changes}
    tags |= {f"verdict.{_as_key(name)}": each.verdict for name, each in verdicts.items()}
    metrics = [
        Measurement(f"{_as_key(name)}_{figure}", value, selection.timestamp_ms, len(snapshot.selections))
        for name, arm in {"table": snapshot.table_scores(), **arms}.items()
        if arm is not None
        for figure, value in (("mean", arm.mean), ("std", arm.std))
        if value is not None
    ]
    return Summary(tags, metrics, artifacts, digest)


def _as_key(arm: str) -> str:
    """MLflow takes few characters in a key, and a varied arm's name holds the user's value."""
    return re.sub(r"[^\w.-]|\.(?=\.)", "_", arm)[:200]
