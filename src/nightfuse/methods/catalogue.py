"""The built-in methods. Each has a card, `shipped/NAME.md`, and a network has its weights beside it."""

import os
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from nightfuse.errors import unknown_choice

if TYPE_CHECKING:
    from nightfuse.methods.contract import Method

DEFAULT_METHOD = "swift"
NETWORKS = ("swift", "salient", "radfnet")
# Functions of two grey images, named and not imported, so that listing the methods stays instant.
CLASSICAL = {
    "laplacian": "classical.laplacian",
    "gtf": "gtf.gradient_transfer",
    "max": "classical.maximum",
    "mean": "classical.mean",
}
METHODS = (*NETWORKS, *CLASSICAL)


def shipped_file(name: str, suffix: str) -> Path:
    return Path(__file__).with_name("shipped") / f"{name}{suffix}"


def card(name: str) -> str:
    if name not in METHODS:
        raise unknown_choice("method", name, METHODS)
    return shipped_file(name, ".md").read_text(encoding="utf-8")


def model_file(method: str | os.PathLike[str]) -> Path | None:
    """The ONNX file behind a method's name or path; None for a classical method."""
    if method in CLASSICAL:
        return None
    if method in NETWORKS:
        return shipped_file(str(method), ".onnx")
    if Path(method).suffix.lower() != ".onnx":
        raise unknown_choice("method", method, [*METHODS, "or a FILE.onnx"])
    return Path(method)


def load_method(method: str | os.PathLike[str], threads: int | None = None) -> "Method":
    """Built-in methods are loaded once a process. A file is read each time: it may have been retrained."""
    return _load_built_in(str(method), threads) if method in METHODS else _load(method, threads)


def _load(method: str | os.PathLike[str], threads: int | None) -> "Method":
    from nightfuse.methods.contract import on_luma

    if path := model_file(method):
        from nightfuse.methods.models import load_model

        return load_model(path, threads)
    module, function = CLASSICAL[str(method)].split(".")
    return on_luma(getattr(import_module(f"nightfuse.methods.{module}"), function))


_load_built_in = cache(_load)
