"""Reading YAML with every scalar kept as text, and with limits on depth and size.

Values are built from the parser's events. PyYAML's loaders would turn `1.10` into 1.1 and `no`
into False, and cannot refuse deep nesting or aliases that multiply before they have read them.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from hostkit.runtime.safe_reading import Refused
from hostkit.skills.findings import quote

MAX_DEPTH = 32
MAX_VALUES = 50_000

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# JSON's way to write an emoji, which YAML 1.2 allows and the parser refuses.
_SURROGATE_PAIR = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_NUMBER_OR_FLAG = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|true|false", re.IGNORECASE)


class Malformed(Exception):
    """The text is not YAML."""


class Unquoted(str):
    """A scalar that other clients read as a number or a boolean."""


class YamlReader:
    """Reads one file's YAML. If that takes several calls, the limit on values covers them all."""

    def __init__(self) -> None:
        self.uses_flow_style = False
        self._count = 0
        self._anchors: dict[str, tuple[Any, int]] = {}

    def read(self, text: str) -> Any:
        try:
            loader = _Loader(_SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text))
            events = (yaml.ScalarEvent, yaml.CollectionStartEvent, yaml.AliasEvent)
            values = [
                self._value(event, loader.get_event, 0)
                for event in iter(loader.get_event, None)
                if isinstance(event, events)
            ]
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise Malformed(f"line {line}: {error.problem}") from None
        except yaml.YAMLError:
            raise Malformed("it holds a control character") from None
        if len(values) > 1:
            raise Malformed("it holds more than one document")
        return values[0] if values else None

    def _value(self, event: Any, following: Callable[[], Any], depth: int) -> Any:
        before = self._count
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise Malformed("a value starts with *")
            value, size = self._anchors[event.anchor]
            self._spend(size)
            return value
        self._spend(1)
        if event.tag and event.tag[0] == "!" and event.tag != "!":
            raise Malformed("a value starts with !")
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style else _plain(event.value)
        else:
            self.uses_flow_style |= bool(event.flow_style)
            items = self._items(following, depth + 1)
            value = _mapping(items) if isinstance(event, yaml.MappingStartEvent) else list(items)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _items(self, following: Callable[[], Any], depth: int) -> Iterator[Any]:
        if depth > MAX_DEPTH:
            raise Refused(f"the frontmatter nests more than {MAX_DEPTH} levels deep. Flatten it.")
        while not isinstance(event := following(), yaml.CollectionEndEvent):
            yield self._value(event, following, depth)

    def _spend(self, count: int) -> None:
        self._count += count
        if self._count > MAX_VALUES:
            raise Refused(
                f"the frontmatter holds more than {MAX_VALUES:,} values, counting what its YAML "
                "aliases repeat. Remove the aliases, or move the data to another file."
            )


def _plain(text: str) -> str | None:
    if text in _NULLS:
        return None
    return Unquoted(text) if _NUMBER_OR_FLAG.fullmatch(text) else text


def _mapping(items: Iterator[Any]) -> dict[str, Any]:
    mapping = {}
    for key in items:
        if not isinstance(key, str):
            raise Malformed("a key is not text")
        if key in mapping:
            raise Malformed(f"the key {quote(key)} appears twice")
        mapping[str(key)] = next(items)
    return mapping
