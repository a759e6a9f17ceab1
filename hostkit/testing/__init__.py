"""Helpers for testing a plugin: an isolated host, and a check of its lifecycle.

pytest imports this package at every start, so it imports the rest of hostkit only when used.
"""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hostkit import Host

__all__ = ["check_plugin", "isolated_host"]


@asynccontextmanager
async def isolated_host(
    *plugins: Any,
    config: Mapping[str, Any] | None = None,
    env: Mapping[str, str] | None = None,
    settings: Mapping[str, Any] | None = None,
    isolate: bool = False,
    **options: Any,
) -> AsyncIterator["Host"]:
    """An open host with these plugins alone, no variables but `env`, and temporary state.

    `config` is for the first plugin, which `isolate` runs in a process of its own. `settings` is
    the rest of a `hostkit.toml`, and other keywords go to `Host`.
    """
    from tempfile import TemporaryDirectory

    from hostkit import Config, Host

    raw = dict(settings or {})
    own: dict[str, Any] = {} if config is None else {"config": config}
    if isolate:
        own["isolate"] = True
    if own and not plugins:
        raise TypeError(f"`{min(own)}` is a plugin's. Pass a plugin, or the host's `settings`.")
    if own:
        name, tables = _name_of(plugins[0]), raw.get("plugins", {})
        raw["plugins"] = {**tables, name: {**tables.get(name, {}), **own}}
    with TemporaryDirectory(prefix="hostkit-") as home:
        variables = {"HOSTKIT_HOME": home, **(env or {})}
        loaded = Config.load(raw, environment=variables, environment_name="the test host's `env=`")
        async with Host(loaded, plugins=plugins, **{"discover": False, **options}) as host:
            yield host


async def check_plugin(plugin: Any, *others: Any, **options: Any) -> None:
    """Activate, reload and unload a plugin, and raise `AssertionError` with all that is wrong.

    `others` are the plugins that it requires; keywords are as for `isolated_host`. With
    `isolate=True` it checks that the plugin can run in a process of its own.
    """
    from hostkit.testing.checks import lifecycle_problems

    __tracebackhide__ = True
    opening = isolated_host(plugin, *others, **options)
    if problems := await lifecycle_problems(_name_of(plugin), opening):
        raise AssertionError("\n".join(["the plugin has problems:", *(f"- {p}" for p in problems)]))


def _name_of(plugin: Any) -> str:
    """The name in a plugin's definition. If there is none, the host will report that."""
    return str(plugin.get("name") if isinstance(plugin, Mapping) else getattr(plugin, "name", ""))
