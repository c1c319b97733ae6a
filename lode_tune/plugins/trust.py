"""Tells a user's own code from a stranger's, in an export or a stored model."""

import hashlib
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from lode_tune.plugins.user_code import Code


def note_as_own(code: Code) -> None:
    """Remember the texts that this user has run from files. The cache won't do, as others may share it."""
    with suppress(OSError):  # the files themselves still vouch for the code
        for text in (code.main, *code.helpers.values()):
            _mark(text).parent.mkdir(0o700, parents=True, exist_ok=True)
            _mark(text).touch()


def foreign_files(code: Code, main: Path) -> list[str]:
    """The files that the user has never run, and doesn't have at `main` or beside it. Nothing is run."""
    changed = code.changed_on_disk(main)
    return [name for name, text in code.files(main.name) if name in changed and not _mark(text).exists()]


def _mark(text: str) -> Path:
    return user_state_path("lode-tune") / "own-code" / hashlib.sha256(text.encode()).hexdigest()
