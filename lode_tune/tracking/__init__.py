"""The copy of a study in MLflow, which can always be rebuilt from the study's folder.

Importing MLflow changes loggers and starts its telemetry, so these modules import it inside their functions,
and those run inside `session.mlflow_session`.
"""
