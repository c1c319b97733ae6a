"""Replay memories. They hold positions in the training set, not images."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from lode_tune.data.batches import Batch, TrainingRows


class Memory(nn.Module):
    """Up to `capacity` rows, each with one value in every column, and uniform draws from them."""

    slots: Tensor
    offered: Tensor

    def __init__(self, capacity: int, data: TrainingRows, columns: Mapping[str, int] | None = None) -> None:
        super().__init__()
        self.capacity = capacity
        self.data = data
        self.columns = dict(columns or {})
        # One spare slot takes the rows that are turned away, so that no shape depends on chance.
        self.register_buffer("slots", torch.zeros(capacity + 1, dtype=torch.int64))
        self.register_buffer("offered", torch.zeros((), dtype=torch.int64))
        for name, width in self.columns.items():
            self.register_buffer(f"{name}_column", torch.zeros(capacity + 1, width))
        self.start_task()

    def start_task(self) -> None:
        """Forget what the host knew, so that a resumed run takes the same path as an unbroken one."""
        self._known = 0  # a lower bound on the rows held
        self._exact = False
        self._largest_draw = 0

    def __len__(self) -> int:
        """The rows held. This waits for the device."""
        return min(int(self.offered), self.capacity)

    @property
    def rows(self) -> Tensor:
        return self.slots[: len(self)]

    @property
    def settled(self) -> bool:
        """Whether every later draw of this task has a size that the host already knows."""
        return self._known >= min(self._largest_draw, self.capacity)

    def draw(self, size: int) -> Batch | None:
        """`size` rows without replacement, or all that there are, augmented afresh. None if empty."""
        self._largest_draw = max(self._largest_draw, size)
        if self._known < min(size, self.capacity) and not self._exact:
            self._known, self._exact = len(self), True
        if self._known == 0:
            return None
        device = self.slots.device
        keys = torch.rand(self.capacity, generator=self.data.generator, device=device)
        keys.masked_fill_(torch.arange(self.capacity, device=device) >= self.offered, -1)
        chosen = keys.topk(min(size, self._known)).indices
        batch = self.data.batch(self.slots.index_select(0, chosen))
        batch.notes = {
            name: self.get_buffer(f"{name}_column").index_select(0, chosen) for name in self.columns
        }
        return batch


class Reservoir(Memory):
    """Holds each row that was ever offered with the same probability."""

    def offer(self, batch: Batch, admitted: Tensor | None = None) -> None:
        admitted = torch.ones_like(batch.rows, dtype=torch.bool) if admitted is None else admitted
        earlier = self.offered + admitted.cumsum(0) - 1
        chance = torch.rand(
            len(batch), generator=self.data.generator, device=earlier.device, dtype=torch.float64
        )
        slots = torch.where(earlier < self.capacity, earlier, (chance * (earlier + 1)).long())
        slots = slots.clamp(max=self.capacity).masked_fill(~admitted, self.capacity)
        # Of two rows that pick one slot the later stays, as if they had come one by one.
        replaced = (slots[:, None] == slots[None, :]).triu(diagonal=1).any(dim=1)
        slots = slots.masked_fill(replaced, self.capacity)
        stores = {name: self.get_buffer(f"{name}_column") for name in self.columns}
        for store, values in [
            (self.slots, batch.rows),
            *((stores[name], batch.notes[name]) for name in stores),
        ]:
            store.index_copy_(0, slots, values.detach())
            store[self.capacity :].zero_()
        self.offered += admitted.sum()
        self._exact = False


class Exemplars(Memory):
    """An equal share for each class, in order of preference. It changes only between tasks."""

    @property
    def settled(self) -> bool:
        return True

    def rebalance(self, new_classes: range, choose: Callable[[Tensor, int], Tensor]) -> None:
        """Cut each old class to a prefix. `choose(rows, count)` orders a new class's best rows."""
        share = self.capacity // new_classes.stop
        held = self.rows
        kept = [held[self.data.labels[held] == label][:share] for label in range(new_classes.start)]
        for label in new_classes:
            rows = self.data.of_classes(range(label, label + 1))
            kept.append(choose(rows, min(share, len(rows))))
        chosen = torch.cat(kept)
        self.slots.zero_()[: len(chosen)] = chosen
        self.offered.fill_(len(chosen))
        self._exact = False


def herd(features: Tensor, count: int) -> Tensor:
    """Greedily, the positions whose running mean stays nearest to the mean of all."""
    target, total = features.mean(dim=0), torch.zeros_like(features[0])
    used = torch.zeros(len(features), dtype=torch.bool, device=features.device)
    order = torch.empty(count, dtype=torch.int64, device=features.device)
    for rank in range(count):
        distance = (target - (total + features) / (rank + 1)).norm(dim=1)
        order[rank] = best = distance.masked_fill(used, torch.inf).argmin()
        used[best] = True
        total += features[best]
    return order
