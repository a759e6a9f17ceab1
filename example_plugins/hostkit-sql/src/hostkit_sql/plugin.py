"""The plugin: its settings and its tools."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, SecretStr
from pydantic_core import from_json, to_json
from sqlalchemy import CursorResult, Dialect, Row, inspect
from sqlalchemy.types import NullType, TypeEngine

from hostkit import PluginApi, ToolError, tool
from hostkit_sql.databases import open_database


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: SecretStr
    max_rows: int = Field(default=200, ge=1, le=1_000_000)
    timeout: float = Field(default=20, ge=0.001, le=86_400)


class Sql:
    """With no `async def` and no hook, this is a blocking plugin: it has one thread of its own."""

    name = "sql"
    version = "0.1.0"
    description = "Explore, query and change a SQLite or PostgreSQL database."
    config = {"url": "${SQL_URL}"}

    def activate(self, api: PluginApi) -> None:
        settings = api.get_config(Settings)
        self.max_rows = settings.max_rows
        self.database = open_database(settings.url.get_secret_value(), settings.timeout)
        if password := self.database.engine.url.password:
            api.add_secret(password)
        api.register_tools([self.list_tables, self.describe_table, self.query, self.execute])

    def destroy(self) -> None:
        self.database.engine.dispose()

    @tool(read_only=True)
    def list_tables(self, schema: str | None = None) -> dict[str, Any]:
        """List the database's tables, views and schemas, and say which SQL dialect it speaks.

        Args:
            schema: List this schema's tables and views instead of the default one's.
        """
        with self.database.connect() as connection:
            inspector = inspect(connection)
            return {
                "dialect": connection.dialect.name,
                "tables": sorted(inspector.get_table_names(schema)),
                "views": sorted(inspector.get_view_names(schema)),
                "schemas": inspector.get_schema_names(),
            }

    @tool(read_only=True)
    def describe_table(self, table: str, schema: str | None = None) -> dict[str, Any]:
        """Show the columns and keys of a table or view.

        Args:
            table: The table's name, without quotes.
            schema: The table's schema, if it is not the default one.
        """
        with self.database.connect() as connection:
            inspector = inspect(connection)
            if not inspector.has_table(table, schema):
                raise ToolError(f'There is no table "{table}". List the tables to see their names.')
            columns = [
                {
                    "name": column["name"],
                    "type": _type_name(column["type"], connection.dialect),
                    "nullable": column["nullable"],
                    "default": column["default"],
                }
                for column in inspector.get_columns(table, schema)
            ]
            foreign_keys = [
                {
                    "columns": key["constrained_columns"],
                    "to_table": key["referred_table"],
                    "to_columns": key["referred_columns"],
                }
                for key in inspector.get_foreign_keys(table, schema)
            ]
            primary_key = inspector.get_pk_constraint(table, schema)["constrained_columns"]
        return {"columns": columns, "primary_key": primary_key, "foreign_keys": foreign_keys}

    @tool(read_only=True)
    def query(self, sql: str) -> dict[str, Any]:
        """Run one SQL query that only reads. `more` says whether rows were left out.

        Args:
            sql: One SELECT or EXPLAIN statement.
        """
        with self.database.connect() as connection, self.database.read(connection, sql) as result:
            return self._table(result, result.fetchmany(self.max_rows + 1))

    @tool(destructive=True)
    def execute(self, sql: str) -> dict[str, Any]:
        """Run one SQL statement that changes the database, and commit it.

        Args:
            sql: One statement, such as INSERT, UPDATE, DELETE or CREATE TABLE.
        """
        with self.database.connect() as connection:
            result = connection.exec_driver_sql(sql)
            if result.returns_rows:
                return self._table(result, result.fetchall())
            return {"rows_changed": max(result.rowcount, 0)}

    def _table(self, result: CursorResult[Any], rows: Sequence[Row[Any]]) -> dict[str, Any]:
        # Lists, since two columns may have one name. A range or an address becomes its text.
        values = [tuple(row) for row in rows[: self.max_rows]]
        plain = from_json(to_json(values, bytes_mode="hex", inf_nan_mode="strings", fallback=str))
        return {"columns": list(result.keys()), "rows": plain, "more": len(rows) > self.max_rows}


def _type_name(kind: TypeEngine[Any], dialect: Dialect) -> str | None:
    return None if isinstance(kind, NullType) else kind.compile(dialect)
