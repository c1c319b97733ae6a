"""The values that are worth trying before anything is known."""

from typing import Any

from lode_tune.config.rates import suited_rates
from lode_tune.config.run import LodeConfig, RunConfig, TrainConfig, flattened
from lode_tune.config.section import Section
from lode_tune.methods import find_method
from lode_tune.results.records import Manifest


def own_values(run: RunConfig, paths: list[str]) -> dict[str, Any]:
    """The file's. Where it has no `lode` section, a search of those fields starts from LODE's defaults."""
    run = run if run.lode else run.model_copy(update={"lode": LodeConfig()})
    return {path: run.value_at(path) for path in paths}


def method_defaults(manifest: Manifest, paths: list[str]) -> dict[str, Any]:
    """What these fields would hold if the file had left them out."""
    run = manifest.config.run_config()
    sources = {
        name: manifest.source[field] for field, name in run.references().items() if field in manifest.source
    }
    _, method = find_method(run.method.name, sources)
    sections: dict[str, type[Section]] = {"train": TrainConfig, "lode": LodeConfig, "method": method.Settings}
    declared = {
        name: {key: field.default for key, field in section.model_fields.items() if not field.is_required()}
        for name, section in sections.items()
    }
    usual = flattened(declared) | dict(method.defaults)
    searched = {
        path.split(".")[1]: usual[path] for path in paths if path.startswith("train.") and path in usual
    }
    if "train.lr" not in method.defaults:
        usual["train.lr"] = suited_rates(
            method.recipe, run.model, run.train.model_copy(update=searched)
        ).start
    return {path: usual[path] for path in paths if usual.get(path, "auto") != "auto"}
