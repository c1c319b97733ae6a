"""The feature extractors."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lode_tune.errors import InputError
from lode_tune.plugins import Sources, is_reference, load_class

Sizes = tuple[int, ...]


class Backbone(nn.Module):
    """Maps images to each stage's output, taken before its closing ReLU, and to `width` features.

    `images` may be several batches end to end, of `sizes` rows. The result is that of one pass each.
    """

    width: int
    closing_relu = True

    def forward(self, images: Tensor, sizes: Sizes) -> tuple[Tensor, list[Tensor]]:
        raise NotImplementedError


class PartNorm(nn.BatchNorm2d):
    """Batch norm with statistics for each part, so that the parts can share their convolutions."""

    def forward(self, maps: Tensor, sizes: Sizes = ()) -> Tensor:
        if len(sizes) < 2 or not self.training:
            return self._normalise(maps)
        return torch.cat([self._normalise(part) for part in maps.split(list(sizes))])

    def _normalise(self, maps: Tensor) -> Tensor:
        # A lone 1 × 1 map has no variance. Torch would raise; the running statistics serve instead.
        gather = self.training and maps.numel() > maps.shape[1]
        return F.batch_norm(maps, self.running_mean, self.running_var, self.weight, self.bias, gather, 0.1, self.eps)


class ConvNorm(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
        self.norm = PartNorm(outputs)

    def forward(self, maps: Tensor, sizes: Sizes) -> Any:
        return self.norm(self.conv(maps), sizes)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = ConvNorm(inputs, outputs, 3, stride)
        self.second = ConvNorm(outputs, outputs, 3, 1)
        self.shortcut = ConvNorm(inputs, outputs, 1, stride) if stride > 1 else None

    def forward(self, maps: Tensor, sizes: Sizes) -> Any:
        residual = self.second(self.first(maps, sizes).relu(), sizes)
        return residual + (maps if self.shortcut is None else self.shortcut(maps, sizes))


class ResNet18(Backbone):
    """The form used on small images: a 3 × 3 stride-1 stem and no max-pool."""

    def __init__(self, channels: int, stem_width: int) -> None:
        super().__init__()
        self.stem = ConvNorm(channels, stem_width, 3, 1)
        self.blocks = nn.ModuleList()
        self.width = stem_width
        for stride in (1, 2, 2, 2):
            inputs, self.width = self.width, self.width * stride
            self.blocks.extend([Block(inputs, self.width, stride), Block(self.width, self.width, 1)])

    def forward(self, images: Tensor, sizes: Sizes) -> tuple[Tensor, list[Tensor]]:
        outputs = [self.stem(images.contiguous(memory_format=torch.channels_last), sizes)]
        for block in self.blocks:
            outputs.append(block(outputs[-1].relu(), sizes))
        last = outputs[-1].relu() if self.closing_relu else outputs[-1]
        return last.mean(dim=(2, 3)), outputs[2::2]


class Mlp(Backbone):
    width = 100

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, self.width)
        self.second = nn.Linear(self.width, self.width)

    def forward(self, images: Tensor, sizes: Sizes) -> tuple[Tensor, list[Tensor]]:
        first = self.first(images.flatten(1))
        second = self.second(first.relu())
        return second.relu() if self.closing_relu else second, [first[..., None, None], second[..., None, None]]


class UserBackbone(Backbone):
    """A user's module, built as `Name(image_shape)`, that maps images to a row of features each."""

    def __init__(self, module: nn.Module, image_shape: tuple[int, int, int]) -> None:
        super().__init__()
        self.module = module
        with torch.no_grad():
            probe = module.eval()(torch.zeros(2, *image_shape))
        if not isinstance(probe, Tensor) or probe.dim() != 2:
            raise ValueError("it must return a tensor with one row of features for each image")
        self.width = probe.shape[1]

    def forward(self, images: Tensor, sizes: Sizes) -> tuple[Tensor, list[Tensor]]:
        features = torch.cat([self.module(part.contiguous()) for part in images.split(list(sizes))])
        return features, [features[..., None, None]]


def build_backbone(name: str, image_shape: tuple[int, int, int], sources: Sources) -> Backbone:
    if is_reference(name):
        module = load_class(name, nn.Module, sources)
        try:
            return UserBackbone(module(image_shape), image_shape)
        except Exception as error:
            raise InputError(
                f"model.name: {name} can't be built as Name({image_shape}) and run on such images: {error}"
            ) from error
    if name == "mlp":
        return Mlp(math.prod(image_shape))
    resnet = ResNet18(image_shape[0], {"resnet18": 64, "reduced-resnet18": 20}[name])
    for parameter in resnet.parameters():
        if parameter.dim() == 4:
            parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)
    return resnet
