"""How reading grows with the data: `python -m benchmarks.large_inputs [SOURCE...]`. It needs Linux.

A million vectors of 768 values, and a list of 500,000 images in groups of five, are each set against a tenth
of them. A fresh process with an empty cache reads the data and cuts it into the search's and the test's
streams. Its processor time and peak memory leave out the imports, which would flatter the ratios.
"""

import argparse
import multiprocessing
import os
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lode_tune.config.data_fields import DataConfig
from lode_tune.data.sources import load_dataset
from lode_tune.data.stream import final_stream, search_stream

CLASSES, WIDTH, SIDE = 100, 768, 8


def vectors(count: int) -> np.ndarray:
    return np.random.default_rng(0).random((count, WIDTH), np.float32)


def write_npz(folder: Path, count: int) -> Path:
    np.savez(folder / "vectors.npz", x_train=vectors(count), y_train=np.arange(count) % CLASSES)
    return folder / "vectors.npz"


def write_parquet(folder: Path, count: int) -> Path:
    column = pa.FixedSizeListArray.from_arrays(vectors(count).ravel(), WIDTH)
    table = pa.table({"embedding": column, "label": np.arange(count) % CLASSES})
    pq.write_table(table, folder / "vectors.parquet", 100_000, use_dictionary=False, compression="none")
    return folder / "vectors.parquet"


def write_list(folder: Path, count: int) -> Path:
    header = f"P5 {SIDE} {SIDE} 255\n".encode()
    generator, lines = np.random.default_rng(0), ["path,label,group"]
    for label in range(CLASSES):
        (folder / str(label)).mkdir()
        for number in range(count // CLASSES):
            (folder / f"{label}/{number}.pgm").write_bytes(header + generator.bytes(SIDE * SIDE))
            lines.append(f"{label}/{number}.pgm,{label},{label}-{number // 5}")
    (folder / "list.csv").write_text("\n".join(lines))
    return folder / "list.csv"


SOURCES = {
    "npz": (write_npz, 1_000_000),
    "parquet": (write_parquet, 1_000_000),
    "list": (write_list, 500_000),
}


def peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def read(source: Path) -> tuple[float, int]:
    os.environ["LODE_TUNE_CACHE"] = str(source.parent / "cache")
    config, started, before = DataConfig(source=str(source)), time.process_time(), peak_bytes()
    dataset = load_dataset(config)
    assert dataset.fingerprint
    search_stream(dataset, config)
    final_stream(dataset, config)
    return time.process_time() - started, peak_bytes() - before


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", default=list(SOURCES), help=", ".join(SOURCES))
    parser.add_argument("--share", type=float, default=1, help="of the full sizes")
    options = parser.parse_args()
    for name in options.sources:
        (write, count), costs = SOURCES[name], []
        for size in (round(options.share * count / 10), round(options.share * count)):
            with tempfile.TemporaryDirectory() as folder:
                costs.append(apart(read, apart(write, Path(folder), size)))
                print(f"{name}, {size:,}: {costs[-1][0]:.1f} s, {costs[-1][1] / 2**20:,.0f} MiB", flush=True)
        seconds, memory = np.divide(costs[1], costs[0])
        print(f"{name}: {seconds:.1f} times the time, and {memory:.1f} times the memory", flush=True)


if __name__ == "__main__":
    main()
