"""What is known of a method without running it. Nothing here is heavy, so listing methods is instant."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Literal

from nightfuse.core.errors import NightfuseError
from nightfuse.core.formats import Fields

SIZE_MULTIPLE = 8  # of a weight-map network that states none, as in release 0.1.0: three halvings


class Kind(StrEnum):
    """A model's metadata holds one of these values."""

    CLASSICAL = "classical"  # a Python function
    LUMA = "luma"  # a graph that gives the fused picture, mostly as luma, at full size
    MAPS = "maps"  # a graph that gives coarse weight maps, from a reduced pair
    PIPELINE = "pipeline"  # an exported graph, from uint8 pictures to one


@dataclass(frozen=True)
class MethodSpec:
    name: str
    kind: Kind
    channels: Literal[1, 3] = 1  # of the visible that it is given: its luma, or its colours where it has them
    multiple: int = 1  # the network's input must have a height and width that divide by this
    margin: int | None = None  # how many pixels the network sees to each side; None is never tiled
    paper: str | None = None
    licence: str | None = None
    function: str | None = None  # of a classical method, as "module:name" in this package
    about: str | None = None  # the text of its card; None where that is shipped/NAME.md

    @property
    def wide(self) -> bool:
        """Whether one call can take gigabytes: a network that runs at the picture's own size."""
        return self.kind in (Kind.LUMA, Kind.PIPELINE)

    @classmethod
    def of_model(cls, path: Path, metadata: Fields) -> MethodSpec:
        """A graph without metadata is anybody's, and `probing` finds out how to run it."""
        stated = metadata.get("kind", Kind.LUMA)
        if stated not in (Kind.LUMA, Kind.MAPS, Kind.PIPELINE):
            raise NightfuseError(
                f"{path}: a model of kind {stated!r} does not fuse, or needs a newer nightfuse"
            )
        kind = Kind(stated)
        return cls(
            name=metadata.get("method") or path.stem,
            kind=kind,
            channels=1 if kind is Kind.LUMA else 3,
            multiple=metadata.get("multiple") or (SIZE_MULTIPLE if kind is Kind.MAPS else 1),
            margin=metadata.get("margin"),
            paper=metadata.get("paper"),
            licence=metadata.get("licence"),
        )
