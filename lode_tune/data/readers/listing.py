"""Lists the image files of class folders. Nothing is decoded here."""

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from lode_tune.data.class_names import composed
from lode_tune.errors import InputError

log = logging.getLogger(__name__)

EXTENSIONS = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
ANNOTATIONS = "val_annotations.txt"  # TinyImageNet's labels for its validation images
# What desktops leave behind, and the thumbnails, snapshots and recycle bins of file servers and disks.
LITTER = {
    *("__macosx", "__pycache__", "thumbs.db", "desktop.ini"),
    *("@eadir", "@tmp", "@recycle", "@recently-snapshot", "@__thumb", "#recycle", "#snapshot"),
    *("$recycle.bin", "system volume information", "lost+found"),
}

Files = dict[str, list[Path]]  # by class
Item = TypeVar("Item")  # what stands for an example until it is loaded: its file, or its row in a table


@dataclass(frozen=True)
class Listing(Generic[Item]):
    classes: tuple[str, ...]
    train: dict[str, list[Item]]  # by class
    test: dict[str, list[Item]] | None
    domain_of: dict[Item, str] = field(default_factory=dict)  # those of a shared test set have none
    group_of: dict[Item, str] = field(default_factory=dict)

    def files(self) -> list[tuple[Item, int]]:
        """Each file with its label: first the training files, and then the test files."""
        return [
            (path, label)
            for split in (self.train, self.test or {})
            for label, name in enumerate(self.classes)
            for path in split.get(name, [])
        ]


def is_image(path: Path) -> bool:
    return path.suffix.lower() in EXTENSIONS


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in LITTER


def subfolders(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:
        return sorted(Path(each) for each in entries if _is_visible(each.name) and each.is_dir())


def loose_images(folder: Path) -> list[Path]:
    """The images that lie in the folder itself."""
    paths = (path for path in folder.iterdir() if _is_visible(path.name))
    return sorted(path for path in paths if is_image(path) and not path.is_dir())


def files_below(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder, onerror=_refuse_unreadable_folder, followlinks=True):
        here = Path(parent)
        folders[:] = _walkable(here, folders)
        found += [here / name for name in names if _is_visible(name)]
    return sorted(found, key=lambda path: composed(str(path)))


def parquet_files(source: Path) -> list[Path]:
    """Those of a source that is one, or that is a folder with no image in its subfolders."""
    found = []
    for parent, folders, names in os.walk(source, followlinks=True):
        folders[:] = _walkable(Path(parent), folders)
        paths = [Path(parent, name) for name in names if _is_visible(name)]
        if Path(parent) != source and any(map(is_image, paths)):
            return []
        found += paths
    return sorted(path for path in found or [source] if path.suffix.lower() == ".parquet" and path.is_file())


def _walkable(parent: Path, folders: list[str]) -> list[str]:
    """A link back up the tree would list the same files over and over."""
    return [
        name
        for name in folders
        if _is_visible(name) and not parent.resolve().is_relative_to((parent / name).resolve())
    ]


def _refuse_unreadable_folder(error: OSError) -> None:
    raise InputError(
        f"can't read the folder {error.filename}: {error.strerror}. Make it readable, or move it."
    )


def by_class(folder: Path, class_folders: list[Path]) -> Files:
    """The images at any depth below each class folder. A class may come out empty."""
    files: Files = {}
    skipped = loose_images(folder)
    for class_folder in class_folders:
        found = files_below(class_folder)
        files.setdefault(composed(class_folder.name), []).extend(filter(is_image, found))
        skipped += [path for path in found if not is_image(path) and path.suffix.lower() != ".txt"]
    if not files:
        raise InputError(f"{folder} has no class folders. Put each image in a folder named after its class.")
    if skipped:
        log.warning("Skipping %d file(s) that are no image of a class, such as %s.", len(skipped), skipped[0])
    return files


def by_annotation(annotations: Path) -> Files:
    """The images in `images/` beside a file whose lines give a file's name and then its class."""
    files: Files = {}
    for line in annotations.read_text("utf-8-sig", errors="replace").splitlines():
        if not (words := line.split()):
            continue
        if len(words) < 2:
            raise InputError(f"{annotations}: the line '{line}' should give a file's name and its class.")
        files.setdefault(words[1], []).append(annotations.parent / "images" / words[0])
    return {name: sorted(paths) for name, paths in files.items()}
