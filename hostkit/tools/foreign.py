"""Other libraries' values in JSON's own terms: NumPy, pandas, database rows, pydantic and more.

A value is recognised by what it can do, or by a class of a module that is already loaded. No
library is imported for this.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, time, timedelta
from numbers import Number
from typing import Any

_SUBCLASSES: list[tuple[type, Callable[[Any], Any]]] = [
    (str, str.__str__),
    (int, int.__index__),
    (float, float.__float__),
    (bytes, bytes),
    (Mapping, dict),
    (os.PathLike, os.fsdecode),
    (date, lambda value: value.isoformat()),
    (time, lambda value: value.isoformat()),
    (timedelta, lambda value: timedelta(value.days, value.seconds, value.microseconds)),
    (Number, str),
]


class _Absent:
    """Stands for a class whose module is not loaded, and which therefore has no instances."""


def loaded(module: str, name: str) -> Any:
    """A library's class, for `isinstance`, without importing the library."""
    return getattr(sys.modules.get(module), name, _Absent)


def is_image(kind: type) -> bool:
    return issubclass(kind, loaded("PIL.Image", "Image"))


def simplified(value: Any, fallback: Callable[[Any], Any]) -> Any:
    """The value one step nearer to JSON's types, or what `fallback` makes of it."""
    kind = type(value)
    if hasattr(kind, "_mapping") and hasattr(kind, "_fields"):  # A row of SQLAlchemy's.
        return _record(value._fields, value)
    if isinstance(value, loaded("sqlite3", "Row")):
        return _record(value.keys(), value)
    if hasattr(kind, "__pydantic_serializer__"):
        dump = value.__pydantic_serializer__.to_python
        return dump(value, mode="json", by_alias=True, fallback=lambda v: simplified(v, fallback))
    if isinstance(value, (loaded("numpy", "ndarray"), loaded("numpy", "generic"))):
        return _from_numpy(value)
    if isinstance(value, (loaded("numpy", "dtype"), loaded("collections", "UserString"))):
        return str(value)
    if hasattr(pandas := sys.modules.get("pandas"), "DataFrame"):
        simpler = _from_pandas(value, pandas)
        if simpler is not value:
            return simpler
    for base, exact in _SUBCLASSES:
        if isinstance(value, base):
            return exact(value)
    if hasattr(kind, "__mapper__"):  # An ORM object. Reading what is not loaded would run a query.
        columns = value.__mapper__.column_attrs.keys()
        return {name: vars(value)[name] for name in columns if name in vars(value)}
    return fallback(value)


def _from_numpy(value: Any) -> Any:
    kind = value.dtype.kind
    if value.dtype.names:
        return list(value) if value.ndim else _record(value.dtype.names, value[()])
    if kind in "mM" and "ns" in value.dtype.name:  # Python's own types stop at microseconds.
        value = value.astype(value.dtype.name.replace("ns", "us"))
    elif kind in "fc" and value.dtype.name not in ("float64", "complex128"):
        # By way of text, so that float32's 0.1 does not become 0.10000000149.
        value = value.astype(str).astype(float if kind == "f" else complex)
    return value.tolist()


def _from_pandas(value: Any, pandas: Any) -> Any:
    if value is pandas.NA or value is pandas.NaT:
        return None
    if isinstance(value, pandas.DataFrame):
        table = _with_index_as_columns(value)
        names = _distinct(map(_label, table.columns))
        return [_record(names, row) for row in table.itertuples(index=False, name=None)]
    if isinstance(value, pandas.Series):
        if _only_counts(value.index):
            return value.tolist()
        return dict(value.items()) if value.index.is_unique else list(value.items())
    as_text = pandas.Period | pandas.Interval | pandas.api.extensions.ExtensionDtype
    return str(value) if isinstance(value, as_text) else value


def table_slices(table: Any, size: int) -> Iterator[Any]:
    """A `DataFrame` in pieces of `size` rows, which together are written as the whole would be."""
    rows = _with_index_as_columns(table).iloc
    return (rows[at : at + size].reset_index(drop=True) for at in range(0, len(table), size))


def _with_index_as_columns(table: Any) -> Any:
    return table if _only_counts(table.index) else table.reset_index(allow_duplicates=True)


def _only_counts(index: Any) -> bool:
    """Whether an index has no name and is 0, 1, 2 and so on, as the positions in an array are."""
    is_numbers = index.names == [None] and index.dtype.kind == "i"
    return is_numbers and bool(index.equals(sys.modules["pandas"].RangeIndex(len(index))))


def _label(column: Any) -> str:
    return ".".join(filter(None, map(str, column))) if type(column) is tuple else str(column)


def _record(names: Sequence[str], values: Iterable[Any]) -> dict[str, Any]:
    record = dict(zip(names, values, strict=True))
    return record if len(record) == len(names) else _record(_distinct(names), values)


def _distinct(names: Iterable[str]) -> list[str]:
    """Number the repeats among column names, as after a join, so that no column is lost."""
    found: dict[str, None] = {}
    for name in names:
        candidate, number = name, 0
        while candidate in found:
            number += 1
            candidate = f"{name}_{number}"
        found[candidate] = None
    return list(found)
