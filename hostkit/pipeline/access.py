"""What one user can reach, and the admission of their calls to it."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic

from hostkit.catalog import names
from hostkit.catalog.catalog import Offer
from hostkit.catalog.view import View
from hostkit.config.config import Config
from hostkit.config.secrets import Secrets
from hostkit.errors import Diagnostic, ErrorKind, ToolError
from hostkit.lifecycle.extension import State
from hostkit.lifecycle.lifecycle import Lifecycle
from hostkit.lifecycle.record import Record
from hostkit.lifecycle.scope import namespace_of
from hostkit.permissions.policies import Policies
from hostkit.permissions.policy import Policy, UserRules
from hostkit.runtime.deadlines import Deadline
from hostkit.runtime.hooks import Hooks
from hostkit.text import clip, suggest, visible
from hostkit.tools.tool import Tool


class Activity:
    """Counts a user's calls, so that their extensions are never stopped under one."""

    def __init__(self, on_quiet: Callable[[], None] | None = None) -> None:
        self._on_quiet = on_quiet
        self.open = 0
        # The open calls that are waiting for an approver.
        self._asking = 0
        self.last_used = monotonic()
        # The host has changed which extensions run for this user, so no more calls may start here.
        self.outdated = False

    @property
    def working(self) -> bool:
        return self.open > self._asking

    def begin(self) -> None:
        self.open += 1

    def end(self, *_: object) -> None:
        self.open -= 1
        if self._on_quiet and not self.working:
            self.last_used = monotonic()
            self._on_quiet()

    __enter__ = begin
    __exit__ = end

    @contextmanager
    def asking(self) -> Iterator[None]:
        self._asking += 1
        if self._on_quiet and not self.working:
            self._on_quiet()
        try:
            yield
        finally:
            self._asking -= 1


class Access:
    """What one caller can reach: the host's `shared` extensions and a user's `own`.

    It also has the rules, hooks and secrets that apply to that caller.
    """

    def __init__(
        self,
        shared: Lifecycle,
        policies: Policies,
        *,
        user: str | None = None,
        own: Lifecycle | None = None,
        rules: UserRules | None = None,
        secrets: Secrets | None = None,
        hooks: Hooks | None = None,
        activity: Activity | None = None,
    ) -> None:
        self._current = shared.surroundings.config
        self._policies = policies
        self._rules = rules
        self._policy = policies.get(self.config, rules)
        self._lifecycles = (own, shared) if own else (shared,)
        self.user = user
        self.secrets = secrets or self.config.secrets
        self.activity = activity or Activity()
        self.hooks = hooks or shared.surroundings.hooks
        catalogs = shared.surroundings.catalog, own.surroundings.catalog if own else None
        self.view = View(*catalogs, self._hides)
        # Without the tools that only an application may call.
        self.model_view = View(*catalogs, lambda tool: not tool.for_model or self._hides(tool))

    @property
    def config(self) -> Config:
        return self._current.value

    @property
    def policy(self) -> Policy:
        if self._policy.config is not self._current.value:
            self._policy = self._policies.get(self._current.value, self._rules)
        return self._policy

    @property
    def open(self) -> bool:
        return all(lifecycle.open for lifecycle in self._lifecycles)

    def records(self) -> dict[str, Record]:
        """By id. A user's own record takes the place of the host's."""
        return {id: r for one in self._lifecycles[::-1] for id, r in one.records().items()}

    def rule_diagnostics(self) -> Iterator[Diagnostic]:
        """The rules that guard less than they seem to."""
        tools = self.view.registered_tools()
        listed = {tool.source for tool in tools}
        unlisted = tuple(
            names.prefix(namespace_of(id))
            for id, record in self.records().items()
            if id not in listed and record.status.state in (State.IDLE, State.STARTING)
        )
        return self.policy.diagnostics(tools, unlisted)

    def unobstructed(self) -> bool:
        """Whether the host is open, and every hook that should check a call is in place."""
        for lifecycle in self._lifecycles:
            if lifecycle.holding_up_calls or not lifecycle.open:
                return False
        return not (self.hooks.pause or self.activity.outdated)

    def find_at_once(self, name: str, outer: Sequence[Deadline] = ()) -> Offer[Tool] | None:
        """A tool's offer if it can be called right now. Otherwise `find` waits, or says why not.

        `outer` are the calls that wait for this one. While their own extension is stopping they
        may still use its tools, since the stop is waiting for them.
        """
        offer = self.view.offer(name)
        if not offer or offer.withheld or not offer.screened or offer.owner.wake:
            return None
        is_usable = offer.owner.serving or offer.owner in (one.owner for one in outer)
        return offer if is_usable and self.unobstructed() else None

    async def find(self, name: str) -> Offer[Tool]:
        """A tool's offer, once its extension is reloaded or woken, and screened.

        Raises `ToolError` if the tool is unknown or withheld, or if no call may run.
        """
        # Waking a plugin can bring a server, which is then woken in its turn.
        woken = None
        while True:
            await self.admit(after_any_reload=True)
            offer, record = self.view.offer(name), self._owner(name)
            owner = offer.owner if offer else record and record.scope
            # A tool that is denied outright is no reason to start its extension.
            wanted = not (offer and self._hides(offer.item))
            if owner and owner is not woken and owner.serving and owner.wake and wanted:
                woken = owner
                await owner.wake()
                continue
            if record:
                for lifecycle in self._lifecycles:
                    await lifecycle.woken(record)
            await self.view.screened()
            if not self.reloading():
                break
        await self.admit()
        offer = self.view.offer(name)
        if offer and offer.cleared():
            return offer
        if offer and offer.withheld:
            # The reason quotes the very text that the model must not see.
            raise ToolError(
                f"{name} is withheld until the user has reviewed it (hostkit doctor says why).",
                ErrorKind.DENIED,
            )
        raise self.unknown(name)

    async def admit(self, *, after_any_reload: bool = False) -> None:
        """Wait until a call may start. Raises `ToolError` if none can."""
        await self.await_checks(after_any_reload=after_any_reload)
        if not self.open:
            raise ToolError("The host is not open, so no tool can run.", ErrorKind.UNAVAILABLE)
        if self.activity.outdated:
            text = "The user's extensions changed before this could run. Call it again."
            raise ToolError(text, ErrorKind.UNAVAILABLE)

    async def await_checks(self, *, after_any_reload: bool = False) -> None:
        """Wait until every plugin that calls depend on is serving, or deny."""
        while (reloading := self.reloading()) and (after_any_reload or not self.unobstructed()):
            await reloading.wait()
        await self.wake_hooks()
        missing = [record for one in self._lifecycles for record in one.holding_up_calls]
        if self.open and (missing or self.hooks.pause):
            cause = (
                _why_needed(missing[0]) if missing else "a plugin that checks calls is reloading"
            )
            raise ToolError(f"No tool can run while {cause}. Tell the user.", ErrorKind.DENIED)

    async def wake_hooks(self) -> None:
        """Start the idle plugins that have hooks."""
        for record in [record for one in self._lifecycles for record in one.holding_up_calls]:
            if record.standby:
                await record.standby.wake()

    def unknown(self, name: str) -> ToolError:
        name = clip(visible(self.secrets.mask(name)), 2 * names.MAX_NAME)
        record = self._owner(name)
        if record and not record.serving and not record.standby:
            hint = f" {record.why_inactive}"
        else:
            hint = _nearest(name, self.model_view)
        return ToolError(f'There is no tool "{name}".{hint}', ErrorKind.UNKNOWN_TOOL)

    def _hides(self, tool: Tool) -> bool:
        return self.policy.hides(tool, self.hooks)

    def reloading(self) -> asyncio.Event | None:
        """The event for the end of a reload that is under way.

        It is None for an `activate`, a `destroy` or a hook that is itself part of that reload.
        """
        waits = (one for one in self._lifecycles if one.reloading and not one.inside_transition())
        return next((one.reloading for one in waits), None)

    def _owner(self, name: str) -> Record | None:
        for record in self.records().values():
            namespace = namespace_of(record.id)
            if namespace and names.belongs(names.prefix(namespace), name):
                return record
        return None


def _why_needed(record: Record) -> str:
    cause = record.status.reason.rstrip(".") or f"it is {record.status.state}"
    if record.extension.required:
        return f'the required plugin "{record.id}" is not active ({cause})'
    return f'the plugin "{record.id}", which checks calls, is not active ({cause})'


def _nearest(name: str, view: View) -> str:
    """Suggest the tool that has this name after its prefix, or else the nearest name."""
    whole = [tool.name for tool in view.tools() if tool.original_name == name]
    if whole:
        return f' Did you mean "{whole[0]}"?'
    return suggest(name, (tool.name for tool in view.tools()))
