"""The CIFAR readers, on a small archive in the official layout and a server on loopback."""

import hashlib
import io
import pickle
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from torchvision import datasets

from lode_tune import InputError
from lode_tune.config.data_fields import DataConfig
from lode_tune.data.sources import load_dataset

PIXELS = np.random.default_rng(0).integers(0, 256, (2, 3, 32, 32), dtype=np.uint8)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.server.content else 404)
        self.end_headers()
        self.wfile.write(self.server.content)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content = b""
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["cifar10", "cifar100"])
def cifar(request, monkeypatch, server):
    """The name, the archive's file name and its content. torchvision takes that for the official one."""
    reader = getattr(datasets, request.param.upper())
    labels = "labels" if request.param == "cifar10" else "fine_labels"
    batch = pickle.dumps({"data": PIXELS.reshape(2, -1), labels: [1, 0], reader.meta["key"]: ["a", "b"]})
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        entry = tarfile.TarInfo(f"{reader.base_folder}/batch")
        entry.size = len(batch)
        archive.addfile(entry, io.BytesIO(batch))
    checksum = hashlib.md5(batch).hexdigest()
    monkeypatch.setattr(reader, "url", f"http://127.0.0.1:{server.server_port}/{reader.filename}")
    monkeypatch.setattr(reader, "tgz_md5", hashlib.md5(packed.getvalue()).hexdigest())
    monkeypatch.setattr(reader, "meta", reader.meta | {"filename": "batch", "md5": checksum})
    for split in ("train_list", "test_list"):
        monkeypatch.setattr(reader, split, [["batch", checksum]])
    return request.param, reader.filename, packed.getvalue()


def load(name, root):
    dataset = load_dataset(DataConfig(source=name, root=str(root)))
    assert np.array_equal(dataset.train.images, PIXELS.transpose(0, 2, 3, 1))
    assert dataset.test.labels.tolist() == [1, 0]


def test_a_download_that_was_cut_off_is_not_unpacked_and_the_next_one_mends_it(cifar, server, tmp_path):
    name, _, content = cifar
    server.content = content[:-1]
    with pytest.raises(InputError, match="corrupted"):
        load(name, tmp_path / "new")
    assert not list(tmp_path.rglob("batch"))
    server.content = content
    load(name, tmp_path / "new")


def test_offline_the_message_says_where_the_archive_goes_and_that_works(cifar, tmp_path):
    name, file_name, content = cifar
    with pytest.raises(InputError, match=rf"{file_name} in {tmp_path}.*put it in that folder"):
        load(name, tmp_path)
    (tmp_path / file_name).write_bytes(content)
    load(name, tmp_path)
    (tmp_path / file_name).unlink()
    load(name, tmp_path)
