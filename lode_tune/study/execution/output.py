"""Brings what a trial prints to its file in the study's `logs/`, even if its worker dies.

The worker writes to a spool file on its own node, and a thread sends each new part to the driver's node.
After a crash, the driver fetches the part that was not sent.
"""

import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from lode_tune.data.dataset import Pixels
from lode_tune.data.mapped import MappedImages
from lode_tune.results.checkpoints import CheckpointStore
from lode_tune.results.folder import StudyFolder

SEND_SECONDS = 2
PART_BYTES = 1 << 22
FETCH_SECONDS = 20


def log_name(key: str) -> str:
    """Within the study's folder."""
    return f"logs/{key}.log"


def session_folder() -> Path:
    """Ray's scratch folder on this node."""
    context = ray.get_runtime_context()
    return Path(context.get_temp_dir(), context.get_session_name())


@dataclass
class Spool:
    node: str
    address: str  # the node's
    path: Path
    received: int = 0
    last_part: bytes = b""


class DriverStore(CheckpointStore):
    """The actor on the driver's node, which keeps the runs' output and checkpoints, and serves images."""

    def __init__(self, folders: Mapping[str, StudyFolder]) -> None:
        super().__init__(folders)
        self._spools: dict[tuple[str, str], Spool] = {}

    def node(self, study: str) -> str:
        return str(ray.get_runtime_context().get_node_id())

    def read_images(self, study: str, images: MappedImages) -> Pixels:
        return images[:]

    def register_spool(self, study: str, key: str, spool: Spool) -> None:
        self._spools[study, key] = spool

    def take_spool(self, study: str, key: str) -> Spool | None:
        return self._spools.pop((study, key), None)

    def add_output(self, study: str, key: str, part: bytes) -> None:
        if spool := self._spools.get((study, key)):
            spool.received, spool.last_part = spool.received + len(part), part
        path = self._folders[study].path / log_name(key)
        # A full disk is reported by the next write that matters.
        with suppress(OSError):
            path.parent.mkdir(exist_ok=True)
            with path.open("ab") as file:
                file.write(part)


class Forwarder:
    """The worker's side, for one run."""

    def __init__(self, store: Any, study: str, key: str) -> None:
        self._store, self._run, self._sent = store, (study, key), 0
        context = ray.get_runtime_context()
        self._path = session_folder() / f"lode-tune-{context.get_worker_id()}.log"
        self._path.write_bytes(b"")
        spool = Spool(context.get_node_id(), ray.util.get_node_ip_address(), self._path)
        with suppress(ray.exceptions.RayError):
            ray.get(store.register_spool.remote(study, key, spool))

    @contextmanager
    def capturing(self) -> Iterator[None]:
        """Redirects the process's descriptors, which also catches compiled code and the report of a crash."""
        ended = threading.Event()
        sender = threading.Thread(target=self._send_until, args=[ended], name="output", daemon=True)
        with ExitStack() as stack:
            sender.start()
            stack.callback(sender.join)
            stack.callback(ended.set)
            spool = stack.enter_context(self._path.open("ab"))
            for descriptor, stream in ((1, sys.stdout), (2, sys.stderr)):
                stream.flush()
                original = os.dup(descriptor)
                stack.callback(os.close, original)
                stack.callback(os.dup2, original, descriptor)
                stack.callback(stream.flush)
                os.dup2(spool.fileno(), descriptor)
            yield

    def _send_until(self, ended: threading.Event) -> None:
        last = False
        while not last:
            last = ended.wait(SEND_SECONDS)
            with suppress(ray.exceptions.RayError):
                while part := _read(self._path, self._sent):
                    ray.get(self._store.add_output.remote(*self._run, part))
                    self._sent += len(part)


def fetch_rest(spool: Spool) -> bytes | None:
    """What a dead worker had not sent. None if its node doesn't answer."""
    there = NodeAffinitySchedulingStrategy(spool.node, soft=False)
    task = ray.remote(_read).options(num_cpus=0, max_retries=0, scheduling_strategy=there)
    try:
        return ray.get(task.remote(spool.path, spool.received), timeout=FETCH_SECONDS)
    except OSError as error:
        return None if isinstance(error, TimeoutError) else b""
    except ray.exceptions.RayError:
        return None


def _read(path: Path, start: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(PART_BYTES)
