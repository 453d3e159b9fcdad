"""The application segments of a JPEG, where thermal cameras keep their raw data."""

from collections.abc import Iterator

import numpy as np

APP1, APP3, APP4 = 0xE1, 0xE3, 0xE4
_START_OF_SCAN = 0xDA
_ORIENTATION_TAG = 0x0112
MAX_SEGMENTS = 4096


def segments(data: bytes, marker: int) -> Iterator[bytes]:
    """The payload of each `marker` segment before the picture. Nothing, if `data` is no JPEG."""
    position = 2 if data.startswith(b"\xff\xd8") else len(data)
    for _ in range(MAX_SEGMENTS):
        if position + 4 > len(data) or data[position] != 0xFF or data[position + 1] == _START_OF_SCAN:
            return
        if data[position + 1] == 0xFF:  # padding
            position += 1
            continue
        end = position + 2 + int.from_bytes(data[position + 2 : position + 4], "big")
        if data[position + 1] == marker:
            yield data[position + 4 : end]
        position = end


def orientation(data: bytes) -> int:
    """The EXIF orientation, 1 to 8."""
    for payload in segments(data, APP1):
        if payload.startswith(b"Exif\0\0"):
            tiff = payload[6:]

            def number(offset: int, length: int, tiff: bytes = tiff) -> int:
                return int.from_bytes(tiff[offset : offset + length], "little" if tiff[:1] == b"I" else "big")

            directory = number(4, 4)
            for entry in range(directory + 2, min(len(tiff), directory + 2 + 12 * number(directory, 2)), 12):
                if number(entry, 2) == _ORIENTATION_TAG and 1 <= number(entry + 8, 2) <= 8:
                    return number(entry + 8, 2)
    return 1


def turn(image: np.ndarray, exif_orientation: int) -> np.ndarray:
    """Stored pixels as a viewer shows them."""
    if exif_orientation >= 5:
        image = image.swapaxes(0, 1)
    if exif_orientation in (2, 3, 6, 7):
        image = image[:, ::-1]
    if exif_orientation in (3, 4, 7, 8):
        image = image[::-1]
    return np.ascontiguousarray(image)


def turn_offset(offset: tuple[int, int], exif_orientation: int) -> tuple[int, int]:
    """What `turn` does to an (x, y) offset from the centre."""
    x, y = offset[::-1] if exif_orientation >= 5 else offset
    return -x if exif_orientation in (2, 3, 6, 7) else x, -y if exif_orientation in (3, 4, 7, 8) else y
