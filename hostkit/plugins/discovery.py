"""Finding installed plugins by their entry points, without importing them."""

import re
from typing import TYPE_CHECKING

from attrs import frozen
from importlib_metadata import EntryPoint, distributions

from hostkit.errors import Diagnostic, Level, describe

if TYPE_CHECKING:
    from importlib_metadata import IDistribution

DEFAULT_GROUP = "hostkit.plugins"


@frozen
class Installed:
    """An entry point, and the distribution that declares it."""

    entry_point: EntryPoint
    distribution: str
    version: str


def discover(group: str) -> tuple[dict[str, Installed], list[Diagnostic]]:
    """The plugins by name. Of two with one name, the distribution first in the alphabet wins."""
    by_distribution: dict[str, list[Installed]] = {}
    problems = []
    # `entry_points()` raises for everyone if one distribution's file is malformed.
    for distribution in distributions():
        try:
            if declared := _declared(distribution, group):
                # A second copy, further down sys.path, is not the one that would be imported.
                by_distribution.setdefault(_normal(declared[0].distribution), declared)
        except Exception as error:
            place = getattr(distribution, "_path", "a distribution")
            message = f"the entry points of {place} cannot be read: {describe(error)}"
            problems.append(Diagnostic("plugins", Level.WARNING, message))
    found: dict[str, Installed] = {}
    for _, declared in sorted(by_distribution.items()):
        for plugin in declared:
            name = plugin.entry_point.name
            if (winner := found.setdefault(name, plugin)) is not plugin:
                message = (
                    f"{winner.distribution} and {plugin.distribution} both declare the plugin "
                    f'"{name}". The one of {winner.distribution} is used; uninstall the other.'
                )
                problems.append(Diagnostic(name, Level.WARNING, message))
    return dict(sorted(found.items())), problems


def _declared(distribution: "IDistribution", group: str) -> list[Installed]:
    if group not in (distribution.read_text("entry_points.txt") or ""):
        return []
    metadata = distribution.metadata
    name, version = (metadata["Name"], metadata["Version"]) if metadata else ("unknown", "")
    return [Installed(one, name, version) for one in distribution.entry_points.select(group=group)]


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
