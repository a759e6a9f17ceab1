"""Expanding `~` in a server's arguments and variables, as a shell would have."""

import os
import re
from pathlib import Path

from attrs import evolve

from hostkit.config.servers import ServerSettings

_HOME = re.compile(r"\A(--?[\w.-]+=)?~(?=[/\\]|\Z)")
# To these commands, `~` is a folder on another machine.
_REMOTE_SHELLS = ("ssh", "wsl")


def with_home_folder(settings: ServerSettings) -> ServerSettings:
    """Expand a `~` that starts a value, or that follows `--option=`."""

    def expand(text: str) -> str:
        home = os.path.expanduser("~")  # noqa: PTH111 (Path's own raises if there is no home)
        return _HOME.sub(lambda found: (found[1] or "") + home, text)

    if Path(settings.command or "").stem.lower() in _REMOTE_SHELLS:
        return settings
    env = {name: expand(value) for name, value in settings.env.items()}
    return evolve(settings, args=list(map(expand, settings.args)), env=env)
