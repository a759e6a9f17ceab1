"""Reading an image's type and size from its bytes, and checking that it is whole.

One image that a provider refuses fails every later request with that history. This checks each
format's structure and decodes no pixels, so it needs no imaging library.
"""

import struct
import zlib
from collections.abc import Callable
from typing import NamedTuple

_Size = tuple[int, int] | None
# The markers that start a JPEG's frame, whose header has the size.
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


class ImageFacts(NamedTuple):
    mime_type: str
    width: int
    height: int


def inspect_image(data: bytes) -> ImageFacts | None:
    """None unless the data is a whole PNG, JPEG, GIF or WebP."""
    for signature, mime_type, measure in _FORMATS:
        if data.startswith(signature):
            try:
                size = measure(data)
            except (struct.error, IndexError):  # It ends too soon.
                return None
            return ImageFacts(mime_type, *size) if size and all(size) else None
    return None


def _png(data: bytes) -> _Size:
    position, kinds = 8, set[bytes]()
    while b"IEND" not in kinds:
        length, kind = struct.unpack_from(">I4s", data, position)
        end = position + 8 + length
        if struct.unpack_from(">I", data, end)[0] != zlib.crc32(data[position + 4 : end]):
            return None
        kinds.add(kind)
        position = end + 4
    first, width, height = struct.unpack_from(">4sII", data, 12)
    return (width, height) if first == b"IHDR" and b"IDAT" in kinds else None


def _jpeg(data: bytes) -> _Size:
    position, size = 2, None
    while data[position] == 0xFF:
        marker, length = struct.unpack_from(">xBH", data, position)
        if marker in _FRAMES:
            height, width = struct.unpack_from(">HH", data, position + 5)
            size = width, height
        elif marker == 0xDA:  # The pixels start here, and the end marker cannot occur among them.
            return size if data.find(b"\xff\xd9", position) > 0 else None
        position += 1 if marker == 0xFF else 2 + length
    return None


def _gif(data: bytes) -> _Size:
    return struct.unpack_from("<HH", data, 6) if data.rstrip(b"\0").endswith(b"\0;") else None


def _webp(data: bytes) -> _Size:
    length, kind = struct.unpack_from("<I8s", data, 4)
    if len(data) < length + 8:
        return None
    if kind == b"WEBPVP8 ":
        width, height = struct.unpack_from("<HH", data, 26)
        return width & 0x3FFF, height & 0x3FFF
    if kind == b"WEBPVP8L":
        [bits] = struct.unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    if kind == b"WEBPVP8X":
        return int.from_bytes(data[24:27], "little") + 1, int.from_bytes(data[27:30], "little") + 1
    return None


_FORMATS: list[tuple[bytes, str, Callable[[bytes], _Size]]] = [
    (b"\x89PNG\r\n\x1a\n", "image/png", _png),
    (b"\xff\xd8\xff", "image/jpeg", _jpeg),
    (b"GIF8", "image/gif", _gif),
    (b"RIFF", "image/webp", _webp),
]
