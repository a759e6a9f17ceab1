"""A lock file and releases, exactly as the first released version wrote them, still apply."""

import json

import pytest

from tests.catalog.support import POISON

# That version masked the first of these values and not the second. We do the opposite.
TEXT = f"{POISON} On accounts.CustomUser at al:Xk3j9Qz1Lm2v@db"
STORED = f"{POISON} On [hostkit:masked] at al:Xk3j9Qz1Lm2v@db"
RELEASED = {
    "e46bc9aed14144d3dd3cd559d9c5ab83eeb7e5901d6920f661d7e4b5a1ec0edc": "mcp__shop__price",
    "0e9edd9b5271a0403831acfd63f63b0f3a707499344813830e69c772d0d7a862": "mcp__shop__stock",
    "9263798c81813755a134939386b623efff14a9973e00e56b2275f95ba4290d5a": "mcp:shop",
    "6fca2f60d967002603c31361816200219476bb6339a17bd745e0acd5cbe25a45": "skills:tidy",
}


@pytest.fixture
def upgraded(project, home, monkeypatch):
    monkeypatch.setenv("AUTH_USER_MODEL", "accounts.CustomUser")
    monkeypatch.setenv("DB_PASSWORD", "Xk3j9Qz1Lm2v")
    tools = {
        name: {"name": name, "description": text, "inputSchema": {"type": "object"}}
        for name, text in {"price": POISON, "stock": STORED}.items()
    }
    servers = {"mcp:shop": {"instructions": STORED, "tools": tools}}
    project.lock.write_text(json.dumps({"version": 1, "servers": servers}))
    (home / "releases.json").write_text(json.dumps({"version": 1, "released": RELEASED}))
    project.offer(TEXT, price=f"{POISON}\u200b", stock=TEXT)
    project.skill("tidy", TEXT)
    return project


async def test_pins_and_releases_survive_an_upgrade(upgraded):
    async with upgraded.host() as host:
        verdicts = host.catalog.verdicts()
    assert {v.name: v.withheld for v in verdicts} == dict.fromkeys(RELEASED.values())
    assert not any("Xk3j9Qz1Lm2v" in verdict.text for verdict in verdicts)


async def test_they_cover_no_other_definition(upgraded):
    upgraded.offer(TEXT, price=POISON, stock=f"{TEXT}!")
    assert (await upgraded.offered())[0] == ["price"]
