"""The baselines for speed, in plain PyTorch.

`PlainLoop` trains a ResNet in the manner of the LODE authors' code. Images go one by one through PIL, the
reservoir is a Python list, every pass is eager and apart, and the loss is read back each step. As in their
ESMER, the second network's errors stay in the autograd graph.

`frozen_features`, `PlainHead` and `learn_sequence` are LODE (ER) on a frozen backbone, as a careful user
would write it. They call nothing of lode-tune's, and keep no record that the result doesn't need.
"""

import copy
import itertools
import random
import time
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torchvision import transforms

from lode_tune import decoupled_loss
from lode_tune.data.readers.cifar import NORMALISATION
from lode_tune.data.stream import Stream

AUGMENT = transforms.Compose(
    [
        transforms.RandomCrop(32, padding=4),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize(*NORMALISATION),
    ]
)


class PlainBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *conv_norm(inputs, outputs, 3, stride), nn.ReLU(), *conv_norm(outputs, outputs, 3, 1)
        )
        self.shortcut = nn.Sequential(*(conv_norm(inputs, outputs, 1, stride) if stride > 1 else ()))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return F.relu(self.body(maps) + self.shortcut(maps))


def conv_norm(inputs: int, outputs: int, kernel: int, stride: int) -> tuple[nn.Module, nn.Module]:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs)


def plain_resnet(width: int, classes: int) -> nn.Module:
    layers = [*conv_norm(3, width, 3, 1), nn.ReLU()]
    for stride in (1, 2, 2, 2):
        layers += [PlainBlock(width, width * stride, stride), PlainBlock(width * stride, width * stride, 1)]
        width *= stride
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, classes))


class PlainLoop:
    """Steps of the second task, with a full replay buffer."""

    def __init__(
        self, method: str, stream: Stream, width: int, batch: int, memory: int, device: torch.device
    ) -> None:
        self.method, self.batch, self.device = method, batch, device
        self.network = plain_resnet(width, len(stream.classes)).to(device)
        self.second = copy.deepcopy(self.network)
        self.optimiser = torch.optim.SGD(self.network.parameters(), lr=0.01)
        self.new_classes = torch.arange(len(stream.classes), device=device) >= stream.tasks[1].start
        rows = list(zip(stream.train.images, stream.train.labels.tolist(), strict=True))
        self.incoming = itertools.cycle([row for row in rows if row[1] in stream.tasks[1]])
        logits = torch.zeros(len(stream.classes), device=device)
        self.memory = [
            (transforms.ToTensor()(image).to(device), label, logits) for image, label in rows[:memory]
        ]
        self.offered = len(self.memory)
        self.usual_error = 1.0

    def run(self, steps: int) -> None:
        for _ in range(steps):
            rows = [
                (Image.fromarray(image), label)
                for image, label in itertools.islice(self.incoming, self.batch)
            ]
            images = torch.stack([AUGMENT(image) for image, _ in rows]).to(self.device)
            originals = torch.stack([transforms.ToTensor()(image) for image, _ in rows]).to(self.device)
            labels = torch.tensor([label for _, label in rows]).to(self.device)
            self.optimiser.zero_grad()
            logits = self.network(images)
            losses = decoupled_loss(logits, labels, self.new_classes, 1.0, 0.1)
            loss = getattr(self, self.method)(images, labels, losses)
            loss.backward()
            self.optimiser.step()
            if self.method == "esmer" and random.random() < 0.1:
                for average, parameter in zip(
                    self.second.parameters(), self.network.parameters(), strict=True
                ):
                    average.data.lerp_(parameter.data, 0.002)
            for original, (_, label), row_logits in zip(originals, rows, logits.detach(), strict=True):
                self.offered += 1
                if (slot := random.randrange(self.offered)) < len(self.memory):
                    self.memory[slot] = (original, label, row_logits)
            loss.item()

    def steps_per_second(self, seconds: float) -> float:
        self.run(3)
        steps, started = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - started) < seconds or not steps:
            self.run(1)
            steps += 1
        return steps / elapsed

    def draw(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        images, labels, logits = zip(*random.sample(self.memory, self.batch), strict=True)
        augmented = torch.stack([AUGMENT(transforms.ToPILImage()(image.cpu())) for image in images])
        return augmented.to(self.device), torch.tensor(labels).to(self.device), torch.stack(logits)

    def er(self, images: torch.Tensor, labels: torch.Tensor, losses: torch.Tensor) -> torch.Tensor:
        old_images, old_labels, _ = self.draw()
        return (losses.mean() + F.cross_entropy(self.network(old_images), old_labels)) / 2

    def derpp(self, images: torch.Tensor, labels: torch.Tensor, losses: torch.Tensor) -> torch.Tensor:
        (first, first_labels, _), (second, _, stored) = self.draw(), self.draw()
        replay = 0.5 * F.cross_entropy(self.network(first), first_labels)
        return losses.mean() + replay + 0.2 * F.mse_loss(self.network(second), stored)

    def esmer(self, images: torch.Tensor, labels: torch.Tensor, losses: torch.Tensor) -> torch.Tensor:
        errors = F.cross_entropy(self.second(images), labels, reduction="none")
        weights = torch.where(errors >= 1.2 * self.usual_error, self.usual_error / errors, 1.0)
        self.usual_error += 0.01 * (
            errors[errors <= errors.mean() + errors.std()].mean().item() - self.usual_error
        )
        old_images, old_labels, _ = self.draw()
        stable, replayed = self.second(old_images).detach(), self.network(old_images)
        return (
            (weights * losses).mean()
            + F.cross_entropy(replayed, old_labels)
            + 0.15 * F.mse_loss(replayed, stable)
        )


Examples = tuple[torch.Tensor, torch.Tensor]  # features, and labels that count up in the order of arrival


@torch.inference_mode()
def frozen_features(model_name: str, images: np.ndarray, side: int) -> np.ndarray:
    """A timm model's features of N × H × W × C images, under its own evaluation transform."""
    import timm  # the other baselines run without it

    size = {"img_size": side} if timm.get_pretrained_cfg(model_name).fixed_input_size else {}
    model = timm.create_model(model_name, pretrained=True, num_classes=0, **size).eval()
    model = model.to(memory_format=torch.channels_last)
    wanted = timm.data.resolve_model_data_config(model) | {"input_size": (3, side, side)}
    transform, features = timm.data.create_transform(**wanted), []
    for start in range(0, len(images), 64):
        batch = torch.stack([transform(Image.fromarray(image)) for image in images[start : start + 64]])
        features.append(model(batch.contiguous(memory_format=torch.channels_last)))
    return torch.cat(features).numpy()


class PlainHead:
    """A linear head that passes the new and the replayed examples together, with a reservoir of positions."""

    def __init__(self, examples: Examples, classes: int, values: dict[str, Any]) -> None:
        self.features, self.labels = examples
        self.values = values  # under lode-tune's names for them
        self.head = nn.Linear(self.features.shape[1], classes)
        self.optimiser = torch.optim.SGD(self.head.parameters(), lr=values["train.lr"])
        self.memory: list[int] = []
        self.offered = 0

    def learn_task(self, classes: range) -> None:
        rows = ((self.labels >= classes.start) & (self.labels < classes.stop)).nonzero().flatten().tolist()
        size = self.values["train.batch_size"]
        for _ in range(self.values["train.epochs"]):
            random.shuffle(rows)
            for start in range(0, len(rows), size):
                self.step(rows[start : start + size], classes)

    def step(self, rows: list[int], classes: range) -> None:
        replayed = random.sample(self.memory, min(self.values["method.replay_batch"], len(self.memory)))
        both = torch.tensor(rows + replayed)
        logits = self.head(self.features.index_select(0, both))
        loss = self.loss(logits, self.labels.index_select(0, both), len(rows), classes)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        capacity = self.values["method.memory_size"]
        for row in rows:
            self.offered += 1
            if len(self.memory) < capacity:
                self.memory.append(row)
            elif (slot := random.randrange(self.offered)) < capacity:
                self.memory[slot] = row

    def loss(self, logits: torch.Tensor, labels: torch.Tensor, new: int, classes: range) -> torch.Tensor:
        """The first `new` examples are new. Their cross-entropy is the sum of LODE's two terms."""
        old = classes.start
        if not old:
            return F.cross_entropy(logits, labels)
        beta1, beta2 = self.values["lode.C"], self.values["lode.rho"] * len(classes) / old
        weights = torch.ones(len(labels))
        weights[:new] = beta2
        whole = F.cross_entropy(logits, labels, reduction="none") @ weights
        within_new = F.cross_entropy(logits[:new, old:], labels[:new] - old, reduction="sum")
        return (whole + (beta1 - beta2) * within_new) / len(labels)


def learn_sequence(
    train: Examples, validation: Examples, tasks: list[range], values: dict[str, Any], seed: int
) -> float:
    """The mean of the tasks' validation accuracies after the last task, in percent."""
    random.seed(seed)
    torch.manual_seed(seed)
    learner = PlainHead(train, tasks[-1].stop, values)
    for classes in tasks:
        learner.learn_task(classes)
    features, labels = validation
    with torch.no_grad():
        hits = (learner.head(features).argmax(dim=1) == labels).double()
    by_task = [hits[(labels >= classes.start) & (labels < classes.stop)].mean() for classes in tasks]
    return 100 * float(sum(by_task)) / len(tasks)
