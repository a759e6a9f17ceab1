"""Remarks on stderr that say why a command may show less than the user expects.

Each `mention_` function returns the host, so that it can stand inside an expression.
"""

from typing import TYPE_CHECKING

from hostkit import State
from hostkit.cli import output

if TYPE_CHECKING:
    from hostkit import ExtensionInfo, Host


def mention_env_problems(host: "Host") -> "Host":
    """Mention the lines of env files that were ignored or look wrong."""
    for problem in host.config.variables.diagnostics:
        output.note(problem.message)
    return host


def mention_failures(host: "Host") -> "Host":
    """Mention problems in env files, and each extension that has failed."""
    for extension in mention_env_problems(host).extensions():
        if extension.status.state is State.FAILED:
            output.note(not_active(extension))
    return host


def mention_gaps(host: "Host") -> "Host":
    """Mention failures, what runs only for users, and how many things are withheld."""
    mention_failures(host)
    if per_user := [one.id for one in host.extensions() if one.per_user]:
        output.note(f"Not shown, as they run only for users: {', '.join(per_user)}.")
    if withheld := sum(bool(verdict.withheld) for verdict in host.admin.verdicts()):
        output.note(f"Withheld: {withheld}. `hostkit doctor` says what, and why.")
    return host


def not_active(extension: "ExtensionInfo") -> str:
    return f"{extension.label} is not active: {extension.status.reason}"
