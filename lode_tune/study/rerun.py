"""Trains an export's seed again and compares the result with the recorded one."""

import os

import torch

from lode_tune.config.documents import Overrides
from lode_tune.config.export import Export
from lode_tune.errors import InputError, StudyError
from lode_tune.training import train

# On other hardware the last bits differ and training amplifies them, much as another seed would.
DEVIATIONS_ELSEWHERE = 3
LEAST_ALLOWANCE = 1.0


def rerun(path: str | os.PathLike[str], export: Export, seed: int | None, overrides: Overrides) -> str:
    """Returns a sentence on how closely it matched, or raises."""
    evidence = export.evidence
    tuned = evidence.replay["tuned"]
    seed = tuned.seeds[0] if seed is None else seed
    if seed not in tuned.seeds:
        raise InputError(f"--seed {seed} was not replayed. Choose from {tuned.seeds}.")
    recorded, result = tuned.accuracy[tuned.seeds.index(seed)] or 0.0, train(path, seed, overrides)
    if result.accuracy == recorded:
        return f"Seed {seed} gives {result.accuracy:.2f} again, exactly."
    gap = f"Seed {seed} gives {result.accuracy:.4f}, but {recorded:.4f} was recorded"
    same_platform = result.device == evidence.device and torch.__version__ == evidence.versions["torch"]
    if same_platform and result.device.startswith("cpu"):
        raise StudyError(f"{gap}, with the same torch on the same kind of CPU.")
    allowance = max(LEAST_ALLOWANCE, DEVIATIONS_ELSEWHERE * (tuned.std or 0))
    platform = f"on {evidence.device} with torch {evidence.versions['torch']}"
    if abs(result.accuracy - recorded) > allowance:
        raise StudyError(
            f"{gap} {platform}: further than the {allowance:.2f} points allowed across platforms."
        )
    return f"{gap} {platform}. That is within the {allowance:.2f} points allowed across platforms."
