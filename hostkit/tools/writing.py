"""Writing what a tool returned as JSON.

msgspec lets no other thread run while it works. A large value is therefore handled in slices, so
that an event loop in another thread goes on in between.
"""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from typing import Any

import attrs
import msgspec

from hostkit.tools.foreign import is_image, loaded, simplified, table_slices

# How much is read from the iterators of one result, since one of them may have no end.
MAX_ITEMS = 1_000_000
MAX_ITEM_BYTES = 256_000_000
# Up to this many bytes of JSON can be parsed at once, even on an event loop.
QUICK_TO_READ = 2_000_000

_SLICE = 20_000  # About how many values are written at a time.
_FEW = 50  # Up to this many members are not assumed to be alike.
_SCALARS = frozenset({str, int, float, bool, type(None)})
_NEVER_KEYS = frozenset({bool, type(None), tuple, list, frozenset, dict})

_from_json = msgspec.json.Decoder().decode


class Unwritable(Exception):
    """A value has no form in JSON."""


def is_large(value: Any) -> bool:
    """Whether writing the value would take long enough to hold up an event loop.

    An iterator never counts as large, since it may be tied to the thread that made it.
    """
    return type(value) not in _SCALARS and _weight(value) > _SLICE


class Writer:
    """Writes one result. `attach` is given each image in it, and returns the text to put there."""

    def __init__(self, attach: Callable[[Any], str]) -> None:
        self._attach = attach
        self._items_left = MAX_ITEMS
        self._bytes_left = MAX_ITEM_BYTES
        # The images and iterators met so far, by id. A second attempt must not read them again.
        self._read: dict[int, tuple[Any, Any]] = {}

    def write(self, value: Any) -> bytes:
        """The value as JSON."""
        if not is_large(value):
            return self._encode(value)
        if (fields := _fields(value)) is not None:
            value = fields
        if len(value) > _FEW:
            return _joined([*map(self._encode, _slices(value))])
        if isinstance(value, dict):
            keys = (self._encode(self._key(key)) for key in value)
            entries = zip(keys, map(self.write, value.values()), strict=True)
            return b"{%b}" % b",".join(map(b":".join, entries))
        if isinstance(value, list | tuple):
            return b"[%b]" % b",".join(map(self.write, value))
        return self._encode(value)

    def _encode(self, value: Any) -> bytes:
        try:
            return msgspec.json.encode(value, enc_hook=self._simplify)
        except (TypeError, UnicodeEncodeError):
            return msgspec.json.encode(self._tidy(value), enc_hook=self._simplify_and_tidy)

    def _simplify(self, value: Any) -> Any:
        if type(value) in _NEVER_KEYS:  # msgspec asks about these only where one is a key.
            raise TypeError(f"a {type(value).__name__} cannot be a key")
        return simplified(value, self._read_once)

    def _simplify_and_tidy(self, value: Any) -> Any:
        return self._tidy(self._simplify(value))

    def _read_once(self, value: Any) -> Any:
        if isinstance(value, Collection) and len(value) <= _SLICE:
            return list(value)
        if id(value) not in self._read:
            if is_image(type(value)):
                self._read[id(value)] = value, self._attach(value)
            elif isinstance(value, Iterable):
                self._read[id(value)] = value, self._drain(value)
            else:
                raise Unwritable(f"{type(value).__name__} cannot be written as JSON")
        return self._read[id(value)][1]

    def _drain(self, items: Iterable[Any]) -> msgspec.Raw:
        written = bytearray()
        try:
            for item in items:
                text = self._encode(item)
                written += text + b","
                self._items_left -= 1
                self._bytes_left -= len(text)
                if self._items_left < 0 or self._bytes_left < 0:
                    raise Unwritable(
                        f"it is over the limit of {MAX_ITEMS:,} items or {MAX_ITEM_BYTES:,} bytes "
                        "that are read from iterators"
                    )
        except (TypeError, UnicodeEncodeError) as error:
            # A second attempt would go on from here, and lose the items so far.
            raise Unwritable(f"{type(error).__name__}: {error}") from error
        return msgspec.Raw(b"".join((b"[", memoryview(written)[:-1], b"]")))

    def _tidy(self, value: Any) -> Any:
        """A copy without what msgspec refuses outright: lone surrogates, and some kinds of key."""
        if isinstance(value, str):
            return value.encode(errors="replace").decode()
        if isinstance(value, dict):
            return {self._key(key): self._tidy(item) for key, item in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            return list(map(self._tidy, value))
        fields = _fields(value)
        return value if fields is None else self._tidy(fields)

    def _key(self, key: Any) -> str:
        if isinstance(key, str):  # Surrogates are spelled out, so that two such keys stay two.
            return key.encode(errors="backslashreplace").decode()
        text = self._encode(key)
        return str(_from_json(text)) if text.startswith(b'"') else text.decode()


def _fields(value: Any) -> dict[str, Any] | None:
    """The fields of a dataclass or an attrs instance, as msgspec would write them."""
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
    if attrs.has(kind):
        public = (field.name for field in attrs.fields(kind) if not field.name.startswith("_"))
        return {name: getattr(value, name) for name in public}
    return None


def _weight(value: Any, depth: int = 3) -> int:
    """A quick guess at how many values there are inside. A long list's first stands for all."""
    members: Collection[Any]
    few = 4
    if isinstance(value, dict):
        members, few = value.values(), _FEW
    elif isinstance(value, (list, tuple)):
        members = value
    elif isinstance(value, (loaded("numpy", "ndarray"), loaded("pandas", "DataFrame"))):
        return int(value.size)
    elif (fields := _fields(value)) is not None:
        members = fields.values()
    else:
        return 10  # Such as a database row.
    count, inside = len(members), 0
    if not depth:
        return count
    is_sampled = count > few
    for member in islice(members, 1) if is_sampled else members:
        if type(member) not in _SCALARS:
            inside += _weight(member, depth - 1)
    return count + (inside * count if is_sampled else inside)


def _slices(value: Any) -> Iterator[Any]:
    size = max(1, _SLICE * len(value) // _weight(value))
    if isinstance(value, dict):
        items = iter(value.items())
        return iter(lambda: dict(islice(items, size)), {})
    if isinstance(value, loaded("pandas", "DataFrame")):
        return table_slices(value, size)
    return (value[start : start + size] for start in range(0, len(value), size))


def _joined(slices: list[bytes]) -> bytes:
    """One array or object from its written slices."""
    members = b",".join(memoryview(text)[1:-1] for text in slices)
    return b"".join((slices[0][:1], members, slices[0][-1:]))


def read_back(text: Any) -> Any:
    """The data in JSON that may be large, which is then parsed a member at a time."""
    if len(text) > QUICK_TO_READ and (opening := bytes(memoryview(text)[:1])) in (b"[", b"{"):
        if opening == b"[":
            return list(map(read_back, msgspec.json.decode(text, type=list[msgspec.Raw])))
        members = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        return {key: read_back(member) for key, member in members.items()}
    return _from_json(text)
