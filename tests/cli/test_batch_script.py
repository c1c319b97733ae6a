import json
import shlex
import subprocess

import pytest

from lode_tune.cli.slurm import batch_script


@pytest.mark.parametrize("name", ["a b --exclusive", "it's #1", '"$(touch made)" `touch made`', "-é;"])
def test_a_name_stays_one_word_for_sbatch_and_for_bash(tmp_path, name):
    study = tmp_path / f"{name}\n\\.yaml"
    study.write_text(text := json.dumps({"extends": "quickstart", "name": name}))
    script = batch_script(study, 1)
    (line,) = (line for line in script.splitlines() if line.startswith("#SBATCH --job-name"))
    assert shlex.split(line.removeprefix("#SBATCH"), comments=True) == [f"--job-name={name}"]
    (tmp_path / "lode-tune").write_text('#!/bin/sh\ncat "$2"\n')
    (tmp_path / "lode-tune").chmod(0o755)
    job = {"SLURM_JOB_NUM_NODES": "1", "PATH": f"{tmp_path}:/usr/bin:/bin"}
    assert subprocess.check_output(["bash", "-c", script], env=job, cwd=tmp_path, text=True) == text
    assert not (tmp_path / "made").exists()
