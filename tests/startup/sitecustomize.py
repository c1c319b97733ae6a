"""Python loads this in each process that a test starts."""

import gc

# By default, collecting garbage takes a fifth of the time that torch, Ray and MLflow need to load.
gc.set_threshold(50_000)
