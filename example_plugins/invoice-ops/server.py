"""An MCP server over a SQLite file of invoices. It needs nothing but Python's standard library.

Usage: python3 server.py DATABASE
"""

import json
import re
import sqlite3
import sys
from datetime import date
from typing import Any

Json = dict[str, Any]

PROTOCOLS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
WEEK = "^[0-9]{4}-W(0[1-9]|[1-4][0-9]|5[0-3])$"

TOOL = {
    "name": "query_invoices",
    "description": "List the invoices issued in one ISO week, with their totals in cents.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "week": {"type": "string", "pattern": WEEK, "description": "Such as 2026-W10."},
            "status": {"type": "string", "enum": ["open", "paid"]},
        },
        "required": ["week"],
        "additionalProperties": False,
    },
    "annotations": {"readOnlyHint": True},
}

SAMPLES = [
    ("INV-101", "Harbour Bakery", "2026-02-27", 18000, "paid"),
    ("INV-102", "North Cycles", "2026-03-02", 125000, "paid"),
    ("INV-103", "Harbour Bakery", "2026-03-04", 43050, "open"),
    ("INV-104", "Lantern Books", "2026-03-08", 9900, "open"),
    ("INV-105", "North Cycles", "2026-03-09", 61000, "open"),
]


def open_database(path: str) -> sqlite3.Connection:
    """The first run creates the table, with sample rows. Later runs leave the data alone."""
    database = sqlite3.connect(path)
    database.row_factory = sqlite3.Row
    with database:
        database.execute("BEGIN IMMEDIATE")  # Two hosts may start at once.
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'invoices'").fetchone():
            database.execute(
                "CREATE TABLE invoices (number TEXT PRIMARY KEY, customer TEXT NOT NULL,"
                " issued TEXT NOT NULL, cents INTEGER NOT NULL, status TEXT NOT NULL)"
            )
            database.executemany("INSERT INTO invoices VALUES (?, ?, ?, ?, ?)", SAMPLES)
    return database


def query_invoices(
    database: sqlite3.Connection, week: object = None, status: object = None
) -> Json:
    if not (isinstance(week, str) and re.fullmatch(WEEK, week)):
        raise ValueError("week must be an ISO week, such as 2026-W10")
    days = [date.fromisocalendar(int(week[:4]), int(week[6:]), day).isoformat() for day in (1, 7)]
    rows = database.execute(
        "SELECT * FROM invoices WHERE issued BETWEEN ? AND ? AND status = coalesce(?, status)"
        " ORDER BY issued, number",
        [*days, status],
    ).fetchall()
    return {
        "week": week,
        "invoices": [dict(row) for row in rows],
        "total_cents": sum(row["cents"] for row in rows),
        "open_cents": sum(row["cents"] for row in rows if row["status"] == "open"),
    }


def call_tool(database: sqlite3.Connection, arguments: Json) -> Json:
    try:
        answer = query_invoices(database, **arguments)
    except (TypeError, ValueError, sqlite3.Error) as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}
    return {"content": [{"type": "text", "text": json.dumps(answer)}], "structuredContent": answer}


def respond(database: sqlite3.Connection, method: str, params: Json) -> Json:
    if method == "initialize":
        asked = params.get("protocolVersion")
        result: Json = {
            "protocolVersion": asked if asked in PROTOCOLS else PROTOCOLS[0],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "invoices", "version": "1.0.0"},
        }
        return {"result": result}
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": [TOOL]}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": f"Unknown method: {method}"}}
    if params.get("name") != TOOL["name"]:
        return {"error": {"code": -32602, "message": f"Unknown tool: {params.get('name')}"}}
    return {"result": call_tool(database, params.get("arguments") or {})}


def main() -> None:
    database = open_database(sys.argv[1])
    for line in sys.stdin.buffer:
        message = json.loads(line)
        if "id" in message and "method" in message:
            reply = respond(database, message["method"], message.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
