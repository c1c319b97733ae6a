"""Importing lode-tune changes nothing in the caller's process."""

import json
import os
import subprocess
import sys

import pytest

from lode_tune.environment import NO_TELEMETRY

# Other libraries make changes of their own as they load, so a change counts only if our code made it.
WATCH = """
import importlib, json, logging, os, random, signal, sys, threading, warnings
import numpy, optuna, rich.style, torch  # rich draws a random number as it loads

changes = []

def watch(owner, name):
    original = getattr(owner, name)

    def watched(*arguments, **options):
        caller = sys._getframe(1)
        while caller.f_globals.get("__name__") in ("collections.abc", "os", "logging", "optuna.logging"):
            caller = caller.f_back
        if caller.f_globals.get("__name__", "").startswith("lode_tune"):
            changes.append(f"{caller.f_globals['__name__']} calls {name}")
        return original(*arguments, **options)

    setattr(owner, name, watched)

for owner, names in [
    (type(os.environ), ["__setitem__", "__delitem__"]),
    (logging.Logger, ["setLevel", "addHandler", "addFilter"]),
    (warnings, ["filterwarnings", "simplefilter"]),
    (signal, ["signal"]),
    (threading.Thread, ["start"]),
]:
    for name in names:
        watch(owner, name)

def state():
    return {
        "random": hash(random.getstate()),
        "numpy": numpy.random.get_state()[1].tolist(),
        "torch": torch.get_rng_state().tolist(),
        "threads": torch.get_num_threads(),
        "flags": (torch.are_deterministic_algorithms_enabled(), torch.backends.cudnn.benchmark),
        "dtype": torch.get_default_dtype(),
        "places": (os.getcwd(), list(sys.path), sys.stdout, sys.stderr, sys.excepthook),
    }

before = state()
import lode_tune
for name in lode_tune.__all__:
    getattr(lode_tune, name)
for name in ("study.driver", "study.forecast", "study.predictor", "cli.app", "cli.init"):
    importlib.import_module(f"lode_tune.{name}")
changes += [name for name, value in state().items() if value != before[name]]
changes += [f"{name} is loaded" for name in ("ray", "mlflow") if name in sys.modules]
exec("import os; os.environ['PROOF'] = '1'", {"__name__": "lode_tune.proof"})
print(json.dumps(changes))
"""


@pytest.mark.slow
def test_importing_changes_no_variable_logger_handler_or_generator():
    """Telemetry stays off in the environment. Setting a variable counts even if its value stays the same."""
    printed = subprocess.check_output([sys.executable, "-c", WATCH], env=os.environ | NO_TELEMETRY)
    assert json.loads(printed) == ["lode_tune.proof calls __setitem__"]
