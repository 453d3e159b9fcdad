"""Everything that a user can choose about a result, declared once.

A field of `Settings` is at once an argument of `Fuser` and `fuse`, an option of the commands, a key of
the stored records and a word of the viewer's copied command. The commands load this for `--help`, so
it imports nothing heavy.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from nightfuse.core.errors import NightfuseError, unknown_choice
from nightfuse.imaging import units
from nightfuse.imaging.palettes import DEFAULT_PALETTE, PALETTES
from nightfuse.imaging.units import Span, Temperature, Unit
from nightfuse.methods.catalogue import DEFAULT_METHOD, portable
from nightfuse.people import DEFAULT_THRESHOLD
from nightfuse.pipeline import conversions
from nightfuse.pipeline.conversions import Matrix
from nightfuse.render.styles import DEFAULT_STYLE, STYLES

if TYPE_CHECKING:
    from nightfuse.alignment.transform import Alignment

# What gives the levels and the transform; what is drawn; who is found; what a picture's file holds.
Scope = Literal["rig", "picture", "people", "file"]
Record = dict[str, Any]
DEGREE_FRAMES = ("aligned", "unaligned")


def _same(value: Any) -> Any:
    return value


class Setting(NamedTuple):
    scope: Scope
    help: str
    metavar: str | None = None  # None for a switch
    parse: Callable[[Any], Any] = bool  # from whatever a user may give, to the field's type
    store: Callable[[Any], Any] = _same  # from that, to a value for JSON and TOML
    restore: Callable[[Any], Any] = _same  # and back, without opening any file


def _declare(default: Any, *description: Any, **converters: Any) -> Any:
    return field(default=default, metadata={"setting": Setting(*description, **converters)})


def _unless_none(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda given: None if given is None else convert(given)


def _optional(scope: Scope, help: str, metavar: str, parse: Callable[[Any], Any], store: Any = str) -> Any:
    return _declare(None, scope, help, metavar, parse=_unless_none(parse), store=_unless_none(store))


@dataclass(frozen=True)
class Settings:
    method: str = _declare(
        DEFAULT_METHOD,
        "picture",
        "See 'nightfuse methods'.",
        "NAME|FILE.onnx",
        parse=conversions.parse_method,
    )
    style: str = _declare(
        DEFAULT_STYLE,
        "picture",
        "What is drawn.",
        "|".join(STYLES),
        parse=conversions.one_of("style", STYLES),
    )
    align: str | Alignment | Matrix | None = _declare(
        None,
        "rig",
        "By default, only if the sizes differ or the views are plainly not the same.",
        "auto|stretch|FILE",
        parse=conversions.parse_align,
        store=conversions.store_align,
        restore=conversions.restore_align,
    )
    ir_range: tuple[float, float] | Span | None = _declare(
        None,
        "rig",
        "The coldest and hottest shown: in the file's units, or such as 20C:60C.",
        "auto|LO:HI",
        parse=conversions.parse_range,
        store=conversions.store_range,
    )
    black_hot: bool = _declare(False, "rig", "The infrared shows warm things dark.")
    crop: bool = _declare(False, "picture", "Keep only what both cameras see.")
    ir_unit: Unit | None = _optional(
        "rig", "What the values are, in a file or stream that does not say.", "C|F|K|0.01K", Unit.parse
    )
    palette: str = _declare(
        DEFAULT_PALETTE,
        "picture",
        "The colours of heat.",
        "|".join(PALETTES),
        parse=conversions.one_of("palette", PALETTES),
    )
    isotherm: Span | None = _optional(
        "picture", "Colour only this range, such as 30C:40C or 60C:.", "LO:HI", units.parse_isotherm
    )
    legend: bool = _declare(False, "picture", "Add a scale of the palette, in degrees if there are any.")
    hot_spot: bool = _declare(False, "picture", "Mark the hottest spot.")
    unit: str | None = _optional(
        "picture", "Of the degrees that are shown or saved.", "C|F|K", units.parse_scale
    )
    emissivity: float | None = _optional(
        "rig", "FLIR: in place of the file's.", "0..1", units.parse_emissivity, float
    )
    distance: float | None = _optional(
        "rig", "FLIR: in place of the file's.", "METRES", units.parse_distance, float
    )
    reflected: Temperature | None = _optional(
        "rig",
        "FLIR: the reflected temperature, in place of the file's.",
        "DEGREES",
        units.parse_reflected,
    )
    save_degrees: str | None = _optional(
        "file",
        "Write a float TIFF of degrees in place of the picture.",
        "|".join(DEGREE_FRAMES),
        conversions.one_of("frame for degrees", DEGREE_FRAMES),
    )
    keep_metadata: bool = _declare(False, "file", "Carry the time, position and pose to the output.")
    threshold: float | None = _optional(
        "people",
        f"The least score that counts as a person; {DEFAULT_THRESHOLD} by default.",
        "SCORE",
        conversions.parse_score,
        float,
    )
    spotter: str | None = _optional(
        "people", "A person detector that you trained.", "FILE.onnx", conversions.parse_spotter
    )

    def __post_init__(self) -> None:
        if self.reflected is not None:
            object.__setattr__(self, "reflected", units.parse_reflected(self.reflected, self.unit))
        for name, setting in SETTINGS.items():
            object.__setattr__(self, name, setting.parse(getattr(self, name)))

    @property
    def given_align(self) -> str | Alignment | Matrix | None:
        """None where the pictures must tell it."""
        return None if self.align == "auto" else self.align

    @property
    def range_scale(self) -> str | None:
        """C, F or K if the thermal range is in degrees."""
        return self.ir_range.scale if isinstance(self.ir_range, Span) else None

    @property
    def shown_scale(self) -> str:
        return self.unit or self.range_scale or (self.isotherm and self.isotherm.scale) or "C"

    @property
    def files(self) -> list[Path]:
        """Those that the settings name, which no output may replace."""
        named = [self.method, self.spotter, getattr(self.align, "file", None)]
        return [Path(name) for name in named if name]

    @property
    def least_score(self) -> float:
        return DEFAULT_THRESHOLD if self.threshold is None else self.threshold

    def portable(self) -> Settings:
        """The same in any working directory."""
        spotter = self.spotter and str(Path(self.spotter).absolute())
        return replace(self, method=portable(self.method), spotter=spotter)

    def record(self, scope: Scope | None = None) -> Record:
        """Plain values for JSON or TOML. One that is None is left out."""
        stored = {name: SETTINGS[name].store(getattr(self, name)) for name in names_in(scope)}
        return {name: value for name, value in stored.items() if value is not None}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Settings:
        """A missing key has its default, so a record from before a setting existed needs no upgrade."""
        for name, value in record.items():
            if name not in SETTINGS:
                raise unknown_choice("setting", name, SETTINGS)
            if SETTINGS[name].metavar is None and not isinstance(value, bool):
                raise NightfuseError(f"the setting {name} must be true or false, not {value!r}")
        return cls(**{name: SETTINGS[name].restore(value) for name, value in record.items()})

    def differences(self, other: Settings, scope: Scope | None = None) -> list[str]:
        """The options in which the two differ, spelt as on the command line."""
        ours, theirs = self.record(scope), other.record(scope)
        return [flag(name) for name in names_in(scope) if ours.get(name) != theirs.get(name)]

    def flags(self, **spelt: str) -> list[str]:
        """The options that give these settings. `spelt` has the words for values that live in files."""
        defaults, words = Settings().record(), []
        for name, value in (self.record() | spelt).items():
            if value == defaults.get(name):
                continue
            if value is True:
                words.append(flag(name))
            else:
                words += [f"{flag(name)}={value}"] if str(value).startswith("-") else [flag(name), str(value)]
        return words


SETTINGS: dict[str, Setting] = {each.name: each.metadata["setting"] for each in fields(Settings)}


def names_in(scope: Scope | None) -> list[str]:
    return [name for name, setting in SETTINGS.items() if scope in (None, setting.scope)]


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
