"""Backbones that are defined elsewhere: a user's own network, and a timm model or its stored features."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from lode_tune.acceleration.arithmetic import fused_attention
from lode_tune.config.model_fields import NO_BACKBONE
from lode_tune.config.run import RunConfig
from lode_tune.data.model_input import Pretrained
from lode_tune.data.stream import Stream
from lode_tune.errors import InputError
from lode_tune.models.backbones import Backbone, Sizes, bundled_backbone
from lode_tune.models.flops import add_flops
from lode_tune.models.lone_values import allow_lone_values
from lode_tune.models.sizes import BackboneCost
from lode_tune.models.timm_models import build_module, feature_width
from lode_tune.models.vit import Inserts, features_with, why_not_a_vit
from lode_tune.plugins import Sources, is_reference, load_class, refusing_exit


class UserBackbone(Backbone):
    """A module that maps images to a row of features each, and may have `features_and_maps`."""

    def __init__(self, module: nn.Module, image_shape: tuple[int, int, int]) -> None:
        super().__init__()
        self.module: Any = allow_lone_values(module)
        self.width = feature_width(module, image_shape)
        self.has_maps = hasattr(module, "features_and_maps")

    def forward(self, images: Tensor, sizes: Sizes, staged: bool = False) -> tuple[Tensor, list[Tensor]]:
        if staged and self.has_maps:
            features, maps = self.module.features_and_maps(images.contiguous())
            if not maps or any(each.dim() != 4 for each in maps):
                raise InputError("features_and_maps must give the features and a list of N × C × H × W maps.")
            return features, list(maps)
        features = torch.cat([self.module(part.contiguous()) for part in images.split(list(sizes))])
        return features, []


class TimmBackbone(Backbone):
    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__()
        # Its initial values are replaced. Drawn apart, they leave the head the start that it has on features.
        with torch.random.fork_rng([]):
            self.module: Any = build_module(pretrained)
        self.width = pretrained.width
        self.has_maps = hasattr(self.module, "forward_intermediates")
        self.why_not_a_vit = why_not_a_vit(self.module)
        self._has_batch_norm = any(hasattr(inner, "running_mean") for inner in self.module.modules())

    def forward(
        self, images: Tensor, sizes: Sizes, staged: bool = False, inserts: Inserts | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        takes_gradient = torch.is_grad_enabled() and (
            inserts or images.requires_grad or any(each.requires_grad for each in self.parameters())
        )
        with nullcontext() if takes_gradient else fused_attention():
            return self._pass(images, sizes, staged, inserts)

    def _pass(
        self, images: Tensor, sizes: Sizes, staged: bool, inserts: Inserts | None
    ) -> tuple[Tensor, list[Tensor]]:
        if inserts:
            return features_with(self.module, images, inserts), []
        if staged:
            last, maps = self.module.forward_intermediates(images)
            return self.module.forward_head(last), maps
        # Only batch norm in training mode can tell whether the parts pass together.
        parts = images.split(list(sizes)) if self._has_batch_norm and self.training else [images]
        return torch.cat([self.module(part) for part in parts]), []


class StoredFeatures(Backbone):
    """Stands in for a frozen backbone whose features have taken the images' place, or passes on vectors."""

    has_maps = False
    why_not_a_vit = "its stored features have taken its place, because the method has takes_features"

    def __init__(self, width: int, cost: BackboneCost | None = None) -> None:
        super().__init__()
        self.width, self.cost = width, cost

    def forward(self, images: Tensor, sizes: Sizes, staged: bool = False) -> tuple[Tensor, list[Tensor]]:
        if self.cost:
            add_flops(len(images) * self.cost.flops)
        return images.flatten(1), []


def make_backbone(config: RunConfig, stream: Stream, device: torch.device, sources: Sources) -> Backbone:
    backbone: Backbone
    if stream.pretrained:
        backbone = (
            StoredFeatures(stream.pretrained.width, getattr(stream.pretrained, "cost", None))
            if stream.holds_features
            else TimmBackbone(stream.pretrained)
        )
    elif config.model.name == NO_BACKBONE:
        backbone = StoredFeatures(stream.image_shape[0])
    elif is_reference(config.model.name):
        backbone = _user_backbone(config, stream.image_shape, sources)
    else:
        backbone = bundled_backbone(config, stream.image_shape, device)
    return backbone.freeze() if config.model.frozen else backbone


def _user_backbone(config: RunConfig, image_shape: tuple[int, int, int], sources: Sources) -> UserBackbone:
    name, arguments = config.model.name, config.model.arguments
    module = load_class(name, nn.Module, sources)
    try:
        with refusing_exit():
            return UserBackbone(module(image_shape, **arguments), image_shape)
    except Exception as error:
        given = "".join(f", {key}={value!r}" for key, value in arguments.items())
        raise InputError(
            f"model.name: {name} can't be built as Name({image_shape}{given}) and run on such images: {error}"
        ) from error
