"""Palettes, cold end first. The commands load this for `--help`, so it imports nothing heavy.

A palette is the name of one of OpenCV's colour maps, or `level:colour` stops with straight lines between.
"""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

DEFAULT_PALETTE = "iron"
# Those that are drawn. Iron starts above black, so that outlines show in the cold too.
PALETTES = {
    "iron": "0:06042a 24:1c0a68 52:560a96 84:a4109a 112:d62c6c 140:f05424 172:fc8c04 204:ffc40c 232:ffec64 "
    "255:ffffff",
    "rainbow": "TURBO",
    "white-hot": "0:000000 255:ffffff",
    "black-hot": "0:ffffff 255:000000",
    "cividis": "CIVIDIS",  # blue to yellow, rising in lightness: the same to readers with red-green blindness
}

# FLIR stores its palettes as YCbCr in the video range, which only some cameras expand when they draw.
FLIR_PALETTES = {
    "FLIR iron": "0:101010 7:101044 13:11145b 24:330d7e 38:560997 59:860ea3 87:b5248d 133:e45d3d 161:f18811 "
    "189:f4b10a 205:f3c61b 223:efda49 242:e7e99e 250:e3ecd9 255:ebebeb",
    "FLIR rainbow HC": "0:101010 31:d90ed9 62:101096 89:0cc0cf 93:0cd6d6 123:0f550f 157:d5d707 190:790f0f "
    "222:cc3838 255:e9e5e4",
    "FLIR lava": "0:101010 21:2c4b9d 43:0f68a0 85:0e8984 107:783a79 128:a62a4e 149:c32231 171:ef402d "
    "191:ed5f0d 212:eda10d 234:eccb0c 255:ebebeb",
    "FLIR rainbow": "0:111350 14:0f1960 34:0f479a 62:0e6ed2 73:1182c4 89:1d9280 101:51a738 114:8abb14 "
    "132:c7c90e 146:ddc314 161:eaae1c 178:ed7d29 193:eb2b42 206:e82350 223:e9636e "
    "238:eda090 255:ecd6bf",
    "FLIR arctic": "0:101092 26:1012f0 39:0f4aee 73:36e3e9 84:42dcdc 129:666666 182:ed650d 219:eccb0c "
    "255:ebe7c2",
}
OPENCV_PALETTES = (
    *("inferno", "magma", "plasma", "viridis", "cividis"),
    *("turbo", "jet", "hot", "parula", "rainbow"),
)
# Those that are read back.
KNOWN_PALETTES = {
    "iron": PALETTES["iron"],
    **FLIR_PALETTES,
    **{f"{name}, expanded": f"video {stops}" for name, stops in FLIR_PALETTES.items()},
    "DJI green hot": "0:101414 40:1f5151 76:2a7c7c 110:6fa556 145:bbcf2c 170:e7dd11 205:e6960b 255:dc1408",
    "black, purple, red, yellow": "0:000000 51:800080 102:ff0000 153:ff8000 204:ffff00 255:ffffff",
    "blue, green, red": "0:0000ff 64:00ffff 128:00ff00 191:ffff00 255:ff0000",
    "black, blue, green, red, white": "0:000000 42:0000ff 85:00ffff 128:00ff00 170:ffff00 212:ff0000 "
    "255:ffffff",
    "Matplotlib hot": "0:0b0000 93:ff0000 190:ffff00 255:ffffff",
    "Matplotlib afmhot": "0:000000 64:800000 128:ff8000 191:ffff80 255:ffffff",
    "Matplotlib jet": "0:000080 28:0000ff 32:0000ff 87:00dbff 89:00e5f7 96:15ffe2 163:eeff09 166:f7f600 "
    "168:ffec00 227:ff1300 232:e80000 255:800000",
    "Matplotlib rainbow": "0:8000ff 32:4062fa 64:00b5eb 96:40ecd4 128:80ffb4 160:c0eb8d 192:ffb360 "
    "224:ff5f30 255:ff0000",
    "gnuplot": "0:000000 4:200019 16:400062 32:5a01b5 48:6f02ec 64:8004ff 80:8f08eb 96:9c0eb3 128:b52000 "
    "160:ca3f00 192:dd6d00 224:efad00 255:ffff00",
    **{f"OpenCV {name}": name.upper() for name in OPENCV_PALETTES},
}
VIDEO_BLACK, VIDEO_WHITE = 16, 235


@cache
def colours(palette: str) -> np.ndarray:
    """uint8 (256, 3), for a value of the tables above."""
    import cv2
    import numpy as np

    levels = np.arange(256, dtype=np.uint8)
    if ":" not in palette:
        return cv2.applyColorMap(levels, getattr(cv2, f"COLORMAP_{palette}")).reshape(256, 3)[:, ::-1].copy()
    stops = dict(stop.split(":") for stop in palette.removeprefix("video ").split())
    channels = np.array([list(bytes.fromhex(colour)) for colour in stops.values()], float).T
    table = np.stack([np.interp(levels, list(map(int, stops)), channel) for channel in channels], axis=1)
    if palette.startswith("video "):
        table = (table - VIDEO_BLACK) * 255 / (VIDEO_WHITE - VIDEO_BLACK)
    return np.rint(table).clip(0, 255).astype(np.uint8)
