"""Runs a user's file with its helpers in a package of their own.

Two methods may each have a `utils.py`, and a worker may serve several studies, so the helpers can't go under
their plain names. Their text comes from the driver, so a worker needs no copy of the files.
"""

import builtins
import importlib
import itertools
import logging
import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from lode_tune.errors import InputError
from lode_tune.migrations import todays_imports
from lode_tune.plugins.helper_files import find_helper, imported_modules
from lode_tune.plugins.user_code import Code, read_text

log = logging.getLogger(__name__)

LOADING_BY_HAND = ("importlib", "importlib.import_module", "importlib.util", "runpy")


@contextmanager
def refusing_exit() -> Iterator[None]:
    """A user's `sys.exit(0)` would otherwise end a command as a success, with no result."""
    try:
        yield
    except SystemExit as leaving:
        raise InputError(f"your code called sys.exit({leaving.code!r}), so there is no result.") from None


class Importer:
    """One loaded file. It is also the finder and the loader of its helpers, for Python's import system."""

    namespace: dict[str, Any]
    code: Code

    def __init__(self, path: str, helpers: dict[str, str], reads_disk: bool) -> None:
        self._path, self._helpers, self._reads_disk = Path(path), helpers, reads_disk
        self._package = f"lode_tune_plugin_{uuid.uuid4().hex[:12]}"
        self._earlier_path = list(sys.path)
        self._origins: dict[str, str] = {}  # where on disk each helper was read
        self._builtins = {**vars(builtins), "__import__": self._import}

    @classmethod
    def from_code(cls, path: str, code: Code) -> Self:
        importer = cls(path, code.helpers, reads_disk=False)
        importer.code, importer.namespace = code, importer._run(code.main)
        return importer

    @classmethod
    def from_disk(cls, path: str, text: str) -> Self:
        importlib.invalidate_caches()
        importer = cls(path, {}, reads_disk=True)
        importer.namespace = importer._run(text)
        importer._read_later_imports(text)
        importer._reads_disk = False
        importer.code = Code(main=text, helpers=dict(sorted(importer._helpers.items())))
        return importer

    def is_outdated(self) -> bool:
        return any(
            not Path(origin).is_file() or read_text(origin) != self._helpers[file]
            for file, origin in self._origins.items()
        )

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        file = self._file_of(module) if package == self._package else None
        if file is None:
            return None
        found = self._on_disk(module)
        # Only `__file__` and compiled extensions depend on the disk; the text is the pinned one.
        origin = (found and found.origin) or str(self._path.parent / file)
        spec = ModuleSpec(name, self, origin=origin)  # type: ignore[arg-type]
        spec.has_location, spec.loader_state = True, file
        if file.endswith("__init__.py"):
            places = found and found.submodule_search_locations
            spec.submodule_search_locations = list(places or [])
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        self._execute(self._helpers.get(module.__spec__.loader_state, ""), module)

    def _run(self, text: str) -> dict[str, Any]:
        sys.modules[self._package] = module_from_spec(ModuleSpec(self._package, None, is_package=True))
        sys.meta_path.insert(0, self)
        module = ModuleType(f"{self._package}_main")
        module.__file__, module.__package__ = str(self._path), self._package
        # Registered while it runs, for dataclasses and pydantic; gone afterwards, so it pickles by value.
        sys.modules[module.__name__] = module
        try:
            with refusing_exit():
                self._execute(text, module)
        except Exception as error:
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            cause = cause.replace(f"{self._package}.", "")
            raise InputError(f"{self._path} failed as it was imported: {cause}") from error
        finally:
            del sys.modules[module.__name__]
        return vars(module)

    def _execute(self, text: str, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        exec(compile(todays_imports(text), str(module.__file__), "exec"), vars(module))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        top = name.partition(".")[0]
        if level or self._file_of(top) is None:
            return builtins.__import__(name, globals, locals, fromlist, level)
        found = builtins.__import__(f"{self._package}.{name}", globals, locals, fromlist)
        return found if fromlist else sys.modules[f"{self._package}.{top}"]

    def _file_of(self, module: str) -> str | None:
        """The helper's name in `Code.helpers`. A folder without `__init__.py` is given an empty one."""
        stem = module.replace(".", "/")
        plain, package = f"{stem}.py", f"{stem}/__init__.py"
        known = next((file for file in (plain, package) if file in self._helpers), None)
        if known or not self._reads_disk or (found := self._on_disk(module)) is None:
            return known
        file = plain if found.submodule_search_locations is None else package
        self._helpers[file] = read_text(found.origin) if found.origin else ""
        if found.origin:
            self._origins[file] = found.origin
        return file

    def _on_disk(self, module: str) -> ModuleSpec | None:
        """As for a script, the file's own folder comes after only what the file itself puts on the path."""
        added = [folder for folder in sys.path if folder not in self._earlier_path]
        return find_helper(module, self._path, [*added, str(self._path.parent), *self._earlier_path])

    def _read_later_imports(self, main: str) -> None:
        """Read, without running them, the helpers that only a function imports."""
        names, scanned = set(imported_modules(main, "")), set[str]()
        while True:
            for name in names:
                for module in itertools.accumulate(name.split("."), lambda left, right: f"{left}.{right}"):
                    if module == "*" or self._file_of(module) is None:
                        break
            if by_hand := names.intersection(LOADING_BY_HAND):
                log.warning(
                    "%s uses %s. Code that it loads in that way is neither pinned nor sent to the workers.",
                    self._path,
                    min(by_hand),
                )
            if not (unscanned := self._helpers.keys() - scanned):
                return
            scanned |= unscanned
            names = {
                name
                for file in unscanned
                for name in imported_modules(self._helpers[file], ".".join(Path(file).parent.parts))
            }
