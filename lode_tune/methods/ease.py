from itertools import combinations

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from lode_tune.config.rates import Recipe
from lode_tune.config.run import RunConfig
from lode_tune.data.stream import Stream, Task
from lode_tune.methods.common.adapter_method import AdapterMethod
from lode_tune.methods.common.families import Weight, refuse_scoring_within_tasks


class Ease(AdapterMethod):
    """EASE: each task has adapters of its own, and a class has a prototype in every task's space.

    Zhou et al., "Expandable Subspace Ensemble for Pre-Trained Model-Based Class-Incremental Learning",
    CVPR 2024.

        score of class c = cos(f_i, p[c, i]) + other_spaces_weight · mean over s ≠ i of cos(f_s, p[c, s])

    i is the task of c, and f_s are the features with the adapters of task s.
    """

    class Settings(AdapterMethod.Settings):
        other_spaces_weight: Weight = Field(0.1, description="weighs the other tasks' spaces, the paper's α")

    settings: Settings
    recipe = Recipe(0.025, 0.005, 0.1, momentum=0.9, pretrained=True)
    search_space = {
        **AdapterMethod.search_space,
        "method.bottleneck": [16, 64],
        "method.other_spaces_weight": {"low": 0.01, "high": 1, "log": True},
    }
    first_scored_in = {"other_spaces_weight": 2}
    no_domains = "it scores each class mainly in the space of the task that brought it."
    static_step = True

    @classmethod
    def check(cls, config: RunConfig, stream: Stream | None = None) -> dict[str, str]:
        refuse_scoring_within_tasks(config, "EASE makes its prototypes")
        return super().check(config, stream)

    def make_head(self, width: int) -> nn.Module:
        return nn.Identity()

    def setup(self) -> None:
        super().setup()
        self.prototypes = nn.Parameter(torch.zeros(0, 0, self.network.backbone.width))  # classes × spaces × D

    def grow(self, task: Task) -> None:
        self.add_adapters(task)
        self.prototypes = nn.Parameter(F.pad(self.prototypes, (0, 0, 0, 1, 0, len(task.classes))))

    def classes_by_task(self) -> list[slice]:
        return [slice(classes.start, classes.stop) for classes in self.tasks[: self.task.index + 1]]

    def features(self, images: Tensor) -> Tensor:
        return torch.cat([self.adapted(images, space) for space in range(len(self.adapter_sets))], dim=1)

    def end_task(self) -> None:
        rows, new, by_task = self.training_rows(), self.task.classes, self.classes_by_task()
        members = F.one_hot(self.data.labels[rows] - new.start, len(new)).T.float()
        means = F.normalize(members, p=1) @ self.embed(rows)
        self.prototypes[new.start :] = means.unflatten(1, (len(by_task), -1))
        # An old class's images are gone. In a later space it is a blend of the classes that were measured
        # there, by how like it they are in its own space.
        for own, later in combinations(range(len(by_task)), 2):
            old, measured = self.prototypes[by_task[own]], self.prototypes[by_task[later].start :]
            likeness = F.normalize(old[:, own]) @ F.normalize(measured[:, own]).T
            old[:, later] = likeness.softmax(dim=1) @ measured[:, later]

    def predict(self, images: Tensor) -> Tensor:
        seen, spaces, _ = self.prototypes.shape
        weights = images.new_full((seen, spaces, 1), self.settings.other_spaces_weight / max(1, spaces - 1))
        for own, classes in enumerate(self.classes_by_task()):
            weights[classes, own] = 1
        features = F.normalize(self.features(images).unflatten(1, (spaces, -1)), dim=2)
        scores = features.flatten(1) @ (weights * F.normalize(self.prototypes, dim=2)).flatten(1).T
        return self.seen_only(F.pad(scores, (0, self.class_count - seen)))
