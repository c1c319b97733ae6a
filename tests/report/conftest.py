import math

import pytest

from tests.report.sample_studies import sound_study
from tests.studies import level, scripted, write_study


@pytest.fixture(scope="session")
def sound(tmp_path_factory):
    return sound_study(tmp_path_factory.mktemp("sound"))


@pytest.fixture(scope="session")
def doubtful(tmp_path_factory):
    """Best at the lowest ρ, where the newest task is not learned and task 2 looked worst."""

    def rows_of(job):
        gain = -math.log10(job.config.lode.rho if job.config.lode else 1)
        return [*level(90 - gain + job.seed / 100, 4), [70 + gain + job.seed / 100] * 4 + [0]]

    space = {
        "lode.rho": {"low": 0.01, "high": 1, "log": True},
        "lode.C": {"low": 0.25, "high": 8, "log": True},
        "method.alpha": [0.9, 0.95, 0.98],
    }
    place = tmp_path_factory.mktemp("doubtful")
    file = write_study(
        place,
        "<script>alert(1)<!-- 50%_&",
        method={"name": "cls_er"},
        search={"trials": 30, "space": space, "prune": False},
        replay={"against": ["coupled"]},
    )
    return scripted(file, place, rows_of)
