"""Stored code runs unasked only if it is the user's own."""

import os
import shutil

import pytest

import lode_tune
from lode_tune.config.evidence import to_yaml
from lode_tune.results.export.best_yaml import build_export
from tests.studies import level, scripted, write_study

FILES = {
    "mine.py": """
import loud
from lode_tune import Method

class Mine(Method):
    def loss(self, batch):
        return self.new_task_loss(self.network(batch.images), batch.labels).mean()
""",
    "loud.py": "import os\nos.environ['IT_RAN'] = '{}'\n",
}


@pytest.fixture
def paper(tmp_path, monkeypatch):
    """An author's export and model, as a reader has them: without the code, and on another account."""
    author, reader = tmp_path / "author", tmp_path / "reader"
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "authors state"))
    monkeypatch.setenv("IT_RAN", "")
    method = {"name": "mine.py:Mine", "memory_size": None, "replay_batch": None}
    study = write_study(author, search={"trials": 1}, data={"classes": [0, 1, 2, 3], "tasks": 2})
    for name, text in FILES.items():
        (author / name).write_text(text.format(tmp_path.name))
    overrides = {f"method.{name}": value for name, value in method.items()}
    monkeypatch.chdir(author)
    accuracy = lode_tune.train(study, overrides=overrides, output=reader / "model").accuracy
    snapshot = scripted(study, author, lambda job: level(accuracy, 2), overrides)
    (reader / "study").mkdir()
    (reader / "study" / "best.yaml").write_text(to_yaml(build_export(snapshot, {})), "utf-8")
    monkeypatch.chdir(reader)
    author.rename(tmp_path / "elsewhere")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "readers state"))
    monkeypatch.setenv("IT_RAN", "")
    return reader / "study" / "best.yaml"


def has_run():
    return bool(os.environ["IT_RAN"])


def test_a_strangers_code_is_named_and_never_run_until_it_is_trusted(paper, cli):
    for words in (["train", paper], ["verify", paper, "--rerun"]):
        code, _, said = cli(*words)
        assert code == 2 and all(part in said for part in ("mine.py", "loud.py", "--trust-code"))
    for load in (lambda: lode_tune.load_config(paper), lambda: lode_tune.load_model("model")):
        with pytest.raises(lode_tune.InputError, match="trust_code=True"):
            load()
    code, printed, _ = cli("verify", paper)
    assert code == 0 and "It holds Python" in printed and "'loud.py'" in printed and not has_run()
    code, printed, _ = cli("verify", paper, "--rerun", "--trust-code")
    assert code == 0 and "exactly" in printed
    assert lode_tune.load_model("model", trust_code=True).classes == list("0123")
    assert cli("train", paper)[0] == 2  # trust is given for one command


def test_code_that_the_user_has_run_from_files_is_their_own_when_the_files_are_gone(
    paper, monkeypatch, tmp_path
):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "authors state"))
    assert lode_tune.load_config(paper).method.name.endswith("mine.py:Mine")
    assert lode_tune.load_model("model").classes == list("0123")


def test_every_file_must_equal_the_users_own(paper, cli, tmp_path):
    shutil.copy(tmp_path / "elsewhere" / "mine.py", ".")
    (tmp_path / "reader" / "loud.py").write_text("import os\nos.environ['IT_RAN'] = 'another text'\n")
    code, _, said = cli("train", paper)
    assert code == 2 and "'loud.py'" in said and "'mine.py'" not in said and not has_run()
    shutil.copy(tmp_path / "elsewhere" / "loud.py", ".")
    assert cli("train", paper)[0] == 0


def test_a_file_that_an_export_only_points_to_is_not_run(paper, cli, tmp_path):
    (tmp_path / "reader" / "mine.py").write_text(f"open({str(tmp_path / 'touched')!r}, 'w')\n")
    code, _, said = cli("train", paper, "--trust-code")
    assert code == 0 and "mine.py has changed" in said and not (tmp_path / "touched").exists()
