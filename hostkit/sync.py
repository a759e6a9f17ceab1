"""The host without `await`: its event loop runs in a thread of its own."""

import asyncio
import inspect
import os
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from hostkit.admin.admin import Admin
from hostkit.admin.locking import LockReport
from hostkit.config.config import Config
from hostkit.config.settings import Style
from hostkit.conversation.conversation import Conversation
from hostkit.errors import OPENED_ALREADY, ExtensionError
from hostkit.host import Host
from hostkit.mcp.handle import Server
from hostkit.permissions.approvals import Approver
from hostkit.runtime.loops import result_of, submit
from hostkit.runtime.main_thread import lending
from hostkit.users.toolbox import Toolbox
from hostkit.users.user import User

if TYPE_CHECKING:
    from hostkit.packages.manager import Packages

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T", covariant=True)
B = TypeVar("B", bound=Toolbox, covariant=True)

# On Windows, Jupyter and others choose a default loop that cannot run processes.
_NEW_LOOP = asyncio.ProactorEventLoop if sys.platform == "win32" else None  # type: ignore[attr-defined, unused-ignore]


class _LoopThread:
    """Runs functions on one event loop, for callers on any other thread."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None
        self._done = asyncio.Event()
        self._accepting = threading.Lock()
        self._process = 0

    @property
    def left_in_parent(self) -> bool:
        """Whether this is a forked process, which has no copy of the loop's thread."""
        return self._thread is not None and self._process != os.getpid()

    def start(self) -> None:
        if self._thread:
            raise ExtensionError(OPENED_ALREADY)
        started = threading.Event()

        async def serve() -> None:
            self._loop = asyncio.get_running_loop()
            started.set()
            await self._done.wait()

        def run_loop() -> None:
            with asyncio.Runner(loop_factory=_NEW_LOOP) as runner:
                runner.run(serve())

        self._process = os.getpid()
        self._thread = threading.Thread(target=run_loop, name="hostkit loop", daemon=True)
        self._thread.start()
        started.wait()

    def stop(self) -> None:
        with self._accepting:
            loop, self._loop = self._loop, None
        if loop and self._thread:
            loop.call_soon_threadsafe(self._done.set)
            self._thread.join()

    def run(self, function: Callable[[], Any]) -> Any:
        if self.left_in_parent:
            raise ExtensionError(
                "this SyncHost was opened before the process forked, and works only in the parent. "
                "Open one in each worker: after the fork, and so not under gunicorn's --preload."
            )
        if threading.current_thread() is self._thread:
            raise ExtensionError("a SyncHost cannot be used from async code that it runs.")
        with lending() as wait:
            with self._accepting:
                future = submit(self._loop, function) if self._loop else None
            if future:
                return result_of(future, block=wait)
        result = function()
        if not inspect.iscoroutine(result):
            return result
        # The host is not open, and this thread may be running a loop of its own, as in Jupyter.
        with ThreadPoolExecutor(1) as executor:
            return executor.submit(asyncio.run, result).result()


class _Blocking(Generic[T]):
    """The base of the sync classes. Only code on the host's loop may use their `inner`."""

    def __init__(self, inner: T, thread: _LoopThread) -> None:
        self.inner = inner
        self._thread = thread


@overload
def _blocking(
    method: Callable[Concatenate[T, P], Coroutine[Any, Any, R]],
) -> Callable[Concatenate[_Blocking[T], P], R]: ...
@overload
def _blocking(
    method: Callable[Concatenate[T, P], R],
) -> Callable[Concatenate[_Blocking[T], P], R]: ...
def _blocking(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def blocking(self: _Blocking[Any], /, *args: Any, **kwargs: Any) -> Any:
        return self._thread.run(lambda: getattr(self.inner, method.__name__)(*args, **kwargs))

    return blocking


class SyncConversation(_Blocking[Conversation]):
    """A `Conversation` without `await`."""

    knows = _blocking(Conversation.knows)
    is_read_only = _blocking(Conversation.is_read_only)
    mask = _blocking(Conversation.mask)
    menu = _blocking(Conversation.menu)
    instructions = _blocking(Conversation.instructions)
    before_prompt = _blocking(Conversation.before_prompt)
    after_reply = _blocking(Conversation.after_reply)
    call = _blocking(Conversation.call)
    attempt = _blocking(Conversation.attempt)
    check = _blocking(Conversation.check)
    run = _blocking(Conversation.run)
    pending = _blocking(Conversation.pending)
    resume = _blocking(Conversation.resume)
    state = _blocking(Conversation.state)
    tools = _blocking(Conversation.tools)
    use_skill = _blocking(Conversation.use_skill)
    use_command = _blocking(Conversation.use_command)
    diagnostics = _blocking(Conversation.diagnostics)
    close = _blocking(Conversation.close)

    @property
    def id(self) -> str:
        return self.inner.id

    @property
    def user(self) -> str | None:
        return self.inner.user

    @property
    def data(self) -> dict[str, Any]:
        return self.inner.data

    @property
    def untrusted(self) -> list[str]:
        return self.inner.untrusted

    @property
    def style(self) -> Style:
        return self.inner.style


class SyncServer(_Blocking[Server]):
    """An MCP server's resources, prompts and login, without `await`."""

    resources = _blocking(Server.resources)
    resource_templates = _blocking(Server.resource_templates)
    read_resource = _blocking(Server.read_resource)
    prompts = _blocking(Server.prompts)
    get_prompt = _blocking(Server.get_prompt)
    login = _blocking(Server.login)
    begin_login = _blocking(Server.begin_login)
    finish_login = _blocking(Server.finish_login)
    has_new_login = _blocking(Server.has_new_login)
    logout = _blocking(Server.logout)

    @property
    def needs_login(self) -> bool:
        return self.inner.needs_login


class SyncAdmin(_Blocking[Admin]):
    """`Host.admin` without `await`."""

    wake = _blocking(Admin.wake)
    settings = _blocking(Admin.settings)
    variables = _blocking(Admin.variables)
    examine = _blocking(Admin.examine)
    skills_prompt = _blocking(Admin.skills_prompt)
    drift = _blocking(Admin.drift)
    verdicts = _blocking(Admin.verdicts)
    releases = _blocking(Admin.releases)
    revoke_release = _blocking(Admin.revoke_release)

    def lock(self, *, write: bool = True, user: "SyncUser | None" = None) -> LockReport:
        """See `Admin.lock`."""
        inner = user.inner if user else None
        report: LockReport = self._thread.run(lambda: self.inner.lock(write=write, user=inner))
        return report


def _takes_arguments_of(
    _: Callable[P, Any],
) -> Callable[[Callable[..., None]], Callable[Concatenate[Any, P], None]]:
    return lambda initializer: initializer


class _SyncToolbox(_Blocking[B]):
    """What `SyncHost` and `SyncUser` have in common."""

    tools = _blocking(Toolbox.tools)
    tool = _blocking(Toolbox.tool)
    skills = _blocking(Toolbox.skills)
    commands = _blocking(Toolbox.commands)
    agents = _blocking(Toolbox.agents)
    call = _blocking(Toolbox.call)
    check = _blocking(Toolbox.check)
    search = _blocking(Toolbox.search)
    status = _blocking(Toolbox.status)
    extensions = _blocking(Toolbox.extensions)
    approvals = _blocking(Toolbox.approvals)
    revoke = _blocking(Toolbox.revoke)

    @property
    def approver(self) -> Approver | None:
        return self.inner.approver

    @approver.setter
    def approver(self, approver: Approver | None) -> None:
        self.inner.approver = approver

    def conversation(self, **options: Any) -> SyncConversation:
        """A new conversation, or the one that `state` was saved from."""
        inner = self._thread.run(lambda: self.inner.conversation(**options))
        return SyncConversation(inner, self._thread)

    def server(self, name: str) -> SyncServer:
        """An MCP server's resources, prompts and login."""
        return SyncServer(self._thread.run(lambda: self.inner.server(name)), self._thread)


class SyncUser(_SyncToolbox[User]):
    """A `User` without `await`."""

    diagnostics = _blocking(User.diagnostics)

    @property
    def id(self) -> str:
        return self.inner.id


class SyncHost(_SyncToolbox[Host]):
    """A `Host` without `await`, safe to call from any thread. Use it with `with`."""

    @_takes_arguments_of(Host)
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(Host(*args, **kwargs), _LoopThread())

    def __enter__(self) -> Self:
        self._thread.start()
        try:
            self._thread.run(self.inner.__aenter__)
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop every extension, and the loop's thread. Safe to repeat, and in a forked child."""
        if not self._thread.left_in_parent:
            try:
                self._thread.run(self.inner.close)
            finally:
                self._thread.stop()

    @property
    def config(self) -> Config:
        return self.inner.config

    @property
    def admin(self) -> SyncAdmin:
        return SyncAdmin(self.inner.admin, self._thread)

    @property
    def packages(self) -> "Packages":
        return self.inner.packages

    load = _blocking(Host.load)
    unload = _blocking(Host.unload)
    watch = _blocking(Host.watch)
    ready = _blocking(Host.ready)
    diagnostics = _blocking(Host.diagnostics)
    snapshot = _blocking(Host.snapshot)
    service = _blocking(Host.service)
    call_hook = _blocking(Host.call_hook)
    subscribe = _blocking(Host.subscribe)

    def reload(self, id: str | None = None) -> Any:
        """As `Host.reload`."""
        return self._thread.run(lambda: self.inner.reload(id))

    def for_user(self, id: str, **options: Any) -> SyncUser:
        """As `Host.for_user`."""
        return SyncUser(self._thread.run(lambda: self.inner.for_user(id, **options)), self._thread)
