"""Finding, describing and loading a method: a built-in one by its name, or any by its ONNX file."""

import os
import textwrap
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from nightfuse.core.errors import unknown_choice
from nightfuse.core.files import file_state
from nightfuse.methods.builtin import BUILT_IN
from nightfuse.methods.published import PUBLISHED, named_published, refuse_published
from nightfuse.methods.spec import Kind, MethodSpec

if TYPE_CHECKING:
    from nightfuse.methods.contract import Method

DEFAULT_METHOD = "swift"
METHODS = {spec.name: spec for spec in BUILT_IN}
NETWORKS = tuple(name for name, spec in METHODS.items() if spec.kind is not Kind.CLASSICAL)
LOADED_MODELS = 32  # more than a comparison has entries
WIDE_CALLS = 2  # at once: each takes gigabytes, and two keep the cores busy between a network's runs
CARD_WIDTH = 104


def shipped_file(name: str, suffix: str) -> Path:
    return Path(__file__).with_name("shipped") / f"{name}{suffix}"


def card(name: str) -> str:
    """Of a built-in method, or of a published network."""
    if network := named_published(name):
        text = _heading(network.name, network.about) + f"    {network.command}\n\n"
        return text + _facts(Paper=network.paper, Licence=network.licence, Checkpoint=network.source)
    if name not in METHODS:
        raise unknown_choice("method", name, [*METHODS, *PUBLISHED])
    spec = METHODS[name]
    text = _heading(name, spec.about) if spec.about else shipped_file(name, ".md").read_text(encoding="utf-8")
    return text + _facts(Paper=spec.paper, Licence=spec.licence)


def _heading(name: str, about: str) -> str:
    return f"# {name}\n\n{_wrapper().fill(about)}\n\n"


def _facts(**facts: str | None) -> str:
    return "".join(_wrapper("  ").fill(f"- {label}: {fact}.") + "\n" for label, fact in facts.items() if fact)


def _wrapper(indent: str = "") -> textwrap.TextWrapper:
    return textwrap.TextWrapper(CARD_WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def model_file(method: str | os.PathLike[str]) -> Path | None:
    """The ONNX file behind a method's name or path; None for a classical method."""
    if method in METHODS:
        return shipped_file(str(method), ".onnx") if method in NETWORKS else None
    if Path(method).suffix.lower() != ".onnx":
        refuse_published(method)
        raise unknown_choice("method", method, [*METHODS, "or a FILE.onnx"])
    return Path(method)


def portable(method: str) -> str:
    """A name that means the same in any working directory."""
    path = model_file(method)
    return str(path.absolute()) if path and method not in METHODS else method


def spec_of(method: str | os.PathLike[str]) -> MethodSpec:
    """From the catalogue or the file's metadata; no model is loaded."""
    path = model_file(method)
    if path is None or method in METHODS:
        return METHODS[str(method)]
    from nightfuse.runtime.metadata import stored_metadata

    return MethodSpec.of_model(path, stored_metadata(path))


def load_method(method: str | os.PathLike[str], threads: int | None = None) -> Method:
    """Loaded once a process, and again if its file changes: it may have been retrained."""
    path = model_file(method)
    if path is None:
        return _load_classical(METHODS[str(method)])
    return _load_model(path, threads, file_state(path))


def calls_at_once(methods: Iterable[str]) -> int:
    """How many calls of these methods the cores should share."""
    from nightfuse.core.parallel import core_count

    specs = [spec_of(method) for method in methods]
    return min(core_count(), WIDE_CALLS) if any(spec.wide for spec in specs) else core_count()


@lru_cache
def _load_classical(spec: MethodSpec) -> Method:
    from nightfuse.methods.contract import as_method

    return as_method(resolve_name(f"nightfuse.methods.{spec.function}"), spec)


@lru_cache(maxsize=LOADED_MODELS)
def _load_model(path: Path, threads: int | None, state: object) -> Method:
    from nightfuse.methods.models import load_model

    return load_model(path, threads)
