"""Hooks. pluggy specifies and validates them; we call them, since pluggy cannot await."""

import asyncio
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import pluggy

from hostkit.errors import ExtensionError, GuardError, describe
from hostkit.permissions.decision import Decision
from hostkit.runtime.deadlines import Deadlines
from hostkit.text import suggest
from hostkit.tools.call import ToolCall
from hostkit.tools.result import ToolResult

hookspec = pluggy.HookspecMarker("hostkit")
hookimpl = pluggy.HookimplMarker("hostkit")

GUARDS = ("before_call", "classify_call", "after_call", "screen_text")

Implementations = tuple[pluggy.HookImpl, ...]


class HookSpecs:
    """The hooks of every host. An implementation may be sync or async; `None` is no opinion."""

    @hookspec
    def plugin_activated(self, name: str) -> None:
        """A plugin has become active."""

    @hookspec
    def plugin_destroyed(self, name: str) -> None:
        """A plugin is gone."""

    @hookspec
    def tools_changed(self) -> None:
        """What the host offers has changed."""

    @hookspec
    def before_call(self, call: ToolCall) -> Mapping[str, Any] | None:
        """Return new arguments, which are validated again."""

    @hookspec
    def classify_call(self, call: ToolCall) -> Decision | None:
        """Return a verdict, which can tighten a rule's but never loosen it."""

    @hookspec
    def after_call(self, call: ToolCall, result: ToolResult) -> ToolResult | None:
        """Return a new result."""

    @hookspec
    def screen_text(self, text: str, source: str) -> str | None:
        """Return a reason to keep this text, and what it describes, from the model."""


def unmarked_guards(plugin: object) -> list[str]:
    """The methods that are named like a guard hook, but that nothing would call."""
    methods = {name: inspect.getattr_static(plugin, name, None) for name in GUARDS}
    return [
        name
        for name, method in methods.items()
        if inspect.isfunction(method) and not hasattr(method, "hostkit_impl")
    ]


class _Carrier:
    """Holds a plugin's hook methods, since pluggy takes two equal instances for one plugin."""

    def __init__(self, position: int, methods: dict[str, Any]) -> None:
        self._position = position
        vars(self).update(methods)


class Hooks:
    """The hooks of one host."""

    def __init__(
        self,
        specs: Iterable[Any],
        deadlines: Deadlines,
        timeout: float,
        report: Callable[[str, str], None],
    ) -> None:
        self._manager = pluggy.PluginManager("hostkit")
        for spec in (HookSpecs, *specs):
            self._manager.add_hookspecs(spec)
        self._names = frozenset(vars(self._manager.hook))
        self._deadlines = deadlines
        self._timeout = timeout
        self._report = report
        # While this is set, a plugin with guards is reloading, and guards wait for it.
        self.pause: asyncio.Event | None = None
        self.on_change: Callable[[], None] = lambda: None
        self.rewriters: Implementations = ()
        self.classifiers: Implementations = ()
        self.finishers: Implementations = ()
        self.screens: Implementations = ()

    def add(self, name: str, plugin: object, position: int) -> Callable[[], None]:
        """Register a plugin's `@hookimpl` methods, and return the undo."""
        methods = {
            attribute: getattr(plugin, attribute)
            for attribute in dir(plugin)
            if not attribute.startswith("__") and self._check(plugin, attribute)
        }
        if not methods:
            return lambda: None
        try:
            self._manager.register(_Carrier(position, methods), name)
        except pluggy.PluginValidationError as error:
            raise ExtensionError(" ".join(str(error).split())) from None
        self._refresh()
        return partial(self._remove, name)

    def guards_of(self, names: Iterable[str]) -> bool:
        """Whether any of these plugins has a guard hook."""
        guards = self.rewriters + self.classifiers + self.finishers + self.screens
        return not {guard.plugin_name for guard in guards}.isdisjoint(names)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Make guards wait, and go on counting the present ones, until the block ends."""
        self.pause = pause = asyncio.Event()
        try:
            yield
        finally:
            self.pause = None
            self._refresh()
            pause.set()

    async def resumed(self) -> None:
        while self.pause:
            await self.pause.wait()

    async def ask(self, guard: pluggy.HookImpl, answer: type, hook: str, **arguments: Any) -> Any:
        """Call one guard. Raises `GuardError` if it fails, or gives the wrong kind of answer."""
        try:
            result = await self._call(guard, arguments)
            if result is not None and not isinstance(result, answer):
                raise ExtensionError(f"it returned {type(result).__name__}, not {answer.__name__}")
        except Exception as error:
            message = f'the {hook} hook of plugin "{guard.plugin_name}" failed: {describe(error)}'
            self._report(guard.plugin_name, message)
            raise GuardError(message) from error
        return result

    async def classify(self, call: ToolCall) -> list[Decision]:
        await self.resumed()
        answers = [
            await self.ask(one, Decision, "classify_call", call=call) for one in self.classifiers
        ]
        return [answer for answer in answers if answer]

    async def notify(self, hook: str, /, **arguments: Any) -> Any:
        """Call every implementation; one that fails is only reported. Answers as pluggy would."""
        if hook not in self._names:
            raise ExtensionError(f'there is no hook "{hook}".{suggest(hook, self._names)}')
        spec = getattr(self._manager.hook, hook).spec
        if missing := sorted(set(spec.argnames) - arguments.keys()):
            raise TypeError(f"hook {hook} needs {', '.join(missing)}")
        answers = []
        for one in self._ordered(hook):
            if self._manager.get_plugin(one.plugin_name) is not one.plugin:
                continue
            try:
                answer = await self._call(one, arguments)
            except Exception as error:
                self._report(one.plugin_name, f"its {hook} hook failed: {describe(error)}")
                continue
            if answer is not None:
                if spec.opts["firstresult"]:
                    return answer
                answers.append(answer)
        return None if spec.opts["firstresult"] else answers

    async def _call(self, one: pluggy.HookImpl, arguments: dict[str, Any]) -> Any:
        wanted = {key: arguments[key] for key in one.argnames + one.kwargnames if key in arguments}
        return await self._deadlines.run(partial(one.function, **wanted), self._timeout)

    def _check(self, plugin: object, attribute: str) -> bool:
        """Whether this attribute is a hook that we can call; raises for one that we cannot."""
        options = self._manager.parse_hookimpl_opts(plugin, attribute)
        if options is None:
            return False
        hook = options.get("specname") or attribute
        if options.get("wrapper") or options.get("hookwrapper"):
            raise ExtensionError(f'hook "{hook}" is a wrapper, and wrappers cannot await.')
        if hook not in self._names and not options.get("optionalhook"):
            raise ExtensionError(f'there is no hook "{hook}".{suggest(hook, self._names)}')
        return hook in self._names

    def _ordered(self, hook: str) -> Implementations:
        """pluggy's order, with a plugin's place in the host for the moment that it registered."""

        def place(one: pluggy.HookImpl) -> tuple[int, int]:
            position: int = one.plugin._position  # type: ignore[attr-defined]
            return (1, position) if one.trylast else (-one.tryfirst, -position)

        return tuple(sorted(getattr(self._manager.hook, hook).get_hookimpls(), key=place))

    def _remove(self, name: str) -> None:
        self._manager.unregister(name=name)
        self._refresh()

    def _refresh(self) -> None:
        if not self.pause:
            self.rewriters, self.classifiers, self.finishers, self.screens = map(
                self._ordered, GUARDS
            )
            self.on_change()
