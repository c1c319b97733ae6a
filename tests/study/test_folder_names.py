"""Two studies never get names that macOS or Windows takes for one folder."""

import pytest

from tests.studies import level, scripted, write_study

TWINS = [("ER", "er"), ("caf\u00e9", "cafe\u0301"), ("Straße", "STRASSE")]


@pytest.mark.parametrize("labels", TWINS)
def test_such_labels_are_refused(tmp_path, cli, labels):
    code, _, said = cli("plan", write_study(tmp_path, compare={label: {} for label in labels}))
    assert code == 2 and "share a folder" in said


def test_a_name_like_that_of_a_stored_study_is_refused(tmp_path, cli):
    scripted(write_study(tmp_path, "small"), tmp_path, lambda job: level(50), jobs=1)
    code, _, said = cli("run", write_study(tmp_path, "Small"), "--workspace", tmp_path)
    assert code == 2 and "share a folder" in said and not (tmp_path / "Small").exists()
