"""`train` as a tool of its own: a dict for a config, a model, progress, and a folder to resume from."""

import json
import logging
import pickle
import re
import signal
from dataclasses import asdict

import numpy as np
import pytest

import lode_tune
from lode_tune.config.data_fields import DataConfig
from lode_tune.data import progress_bar
from lode_tune.data.sources import load_dataset
from tests.studies import TROUBLED, command, write_study

CONFIG = {
    "data": {"source": "digits", "class_order": "per_seed", "tasks": [4, 3, 3]},
    "train": {"epochs": 2, "lr": np.float64(0.1)},
    "method": {"name": "er"},
}


def without_times(result):
    return {key: value for key, value in result.items() if not key.endswith("seconds")}


def test_a_dict_trains_and_its_model_gives_scores_and_names(tmp_path):
    result, test = (
        lode_tune.train(CONFIG, seed=3, output=tmp_path),
        load_dataset(DataConfig(source="digits")).test,
    )
    for model in (result.model, pickle.loads(pickle.dumps(result)).model, lode_tune.load_model(tmp_path)):
        names, scores = model.predict(test.images), model.scores(test.images)
        assert 100 * (names == test.labels.astype(str)).mean() == pytest.approx(result.pooled_accuracy)
        assert list(names) == [model.classes[best] for best in scores.argmax(axis=1)]
    assert model.classes != sorted(model.classes) and result.pooled_accuracy > 60
    assert json.loads((tmp_path / "result.json").read_text()) == asdict(result)
    assert (
        lode_tune.train(CONFIG, seed=3, output=tmp_path) == result
    )  # with its times, so nothing was trained


def test_a_mistake_in_a_dict_is_named():
    with pytest.raises(lode_tune.InputError, match=r"the dict: train\.epoch: .*Did you mean 'epochs'"):
        lode_tune.train({**CONFIG, "train": {"epoch": 1}})


def test_a_folder_of_another_run_or_of_other_files_is_left_alone(tmp_path):
    lode_tune.train(CONFIG, output=tmp_path / "run")
    before = (tmp_path / "run" / "state.pt").read_bytes()
    with pytest.raises(lode_tune.InputError, match=r"another run \(train.lr: 0.1 -> 0.2; seed: 1 -> 2\)"):
        lode_tune.train(CONFIG, 2, {"train.lr": 0.2}, output=tmp_path / "run")
    assert (tmp_path / "run" / "state.pt").read_bytes() == before
    (tmp_path / "run" / "state.pt").write_bytes(before[:999])
    with pytest.raises(lode_tune.InputError, match=r"state\.pt is damaged"):
        lode_tune.train(CONFIG, output=tmp_path / "run")
    (tmp_path / "result.json").write_text("mine")
    with pytest.raises(lode_tune.InputError, match="Choose another folder"):
        lode_tune.train(CONFIG, output=tmp_path)
    assert (tmp_path / "result.json").read_text() == "mine"


def test_without_a_terminal_a_line_gives_the_share_done_and_the_time_left(monkeypatch, caplog):
    monkeypatch.setattr(progress_bar, "LINE_SECONDS", 0)
    with caplog.at_level(logging.INFO, "lode_tune"):
        result = lode_tune.train(CONFIG)
    shares = list(map(int, re.findall(r"Training: (\d+)% done, about \d:\d\d:\d\d left", caplog.text)))
    assert shares == [100 * done // result.steps for done in range(1, result.steps + 1)]


def test_a_terminal_gets_a_bar(tmp_path, monkeypatch, cli):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    code, printed, shown = cli("train", write_study(tmp_path), "--json")
    assert code == 0 and "━" in shown and "100%" in shown and json.loads(printed)["seed"] == 1


@pytest.mark.slow
def test_after_a_kill_it_carries_on_to_the_same_result(tmp_path, cli):
    journal = tmp_path / "journal"
    file = write_study(tmp_path, method={"name": TROUBLED, "fault": "die once", "journal": str(journal)})
    with command("train", file, "--output", "run", cwd=tmp_path) as process:
        assert process.popen.wait() == -signal.SIGKILL
    with pytest.raises(lode_tune.InputError, match="has not finished"):
        lode_tune.load_model(tmp_path / "run")
    code, printed, said = cli("train", file, "--output", tmp_path / "run", "--json")
    assert code == 0 and "after task 2" in said
    assert [line[0] for line in journal.read_text().splitlines()] == list("012234")
    assert without_times(json.loads(printed)) == without_times(asdict(lode_tune.train(file)))
