"""Accounting for a folder: each picture and video is in a pair, is a companion of one, or is left out."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from nightfuse.core.errors import NightfuseError
from nightfuse.core.files import PathLike
from nightfuse.core.locations import VIDEO_SUFFIXES
from nightfuse.core.sampling import grouped
from nightfuse.io import flir
from nightfuse.io.grids import is_grid
from nightfuse.io.pairing import names
from nightfuse.io.pairing.leftovers import own_masks, sort_leftovers
from nightfuse.io.pairing.listing import File, list_files, without_outputs
from nightfuse.io.pairing.matching import Matches, best, match
from nightfuse.io.pairing.names import Camera, Grade
from nightfuse.io.pairing.pairs import Pair, Pairing, ambiguous
from nightfuse.io.pairing.readings import Reading, in_context, read_file

Found = dict[File, list[Reading]]


def find_pairs(
    ir: PathLike, visible: PathLike | None = None, *, thermal_alone: bool = False, videos: bool = False
) -> Pairing:
    """Pair two files, two folders, one file with a photo inside, or one folder that holds both.

    With `thermal_alone`, a thermal file with no partner is a pair whose `visible` is None.
    A caller that handles `Pairing.videos` says so with `videos`; for others they are among the unpaired.
    """
    ir, visible = Path(ir), Path(visible) if visible else None
    for path in filter(None, (ir, visible)):
        if not path.exists():
            raise NightfuseError(f"{path}: no such file or folder")
    if visible is not None and ir.is_dir() != visible.is_dir():
        raise NightfuseError(f"{ir} and {visible}: give two files or two folders, not one of each")
    if not ir.is_dir():
        return Pairing([Pair((visible or ir).stem, ir, visible)])
    if visible and not ir.samefile(visible):
        found, unreadable = _read_folders({ir: Camera.IR, visible: Camera.VISIBLE})
    else:
        found, unreadable = _read_folders({ir: None})
        if thermal_alone and names.read_folder(ir.resolve().name).camera is Camera.IR:
            found |= {file: found[file] or read_file(file, Camera.IR) for file in found if file.is_table}
    pairing = _account_for(found, thermal_alone)
    for path, reason in unreadable.items():
        pairing.leave_out(path, reason)
    if not videos:
        for path in (path for pair in pairing.videos for path in pair.paths):
            pairing.leave_out(path, "left out: it is a video, and this takes pictures")
        pairing.videos = []
    if not pairing.pairs and not pairing.videos:
        cause = next(
            map(pairing.why_unpaired, pairing.reasons), "names must match, as in ir/a.png and vi/a.png"
        )
        raise NightfuseError(f"{f'{ir} and {visible}' if visible else ir}: no pairs found; {cause}")
    return pairing


def pair_files(paths: Iterable[Path], folders: Iterable[tuple[str, ...]] | None = None) -> Pairing:
    """Pair loose files by their names, and by the `folders` that each is said to come from."""
    files = map(File.at, paths) if folders is None else map(File.at, paths, folders, strict=True)
    return _account_for({file: read_file(file) for file in files}, thermal_alone=False)


def _read_folders(roots: dict[Path, Camera | None]) -> tuple[Found, dict[Path, str]]:
    found: Found = {}
    unreadable: dict[Path, str] = {}
    for root, camera in roots.items():
        listing, real = list_files(root), root.resolve()
        unreadable |= listing.unreadable
        # One camera's folder may lie inside the other's.
        others = [other.resolve() for other in roots if other != root]
        inner = [other.relative_to(real).parts for other in others if other.is_relative_to(real)]
        for file in without_outputs(root, listing.files):
            if not any(file.folder[: len(parts)] == parts for parts in inner):
                found[file] = read_file(file, camera)
    return found, unreadable


def _account_for(found: Found, thermal_alone: bool) -> Pairing:
    found = {file: readings for file, readings in found.items() if not file.is_table or _is_thermal(readings)}
    readings, labels = in_context([r for file in found if file.is_readable for r in found[file]])
    matches, pairing = match(readings), Pairing()
    pairing.companions = [file.path for file in (*matches.companions, *filter(labels.get, found))]
    pairing.unpaired = [file.path for file, has_picture in labels.items() if not has_picture]
    for file, reason in matches.ambiguous.items():
        pairing.leave_out(file.path, reason)
    _add(matches.pairs(), pairing)

    left = [file for file in found if file not in matches.settled and file not in labels]
    logs = {file for file in left if file.is_table and not is_grid(file.path)}
    masks = own_masks(left, found, pairing)
    pairing.companions += [file.path for file in left if file in masks]
    left = [file for file in left if file not in logs and file not in masks]
    innermost = {reading.file: reading for reading in reversed(readings) if reading.file not in logs}
    if thermal_alone:
        # Plain names are thermal, unless pairs or cameras' folders show that they may be something else.
        if not matches.settled and not any(reading.by_folder for reading in readings):
            innermost |= _as_thermal(file for file in left if file not in innermost)
        alone = _add_alone([innermost[file] for file in left if file in innermost], pairing)
        pairing.alone = alone if matches.made else []
        pairing.in_camera_folders = {reading.file.path for reading in readings if not reading.by_name}
    _add(_with_photo_inside({file: found[file] for file in _unplaced(left, pairing)}, matches), pairing)
    sort_leftovers(_unplaced(left, pairing), found.keys() - logs, innermost, pairing)
    for pairs in (pairing.pairs, pairing.videos):
        pairs.sort(key=lambda pair: names.natural_order(pair.name))
    return pairing


def _unplaced(files: list[File], pairing: Pairing) -> list[File]:
    placed = set(pairing.files) if files else set()
    return [file for file in files if file.path not in placed]


def _is_thermal(readings: list[Reading]) -> bool:
    """Whether a CSV or npy is said to hold temperatures, and not labels, points or results."""
    return any(
        reading.camera is Camera.IR
        and reading.grade is Grade.TABLE
        and names.TABLE_WORDS.isdisjoint(names.words(reading.file.stem))
        for reading in readings[:1]
    )


def _as_thermal(files: Iterable[File]) -> dict[File, Reading]:
    readings = (read_file(file, Camera.IR)[0] for file in files if file.is_readable)
    return {reading.file: reading for reading in readings if _is_original(reading)}


def _with_photo_inside(left: Found, matches: Matches) -> list[Pair]:
    """In a camera's folder, even such a file is missing its partner."""
    in_use = {reading.home for pair in matches.made for reading in pair if reading.by_folder}
    return [
        Pair("/".join([*file.folder, file.stem]), file.path, None)
        for file, readings in left.items()
        if all(r.by_name or (r.by_folder and r.home not in in_use) for r in readings) and _is_flirs(file)
    ]


def _is_flirs(file: File) -> bool:
    with suppress(NightfuseError):  # it is named, as any file that is left over
        return flir.is_flir_file(file.path)
    return False


def _is_original(reading: Reading) -> bool:
    return not (reading.derived or reading.file.is_label)


def _add_alone(readings: list[Reading], pairing: Pairing) -> list[Path]:
    thermal = [reading for reading in readings if reading.camera is Camera.IR and _is_original(reading)]
    pairs = []
    for twins in grouped(thermal, lambda reading: (reading.place, reading.file.stem)).values():
        chosen = best(twins)
        pairing.companions += [reading.file.path for reading in twins if reading not in chosen]
        pairs += [Pair("/".join([*r.folder, r.file.stem]), r.file.path, None) for r in chosen]
    return [pair.ir for pair in _add(pairs, pairing)]


def _add(pairs: list[Pair], pairing: Pairing) -> list[Pair]:
    """Add those whose output would be no other's, on any file system. Earlier pairs keep their names."""

    def output(pair: Pair) -> tuple[str, bool]:
        return names.folded(pair.name), pair.ir.suffix.lower() in VIDEO_SUFFIXES

    earlier, added = grouped(pairing.pairs + pairing.videos, output) if pairs else {}, []
    for key, group in grouped(pairs, output).items():
        if len(rivals := earlier.get(key, []) + group) == 1:
            (pairing.videos if output(group[0])[1] else pairing.pairs).append(group[0])
            added += group
            continue
        for pair in group:
            for path in pair.paths:
                pairing.leave_out(path, ambiguous(rivals[pair is rivals[0]].ir))
    return added
