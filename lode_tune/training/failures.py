"""Turns the commonest ways in which a method's run breaks into messages that name the cause."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from lode_tune.errors import InputError
from lode_tune.methods.common.base import Method
from lode_tune.plugins import refusing_exit

SMALLER = "Lower train.batch_size, data.image_size, or the size of the replay buffer or of its batch."


class TooLargeError(InputError):
    """A size in the config needs more memory than the device has."""


@contextmanager
def explained_failures() -> Iterator[None]:
    try:
        with refusing_exit():
            yield
    except AttributeError as error:
        if isinstance(error.obj, Method) and (parent := _skipped_setup(type(error.obj), error.name)):
            raise InputError(
                f"{type(error.obj).__name__} has no `{error.name}`, which {parent.__name__}.setup() makes. "
                "Begin its own setup() with super().setup()."
            ) from None
        raise
    except torch.OutOfMemoryError as error:
        size = re.search(r"allocate ([\d.]+ \w+)", str(error))
        raise TooLargeError(f"the GPU has no room for {size[1] if size else 'a tensor'}. {SMALLER}") from None
    except RuntimeError as error:
        if size := re.search(r"CPUAllocator: .* allocate (\d+) bytes", str(error)):
            raise TooLargeError(f"there is no room for {int(size[1]) / 2**30:,.1f} GiB. {SMALLER}") from None
        raise


def _skipped_setup(method: type[Method], attribute: str | None) -> type | None:
    """The parent whose `setup` makes this attribute, if a subclass has replaced that `setup`."""
    _, *parents = (each for each in method.__mro__ if "setup" in vars(each))
    codes = {parent: vars(parent)["setup"].__code__ for parent in parents}
    return next(
        (parent for parent, code in codes.items() if attribute in code.co_names + code.co_consts), None
    )
