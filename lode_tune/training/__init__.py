"""Trains one task sequence in this process. It needs no Ray, Optuna or MLflow."""
