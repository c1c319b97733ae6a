"""The config, the code and the data of one run. For an export, they must be those of its study."""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from lode_tune.config.data_fields import DATA_SETS
from lode_tune.config.documents import Overrides, is_as_exported, read_document
from lode_tune.config.evidence import Export, PretrainedRecord
from lode_tune.config.messages import validated
from lode_tune.config.numerics import CORE, other_numerics, todays_numerics
from lode_tune.config.parsing import Document
from lode_tune.config.run import RunConfig
from lode_tune.config.validation import validate_run
from lode_tune.data.dataset import Dataset
from lode_tune.data.sources import load_dataset
from lode_tune.errors import InputError
from lode_tune.methods import find_method
from lode_tune.methods.common.base import Method
from lode_tune.models.timm_models import fetch_pretrained
from lode_tune.plugins import Code, Sources, read_code, require_own_code, split_reference
from lode_tune.training.identity import edited_files

log = logging.getLogger(__name__)


def load_config(
    path: str | os.PathLike[str] | Mapping[str, Any], overrides: Overrides = (), *, trust_code: bool = False
) -> RunConfig:
    """The checked run config in a study file, a bundled study, a `best.yaml` or a dict of such fields.

    `overrides` maps paths such as `"lode.rho"` to values. Python that an export holds is run only if it is
    the user's own, or with `trust_code`.
    """
    document = read_document(path, overrides)
    if "evidence" not in document.values:
        return _checked_run(document, {})
    stored = validated(Export, document.values, document)
    # A file that --set names is read from disk. Otherwise the export's own copy of it is used.
    is_set = {field for field in stored.references() if document.was_overridden(field)}
    copies = {name: code for field, name, code in stored.stored_code() if field not in is_set}
    for field, name, code in stored.stored_code():
        if field in is_set and (changed := read_code(name).changed_files(code, _file_name(name))):
            raise _not_as_in_the_study(field, f"{', '.join(changed)} is")
    if not trust_code:
        require_own_code(copies, document.source)
    run = _checked_run(document, copies)
    if not is_as_exported(document):
        log.warning(
            "This config differs from the one that was exported, so its evidence doesn't speak for it."
        )
    return Export.model_validate({**run.model_dump(), "evidence": stored.evidence})


def _checked_run(document: Document, sources: Sources) -> RunConfig:
    run = validate_run(document, lambda name: find_method(name, sources))
    warn_of_other_numerics(document, run, find_method(run.method.name, sources)[1])
    return run


def warn_of_other_numerics(document: Document, run: RunConfig, method: type[Method]) -> None:
    """For a file that is or extends an export, whose scores today's code may not give."""
    if export := document.exported:
        today = todays_numerics(
            method.numerics if run.method.name == export.method else export.numerics.method
        )
        if export.numerics != today:
            log.warning(
                "%s %s. Today's code is used, so the scores may differ. That release reruns it exactly.",
                export.path,
                other_numerics(export.numerics, today, export.release),
            )


def load_inputs(config: RunConfig) -> tuple[Sources, Dataset]:
    if isinstance(config, Export):
        return _exported_inputs(config)
    return read_sources(config), load_dataset(config.data, fetch_pretrained(config))


def read_sources(config: RunConfig) -> Sources:
    return {reference: read_code(reference) for reference in config.references().values()}


def _exported_inputs(export: Export) -> tuple[Sources, Dataset]:
    """The code and the data that the export's scores came from."""
    evidence, source = export.evidence, export.data.source
    sources = {name: code for _, name, code in export.stored_code()}
    for name, copy in sources.items():
        _warn_if_edited(name, copy)
    sources |= {name: read_code(name) for name in export.references().values() if name not in sources}
    for field in export.references().keys() & evidence.code.keys() - evidence.source.keys():
        if edited := edited_files(export, sources, {field: evidence.code[field]}):
            raise _not_as_in_the_study(field, f"{edited[0]} is")
    if source not in DATA_SETS and not os.path.exists(source):
        raise InputError(
            f"data.source: there is no {source}. Say where the data is now with --set data.source=PATH."
        )
    pretrained = fetch_pretrained(export)
    if pretrained and evidence.pretrained:
        _require_the_same_model(export, pretrained.record, evidence.pretrained)
    dataset = load_dataset(export.data, pretrained)
    if dataset.fingerprint != evidence.data.fingerprint:
        if evidence.numerics.core == CORE:
            raise _not_as_in_the_study("data.source", "its content is")
        log.warning("data.source: it has changed since the study, or today's code reads it otherwise.")
    return sources, dataset


def _require_the_same_model(export: Export, found: PretrainedRecord, recorded: PretrainedRecord) -> None:
    if found.weights != recorded.weights:
        where = export.model.weights or f"the download of {export.model.timm_name}"
        raise _not_as_in_the_study("model.weights", f"the weights in {where} are")
    if changes := [
        f"{name} {value} -> {getattr(found, name)}"
        for name, value in recorded
        if getattr(found, name) != value
    ]:
        log.warning("The model's input differs from the study's: %s.", "; ".join(changes))


def _warn_if_edited(reference: str, copy: Code) -> None:
    if not (file := Path(split_reference(reference)[0])).exists():
        return
    changed = [file.name]
    # Only running a file shows where its helpers are, and an export may name any file.
    if file.name not in copy.changed_on_disk(file):
        with suppress(InputError):
            changed = read_code(reference).changed_files(copy, file.name)
    if changed:
        log.warning(
            "%s has changed since the study. The export's own copy is used. To train with yours, add "
            "--set evidence=null.",
            ", ".join(changed),
        )


def _file_name(reference: str) -> str:
    return os.path.basename(split_reference(reference)[0])


def _not_as_in_the_study(field: str, subject: str) -> InputError:
    return InputError(
        f"{field}: {subject} not what the study used. Point it at the original with --set {field}=..., or "
        "add --set evidence=null to train on this one all the same."
    )
