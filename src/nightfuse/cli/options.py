"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from fractions import Fraction
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nightfuse.core.errors import NightfuseError
from nightfuse.core.locations import local_path
from nightfuse.pipeline.settings import SETTINGS, Settings, flag

Command = Callable[..., None]
PATH_TYPES = (Path, Path | None, list[Path], list[Path] | None)


def _frame_rate(text: str) -> Fraction:
    try:
        rate = Fraction(text).limit_denominator(1001)
    except ValueError, ZeroDivisionError:
        rate = Fraction(0)
    if not 0 < rate <= 1000:
        raise NightfuseError(f"--fps {text}: give frames a second, up to 1000, such as 25 or 30000/1001")
    return rate


Infrared = Annotated[Path, Argument(metavar="IR", help="The infrared picture, or a folder of them.")]
Visible = Annotated[Path, Argument(metavar="VISIBLE", help="The visible picture, or a folder of them.")]
Source = Annotated[str, Argument(metavar="IR", help="A picture, folder, video, camera or stream URL.")]
SecondSource = Annotated[
    str | None,
    Argument(metavar="[VISIBLE]", help="Leave out for a thermal file alone, or a folder that holds both."),
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace existing outputs. Inputs are never replaced.")
]
Resume = Annotated[bool, Option("--resume", help="Continue a run that was stopped.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler whose workers share the storage.")
]
Offset = Annotated[
    float, Option(min=-1e6, max=1e6, help="Video: seconds by which the infrared starts after the visible.")
]
FrameRate = Annotated[
    Fraction | None,
    Option(parser=_frame_rate, metavar="RATE", help="Video: the rate of frames that state none."),
]
Duration = Annotated[float | None, Option(min=0.001, help="Video: stop after this many seconds.")]
IrOptions = Annotated[
    list[str] | None,
    Option(
        "--ir-option",
        metavar="NAME=VALUE",
        help="Video: video_size=160x120, framerate=9, pixel_format=gray16le or any FFmpeg option; repeat it.",
    ),
]
VisibleOptions = Annotated[
    list[str] | None, Option("--visible-option", metavar="NAME=VALUE", help="The same for the visible.")
]
Protocol = Annotated[
    str, Option(metavar="standard|matlab-2022|vifb", help="Whose arithmetic the scores follow.")
]
Metrics = Annotated[str | None, Option(metavar="EN,MI,...", help="Or all. By default the protocol's own.")]


def output_option(metavar: str, description: str) -> object:
    return Option("--output", "-o", metavar=metavar, help=description)


def refuse(options: dict[str, Any], why: str) -> None:
    """An option that cannot be honoured is never ignored."""
    for name, value in options.items():
        if value:
            raise NightfuseError(f"{name} {why}")


def with_settings(*chosen: str) -> Callable[[Command], Command]:
    """Turn a command's `settings` parameter into an option for each setting of these names or scopes."""
    names = [name for name, setting in SETTINGS.items() if {name, setting.scope} & set(chosen)]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def call(**arguments: Any) -> None:
            given = {name: value for name in names if (value := arguments.pop(name)) is not None}
            for value in given.values():
                local_path(str(value))  # a setting may name a file, but never a URL
            command(settings=Settings(**given), **arguments)

        parameters: list[inspect.Parameter] = []
        for parameter in inspect.signature(command).parameters.values():
            parameter = parameter.replace(kind=parameter.KEYWORD_ONLY)
            parameters += map(_option, names) if parameter.name == "settings" else [parameter]
        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return call

    return decorate


def _option(name: str) -> inspect.Parameter:
    setting, default = SETTINGS[name], Settings().record().get(name)
    kind = bool if setting.metavar is None else str | None
    annotation = Annotated[kind, Option(flag(name), metavar=setting.metavar, help=setting.help)]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def refusing_urls(command: Command) -> Command:
    """Have each of a command's paths parsed by `local_path`."""
    for parameter in inspect.signature(command).parameters.values():
        if getattr(parameter.annotation, "__origin__", None) in PATH_TYPES:
            parameter.annotation.__metadata__[0].parser = lambda text: local_path(str(text))
    return command
