"""Every public name stands in a code span, in the section where a reader would look it up."""

import inspect
import re
from typing import get_args, get_overloads

import attrs
import click
import pytest

import hostkit
import hostkit.testing
from hostkit import Admin, Conversation, ErrorKind, Host, PluginApi, State, SyncHost, User, tool
from hostkit.adapters import CallOptions
from hostkit.cli.main import main
from hostkit.config.servers import ServerSettings
from hostkit.config.settings import Settings
from hostkit.mcp.handle import Server
from hostkit.pipeline.hooks import HookSpecs
from tests.docs.pages import ROOT, Page

CONFIG_TABLES = {
    "Settings": "configuration.md#configuration",
    "PluginSettings": "configuration.md#a-plugins-settings",
    "Timeouts": "configuration.md#time-outs",
    "UserSettings": "users.md#when-a-users-extensions-run",
    "ToolSettings": "configuration.md#configuration",
    "ConversationSettings": "context.md#settings",
    "PermissionSettings": "permissions.md#permissions",
    "PackageSettings": "packages.md#configuration",
    "PackageServerSettings": "packages.md#configuration",
    "ServerSettings": "mcp.md#settings",
    "OAuthSettings": "mcp.md#logging-in",
}


def spans(place):
    name, _, anchor = place.partition("#")
    return Page(ROOT / "docs" / name).spans(anchor)


def missing(names, place):
    return set(names) - set(re.findall(r"\w+", " ".join(spans(place))))


def members(thing):
    return [name for name in dir(thing) if not name.startswith("_")]


def parameters(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


def tables(annotation):
    """The attrs classes in an annotation, and in their fields."""
    inner = get_args(annotation)
    if isinstance(annotation, type) and attrs.has(annotation):
        yield annotation
        inner = [field.type for field in attrs.fields(annotation)]
    for one in inner:
        yield from tables(one)


def commands(group, *path):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield " ".join([*path, name])
        if isinstance(command, click.Group):
            yield from commands(command, *path, name)


@pytest.mark.parametrize(
    ("names", "place"),
    [
        (hostkit.__all__, "api.md"),
        ([*hostkit.testing.__all__, "plugin_host"], "api.md#hostkittesting"),
        (parameters(Host), "api.md#host"),
        (members(SyncHost), "api.md"),
        (members(Server), "mcp.md#resources-prompts-and-instructions"),
        (members(HookSpecs), "hooks.md"),
        (parameters(get_overloads(tool)[-1]), "tools.md#options"),
        (CallOptions.__optional_keys__, "api.md#user"),
        (list(ErrorKind), "embedding.md#calling"),
        (list(State), "embedding.md#opening-and-closing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_public_names_are_documented(names, place):
    assert names
    assert missing(names, place) == set()


@pytest.mark.parametrize("cls", [Host, User, Conversation, PluginApi, Admin])
async def test_public_members_and_their_parameters_are_documented(cls):
    found = []

    class Probe:
        name = "probe"
        activate = staticmethod(found.append)

    # Instances, since some members are set only by `__init__`.
    async with Host(plugins=[Probe], discover=False) as host:
        found += [host, await host.for_user("ada"), host.conversation(), host.admin]
    [instance] = [one for one in found if isinstance(one, cls)]
    places = [f"api.md#{name.lower()}" for name in (cls.__name__, *["User"] * (cls is Host))]
    assert set.intersection(*(missing(members(instance), place) for place in places)) == set()
    for _, method in inspect.getmembers(cls, inspect.isfunction):
        if not method.__name__.startswith("_"):
            start = re.compile(rf"(await )?{method.__name__}\(")
            [signature] = [span for place in places for span in spans(place) if start.match(span)]
            assert set(parameters(method)) <= set(re.findall(r"\w+", signature)), signature


@pytest.mark.parametrize("table", [*tables(Settings), *tables(ServerSettings)])
def test_config_keys_are_documented(table):
    assert missing(attrs.fields_dict(table), CONFIG_TABLES[table.__name__]) == set()


def test_variables_are_documented():
    source = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("hostkit/**/*.py"))
    manual = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("docs/*.md"))
    variables = set(re.findall(r'"(HOSTKIT_[A-Z_]+)', source))
    assert "HOSTKIT_HOME" in variables
    assert {name for name in variables if name not in manual} == set()


def test_commands_are_documented():
    written = [span.removeprefix("hostkit ") + " " for span in spans("cli.md")]
    names = list(commands(main))
    assert "call" in names
    assert [name for name in names if not any(s.startswith(f"{name} ") for s in written)] == []
