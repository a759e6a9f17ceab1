"""Looking for many strings at once, at a cost that does not grow with their number."""

import sys
from collections.abc import Collection

from hostkit.runtime.scanner import Scanner

# Up to this number, a `Scanner` is quicker than sampling, and cheap to build after a change.
_FEW = 64


class Needles:
    """Strings of at least 11 characters, each with the values that it stands for.

    Many needles are found by sampling. The text is read as 8-byte integers, one at every fourth
    byte. Any 11 bytes contain such a sample, at one of four offsets, so a table of those four
    integers for each needle misses none. Unlike an automaton, the table never has to be rebuilt.

    Any thread may search while one thread changes it.
    """

    def __init__(self) -> None:
        self._values: dict[str, list[str]] = {}
        # All the needles while they are few, and None once they are in `_samples`.
        self._few: Scanner | None = Scanner(())
        self._samples: dict[int, list[str]] = {}

    def add(self, needle: str, value: str) -> None:
        values = self._values.setdefault(needle, [])
        values.append(value)
        if len(values) > 1:
            return
        if self._few is not None and len(self._values) <= _FEW:
            self._few = Scanner(self._values)
            return
        for unsampled in self._values if self._few else (needle,):
            for sample in _samples_of(unsampled):
                self._samples.setdefault(sample, []).append(unsampled)
        self._few = None

    def remove(self, needle: str, value: str) -> None:
        self._values[needle].remove(value)
        if self._values[needle]:
            return
        del self._values[needle]
        if self._few is not None:
            self._few = Scanner(self._values)
            return
        for sample in _samples_of(needle):
            self._samples[sample].remove(needle)
            if not self._samples[sample]:
                del self._samples[sample]

    def candidates(self, text: str) -> Collection[str]:
        """Every needle that is in the text, and perhaps some that are not."""
        if (few := self._few) is not None:
            return few.words if few.may_find(text) else ()
        data, known = memoryview(_encode(text)), self._samples.keys()
        hits = known & data[: len(data) // 8 * 8].cast("Q")
        hits |= known & data[4 : 4 + (len(data) - 4) // 8 * 8].cast("Q")
        return {one for hit in hits for one in tuple(self._samples.get(hit, ()))} if hits else ()

    def values(self, needle: str) -> set[str]:
        return set(self._values.get(needle, ()))


def _samples_of(needle: str) -> set[int]:
    # From its end, since tokens of one vendor begin alike.
    end = _encode(needle)[-11:]
    return {int.from_bytes(end[offset : offset + 8], sys.byteorder) for offset in range(4)}


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
