"""The numbers that say which code a result came from. Results with other numbers never share a mean."""

from pydantic import BaseModel, ConfigDict

# Raise it with any change that moves what every method scores: the readers, the splits, the loop or the
# scorer. A change to one method raises that method's `numerics` instead.
CORE = 3


class Numerics(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    core: int
    method: int

    def __str__(self) -> str:
        return f"core {self.core}, method {self.method}"


def todays_numerics(method: int) -> Numerics:
    return Numerics(core=CORE, method=method)


def other_numerics(stored: Numerics, today: Numerics, release: str) -> str:
    """The end of a sentence about a stored result."""
    return f"comes from lode-tune {release}, whose numerics ({stored}) differ from today's ({today})"
