"""The fields that size a replay buffer, which the methods with one share."""

from typing import Any

from pydantic import Field, ValidationInfo, model_validator

from lode_tune.config.run import Count
from lode_tune.config.section import Section, accepted

CHECKED = "checked"  # the context of settings that were accepted when their config was read


class BufferSettings(Section):
    memory_size: Count | None = Field(500, description="examples that the replay buffer holds")
    memory_per_class: Count | None = Field(
        None, description="in place of memory_size: the buffer grows by this many examples for each class"
    )

    def capacity(self, classes: int) -> int:
        return classes * self.memory_per_class if self.memory_per_class else self.memory_size or 0

    @model_validator(mode="before")
    @classmethod
    def _one_size(cls, values: Any, info: ValidationInfo) -> Any:
        # A stored model may have both sizes, where its class gave one a meaning of its own.
        if not isinstance(values, dict) or (info.context == CHECKED and values.get("memory_size")):
            return values
        if values.get("memory_per_class", cls.model_fields["memory_per_class"].default) is None:
            return {key: value for key, value in values.items() if (key, value) != ("memory_size", None)}
        if type(None) not in accepted(cls.model_fields["memory_size"].annotation):
            raise ValueError("to use memory_per_class, the class must declare memory_size as `int | None`")
        if values.get("memory_size") is not None:
            raise ValueError("give memory_size or memory_per_class, and set the other to null")
        if values.get("memory_policy") == "reservoir":
            raise ValueError(
                "a buffer with memory_per_class is balanced, so memory_policy can't be reservoir"
            )
        return {"memory_policy": "balanced", **values, "memory_size": None}
