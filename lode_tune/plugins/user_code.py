"""The text of a user's file and of the helpers that it imports, as a study and its export keep it."""

import ast
import hashlib
import tokenize
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from lode_tune.errors import InputError
from lode_tune.files import write_atomically


class Code(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    main: str
    helpers: dict[str, str] = {}  # by the path under which each is imported, such as "losses/margin.py"

    @property
    def digest(self) -> str:
        """Of the main file alone."""
        return "sha256:" + hashlib.sha256(self.main.encode()).hexdigest()

    def changed_files(self, other: "Code", main_name: str) -> list[str]:
        """The files in which the two differ by more than comments, docstrings and layout."""
        ours, theirs = ({**code.helpers, main_name: code.main} for code in (self, other))
        return [name for name in ours | theirs if not _equivalent(ours.get(name), theirs.get(name))]

    def files(self, main_name: str) -> list[tuple[str, str]]:
        """Each one's name and text. It is a list, because a helper may have the main file's name."""
        return [(main_name, self.main), *self.helpers.items()]

    def changed_on_disk(self, main: Path) -> list[str]:
        """The files that differ from those at `main` and beside it, or aren't there. None of them is run."""

        def on_disk(name: str) -> str | None:
            try:
                return read_text(str(file)) if (file := main.parent / name).is_file() else ""
            except InputError:
                return None

        return [name for name, text in self.files(main.name) if not _equivalent(text, on_disk(name))]

    def write(self, folder: Path, main_name: str) -> None:
        for name, text in {**self.helpers, main_name: self.main}.items():
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                write_atomically(folder / name, text)


def read_text(path: str) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeError) as error:
        raise InputError(f"can't read {path}: {getattr(error, 'strerror', error)}.") from None


def _equivalent(left: str | None, right: str | None) -> bool:
    return left == right or (left is not None and right is not None and _meaning(left) == _meaning(right))


def _meaning(text: str) -> str:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return text
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
    return ast.dump(tree)
