"""A network that gains features in each task, by keeping a frozen copy of its backbone or its last stage."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from lode_tune.errors import InputError
from lode_tune.models.backbones import Backbone, Mlp, ResNet, Sizes
from lode_tune.models.network import Network
from lode_tune.models.outside_backbones import TimmBackbone, UserBackbone
from lode_tune.models.vit import Inserts


class ExpandingNetwork(Network):
    """The head reads the features of each of the `earlier` copies, and then those of the backbone."""

    def __init__(self, network: Network) -> None:
        super().__init__(network.backbone, network.head, network.bf16)
        self.earlier = nn.ModuleList()

    def copied_part(self) -> Backbone:
        return self.backbone

    def entrance(self) -> nn.Module:
        """The copies are given this module's input."""
        return self.backbone

    def expand(self, old_classes: int) -> None:
        self.earlier.append(copy.deepcopy(self.copied_part()).freeze())
        outputs, width = self.head.get_parameter("weight").shape
        self.head = carried_over(self.head, nn.Linear(width + self.backbone.width, outputs), old_classes)

    def newest(self, features: Tensor) -> Tensor:
        return features[:, -self.backbone.width :]

    def _extract(
        self, images: Tensor, sizes: Sizes, staged: bool, **given: Inserts
    ) -> tuple[Tensor, list[Tensor]]:
        shared: list[Tensor] = []
        with self.entrance().register_forward_pre_hook(lambda _, inputs: shared.append(inputs[0])):
            features, stages = super()._extract(images, sizes, staged, **given)
        with torch.autocast(images.device.type, torch.bfloat16, self.bf16, cache_enabled=False):
            earlier = [part(shared[-1], sizes)[0].float() for part in self.earlier]
        return torch.cat([*earlier, features], dim=1), stages


class BranchingNetwork(ExpandingNetwork):
    """Only the last stage is copied. Gradients pass through the copies to the trunk that they share."""

    def copied_part(self) -> Backbone:
        return last_stage(self.backbone)

    def entrance(self) -> nn.Module:
        return last_stage(self.backbone).layers[0]


@torch.no_grad()
def carried_over(old: nn.Module, fresh: nn.Module, old_classes: int) -> nn.Module:
    """The fresh linear head, with the old one's values for the old classes on the features that both read."""
    weight = old.get_parameter("weight")
    fresh.get_parameter("weight")[:old_classes, : weight.shape[1]] = weight[:old_classes]
    fresh.get_parameter("bias")[:old_classes] = old.get_parameter("bias")[:old_classes]
    return fresh


class LastStage(Backbone):
    """A backbone's own last layers, which turn the input of the first of them into its features."""

    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)

    def forward(self, images: Tensor, sizes: Sizes, staged: bool = False) -> tuple[Tensor, list[Tensor]]:
        return self.layers(images), []


class _LastBlocks(LastStage):
    def forward(self, images: Tensor, sizes: Sizes, staged: bool = False) -> tuple[Tensor, list[Tensor]]:
        maps = images
        for block in self.layers:
            maps = block(maps, sizes, relu=True)
        return maps.mean(dim=(2, 3)), []


class _TokenPool(nn.Module):
    def __init__(self, vit: Any) -> None:
        super().__init__()
        self.kind, self.skipped = vit.global_pool, 0 if vit.pool_include_prefix else vit.num_prefix_tokens

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens[:, 0] if self.kind == "token" else tokens[:, self.skipped :].mean(dim=1)


def last_stage(backbone: Backbone) -> LastStage:
    """It shares its layers with the backbone."""
    if isinstance(backbone, ResNet):
        return _LastBlocks(*backbone.blocks[-backbone.depth :])
    if isinstance(backbone, Mlp):
        return LastStage(backbone.second, nn.ReLU())
    if isinstance(backbone, UserBackbone) and hasattr(backbone.module, "last_stage"):
        return LastStage(backbone.module.last_stage)
    if isinstance(backbone, TimmBackbone):
        from timm.models import resnet

        model: Any = backbone.module
        if type(backbone.module) is resnet.ResNet:
            return LastStage(model.layer4, model.global_pool)
        if not backbone.why_not_a_vit and model.global_pool in ("token", "avg"):
            return LastStage(model.blocks[-1], model.norm, _TokenPool(model), model.fc_norm)
    raise InputError(
        "model.name: this method copies a network's last stage, and can't tell where this one's begins. "
        "Choose a bundled network, or a ResNet or a plain ViT of timm's. In your own, name the module that "
        "gives the features last_stage."
    )
