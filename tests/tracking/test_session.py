import logging
import os

from lode_tune.tracking.session import mlflow_session


def test_the_callers_settings_come_back_after_the_last_session(monkeypatch, caplog):
    caplog.set_level(logging.DEBUG, "mlflow")
    monkeypatch.setenv("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "true")
    before, first, second = dict(os.environ), mlflow_session(), mlflow_session()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] == "0"
        assert os.environ["MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR"] == "true"
    assert dict(os.environ) == before and logging.getLogger("mlflow").level == logging.DEBUG
