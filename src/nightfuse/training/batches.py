"""What the public losses ask of their tensors."""

import inspect
from collections.abc import Callable
from functools import wraps

import torch
from torch import Tensor

from nightfuse.core.errors import NightfuseError

STRAY = 0.5  # by which noise or resampling may take a source outside 0-1


def on_batches[**P](min_side: int = 1) -> Callable[[Callable[P, Tensor]], Callable[P, Tensor]]:
    """Refuse tensors that would broadcast to a wrong figure, and compute in float32 at least."""

    def decorate(function: Callable[P, Tensor]) -> Callable[P, Tensor]:
        @wraps(function)
        def call(*arguments: P.args, **named: P.kwargs) -> Tensor:
            tensors = [each for each in (*arguments, *named.values()) if torch.is_tensor(each) and each.ndim]
            _check(function.__name__, tensors, min_side)
            exact = torch.float64 if any(each.dtype == torch.float64 for each in tensors) else torch.float32

            def widened(value: object) -> object:
                return value.to(exact) if isinstance(value, Tensor) else value

            with torch.autocast(tensors[0].device.type, enabled=False):
                return function(*map(widened, arguments), **{k: widened(v) for k, v in named.items()})  # type: ignore[arg-type]

        return call

    return decorate


def with_checked_values[**P](function: Callable[P, Tensor]) -> Callable[P, Tensor]:
    """For users' tensors. Our own trainer knows its scale, and spares a GPU the wait for the answer."""
    signature = inspect.signature(function)

    @wraps(function)
    def call(*arguments: P.args, **named: P.kwargs) -> Tensor:
        bound = signature.bind(*arguments, **named)
        given = {
            name: value for name, value in bound.arguments.items() if torch.is_tensor(value) and value.numel()
        }
        for name in ("ir", "visible"):
            low, high = map(float, given[name].detach().aminmax()) if name in given else (0, 1)
            if low < -STRAY or high > 1 + STRAY:
                raise NightfuseError(
                    f"{function.__name__} takes pictures on 0-1, but {name} runs from {low:g} to {high:g}; "
                    + ("divide levels by 255" if low >= 0 else "undo its normalisation")
                )
        if "region" in given and given["region"].min() < 0:
            raise NightfuseError(
                f"{function.__name__} takes no negative region; for the background, use mask == 0"
            )
        if "mask" in given:  # a class's id, or 255, is foreground as 1 is
            bound.arguments["mask"] = given["mask"].float().clamp(0, 1)
        return function(*bound.args, **bound.kwargs)

    return call


def _check(name: str, tensors: list[Tensor], min_side: int) -> None:
    shapes = [tuple(each.shape) for each in tensors]
    if len(shapes) < 3 or len(set(shapes)) > 1 or len(shapes[0]) != 4 or shapes[0][1] != 1:
        raise NightfuseError(f"{name} takes tensors of one shape (N, 1, H, W), not {shapes}")
    if not all(each.is_floating_point() or each.dtype == torch.bool for each in tensors):
        raise NightfuseError(f"{name} takes floats on 0-1; divide whole levels by 255")
    if min(shapes[0][2:]) < min_side:
        raise NightfuseError(f"{name} needs at least {min_side}x{min_side} pixels")
