"""Keeps a step's freed memory in the process while a task trains on the CPU."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

BLOCK_BYTES = 30 << 20  # glibc takes blocks of up to 32 MiB from its heap
BLOCKS = 18


@contextmanager
def room_on_the_heap() -> Iterator[None]:
    """Reserve about 500 MiB of address space that glibc's malloc won't hand back to the system.

    By default it returns each step's activations, and the next step pays for them again page by page. It
    returns only the top of its heap, so holding a block there protects the free space below. `mallopt` would
    do the same, but its settings can't be read or undone. Pages that no step touches cost no memory.
    """
    _block()  # once it has freed a block of this size, glibc takes the next ones from its heap
    top = max([_block() for _ in range(BLOCKS)], key=torch.UntypedStorage.data_ptr)
    yield
    del top


def _block() -> torch.UntypedStorage:
    return torch.UntypedStorage(BLOCK_BYTES, device="cpu")
