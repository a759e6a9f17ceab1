"""What a host does with the screen's findings, and how the screen is turned off."""

import logging

import pytest

from hostkit import Host
from tests.catalog.support import DOUBTFUL, POISON, make_tool


class Notes:
    name = "notes"

    def activate(self, api):
        api.register_tools([make_tool(f"{POISON}\u200b")])


async def test_a_doubtful_item_stays_usable_and_is_not_trusted(project):
    project.offer(DOUBTFUL, price=f"Get a price. {DOUBTFUL}", stock="Count the stock.")
    project.skill("tidy", DOUBTFUL)
    async with project.host() as host:
        untrusted = {tool.original_name: tool.untrusted for tool in host.tools()}
        assert untrusted == {"price": True, "stock": False}
        assert [skill.untrusted for skill in host.skills()] == [True]
        assert DOUBTFUL in host.conversation().instructions()
        assert (await host.call("mcp__shop__price", {})).ok
        found = [(d.level, f'"{DOUBTFUL}"' in d.message) for d in host.diagnostics()]
    assert found == [("warning", True)] * 3


@pytest.mark.parametrize("text", [POISON, DOUBTFUL])
async def test_a_finding_is_logged_once(caplog, text):
    async with Host(tools=[make_tool(text)], discover=False):
        pass
    assert [r.levelno for r in caplog.records if text in r.getMessage()] == [logging.WARNING]


async def test_the_screen_can_be_turned_off_for_one_server(project):
    project.configure("screen = false")
    project.offer(POISON, price=POISON, stock=DOUBTFUL)
    async with project.host(tools=[make_tool(POISON)]) as host:
        untrusted = {tool.original_name: tool.untrusted for tool in host.tools()}
        assert untrusted == {"price": False, "stock": False}
        [diagnostic] = host.diagnostics()
    assert 'tool "add" is withheld' in diagnostic.message


@pytest.mark.parametrize(("table", "offered"), [({}, []), ({"screen": False}, [POISON])])
async def test_the_screen_can_be_turned_off_for_one_plugin(table, offered):
    async with Host({"plugins": {"notes": table}}, plugins=[Notes], discover=False) as host:
        assert [tool.description for tool in host.tools()] == offered


async def test_the_lock_file_applies_without_the_screen(project):
    project.configure("screen = false")
    project.lock.write_text('{"version": 1, "servers": {}}')
    names, messages = await project.offered()
    assert names == []
    assert "it is new" in messages
