"""Connecting to each kind of database, and having the database itself refuse a query's writes."""

import re
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from sqlalchemy import URL, Connection, CursorResult, NullPool, StaticPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from hostkit import ConfigError, ErrorKind, ToolError

ONLY_READS = "A query is one statement that only reads. To change the database, use execute."


class Database(ABC):
    def __init__(self, url: URL, timeout: float, **options: Any) -> None:
        self.timeout = timeout
        self.engine = create_engine(
            url,
            isolation_level="AUTOCOMMIT",
            execution_options={"no_parameters": True},  # So that % and : in SQL stay text.
            **options,
        )

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection with a time limit, whose errors reach the model in the database's words."""
        try:
            connection = self.engine.connect()
        except DBAPIError as error:
            raise ToolError(f"Cannot connect: {error.orig}", ErrorKind.UNAVAILABLE) from error
        started = time.monotonic()
        try:
            with connection:
                self.limit_time(connection)
                yield connection
        except DBAPIError as error:
            if time.monotonic() - started >= self.timeout:
                raise ToolError(f"It passed the time limit of {self.timeout:g} s.") from error
            raise ToolError(str(error.orig)) from error

    @abstractmethod
    def limit_time(self, connection: Connection) -> None:
        """Have the database end a slow statement, which would hold up the plugin's one thread."""

    @abstractmethod
    def read(self, connection: Connection, sql: str) -> AbstractContextManager[CursorResult[Any]]:
        """Run `sql` so that it can change nothing, and give rows that are fetched on demand."""


class Sqlite(Database):
    """`query_only` refuses writes, and an authorizer refuses whatever could turn that off."""

    DESCRIBING_PRAGMAS = re.compile(r"(table|index)_(x?info|list)|foreign_key_list|data_version")
    CHANGES_TO_THE_CONNECTION = (
        sqlite3.SQLITE_ATTACH,  # VACUUM INTO attaches its file too.
        sqlite3.SQLITE_DETACH,
        sqlite3.SQLITE_SAVEPOINT,
        sqlite3.SQLITE_TRANSACTION,
    )

    def __init__(self, url: URL, timeout: float) -> None:
        # A database in memory lasts as long as its connection.
        pool = StaticPool if url.database in (None, "", ":memory:") else NullPool
        super().__init__(url.set(drivername="sqlite"), timeout, poolclass=pool)

    def limit_time(self, connection: Connection) -> None:
        deadline = time.monotonic() + self.timeout
        self._driver(connection).set_progress_handler(lambda: time.monotonic() > deadline, 10_000)

    @contextmanager
    def read(self, connection: Connection, sql: str) -> Iterator[CursorResult[Any]]:
        driver = self._driver(connection)
        driver.execute("PRAGMA query_only = ON")
        driver.set_authorizer(self._authorize)
        try:
            with connection.exec_driver_sql(sql) as result:  # sqlite3 refuses a second statement.
                if not result.returns_rows:
                    raise ToolError(ONLY_READS)
                yield result
        except DBAPIError as error:
            if getattr(error.orig, "sqlite_errorname", "") in ("SQLITE_AUTH", "SQLITE_READONLY"):
                raise ToolError(ONLY_READS) from error
            raise
        finally:
            driver.set_authorizer(None)
            driver.execute("PRAGMA query_only = OFF")

    def _authorize(self, action: int, name: str | None, *_: str | None) -> int:
        if action == sqlite3.SQLITE_PRAGMA:
            allowed = bool(self.DESCRIBING_PRAGMAS.fullmatch(str(name).lower()))
        else:
            allowed = action not in self.CHANGES_TO_THE_CONNECTION
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

    def _driver(self, connection: Connection) -> sqlite3.Connection:
        driver = connection.connection.driver_connection
        assert isinstance(driver, sqlite3.Connection)
        return driver


class Postgres(Database):
    """A query is one statement in a read-only transaction, on a connection that ends with it."""

    def __init__(self, url: URL, timeout: float) -> None:
        url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})
        # The server prepares only single statements, so "COMMIT; DELETE ..." is an error.
        super().__init__(url, timeout, poolclass=NullPool, connect_args={"prepare_threshold": 0})

    def limit_time(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SET statement_timeout = {self.timeout * 1000:.0f}")

    @contextmanager
    def read(self, connection: Connection, sql: str) -> Iterator[CursorResult[Any]]:
        connection.commit()
        connection.execution_options(isolation_level="READ COMMITTED", postgresql_readonly=True)
        # A read-only transaction still allows COPY TO a file, REINDEX and more. A cursor takes
        # only a query. EXPLAIN and SHOW cannot be cursors, and need not be.
        as_cursor = not re.match(r"\s*(explain|show)\s", sql, re.IGNORECASE | re.ASCII)
        try:
            yield connection.exec_driver_sql(sql, execution_options={"stream_results": as_cursor})
        except DBAPIError as error:
            # A syntax error, a write in a read-only transaction, or one inside WITH.
            if getattr(error.orig, "sqlstate", "") in ("42601", "25006", "0A000"):
                raise ToolError(f"{error.orig}\n{ONLY_READS}") from error
            raise


def open_database(address: str, timeout: float) -> Database:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        example = "sqlite:///shop.db or postgresql://user:password@host/shop"
        raise ConfigError(f'"url" must be a database URL, such as {example}.') from None
    match url.get_backend_name():
        case "sqlite":
            return Sqlite(url, timeout)
        case "postgresql" | "postgres":
            return Postgres(url, timeout)
        case other:
            raise ConfigError(f'"url" is for {other}. Only SQLite and PostgreSQL are supported.')
