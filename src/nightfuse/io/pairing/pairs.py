"""A pair of files, and all that a folder holds."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from nightfuse.core.progress import Progress
from nightfuse.io.pairing import names

NO_PARTNER = "unpaired, no file of the other camera matches its name"


@dataclass(frozen=True)
class Pair:
    name: str  # relative, with forward slashes and no extension; outputs take this name
    ir: Path
    visible: Path | None  # None where the photo is inside the infrared file, or there is none

    @property
    def paths(self) -> list[Path]:
        return [self.ir, self.visible] if self.visible else [self.ir]

    def absolute(self) -> Pair:
        """For a process with another working directory."""
        return Pair(self.name, self.ir.absolute(), self.visible and self.visible.absolute())


@dataclass
class Pairing:
    """Each picture and video is in one of `pairs`, `videos`, `companions` and `unpaired`."""

    pairs: list[Pair] = field(default_factory=list)
    unpaired: list[Path] = field(default_factory=list)  # left out, for whatever reason
    videos: list[Pair] = field(default_factory=list)
    companions: list[Path] = field(default_factory=list)  # other lenses, 8-bit twins, labels, results
    reasons: dict[Path, str] = field(default_factory=dict)  # for the unpaired that do not just lack a partner
    alone: list[Path] = field(default_factory=list)  # thermal files used alone, though others have a partner
    in_camera_folders: set[Path] = field(default_factory=set)  # those of them that a folder calls thermal

    @property
    def files(self) -> list[Path]:
        """All that no output may replace."""
        paired = [path for pair in self.pairs + self.videos for path in pair.paths]
        return paired + self.companions + self.unpaired

    def matching(self, pattern: str) -> list[Pair]:
        return [pair for pair in self.pairs if fnmatchcase(pair.ir.name, pattern)]

    def leave_out(self, path: Path, reason: str) -> None:
        self.unpaired.append(path)
        self.reasons[path] = reason

    def leave_out_halves(self) -> None:
        """A thermal file among pairs whose infrared is named like it has lost its partner."""
        kinds = {_kind(pair.ir) for pair in self.pairs + self.videos if pair.visible}
        halves = {path for path in self.alone if _kind(path) in kinds or path in self.in_camera_folders}
        self.pairs, self.videos = (
            [p for p in pairs if p.ir not in halves] for pairs in (self.pairs, self.videos)
        )
        self.unpaired += [path for path in self.alone if path in halves]
        self.alone = [path for path in self.alone if path not in halves]

    def why_unpaired(self, path: Path) -> str:
        return f"{path}: {self.reasons.get(path, NO_PARTNER)}"

    def report_unpaired(self, progress: Progress) -> None:
        for path in self.unpaired:
            progress.note(self.why_unpaired(path))
        for path in self.alone:
            progress.note(f"{path}: no visible picture matches its name, so it is used alone")


def _kind(path: Path) -> tuple[str, frozenset[str]]:
    """Its type, and the words of its name that tell its camera."""
    plain = names.words(names.read_stem(path.stem).rest)
    return path.suffix.lower(), frozenset(names.words(path.stem)).difference(plain)


def ambiguous(rival: Path) -> str:
    return f"ambiguous, {rival} matches the same name; rename or move one"
