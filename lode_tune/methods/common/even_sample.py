"""A buffer that is filled between tasks, with a random sample that is as even over the classes as can be."""

import torch
from torch import Tensor

from lode_tune.data.batches import TrainingRows
from lode_tune.methods.common.buffer_settings import BufferSettings
from lode_tune.methods.common.buffers import Exemplars


class EvenSample(Exemplars):
    """What a rare class can't fill goes to the others.

    One random order of all the examples holds for the whole run, and each class keeps its first in that
    order. So a class that comes back, as in a new domain, is a uniform sample of all that it has brought.
    """

    seed: Tensor

    def __init__(self, settings: BufferSettings, classes: int, data: TrainingRows) -> None:
        super().__init__(settings.capacity(classes), data)
        self.per_class = settings.memory_per_class
        self.register_buffer("seed", torch.randint(2**62, ()))

    def tables(self) -> list[Tensor]:
        return [*super().tables(), self.seed]

    def take_in(self, arrived: Tensor) -> None:
        generator, device = torch.Generator().manual_seed(int(self.seed)), arrived.device
        places = torch.randperm(len(self.data.labels), generator=generator, device="cpu").to(device)
        rows = torch.cat([self.rows, arrived])
        rows = rows[places[rows].argsort()]
        labels, by_class = self.data.labels[rows].sort(stable=True)
        ranks = torch.arange(len(rows), device=device) - torch.searchsorted(labels, labels)
        ranks, in_turn = ranks.sort(stable=True)
        chosen = rows[by_class][in_turn][ranks < (self.per_class or self.capacity)][: self.capacity]
        self.slots.zero_()[: len(chosen)] = chosen
        self.offered.fill_(len(chosen))
        self.start_task()
