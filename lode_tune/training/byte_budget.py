"""Turns method.total_bytes into the size of a replay buffer, by building the method and weighing it."""

from typing import Any

import torch

from lode_tune.config.run import RunConfig
from lode_tune.data.stream import Stream
from lode_tune.errors import InputError
from lode_tune.methods.common.base import Method, grow_for
from lode_tune.methods.common.buffer_settings import BufferSettings
from lode_tune.plugins import Sources
from lode_tune.training.costs import bytes_when_full
from lode_tune.training.failures import explained_failures

TRIED_SIZE = 120  # which a method can split evenly among a few buffers
MOST_EXAMPLES = 10**7  # that memory_size accepts


def _limit(method: type[Method], config: RunConfig) -> int | None:
    """A user's `Settings` need not descend from ours."""
    return config.value_at("method.total_bytes") if issubclass(method.Settings, Method.Settings) else None


@explained_failures()
def sized_values(method: type[Method], config: RunConfig, stream: Stream, sources: Sources) -> dict[str, Any]:
    """The values, by path, that take the place of method.total_bytes when the method is built."""
    if (limit := _limit(method, config)) is None:
        return {}
    stream = stream.with_later_tasks()  # or a search would have the room that their modules will take

    def weighed(values: dict[str, Any]) -> int:
        with torch.random.fork_rng([]):
            built = method(config.with_values(values), stream, torch.Generator(), sources)
            for task in stream.single_tasks:
                grow_for(built, task, config.train)
        return bytes_when_full(built, stream)

    def refusal(needed: int, what: str) -> InputError:
        return InputError(
            f"method.total_bytes is {limit:,}, but {config.method.name} needs {needed:,} for {what}. "
            "Raise it, or choose a smaller network."
        )

    if not issubclass(method.Settings, BufferSettings):
        if (needed := weighed({})) > limit:
            raise refusal(needed, "its networks and statistics")
        return {"method.total_bytes": None}
    # Two sizes give an example's bytes, whatever the method keeps for each.
    small, large = (weighed(_holding(times * TRIED_SIZE)) for times in (1, 2))
    if large <= small:
        raise InputError(
            f"method.total_bytes: what {config.method.name} makes in setup() doesn't grow with its "
            "memory_size, so the bytes of an example are unknown. Give method.memory_size instead."
        )
    example, fixed = (large - small) // TRIED_SIZE, 2 * small - large
    if fixed + example > limit:
        raise refusal(fixed + example, "its networks, its statistics and one example")
    size = min(MOST_EXAMPLES, (limit - fixed) // example)
    try:
        method.check(config.with_values(_holding(size)), stream)
    except ValueError as error:
        raise InputError(
            f"method.total_bytes leaves room for a memory_size of {size:,}, at {example:,} bytes an "
            f"example, but {error}"
        ) from None
    return _holding(size)


def require_within_limit(method: type[Method], config: RunConfig, stored: int | None) -> None:
    """Only a task's end shows what a method has made outside `setup` and `grow`."""
    if (limit := _limit(method, config)) and stored and stored > limit:
        raise InputError(
            f"method.total_bytes is {limit:,}, but {config.method.name} has grown to {stored:,}. A buffer "
            "leaves room only for what setup() and grow(task) make, so make all lasting state there."
        )


def _holding(examples: int) -> dict[str, Any]:
    return {"method.memory_size": examples, "method.total_bytes": None}
