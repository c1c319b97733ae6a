import shutil

import pytest

from lode_tune.results.checkpoints import checkpoint_file
from lode_tune.results.snapshot import StudySnapshot
from tests.studies import ROOT
from tests.tracking.workspaces import run_again


@pytest.fixture(scope="session")
def _published(tmp_path_factory):
    """The release's sample study, published in a new mlflow.db. It has no work left, so Ray never starts."""
    stored, place = ROOT / "tests" / "formats" / "1", tmp_path_factory.mktemp("published")
    snapshot = StudySnapshot.read(shutil.copytree(stored / "finished", place / "finished"))
    (place / "study.yaml").write_text("name: finished\n" + (stored / "study.yaml").read_text())
    snapshot.folder.predictors.mkdir()
    key = snapshot.selection.arms["tuned"].key(snapshot.selection.seeds[0])
    shutil.copy(stored / "predictor" / "data" / "state.pt", checkpoint_file(snapshot.folder.predictors, key))
    run_again(place)
    return place


@pytest.fixture
def workspace(_published, tmp_path):
    """A workspace with the study `finished`, moved to a folder whose name needs escaping in a URL."""
    return shutil.copytree(_published, tmp_path / "é? %41 studies")
