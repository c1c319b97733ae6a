"""Trains an export's seed again and compares the result with the recorded one."""

import os
from importlib import metadata

from lode_tune.acceleration.devices import CPU, GPU
from lode_tune.acceleration.platforms import arithmetic_versions
from lode_tune.config.documents import Overrides
from lode_tune.config.evidence import Export
from lode_tune.config.numerics import Numerics, other_numerics
from lode_tune.errors import InputError, StudyError
from lode_tune.results.phrases import spelled_out
from lode_tune.training.train import train

# On other hardware the last bits differ and training amplifies them, much as another seed would.
DEVIATIONS_ELSEWHERE = 3
LEAST_ALLOWANCE = 1.0


def rerun(
    path: str | os.PathLike[str],
    export: Export,
    seed: int | None,
    overrides: Overrides,
    trust_code: bool = False,
) -> str:
    """A sentence on how closely the score matched. Raises StudyError if it is further off than allowed."""
    evidence = export.evidence
    tuned = evidence.replay["tuned"]
    seed = tuned.seeds[0] if seed is None else seed
    if seed not in tuned.seeds:
        raise InputError(f"--seed {seed} was not replayed. Choose from {tuned.seeds}.")
    recorded = tuned.scores[tuned.seeds.index(seed)] or 0.0
    result = train(path, seed, overrides, trust_code=trust_code)
    found = getattr(result, tuned.objective) or 0.0
    gives = "gives" if tuned.objective == "accuracy" else f"gives the {spelled_out(tuned.objective)}"
    if found == recorded:
        return f"Seed {seed} {gives} {found:.2f} again, exactly."
    gap = f"Seed {seed} {gives} {found:.4f}, but {recorded:.4f} was recorded"
    device = GPU if result.device.startswith("cuda") else CPU
    here = {"device": result.device, **arithmetic_versions(export.train, device)}
    here |= {"timm": metadata.version("timm")} if evidence.pretrained else {}
    there = {"device": evidence.device, **evidence.versions}
    changes = [
        f"the {name} was {there.get(name, 'not recorded')} and is {now}"
        for name, now in here.items()
        if there.get(name) != now
    ]
    if (today := Numerics.model_validate(result.numerics)) != evidence.numerics:
        changes.insert(0, f"the export {other_numerics(evidence.numerics, today, evidence.release)}")
    if not changes and (device == CPU or export.train.deterministic):
        raise StudyError(f"{gap}, on the same platform: {', '.join(here.values())}.")
    cause = "; ".join(changes) or "train.deterministic is false, so a GPU's sums vary from run to run"
    allowance = max(LEAST_ALLOWANCE, DEVIATIONS_ELSEWHERE * (tuned.std or 0))
    if abs(found - recorded) > allowance:
        raise StudyError(f"{gap}. That is beyond the {allowance:.2f} points allowed because {cause}.")
    return f"{gap}. That is within the {allowance:.2f} points allowed because {cause}."
