"""The hidden record in a folder of fused pictures: which run made them, and which files are its own."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from nightfuse.core.errors import NightfuseError, concerning
from nightfuse.core.files import read_bytes, write_text
from nightfuse.core.formats import Fields, Format
from nightfuse.io.images import OUTPUT_SUFFIXES, decode_image

RUN_RECORD = ".nightfuse-run.json"


class Stamp(NamedTuple):
    size: int
    modified: int  # in nanoseconds

    @classmethod
    def of(cls, path: Path) -> Stamp | None:
        with suppress(OSError):
            return cls((status := os.stat(path)).st_size, status.st_mtime_ns)  # noqa: PTH116
        return None


class Source(NamedTuple):
    path: str | None  # from the record's folder, so that both can move together; format 1 has none
    stamp: Stamp | None


@dataclass(frozen=True)
class Run:
    """What decides a run's results, and so whether another one continues it."""

    settings: dict[str, Any]
    inputs: dict[str, list[Source]]  # for each result

    def fields(self) -> Fields:
        return {"settings": self.settings, "inputs": self.inputs}

    @classmethod
    def from_fields(cls, fields: Fields) -> Run:
        inputs = {
            name: [Source(path and os.fspath(path), _stamp(stamp)) for path, stamp in sources]
            for name, sources in fields["inputs"].items()
        }
        return cls({**fields["settings"]}, inputs)


class Output(NamedTuple):
    """Outputs appear whole, so one that is `due` has been made if it is no longer what it `replaces`."""

    replaces: Stamp | None = None
    made: Stamp | None = None  # as last seen, by a run that knew it for its own
    due: bool = False

    def is_ours(self, present: Stamp | None) -> bool:
        """By its size, which copying keeps. A power cut leaves empty files."""
        if present is None:
            return False
        return (self.due and present != self.replaces) or bool(
            self.made and present.size in (0, self.made.size)
        )


@dataclass
class Record:
    run: Run
    outputs: dict[str, Output] = field(default_factory=dict)  # by path below the folder; earlier runs' too

    def write(self, folder: Path) -> None:
        write_text(
            folder / RUN_RECORD, json.dumps(FORMAT.stamped({**self.run.fields(), "outputs": self.outputs}))
        )

    @classmethod
    def read(cls, folder: Path) -> Record:
        data = read_bytes(folder / RUN_RECORD)
        with concerning(folder / RUN_RECORD), FORMAT.unpacking():
            fields = FORMAT.read_json(data)
            outputs = {
                _below(name): Output(_stamp(replaces), _stamp(made), bool(due))
                for name, (replaces, made, due) in fields["outputs"].items()
            }
            return cls(Run.from_fields(fields), outputs)


def outputs_in(folder: Path) -> list[Path]:
    """The files that runs into `folder` wrote. A record that cannot be read vouches for none."""
    with suppress(NightfuseError):
        outputs = Record.read(folder).outputs.items()
        stamped = [(folder / name, output, Stamp.of(folder / name)) for name, output in outputs]
        return [
            path
            for path, output, present in stamped
            if output.is_ours(present) or (output.made and present and is_broken(path))
        ]
    return []


def is_broken(output: Path) -> bool:
    """Only a picture can be told to be."""
    try:
        return output.suffix in OUTPUT_SUFFIXES and not decode_image(read_bytes(output)).size
    except NightfuseError:
        return True


def _stamp(stored: Any) -> Stamp | None:
    return None if stored is None else Stamp(*map(int, stored))


def _below(name: str) -> str:
    if (path := PurePosixPath(name)).is_absolute() or ".." in path.parts or "\0" in name:
        raise ValueError(name)
    return name


def _key_by_output(fields: Fields) -> Fields:
    """Format 1 knew one picture for each pair, and nothing of where the inputs lay."""
    settings = {
        key.replace("-", "_"): value for key, value in fields["settings"].items() if value is not None
    }
    if "ir_range" in settings:
        settings["ir_range"] = settings["ir_range"][1:3]  # each bound was stored twice
    pairs = {f"{name}{settings['format']}": entry for name, entry in fields["pairs"].items()}
    return {
        "settings": settings,
        "inputs": {name: [(None, stamp) for stamp in entry["inputs"]] for name, entry in pairs.items()},
        "outputs": {name: (entry["replaces"], None, True) for name, entry in pairs.items()},
    }


FORMAT = Format("folder record", [_key_by_output])
