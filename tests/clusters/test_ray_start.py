"""The page's lines for `ray start` and `ray job submit`, typed into three hosts."""

import json
import shutil
from pathlib import Path

import pytest

from tests.clusters.conftest import small_study, tasks_started, typed
from tests.clusters.hosts import ADDRESSES
from tests.data.test_mapped import write_folder
from tests.pretrained import pretrained_config
from tests.studies import ROOT, assert_tracked, outcome_of, write_study

pytestmark = pytest.mark.slow

HEAD = ADDRESSES["head"]
*_, (_, RUN) = typed("ray start", HEAD=HEAD)

POOLED = """
from torch import nn

class Pooled(nn.Sequential):
    def __init__(self, image_shape):
        super().__init__(nn.AdaptiveAvgPool2d(4), nn.Flatten())
"""


def start_ray(host, cores, token=None):
    lines = typed("ray start", HEAD=HEAD, NODE=host.address, CORES=cores, TOKEN=token)[:-1]
    role = "head" if host.name == "head" else "node"
    host.run("\n".join(line for prompt, line in lines if prompt == role))
    return host


@pytest.fixture(scope="module")
def head(site):
    """It has no core for trials, so they all run on the other hosts."""
    return start_ray(site.add("head"), cores=0)


def join(site, name):
    return start_ray(site.add(name), cores=1, token=(site.hosts[0].disk / ".ray" / "auth_token").read_text())


def test_a_node_joins_late_and_another_is_killed(site, head, on_one_machine):
    first, hold = join(site, "first"), site.shared / "journal.hold"
    small_study(site.shared)
    hold.touch()
    driver = head.start(RUN)
    driver.wait_for(lambda: " at once" in driver.output)
    for name in ("own.py", "helper.py", "data.npz"):  # workers need none of them
        (site.shared / name).unlink()
    driver.wait_for(lambda: (2, "first") in tasks_started(site.shared))
    join(site, "second")
    driver.wait_for(lambda: (2, "second") in tasks_started(site.shared))
    first.kill()
    hold.unlink()
    output = driver.finish()
    assert f"its node, {first.address}, stopped answering" in output and "Traceback" not in output
    assert outcome_of(site.shared / "studies" / "small") == on_one_machine
    assert_tracked(site.shared / "studies" / "small")
    # Four trials and two replays train each task once, and the one that was cut short once more.
    assert [sum(task == index for task, _ in tasks_started(site.shared)) for index in (1, 2, 3)] == [6, 7, 6]


def test_a_submitted_job_runs_a_study(site, head, on_one_machine):
    if len(site.hosts) == 1:
        join(site, "second")
    small_study(site.shared)
    ((_, line),) = typed("ray job submit", WORKSPACE=site.folder / "submitted")
    assert "succeeded" in head.run(line)
    assert outcome_of(site.folder / "submitted" / "small") == on_one_machine


@pytest.mark.parametrize("setting", ["HOME=$HOME/other", "RAY_AUTH_TOKEN=wrong"])
def test_without_the_token_the_error_says_how_to_get_it(site, head, setting):
    small_study(site.shared)
    output = head.run(f"{setting} {RUN} --workspace refused", code=2)
    assert "ray get-auth-token --generate" in output.splitlines()[-1] and "Traceback" not in output


def test_a_worker_with_another_version_is_a_clear_error(site, head):
    if len(site.hosts) == 1:
        join(site, "second")
    small_study(site.shared)
    other = site.folder / "other"
    for folder in ("lode_tune", "trainables", "dashboards"):
        shutil.copytree(ROOT / folder, other / folder)
    (other / "lode_tune" / "_version.py").write_text('__version__ = "99.0"\n')
    line = (
        f"PYTHONPATH={other}:$PYTHONPATH RAY_ADDRESS={HEAD}:6379 lode-tune run study.yaml --workspace other"
    )
    assert "the driver has lode-tune 99.0" in head.run(line, code=2)
    assert all(trial["tasks_done"] == 0 for trial in outcome_of(site.shared / "other" / "small")["trials"])


def test_a_node_gets_one_copy_of_mapped_images(site, head):
    if len(site.hosts) == 1:
        join(site, "second")
    # Large images make this folder too large to be held in memory.
    data = {"source": write_folder(site.folder / "images").source, "tasks": 2, "image_size": 1400}
    (site.shared / "pooled.py").write_text(POOLED)
    write_study(
        site.shared,
        "large",
        data=data | {"augment": "none"},
        model={"name": "pooled.py:Pooled"},
        train={"batch_size": 8},
        method={"replay_batch": 2},
        search={"trials": 2},
        replay={"seeds": [1]},
    )
    head.run(f"{RUN} --workspace large")
    copies = [file.stat().st_size // (1400 * 1400 * 3) for file in site.folder.rglob("lode-tune-*.pixels")]
    assert sorted(copies) == [8, 12, 28, 36]  # validation, test, the search's training images, and all


def test_a_node_embeds_without_the_file_of_weights(site, head):
    if len(site.hosts) == 1:
        join(site, "second")
    values = pretrained_config(site.shared, "ncm", replay={"seeds": [1]}, search={"finalists": 1})
    (site.shared / "study.yaml").write_text(json.dumps(values))
    driver = head.start(f"{RUN} --workspace frozen")
    driver.wait_for(lambda: "Searched:" in driver.output)
    Path(values["model"]["weights"]).unlink()
    assert "Embedding 144 images" in driver.finish()
