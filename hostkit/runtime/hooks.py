"""Calling hooks. pluggy specifies and validates them; we call them, since pluggy cannot await."""

import asyncio
import inspect
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, Protocol
from weakref import WeakSet

import pluggy

from hostkit.errors import ExtensionError, HookError, Level, describe
from hostkit.runtime.deadlines import Deadlines
from hostkit.runtime.hook_arguments import unknown_argument
from hostkit.runtime.threads import Lane
from hostkit.text import suggest

Implementations = tuple[pluggy.HookImpl, ...]


class Reporter(Protocol):
    """One plugin: where its plain `def` hooks run, and where their faults are reported."""

    # None for the event loop.
    thread: Lane | None

    def report(self, level: Level, message: str) -> None: ...
    def blame(self, what: str, seconds: float) -> None: ...


class _Carrier:
    """Holds a plugin's hook methods, since pluggy takes two equal instances for one plugin."""

    def __init__(self, position: int, reporter: Reporter, methods: dict[str, Any]) -> None:
        self._position = position
        self._reporter = reporter
        vars(self).update(methods)


class Hooks:
    """The hooks of one host; or those of one user's plugins, followed by their `parent`'s."""

    def __init__(
        self,
        specs: Iterable[Any],
        deadlines: Deadlines,
        timeout: Callable[[], float],
        parent: "Hooks | None" = None,
        mask: Callable[[str], str] = str,
    ) -> None:
        self._specs = tuple(specs)
        self._deadlines = deadlines
        self._timeout = timeout
        self._parent = parent
        self._mask = mask
        # The specifications are the same for every user, so they are read once.
        self._root: pluggy.PluginManager = parent._root if parent else self._manager
        self._own: dict[str, Implementations] = {}
        self._own_pause: asyncio.Event | None = None
        self._children: WeakSet[Hooks] = WeakSet()
        self._all: defaultdict[str, Implementations] = defaultdict(tuple)
        # A hook's implementations, in the order in which to call them. Each call asks this often.
        self.of: Callable[[str], Implementations] = self._all.__getitem__
        # While a plugin that checks calls is reloading, the event for the end of that.
        self.pause: asyncio.Event | None = None
        if parent:
            parent._children.add(self)
            self._publish()

    def for_user(self, mask: Callable[[str], str]) -> "Hooks":
        """`mask` hides the user's secrets, which a shared plugin's reports would not know."""
        return Hooks(self._specs, self._deadlines, self._timeout, self, mask)

    def add(
        self, name: str, plugin: object, position: int, reporter: Reporter
    ) -> Callable[[], None]:
        """Register a plugin's `@hookimpl` methods, and return the undo."""
        methods = {
            attribute: getattr(plugin, attribute)
            for attribute in dir(plugin)
            if not attribute.startswith("__") and self._is_hook(plugin, attribute)
        }
        if not methods:
            return lambda: None
        try:
            self._manager.register(_Carrier(position, reporter, methods), name)
        except pluggy.PluginValidationError as error:
            refusal = self._unknown_argument(methods) or ExtensionError(
                " ".join(str(error).split())
            )
            raise refusal from None
        self._refresh()
        return partial(self._remove, name)

    @property
    def names(self) -> Collection[str]:
        """Those of all the hooks that a plugin may have."""
        return vars(self._root.hook).keys()

    def implemented_by(self, plugins: Collection[str]) -> set[str]:
        """The names of the hooks that any of these plugins has."""
        return {h for h, ones in self._own.items() if any(o.plugin_name in plugins for o in ones)}

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Set `pause`, and have `of` go on giving the present hooks, until the block ends."""
        self._own_pause = pause = asyncio.Event()
        self._publish()
        try:
            yield
        finally:
            self._own_pause = None
            self._refresh()
            pause.set()

    async def resumed(self) -> None:
        while pause := self.pause:
            await pause.wait()

    async def ask(self, one: pluggy.HookImpl, answer: type, hook: str, /, **arguments: Any) -> Any:
        """Call one implementation. Raises `HookError` if it fails or answers with another type."""
        try:
            return _checked(await self.call(one, hook, arguments, self._timeout()), answer)
        except Exception as error:
            raise self.failure(one, hook, error) from error

    async def notify(
        self,
        hook: str,
        arguments: dict[str, Any],
        answer: type = object,
        propagate: tuple[type[Exception], ...] = (),
    ) -> Any:
        """Call every implementation, and answer as pluggy would. One that fails is passed over."""
        callers = vars(self._root.hook)
        if hook not in callers:
            raise ExtensionError(f'there is no hook "{hook}".{suggest(hook, callers)}')
        spec = callers[hook].spec
        if missing := sorted(set(spec.argnames) - arguments.keys()):
            raise TypeError(f"hook {hook} needs {', '.join(missing)}")
        answers = []
        for one in self.of(hook):
            if not self._is_registered(one):
                continue
            try:
                given = _checked(await self.call(one, hook, arguments, self._timeout()), answer)
            except propagate:
                raise
            except Exception as error:
                message = self._mask(f"its {hook} hook failed: {describe(error)}")
                _reporter(one).report(Level.ERROR, message)
                continue
            if given is not None:
                if spec.opts["firstresult"]:
                    return given
                answers.append(given)
        return None if spec.opts["firstresult"] else answers

    async def call(
        self, one: pluggy.HookImpl, hook: str, arguments: dict[str, Any], seconds: float
    ) -> Any:
        """Call one implementation, with the arguments that it names."""
        wanted = {key: arguments[key] for key in one.argnames + one.kwargnames if key in arguments}
        function: Callable[[], Any] = partial(one.function, **wanted)
        owner, what = _reporter(one), f"its {hook} hook"
        # The thread ends with the plugin, which a caller's list of hooks may outlast.
        if owner.thread and not inspect.iscoroutinefunction(function) and self._is_registered(one):
            function = partial(_on_thread, owner.thread, function, what)
        return await self._deadlines.run(function, seconds, what, owner.blame)

    def failure(self, one: pluggy.HookImpl, hook: str, error: Exception) -> HookError:
        """Report that an implementation failed, and return the error to raise for that."""
        message = f'the {hook} hook of plugin "{one.plugin_name}" failed: {describe(error)}'
        _reporter(one).report(Level.ERROR, self._mask(message))
        return HookError(message)

    @cached_property
    def _manager(self) -> pluggy.PluginManager:
        manager = pluggy.PluginManager("hostkit")
        for spec in self._specs:
            manager.add_hookspecs(spec)
        return manager

    def _is_hook(self, plugin: object, attribute: str) -> bool:
        """Whether this attribute is a hook that we can call. Raises for one that we cannot."""
        options = self._root.parse_hookimpl_opts(plugin, attribute)
        if options is None:
            return False
        hook, known = options.get("specname") or attribute, vars(self._root.hook)
        if options.get("wrapper") or options.get("hookwrapper"):
            raise ExtensionError(
                f'hook "{hook}" is a wrapper, and wrappers cannot await. Use around_call.'
            )
        if hook not in known and not options.get("optionalhook"):
            raise ExtensionError(f'there is no hook "{hook}".{suggest(hook, known)}')
        return hook in known

    def _unknown_argument(self, methods: dict[str, Any]) -> ExtensionError | None:
        for attribute, method in methods.items():
            hook = method.hostkit_impl.get("specname") or attribute
            if error := unknown_argument(hook, method, vars(self._root.hook)[hook].spec.argnames):
                return error
        return None

    def _is_registered(self, one: pluggy.HookImpl) -> bool:
        if self._own and self._manager.get_plugin(one.plugin_name) is one.plugin:
            return True
        return self._parent is not None and self._parent._is_registered(one)

    def _remove(self, name: str) -> None:
        self._manager.unregister(name=name)
        self._refresh()

    def _refresh(self) -> None:
        if not self._own_pause:
            found = {name: one.get_hookimpls() for name, one in vars(self._manager.hook).items()}
            self._own = {h: tuple(sorted(ones, key=_place)) for h, ones in found.items() if ones}
            self._publish()

    def _publish(self) -> None:
        """Bring `of` and `pause` up to date, here and for every user."""
        parent = self._parent
        self._all.clear()
        self._all.update(self._own)
        for hook, inherited in parent._all.items() if parent else ():
            self._all[hook] += inherited
        self.pause = self._own_pause or (parent.pause if parent else None)
        for child in self._children:
            child._publish()


async def _on_thread(thread: Lane, function: Callable[[], Any], what: str) -> Any:
    """The wait for the thread counts against the time-out, so a slow tool cannot hold up a host."""
    answer = await thread.run(function, what)
    return await answer if inspect.isawaitable(answer) else answer


def _checked(given: object, answer: type) -> Any:
    if given is not None and not isinstance(given, answer):
        raise ExtensionError(f"it returned {type(given).__name__}, not {answer.__name__}")
    return given


def _reporter(one: pluggy.HookImpl) -> Reporter:
    return one.plugin._reporter  # type: ignore[attr-defined, no-any-return]


def _place(one: pluggy.HookImpl) -> tuple[int, int]:
    """pluggy's order, but by each plugin's place in the host, which no race can change."""
    position: int = one.plugin._position  # type: ignore[attr-defined]
    return (1, position) if one.trylast else (-one.tryfirst, -position)
