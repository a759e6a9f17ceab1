"""Undo the ways of writing text so that a model can read it and a word search cannot."""

import re
from collections.abc import Iterator

from hostkit.catalog.screening.characters import spelled_out, without_invisible

# Turns letters and digits into "a" and all else into spaces, which is quicker than a regex search.
_SHAPE = bytes(ord("a" if bytes([byte]).isalnum() else " ") for byte in range(256))


def readings(text: str) -> Iterator[str]:
    """Yield the text as a person sees it, then whatever else a model could make out in it."""
    seen = without_invisible(text)
    yield seen
    if seen != text:
        yield spelled_out(text)
    shape = seen.encode().translate(_SHAPE)
    if b" a a a a a a " in shape:  # s p a c e d  o u t
        yield re.sub(r"(?<=\b\w)[ .*-](?=\w\b)", "", seen)
    if b"a" * 20 in shape:
        for run in re.findall(r"[A-Za-z0-9+/]{20,}", seen):
            yield _from_base64(run) or re.sub(r"(?<=[a-z])(?=[A-Z])", " ", run)


def _from_base64(run: str) -> str:
    """The text that a run encodes, or "" if it is not Base64 for text."""
    from binascii import a2b_base64

    whole = run[:-1] if len(run) % 4 == 1 else run
    decoded = a2b_base64(whole + "==").decode(errors="replace")
    return "" if "\ufffd" in decoded else without_invisible(decoded)
