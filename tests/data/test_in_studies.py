"""Vectors and lists, all the way through a study."""

import mlflow
import numpy as np
import pytest

import lode_tune
from lode_tune.data.readers import known_splits
from lode_tune.results.export.best_yaml import verify_export
from lode_tune.results.snapshot import StudySnapshot
from tests.data.images import fill
from tests.data.test_vectors import saved
from tests.studies import assert_tracked, mlflow_runs, write_study


@pytest.mark.slow
@pytest.mark.usefixtures("local_ray")
def test_studies_of_vectors_and_of_lists_are_recorded_and_rerun_after_a_move(tmp_path, cli, monkeypatch):
    monkeypatch.setitem(known_splits.BY_COUNTS, (4, 32, 8), "a famous split")
    (here := tmp_path / "here").mkdir()
    vectors = saved(here)
    fill(here / "images", *"abcd", count=10)
    for split, numbers in (("train", range(8)), ("test", (8, 9))):
        lines = [f"{name}/{n}.png,{name},{name}{n // 2}\n" for name in "abcd" for n in numbers]
        (here / f"{split}.csv").write_text("path,label,group\n" + "".join(lines))
    lists = {"source": "images", "train_list": "train.csv", "test_list": "test.csv"}
    compare = {"vectors": {"data": {"source": "vectors.npz"}}, "lists": {"data": lists}}
    sections = {"data": {"tasks": 2}, "search": {"trials": 2, "repeats": 1}, "replay": {"seeds": [1]}}
    file = write_study(here, **sections, compare=compare)
    code, _, said = cli("run", file, "--workspace", here / "studies")
    assert code == 0, said

    folder = here / "studies" / "small-lists"
    assert_tracked(folder)
    parent = mlflow_runs(folder)[1].data
    assert (parent.tags["data.known_as"], parent.params["data.train_list"]) == ("a famous split", "train.csv")
    assert "The data is a famous split." in StudySnapshot.read(folder).folder.report_file.read_text("utf-8")

    studies = here.rename(tmp_path / "there") / "studies"
    for name in compare:
        code, printed, said = cli("verify", studies / f"small-{name}" / "best.yaml", "--rerun")
        assert code == 0 and "exactly" in printed, said
    assert lode_tune.train(studies / "small-lists" / "best.yaml").data_known_as == "a famous split"
    export = verify_export(studies / "small-vectors" / "best.yaml")
    predictor = mlflow.pyfunc.load_model(str(studies / "small-vectors" / "predictors" / "mlflow"))
    hits = predictor.predict(vectors["x_test"]) == vectors["y_test"].astype(str)
    assert export.model.name == "none"
    assert [100 * np.mean(hits)] == pytest.approx(export.evidence.replay["tuned"].pooled_accuracy)
