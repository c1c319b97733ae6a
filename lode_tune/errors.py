"""The errors that a user is meant to read. Anything else is a bug and keeps its traceback."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """A file, field or request that can't be used. The message names the cause and the fix."""


class StudyError(Exception):
    """Valid input that could not be carried through, or an export that fails its check."""


class DivergedError(StudyError):
    """Training produced a value that isn't finite."""


def did_you_mean(word: str, options: Iterable[str]) -> str:
    """A sentence that offers the nearest option, or all of them when none is near."""
    by_lower_case = {option.lower(): option for option in options}
    near = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    if near:
        return f"Did you mean '{by_lower_case[near[0]]}'?"
    names = list(by_lower_case.values())
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."
