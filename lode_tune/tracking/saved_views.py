"""The saved views of dashboards/views.yaml, as MLflow stores them, and the links that `ui` prints."""

import json
from typing import Any

import yaml

from lode_tune.files import bundled
from lode_tune.results.records import Manifest

# Without this, the UI opens on its pages for generative AI, which are empty.
MODEL_TRAINING = "workflowType=machine_learning"


def _views() -> dict[str, Any]:
    return dict(yaml.safe_load((bundled("dashboards") / "views.yaml").read_text("utf-8")))


def view_tags(manifest: Manifest) -> dict[str, str]:
    """The experiment's tags from which the UI fills its Views menu."""
    searched, tags = [f"params.`{path}`" for path in manifest.config.search.space], {}
    for name, view in _views().items():
        columns = [
            each
            for column in view["selectedColumns"]
            for each in (searched if column == "searched" else [column])
        ]
        state = json.dumps({**view, "orderByAsc": False, "selectedColumns": columns})
        stored = {"name": name, "createdAt": manifest.created_ms, "state": state}
        tags[f"mlflow.sharedViewState.{name}"] = json.dumps(stored)
    return tags


def experiments_link(entrance: str) -> str:
    return f"{entrance}#/experiments?{MODEL_TRAINING}"


def study_links(entrance: str, experiment_id: str, parent_id: str, has_export: bool) -> dict[str, str]:
    runs = f"{entrance}#/experiments/{experiment_id}/runs"
    links = {"summary": f"{runs}/{parent_id}?{MODEL_TRAINING}"}
    if has_export:
        links["best.yaml"] = f"{runs}/{parent_id}/artifacts/best.yaml?{MODEL_TRAINING}"
    links |= {name: f"{runs}?{MODEL_TRAINING}&viewStateShareKey={name}" for name in _views()}
    return {**links, "curves": links["replay"] + "&compareRunsMode=CHART"}
