"""From the paths that a user names to one dictionary of tensors. Nothing in a file is ever run."""

import glob
import hashlib
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from pathlib import Path

import torch
from torch import Tensor

from nightfuse.core.errors import NightfuseError
from nightfuse.core.files import read_bytes
from nightfuse.methods.published import CHECKPOINT_SUFFIXES, Published
from nightfuse.runtime.old_checkpoints import is_old, read_old
from nightfuse.training.published.tensorflow import read_bundle

MAX_BYTES = 128 << 20  # the largest of these networks takes 20 MiB
OPENING_BYTES = 1024
INDEX = ".index"
_BUNDLE_PART = re.compile(r"\.(index|meta|data-\d{5}-of-\d{5})$")
_WRAPPERS = ("model", "state_dict", "model_state_dict")  # beside which a trainer keeps its own state
_PREFIXES = ("module", "_orig_mod")  # of DataParallel, and of torch.compile
_NOT_THE_FILE = {
    b"version https://git-lfs": "a Git LFS pointer; run git lfs pull",
    b"<!doctype html": "a web page; download the raw file",
}


def find_checkpoints(paths: Sequence[Path], network: Published) -> list[Path]:
    """One file for each checkpoint; for TensorFlow's, the index."""
    found = (file for path in paths for file in _checkpoints_at(path, network))
    return list({file.resolve(): file for file in found}.values())


def parts_of(file: Path) -> list[Path]:
    """Every file of a checkpoint, with the one that holds the weights last."""
    shards = file.parent.glob(f"{glob.escape(file.stem)}.data-*") if file.suffix == INDEX else []
    return [file, *sorted(shards)]


def read_tensors(files: Sequence[Path]) -> dict[str, Tensor]:
    tensors: dict[str, Tensor] = {}
    for file in files:
        own = read_bundle(file, _read) if file.suffix == INDEX else _read_pytorch(file)
        if twice := own.keys() & tensors.keys():
            raise NightfuseError(f"{file}: holds {min(twice)}, and so does an earlier file; name one of them")
        tensors |= own
    return tensors


def is_released(file: Path, network: Published) -> bool:
    """Whether it is the authors' file, byte for byte. A copy that only starts as theirs does is refused."""
    data = _read(parts_of(file)[-1])
    same = hashlib.sha256(data).hexdigest() == network.sha256
    if not same and zlib.crc32(data[:OPENING_BYTES]) == network.opening:
        raise NightfuseError(f"{file}: is a damaged copy of the released checkpoint; download it again")
    return same


def _checkpoints_at(path: Path, network: Published) -> list[Path]:
    if path.is_dir():
        return _checkpoints_in(path, network)
    if path.name == "checkpoint" and path.is_file():  # TensorFlow's note of the latest one
        return _checkpoints_in(path.parent, network)
    index = path.with_name(_BUNDLE_PART.sub("", path.name) + INDEX)
    lone_part = _BUNDLE_PART.search(path.name) or parts_of(index)[1:]
    return [index if index.exists() or lone_part else path]


def _checkpoints_in(folder: Path, network: Published) -> list[Path]:
    """Those that bear the released names, at any depth, or else all that the folder itself holds."""
    names = [Path(file).name + ending for file in network.files for ending in ("", INDEX)]
    found = [path for name in names for path in sorted(folder.rglob(name)) if path.is_file()]
    found = found or sorted(
        path for path in folder.iterdir() if path.suffix in CHECKPOINT_SUFFIXES and path.is_file()
    )
    if not found:
        if network.archive and (packed := sorted(folder.rglob("*.zip"))):
            some = ", ".join(str(path.relative_to(folder)) for path in packed[:3])
            raise NightfuseError(
                f"{folder}: holds only archives ({some}); unpack {network.archive} there first"
            )
        raise NightfuseError(f"{folder}: holds no checkpoint; {network.title}'s is {network.source}")
    if len(found) > len(network.files):
        some = ", ".join(str(path.relative_to(folder)) for path in found[:3])
        raise NightfuseError(
            f"{folder}: holds {len(found)} checkpoints, such as {some}; name the one you mean"
        )
    return found


def _read(path: Path) -> bytes:
    data = read_bytes(path, first=MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise NightfuseError(f"{path}: is over {MAX_BYTES >> 20} MiB, too large for any of these networks")
    for start, what in _NOT_THE_FILE.items():
        if data[:OPENING_BYTES].lstrip().lower().startswith(start):
            raise NightfuseError(f"{path}: is not the checkpoint but {what}")
    return data


def _read_pytorch(path: Path) -> dict[str, Tensor]:
    data = _read(path)
    try:
        if is_old(data):
            return dict(_flattened(read_old(data, torch.from_numpy)))
        _check_archive(path, zipfile.ZipFile(BytesIO(data)))
        with warnings.catch_warnings(action="ignore"):
            stored = torch.load(BytesIO(data), map_location="cpu", weights_only=True)
        return dict(_flattened(stored))
    except NightfuseError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        if "Unsupported global" in str(error) or "TorchScript" in str(error):
            raise NightfuseError(
                f"{path}: holds Python objects, which are never loaded; save the network's state_dict() alone"
            ) from error
        raise NightfuseError(f"{path}: is damaged, or not a checkpoint") from error


def _check_archive(path: Path, archive: zipfile.ZipFile) -> None:
    """PyTorch stores checksums, unless told not to, but does not look at them."""
    if not any(name.endswith("/data.pkl") for name in archive.namelist()):
        raise NightfuseError(f"{path}: is an archive; unpack it, and name the folder")
    if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
        raise ValueError("larger inside than any checkpoint")
    for entry in archive.infolist():
        if entry.CRC:
            archive.read(entry)


def _flattened(stored: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Tensor]]:
    if isinstance(stored, Tensor) and stored.is_floating_point():
        name = ".".join(part for part in path if part not in _PREFIXES)
        yield name, torch.from_numpy(stored.detach().float().numpy())  # which fails for one without data
    elif isinstance(stored, Mapping):
        if wrapped := [stored[key] for key in _WRAPPERS if isinstance(stored.get(key), Mapping)]:
            yield from _flattened(wrapped[0], path)
            return
        for key, value in stored.items():
            yield from _flattened(value, (*path, *str(key).split(".")))
