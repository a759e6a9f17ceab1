"""The host's side of one activation: it takes what the plugin registers to the plugin's scope."""

from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from hostkit.catalog.names import namespace
from hostkit.config.config import Config
from hostkit.config.variables import shield
from hostkit.errors import Level
from hostkit.lifecycle.scope import Scope
from hostkit.plugins.api import Facilities, find_service
from hostkit.plugins.log import MaskedLog, PluginLog
from hostkit.plugins.registration import Registration
from hostkit.plugins.settings import path_bases
from hostkit.runtime.resources import Resources, Undo
from hostkit.runtime.threads import Lane
from hostkit.tools.walk import Json


class ScopeLink:
    """The `HostLink` of a plugin in the host's process. An isolated one's requests end here too."""

    def __init__(
        self,
        scope: Scope,
        facilities: Facilities,
        config: Config,
        settings: dict[str, Any],
        note_settings_class: Callable[[Callable[[], Json]], None],
    ) -> None:
        self.scope = scope
        self.config = config
        self.name = scope.id
        self.resources: Resources = scope
        self.settings = settings
        self.log: PluginLog = MaskedLog(scope.id, config.secrets)
        self.data_dir = config.folders.data / "plugins" / namespace(scope.id)
        self.bases = path_bases(scope.id, settings, config)
        self.hook_names = scope.hook_names
        self.skill_folders: dict[str, Path] = {}
        # The beginnings of the names of the variables that it has read.
        self.variable_prefixes: list[str] = []
        self.note_settings_class = note_settings_class
        # Called if it registers something after its activation, which no record could list.
        self.on_late_registration: Callable[[], None] = lambda: None
        self.has_registered_late = False
        self._facilities = facilities
        self._secrets: set[str] = set()

    def own_thread(self) -> Lane:
        return self.scope.own_thread()

    def register(self, registration: Registration) -> Undo:
        if self.scope.serving and not self.has_registered_late:
            self.has_registered_late = True
            self.on_late_registration()
        if path := registration.skills:
            # Named by the shortest ending that none of its other folders has taken.
            endings = (Path(*path.parts[-length:]).as_posix() for length in count(1))
            name = next(one for one in endings if self.skill_folders.setdefault(one, path) == path)
            return self.scope.adopt(self._facilities.make_skills(self.name, name, path))
        if registration.server:
            name, server = registration.server
            if (table := self.config.settings.plugins.get(self.name)) and table.use:
                name = f"{self.name}_{name}"  # The plugin's own instance has the plain name.
            server = shield(server, self.settings) if isinstance(server, Mapping) else server
            return self.scope.adopt(self._facilities.make_server(name, server))
        if registration.instructions:
            return self.scope.register_instructions(registration.instructions)
        if registration.commands:
            return self.scope.register_commands(registration.commands)
        return self.scope.register_tools(registration.tools)

    def register_hooks(self, plugin: object) -> None:
        self.scope.register_hooks(plugin)

    def warn(self, message: str) -> None:
        self.scope.report(Level.WARNING, message, loud=True)

    def provide(self, name: str, value: object) -> Undo:
        return self.scope.provide(name, value)

    def service(self, name: str) -> Any:
        return find_service(self.scope.services, name)

    def add_secret(self, value: str, lasting: bool) -> None:
        """A lasting secret stays masked after the plugin has ended."""

        def hold() -> Undo:
            if lasting:
                self.config.secrets.add(value)
            return self.config.secrets.hold(value)

        if value not in self._secrets:
            self.scope.own(hold)
            self._secrets.add(value)

    def variables(self, prefixes: list[str]) -> Mapping[str, str]:
        self.variable_prefixes += prefixes
        return variables_starting(prefixes, self.config)


def variables_starting(prefixes: list[str], config: Config) -> dict[str, str]:
    """The host's variables whose names start with any of these, in any case."""
    starts = tuple(prefix.upper() for prefix in prefixes)
    names = (name for name in config.variables if name.upper().startswith(starts)) if starts else ()
    return {name: config.variables[name] for name in names}
