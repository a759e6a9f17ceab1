import collections
import copy
import dataclasses
import datetime as dt
import io
import itertools
import json
import sqlite3
import subprocess
import sys
from base64 import b64decode
from fractions import Fraction
from pathlib import Path
from types import MappingProxyType
from typing import Any

import attrs
import msgspec
import numpy as np
import pandas as pd
import pydantic
import pytest
import sqlalchemy as sa
from PIL import Image
from sqlalchemy import orm

from hostkit import TextBlock, Tool, ToolError, ToolResult
from hostkit.tools import writing
from tests.support import host_of

NAME = "caf\udce9"
SALES = pd.DataFrame({"city": ["Oslo", "Oslo", "Rome"], "n": [1, 2, 4]})


class Name(str): ...


@dataclasses.dataclass
class Report:
    rows: Any


class Stats(pydantic.BaseModel):
    mean: Any


@pytest.mark.parametrize(
    ("value", "data"),
    [
        (np.float64(1.5), 1.5),
        ([np.float32(0.1), np.int8(1), np.bool_(True), np.str_("a")], [0.1, 1, True, "a"]),
        (np.array([[1, np.nan]]), [[1, None]]),
        (np.array(["2026-01-02T03", "NaT"], "datetime64[ns]"), ["2026-01-02T03:00:00", None]),
        (np.array([(1, "a")], [("n", int), ("s", "U1")]), [{"n": 1, "s": "a"}]),
        (np.array([1j, 2], np.complex64), ["1j", "(2+0j)"]),
        (np.ma.array([1, 2], mask=[0, 1]), [1, None]),
        ({np.int64(1): 2, (1, 2): 3, None: 4}, {"1": 2, "[1,2]": 3, "null": 4}),
        (SALES[SALES.n > 2], [{"index": 2, "city": "Rome", "n": 4}]),
        (SALES[SALES.n < 2], [{"city": "Oslo", "n": 1}]),
        (pd.DataFrame({"n": [7]}, index=[2026]), [{"index": 2026, "n": 7}]),
        (pd.Series([7, 8], range(2025, 2027)), {"2025": 7, "2026": 8}),
        (SALES.groupby("city").sum(), [{"city": "Oslo", "n": 3}, {"city": "Rome", "n": 4}]),
        (SALES[2:].groupby("city").agg({"n": ["min"]}), [{"city": "Rome", "n.min": 4}]),
        ((SALES.n > 2).value_counts(), {"false": 2, "true": 1}),
        (SALES.city.value_counts(), {"Oslo": 2, "Rome": 1}),
        (
            [SALES.n, SALES.columns, SALES.city.unique()],
            [[1, 2, 4], ["city", "n"], ["Oslo", "Rome"]],
        ),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [{"a": 1, "a_1": 2}]),
        (pd.Series([1], pd.to_datetime(["2026-01-02"])), {"2026-01-02T00:00:00": 1}),
        (
            [pd.NA, pd.NaT, pd.Timedelta("1s"), pd.Period("2026-01")],
            [None, None, "PT1S", "2026-01"],
        ),
        (
            pd.DataFrame({"at": pd.to_datetime(["2026-01-02", None])}),
            [{"at": "2026-01-02T00:00:00"}, {"at": None}],
        ),
        (pd.DataFrame({"a": [1], "b": pd.array([1], "Int8")}).dtypes, {"a": "int64", "b": "Int8"}),
        ([collections.UserString("hi")], ["hi"]),
        (Stats(mean=np.arange(2)), {"mean": [0, 1]}),
        ({Name("a"): Name("b")}, {"a": "b"}),
        (MappingProxyType({"a": {"b": 1}.keys()}), {"a": ["b"]}),
        (collections.ChainMap({"a": collections.deque([range(2)])}), {"a": [[0, 1]]}),
        ([Fraction(1, 3), dt.timedelta(0)], ["1/3", "P0D"]),
        (Report([Path(NAME), NAME]), {"rows": ["caf?", "caf?"]}),
        ({NAME: 1, "caf\udce8": 2}, {r"caf\udce9": 1, r"caf\udce8": 2}),
        ({"a": iter([1, NAME]), "b": NAME}, {"a": [1, "caf?"], "b": "caf?"}),
        (iter(()), []),
    ],
    ids=itertools.count(),
)
def test_other_libraries_values_become_json(value, data):
    result = ToolResult.of(value)
    assert result.structured == json.loads(result.text) == data


def test_database_rows_become_records_and_lose_no_column():
    class Base(orm.DeclarativeBase): ...

    class Note(Base):
        __tablename__ = "note"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)

    engine = sa.create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        inserted = session.execute(sa.insert(Note).values(id=7).returning(Note.id)).one()
        assert ToolResult.of(inserted).structured == {"id": 7}
        rows = session.execute(sa.text("SELECT id, id + 1 AS id FROM note"))
        assert ToolResult.of(rows).structured == [{"id": 7, "id_1": 8}]
        assert ToolResult.of(session.execute(sa.select(Note.id)).mappings()).text == '[{"id":7}]'
        assert ToolResult.of(session.scalars(sa.select(Note))).structured == [{"id": 7}]
    engine.dispose()
    connection = sqlite3.connect(":memory:")
    assert ToolResult.of(connection.execute("SELECT 1 AS n")).structured == [[1]]
    connection.row_factory = sqlite3.Row
    assert ToolResult.of(connection.execute("SELECT 1 AS n")).structured == [{"n": 1}]
    connection.close()


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "CMYK", "F"])
def test_a_pil_image_becomes_an_image_block_wherever_it_is(mode):
    image = Image.new(mode, (3, 2))
    [block] = ToolResult.of(image).content
    assert Image.open(io.BytesIO(b64decode(block.data)), formats=["PNG"]).size == (3, 2)
    assert ToolResult.of(["look", image]).content == (TextBlock("look"), block)
    assert ToolResult.of({"chart": image}).content == (TextBlock('{"chart":"[image 1]"}'), block)


def breaks_off():
    yield 1
    raise TypeError("the connection dropped")


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: {"a": object()}, "object cannot be written as JSON"),
        (lambda: [breaks_off()], "the connection dropped"),
        (itertools.count, "limit of 1,000 items"),
        (lambda: range(10**15), "limit of 1,000 items"),
        (lambda: itertools.repeat("x" * 60_000), "or 100,000 bytes"),
    ],
)
async def test_a_result_that_cannot_be_written_says_that_the_tool_ran(make, reason, monkeypatch):
    monkeypatch.setattr(writing, "MAX_ITEMS", 1000)
    monkeypatch.setattr(writing, "MAX_ITEM_BYTES", 100_000)
    async with host_of(Tool(name="give", handler=lambda: make())) as host:
        result = await host.call("give")
    assert result.error == "failed" and "did run" in result.text and reason in result.text


def test_a_result_that_holds_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(ToolError, match="did run"):
        ToolResult.of(loop)


ROWS = [{"id": n, "name": "é" * 20} for n in range(20_000)]


@pytest.mark.parametrize(
    ("make", "data"),
    [
        (lambda: ROWS, ROWS),
        (lambda: {"count": 1, "pages": (ROWS, [])}, {"count": 1, "pages": [ROWS, []]}),
        (lambda: Report(ROWS), {"rows": ROWS}),
        (lambda: {"rows": iter(ROWS)}, {"rows": ROWS}),
        (lambda: dict(enumerate(ROWS)), {str(n): row for n, row in enumerate(ROWS)}),
        (lambda: pd.DataFrame(ROWS), ROWS),
        (lambda: pd.DataFrame(ROWS)[1:], [{"index": n, **row} for n, row in enumerate(ROWS)][1:]),
        (lambda: np.arange(30_000), list(range(30_000))),
    ],
    ids=itertools.count(),
)
def test_a_large_result_is_the_same_as_if_it_were_written_at_once(make, data):
    result = ToolResult.of(make())
    assert (result.structured == data, json.loads(result.text) == data) == (True, True)


def test_writing_a_result_imports_no_library():
    program = (
        "import sys\n"
        "before = set(sys.modules)\n"  # A coverage run has imported sqlite3 already.
        "import hostkit\n"
        "hostkit.ToolResult.of([iter([1]), {1: 2}.keys()])\n"
        "new = sys.modules.keys() - before\n"
        "print(*new & {'numpy', 'pandas', 'PIL', 'sqlalchemy', 'sqlite3'})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], timeout=60).strip() == b""


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, attrs.evolve, lambda one: one])
def test_a_results_data_is_as_it_was_returned_whenever_it_is_read(duplicate):
    rows = [{"id": 1}]
    result = duplicate(ToolResult.of(rows))
    rows[0]["id"] = 2
    assert result == ToolResult((TextBlock('[{"id":1}]'),), [{"id": 1}])
    assert result.structured is result.structured


def test_text_that_cannot_be_read_back_is_a_result_without_data():
    result = ToolResult.of({"a": msgspec.Raw(b"oops")})
    assert (result.text, result.structured) == ('{"a":oops}', None)
