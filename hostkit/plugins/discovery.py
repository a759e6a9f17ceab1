"""Finding installed plugins by their entry points, without importing them."""

from importlib_metadata import EntryPoint, distributions

from hostkit.errors import Diagnostic, Level, describe
from hostkit.plugins.distributions import Distribution

DEFAULT_GROUP = "hostkit.plugins"

Installed = tuple[EntryPoint, Distribution]


def discover(group: str) -> tuple[dict[str, Installed], list[Diagnostic]]:
    """The plugins by name. Of two with one name, the distribution first in the alphabet wins."""
    declared: dict[str, list[Installed]] = {}
    problems = []
    # `entry_points()` raises for everyone if one distribution's file is malformed.
    for candidate in distributions():
        try:
            if group in (candidate.read_text("entry_points.txt") or ""):
                owner = Distribution(candidate)
                points = [(one, owner) for one in candidate.entry_points if one.group == group]
                # A second copy, further down sys.path, is not the one that would be imported.
                declared.setdefault(owner.key, points)
        except Exception as error:
            place = getattr(candidate, "_path", "a distribution")
            message = f"the entry points of {place} cannot be read: {describe(error)}"
            problems.append(Diagnostic("plugins", Level.WARNING, message))
    found: dict[str, Installed] = {}
    for key in sorted(declared):
        for point, owner in declared[key]:
            first, winner = found.setdefault(point.name, (point, owner))
            if first is not point:
                message = (
                    f'{winner.name} and {owner.name} both declare the plugin "{point.name}". '
                    f"The one of {winner.name} is used; uninstall the other."
                )
                problems.append(Diagnostic(point.name, Level.WARNING, message))
    return dict(sorted(found.items())), problems
