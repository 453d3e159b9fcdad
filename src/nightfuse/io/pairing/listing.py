"""The pictures and videos below a folder."""

import os
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path

from nightfuse.core.errors import NightfuseError
from nightfuse.core.locations import VIDEO_SUFFIXES
from nightfuse.io.images import GRID_SUFFIXES, IMAGE_SUFFIXES, SEQUENCE_SUFFIXES
from nightfuse.io.pairing.names import is_label_folder, natural_order
from nightfuse.io.record import RUN_RECORD, outputs_in

LITTER = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})
PROXY_SUFFIXES = frozenset({".lrv", ".lrf", ".thm"})  # a camera's small copy or thumbnail of its video
# Pictures and videos all the same, so they are named rather than passed over.
UNREAD_RECORDINGS = SEQUENCE_SUFFIXES | {".insv", ".360", ".osv", ".braw", ".r3d", ".ravi", ".ats", ".sfmov"}
UNREAD_SUFFIXES = (
    UNREAD_RECORDINGS
    | PROXY_SUFFIXES
    | {
        *(".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".raw", ".yuv", ".nv12", ".y16"),
        *(".crw", ".nrw", ".pef", ".srw", ".sr2", ".rwl", ".x3f", ".3fr", ".iiq", ".gpr", ".insp"),
        *(".gif", ".jxl", ".jp2", ".j2k", ".exr", ".tga", ".pbm", ".pam", ".pfm", ".fits", ".psd", ".dpx"),
        *(".fff", ".irg", ".is2", ".is3", ".bmt", ".irb", ".tmc", ".tfc"),
    }
)
MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES | GRID_SUFFIXES | UNREAD_SUFFIXES


@dataclass(frozen=True, eq=False, slots=True)
class File:
    path: Path
    folder: tuple[str, ...]  # below the root
    stem: str
    suffix: str  # in lower case

    @classmethod
    def at(cls, path: Path, folder: tuple[str, ...] = ()) -> File:
        return cls(path, folder, path.stem, path.suffix.lower())

    @property
    def is_readable(self) -> bool:
        return self.suffix not in UNREAD_SUFFIXES

    @property
    def is_table(self) -> bool:
        return self.suffix in GRID_SUFFIXES

    @property
    def is_label(self) -> bool:
        return any(map(is_label_folder, self.folder))


@dataclass
class Listing:
    files: list[File]  # in natural order
    unreadable: dict[Path, str]  # inner folders, with the reason

    def whole(self) -> list[File]:
        for path, reason in self.unreadable.items():
            raise NightfuseError(f"{path}: {reason}")
        return self.files


def list_files(root: Path, suffixes: Container[str] = MEDIA_SUFFIXES) -> Listing:
    """Without hidden files and system litter."""
    if not root.is_dir():
        raise NightfuseError(f"{root}: no such folder")
    listing = Listing([], {})
    # A link may lead back to a folder that it lies in.
    above = {os.path.realpath(parent) for parent in (root, *root.parents)}
    top: tuple[str, ...] = ()
    stack = [(root, top, os.path.realpath(root), _entries(root, listing))]
    if root in listing.unreadable:
        listing.whole()
    while stack:
        path, folder, real, entries = stack[-1]
        if (entry := next(entries, None)) is None:
            above.discard(stack.pop()[2])
        elif os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
            inner = os.path.realpath(entry) if entry.is_symlink() else f"{real}{os.sep}{entry.name}"
            if inner not in above:
                above.add(inner)
                child = path / entry.name
                stack.append((child, (*folder, entry.name), inner, _entries(child, listing)))
        elif (file := File.at(path / entry.name, folder)).suffix in suffixes:
            if entry.is_symlink() or entry.is_file():
                listing.files.append(file)
            else:
                listing.unreadable[file.path] = "is a pipe or a device, not a file"
    return listing


def _entries(folder: Path, listing: Listing) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            shown = [entry for entry in found if not entry.name.startswith(".") and entry.name not in LITTER]
    except OSError as error:
        listing.unreadable[folder], shown = f"cannot be read: {error.strerror}", []
    return iter(sorted(shown, key=lambda entry: natural_order(entry.name)))


def without_outputs(root: Path, files: list[File]) -> list[File]:
    """Without what `fuse` wrote, unless there is nothing else: then the results are what was asked for."""
    levels = {file.folder[:depth] for file in files for depth in range(len(file.folder) + 1)}
    real = root.resolve()
    recorded = [real.joinpath(*level) for level in levels] + list(real.parents)
    outputs = {
        path.parts[len(real.parts) :]
        for folder in recorded
        if os.path.exists(folder / RUN_RECORD)  # noqa: PTH110 (false, too, where it may not look)
        for path in outputs_in(folder)
        if path.is_relative_to(real)
    }
    return [file for file in files if (*file.folder, file.path.name) not in outputs] or files


def list_images(folder: Path) -> list[Path]:
    """Every picture below `folder` that is no output, in natural order."""
    return [file.path for file in without_outputs(folder, list_files(folder, IMAGE_SUFFIXES).whole())]
