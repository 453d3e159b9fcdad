"""Checkpoints as PyTorch saved them before 1.6, which it no longer reads without running what they hold.

Such a file is five pickles and then each storage's bytes. Here every name in them stands for inert data.
"""

import math
import os
import pickle
import struct
from collections import OrderedDict
from collections.abc import Callable
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np

MAGIC = 0x1950A86A20F9469CFC6C
STORAGES = {
    "Float": np.float32,
    "Double": np.float64,
    "Half": np.float16,
    "Long": np.int64,
    "Int": np.int32,
    "Short": np.int16,
    "Char": np.int8,
    "Byte": np.uint8,
    "Bool": np.bool,
}
# What a trainer keeps in its scheduler or its notes. It is read as None.
BESIDE_WEIGHTS = {
    ("collections", "Counter"),
    ("__builtin__", "set"),
    ("_codecs", "encode"),
    ("torch", "Size"),
    ("torch", "device"),
}


class _View(NamedTuple):
    storage: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Reader(pickle._Unpickler):  # the one in C allocates whatever a damaged index asks for
    def __init__(self, file: BytesIO, types: dict[str, type]) -> None:
        super().__init__(file, encoding="utf-8")
        self.types = types

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case known if known in BESIDE_WEIGHTS:
                return lambda *_: None
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *arguments: _View(*arguments[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda view, *_: view
            case "torch" | "torch.cuda", _ if (kind := name.removesuffix("Storage")) in STORAGES:
                return kind
        raise pickle.UnpicklingError(f"Unsupported global: {module}.{name}")

    def persistent_load(self, saved: Any) -> str:
        _, kind, key, _, _, part_of_another = saved
        if part_of_another:
            raise pickle.UnpicklingError("a view of a storage, from before PyTorch 0.4")
        self.types[key] = STORAGES[kind]
        return key


def is_old(data: bytes) -> bool:
    """Later ones are zip archives."""
    return not data.startswith(b"PK")


def read_old(data: bytes, to_tensor: Callable[[np.ndarray], object]) -> Any:
    """What `torch.load` would give, with tensors only in dictionaries. Damaged data can raise anything."""
    file, types = BytesIO(data), dict[str, type]()
    if _Reader(file, types).load() != MAGIC:
        raise pickle.UnpicklingError("not PyTorch's")
    _version, _system, stored, keys = (_Reader(file, types).load() for _ in range(4))
    storages: dict[str, np.ndarray] = {}
    for key in keys:
        (count,) = struct.unpack("<Q", file.read(8))
        storages[key] = np.frombuffer(data, types[key], count, file.tell())
        file.seek(storages[key].nbytes, os.SEEK_CUR)

    def filled(value: object) -> object:
        if isinstance(value, dict):
            return {key: filled(inner) for key, inner in value.items()}
        if not isinstance(value, _View):
            return value
        if math.prod(value.shape) > len(data):
            raise ValueError("larger than its file")
        storage = storages[value.storage]
        offset, *strides = (storage.itemsize * int(each) for each in (value.offset, *value.strides))
        return to_tensor(np.ndarray(value.shape, storage.dtype, storage, offset, strides).copy())

    return filled(stored)
