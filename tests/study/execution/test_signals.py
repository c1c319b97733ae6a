import subprocess
import sys

import pytest

# As Ray's calls do, this one blocks outside Python and carries on after a signal.
STUCK = """
import ctypes, os, signal, threading
from lode_tune.study.execution.signals import Interrupted, hurried, interruptible

def stuck():
    libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(128)
    libc.pthread_mutex_lock(mutex)
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGTERM]).start()
    libc.pthread_mutex_lock(mutex)

try:
    with interruptible() as interruption, interruption.watched():
        interruption.last_acts.append(lambda: os.write(1, b"last act\\n"))
        try:
            {body}
        finally:
            print("clean-up ended:", hurried(stuck))
except Interrupted as stop:
    raise SystemExit(stop.exit_code)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "printed"),
    [("stuck()", ["last act"]), ("signal.raise_signal(15)", ["clean-up ended: False", "last act"])],
)
def test_sigterm_ends_a_process_that_is_stuck_in_a_call(body, printed):
    ended = subprocess.run([sys.executable, "-c", STUCK.format(body=body)], capture_output=True, timeout=50)
    assert (ended.returncode, sorted(ended.stdout.decode().splitlines())) == (143, printed)
