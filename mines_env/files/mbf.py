"""The binary `.mbf` format: width, height, a two-byte mine count, and then x and y for each mine."""

import struct

import numpy as np

from mines_env.plumbing.checks import InputError

_HEADER = struct.Struct(">BBH")
_LARGEST_SIDE = 255


def parse(content: bytes) -> np.ndarray:
    if len(content) < _HEADER.size:
        raise InputError(f"cut off at byte {len(content)}, inside the {_HEADER.size}-byte header")
    width, height, mines = _HEADER.unpack_from(content)
    if 0 in (width, height):
        raise InputError(f"byte {int(width > 0)}: a side cannot be 0, got a {width}x{height} board")
    end = _HEADER.size + 2 * mines
    if len(content) < end:
        raise InputError(f"cut off at byte {len(content)}: the header's {mines} mines need {end} bytes")
    if len(content) > end:
        raise InputError(f"byte {end}: the file goes on after the header's {mines} mines")
    layout = np.zeros((height, width), bool)
    for byte in range(_HEADER.size, end, 2):
        x, y = content[byte : byte + 2]
        if x >= width or y >= height:
            raise InputError(f"byte {byte}: the mine at ({x}, {y}) is off the {width}x{height} board")
        if layout[y, x]:
            raise InputError(f"byte {byte}: the mine at ({x}, {y}) is listed twice")
        layout[y, x] = True
    return layout


def encode(layout: np.ndarray) -> bytes:
    height, width = layout.shape
    if max(width, height) > _LARGEST_SIDE:
        raise InputError(f"this format holds sides of at most {_LARGEST_SIDE}, got {width}x{height}: use .txt or .csv")
    places = np.argwhere(layout)[:, ::-1].astype(np.uint8)
    return _HEADER.pack(width, height, len(places)) + places.tobytes()
