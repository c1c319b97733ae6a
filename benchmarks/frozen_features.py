"""Checks and times training on a frozen backbone's features: `python -m benchmarks.frozen_features`.

`plain DATA.npz` sets `ncm` beside plain timm and NumPy.
`uncached SOURCE` sets ER on features beside ER on images, on four classes at 64 pixels.
`speed SOURCE` times ten tasks of one epoch on one core, once the features are cached.
"""

import argparse
import time
from collections.abc import Callable
from unittest import mock

import numpy as np
import timm
import torch
from PIL import Image

from lode_tune import load_config, train
from lode_tune.methods.er import Er
from lode_tune.training.loop.learner import Learner


def config(options: argparse.Namespace, method: str, **data: object) -> dict[str, object]:
    return {
        "data": {"source": options.source, **data},
        "model": {"name": f"timm:{options.model}", "frozen": True},
        "train": {"epochs": 1},
        "method": {"name": method},
        "resources": {"gpu": 0},
    }


def plain_class_means(options: argparse.Namespace) -> float:
    model, data = (
        timm.create_model(options.model, pretrained=True, num_classes=0).eval(),
        np.load(options.source),
    )
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        known, asked = (
            np.concatenate([model(transform(Image.fromarray(image))[None]) for image in data[name]])
            for name in ("x_train", "x_test")
        )
    means = np.stack([known[data["y_train"] == label].mean(axis=0) for label in np.unique(data["y_train"])])
    guesses = (asked @ means.T / np.linalg.norm(means, axis=1)).argmax(axis=1)
    return 100 * float((guesses == data["y_test"]).mean())


def plain(options: argparse.Namespace) -> None:
    ours = train(config(options, "ncm")).pooled_accuracy
    print(f"ncm: {ours:.2f}; timm and NumPy: {plain_class_means(options):.2f}", flush=True)


def uncached(options: argparse.Namespace) -> None:
    short = load_config(config(options, "er", classes=[0, 1, 2, 3], tasks=2, image_size=64))
    on_features = train(short)
    with mock.patch.object(Er, "takes_features", False):
        on_images = train(short)
    print(f"ER on four classes: {on_features.accuracy:.2f} on features, {on_images.accuracy:.2f} on images")
    print(
        f"The steps on features are {on_images.train_seconds / on_features.train_seconds:,.0f} times as fast."
    )


def speed(options: argparse.Namespace) -> None:
    train(config(options, "ncm", tasks=10))
    for method in ("er", "derpp", "ncm"):
        learning = mock.patch.object(
            Learner, "learn_task", autospec=True, side_effect=timed(Learner.learn_task, tasks := [])
        )
        started = time.process_time()
        with learning:
            train(
                config(options, method, tasks=10),
                overrides={"method.memory_size": 2000} if method != "ncm" else {},
            )
        whole = time.process_time() - started
        print(
            f"{method}: {sum(tasks):.1f} s of one core to learn and score; {whole:.1f} s with loading",
            flush=True,
        )


def timed(function: Callable[..., object], seconds: list[float]) -> Callable[..., object]:
    def call(*arguments: object) -> object:
        started, result = time.process_time(), function(*arguments)
        seconds.append(time.process_time() - started)
        return result

    return call


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    checks = {check.__name__: check for check in (plain, uncached, speed)}
    parser.add_argument("check", choices=checks)
    parser.add_argument("source")
    parser.add_argument("--model", default="resnet18.a1_in1k")
    options = parser.parse_args()
    torch.set_num_threads(1)
    checks[options.check](options)


if __name__ == "__main__":
    main()
