import asyncio
import socket
import tempfile
from pathlib import Path

import pytest
from hostkit_sql import Sql

from hostkit.testing import check_plugin

POSTGRES = pytest.param("postgres", marks=pytest.mark.external)
SHOP = [
    "CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT NOT NULL)",
    "CREATE TABLE orders (id INTEGER, person INTEGER REFERENCES people (id))",
    "CREATE VIEW names AS SELECT name FROM people",
    "INSERT INTO people VALUES (1, 'Ada'), (2, '李'), (3, 'Zoë')",
]
WRITES = [
    "DELETE FROM people",
    "/* SELECT */ UPDATE people SET name = 'x' RETURNING id",
    "WITH one AS (SELECT 9) INSERT INTO people SELECT 9, 'x' FROM one",
    "DROP VIEW names",
    "CREATE TABLE extra AS SELECT 1",
    "CREATE TEMP TABLE people (id INTEGER)",
    "SELECT 1; DELETE FROM people",
    "COMMIT; DELETE FROM people",
    "SELECT 1; COMMIT; DELETE FROM people",
    "EXPLAIN SELECT 1; COMMIT; DELETE FROM people",
    "BEGIN",
    "SAVEPOINT one",
    "ANALYZE",
    "VACUUM",
    "",
]
SQLITE_WRITES = [
    "PRAGMA query_only = OFF",
    "PRAGMA user_version = 7",
    "PRAGMA journal_mode = WAL",
    "PRAGMA writable_schema = ON",
    "ATTACH '{folder}/other.db' AS other",
    "VACUUM INTO '{folder}/copy.db'",
]
POSTGRES_WRITES = [
    "SET TRANSACTION READ WRITE",
    "SET TRANSACTION READ WRITE; DELETE FROM people",
    "SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE",
    "SHOW port; COMMIT; DELETE FROM people",
    "SELECT set_config('transaction_read_only', 'off', false)",
    "WITH gone AS (DELETE FROM people RETURNING id) SELECT * FROM gone",
    "SELECT * INTO extra FROM people",
    "SELECT * FROM people FOR UPDATE",
    "EXPLAIN ANALYZE DELETE FROM people",
    "DO $$ BEGIN DELETE FROM people; END $$",
    "COPY people TO '{folder}/people.csv'",
    "REINDEX TABLE people",
]


@pytest.fixture(params=["sqlite", "memory", POSTGRES])
def url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def shop(plugin_host):
    async def shop(url, **settings):
        host = await plugin_host(Sql, config={"url": url, **settings})
        for statement in SHOP:
            assert (await execute(host, statement)).ok
        return host

    return shop


@pytest.fixture
async def host(url, shop):
    return await shop(url)


async def query(host, sql):
    return await host.call("sql__query", {"sql": sql})


async def rows(host, sql):
    result = await query(host, sql)
    assert result.ok, result.text
    return result.structured["rows"]


async def execute(host, sql):
    return await host.call("sql__execute", {"sql": sql}, approved=True)


async def test_the_plugin_has_a_clean_lifecycle(sqlite_url):
    await check_plugin(Sql, config={"url": sqlite_url})


async def test_tables_are_listed_and_described(host):
    listed = (await host.call("sql__list_tables", {})).structured
    assert (listed["tables"], listed["views"]) == (["orders", "people"], ["names"])
    people = (await host.call("sql__describe_table", {"table": "people"})).structured
    assert people["primary_key"] == ["id"]
    assert people["columns"][1] == {
        "name": "name",
        "type": "TEXT",
        "nullable": False,
        "default": None,
    }
    orders = (await host.call("sql__describe_table", {"table": "orders"})).structured
    assert orders["foreign_keys"] == [
        {"columns": ["person"], "to_table": "people", "to_columns": ["id"]}
    ]
    assert (await host.call("sql__describe_table", {"table": "names"})).ok
    missing = await host.call("sql__describe_table", {"table": 'x"; DROP TABLE orders; --'})
    assert missing.text.startswith("There is no table")


async def test_a_query_gives_its_columns_and_rows_and_its_text_stays_as_written(host):
    sql = """-- Two columns of one name.
        SELECT name, '{"a":1} :b %s; 5%' AS name FROM people WHERE name LIKE 'Z%';"""
    assert (await query(host, sql)).structured == {
        "columns": ["name", "name"],
        "rows": [["Zoë", '{"a":1} :b %s; 5%']],
        "more": False,
    }
    assert await rows(host, "SELECT * FROM orders") == []
    assert await rows(host, "EXPLAIN SELECT * FROM people")
    assert "nowhere" in (await query(host, "SELECT * FROM nowhere")).text


async def test_a_query_can_change_nothing(host, url):
    more = SQLITE_WRITES if url.startswith("sqlite") else POSTGRES_WRITES
    before = (await host.call("sql__list_tables", {})).structured
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)  # The server could write here.
        for statement in WRITES + more:
            assert (await query(host, statement.format(folder=folder))).error == "failed", statement
            assert await rows(host, "SELECT * FROM people") == [[1, "Ada"], [2, "李"], [3, "Zoë"]]
        assert list(Path(folder).iterdir()) == []
    await query(host, "EXPLAIN ANALYZE CREATE TABLE extra AS SELECT 1")
    assert (await host.call("sql__list_tables", {})).structured == before
    assert "use execute" in (await query(host, "DELETE FROM people")).text


async def test_execute_asks_first_and_commits(host):
    assert (await host.call("sql__execute", {"sql": "DELETE FROM people"})).error == "denied"
    assert len(await rows(host, "SELECT * FROM people")) == 3
    added = await execute(host, "INSERT INTO people VALUES (4, 'Bo') RETURNING id, name")
    assert added.structured["rows"] == [[4, "Bo"]]
    removed = await execute(host, "DELETE FROM people WHERE id < 3")
    assert removed.structured == {"rows_changed": 2}
    assert not (await execute(host, "INSERT INTO people VALUES (5, 'a'), (5, 'b')")).ok
    assert not (await execute(host, "DELETE FROM people; DROP VIEW names")).ok
    assert await rows(host, "SELECT id FROM people ORDER BY id") == [[3], [4]]


async def test_an_endless_query_is_cut_off_by_rows_or_by_time(url, shop):
    host = await shop(url, max_rows=2, timeout=1)
    endless = "WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT {} FROM c"
    cut = await query(host, endless.format("n"))
    assert cut.structured == {"columns": ["n"], "rows": [[1], [2]], "more": True}
    assert "time" in (await query(host, endless.format("count(*)"))).text
    assert await rows(host, "SELECT 1") == [[1]]


async def test_parallel_calls_take_turns(host):
    found = await asyncio.gather(*(rows(host, f"SELECT {n}") for n in range(10)))
    assert found == [[[n]] for n in range(10)]


async def test_sqlites_virtual_tables_and_describing_pragmas_can_be_read(shop, sqlite_url):
    host = await shop(sqlite_url)
    await execute(host, "CREATE VIRTUAL TABLE notes USING fts5(body)")
    await execute(host, "INSERT INTO notes VALUES ('buy milk')")
    assert await rows(host, "SELECT * FROM notes WHERE notes MATCH 'milk'") == [["buy milk"]]
    assert await rows(host, "SELECT value, x'00ff' FROM json_each('[7]')") == [[7, "00ff"]]
    assert len(await rows(host, "PRAGMA table_info(people)")) == 2


@pytest.mark.external
async def test_postgres_values_and_other_schemas_can_be_read(shop, postgres_url):
    host = await shop(postgres_url)
    values = """SELECT 1.50, date '2026-03-09', int4range(1, 5), inet '127.0.0.1', ARRAY[1, 2],
        '{"a": 1}'::jsonb, 'NaN'::float"""
    assert await rows(host, values) == [
        ["1.50", "2026-03-09", "[1, 5)", "127.0.0.1", [1, 2], {"a": 1}, "NaN"]
    ]
    await execute(host, "CREATE SCHEMA old CREATE TABLE logs (at timestamptz, tags text[])")
    assert (await host.call("sql__list_tables", {"schema": "old"})).structured["tables"] == ["logs"]
    logs = await host.call("sql__describe_table", {"table": "logs", "schema": "old"})
    types = [column["type"] for column in logs.structured["columns"]]
    assert types == ["TIMESTAMP WITH TIME ZONE", "TEXT[]"]


async def test_a_server_that_is_down_makes_calls_unavailable(plugin_host):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgres://tester:hunter2-hunter2@127.0.0.1:{closed.getsockname()[1]}/shop"
        result = await query(await plugin_host(Sql, config={"url": url}), "SELECT 1")
    assert result.error == "unavailable"
    assert "hunter2" not in result.text


@pytest.mark.parametrize(
    ("url", "reason"),
    [("shop.db", "must be a database URL"), ("mysql://u:hunter2@localhost/x", "Only SQLite and")],
)
async def test_a_url_that_cannot_be_used_is_explained(plugin_host, url, reason):
    status = (await plugin_host(Sql, config={"url": url})).status()["sql"]
    assert reason in status.reason
    assert "hunter2" not in status.reason
