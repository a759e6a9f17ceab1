"""The host without `await`: its event loop runs in a thread of its own."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from hostkit.config.config import Config
from hostkit.config.conversation import Style
from hostkit.conversation.conversation import Conversation
from hostkit.errors import ExtensionError
from hostkit.host import Host
from hostkit.mcp.handle import Server

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")


class _LoopThread:
    """Runs functions on one event loop, for callers on any other thread."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._done = asyncio.Event()
        self._started = threading.Event()
        self._accepting = threading.Lock()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve()), name="hostkit loop", daemon=True
        )

    def start(self) -> None:
        if self._started.is_set():
            raise ExtensionError("this host has been opened already. Make a new one.")
        self._thread.start()
        self._started.wait()

    def stop(self) -> None:
        with self._accepting:
            loop, self._loop = self._loop, None
        if loop:
            loop.call_soon_threadsafe(self._done.set)
            self._thread.join()

    def run(self, function: Callable[[], Any]) -> Any:
        if threading.current_thread() is self._thread:
            raise ExtensionError("a SyncHost cannot be used from async code that it runs.")
        with self._accepting:
            loop = self._loop
            future = asyncio.run_coroutine_threadsafe(_call(function), loop) if loop else None
        if future is None:
            # A host that is not open only answers from memory, which needs no loop of ours.
            result = function()
            return asyncio.run(result) if inspect.iscoroutine(result) else result
        try:
            result, interrupt = future.result()
        finally:
            future.cancel()  # Ctrl-C in the caller stops the work too.
        if interrupt:
            raise interrupt
        return result

    async def _serve(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._started.set()
        await self._done.wait()


async def _call(function: Callable[[], Any]) -> tuple[Any, KeyboardInterrupt | None]:
    try:
        result = function()
        return await result if inspect.iscoroutine(result) else result, None
    except KeyboardInterrupt as interrupt:  # Raised here, it would end the loop.
        return None, interrupt


class _Blocking(Generic[T]):
    """`inner` is the async object, which only code on the host's loop may use."""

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
        return self._thread.run(lambda: method(self.inner, *args, **kwargs))

    return blocking


class SyncConversation(_Blocking[Conversation]):
    """A `Conversation` without `await`."""

    knows = _blocking(Conversation.knows)
    is_read_only = _blocking(Conversation.is_read_only)
    menu = _blocking(Conversation.menu)
    instructions = _blocking(Conversation.instructions)
    call = _blocking(Conversation.call)
    run = _blocking(Conversation.run)
    state = _blocking(Conversation.state)
    tools = _blocking(Conversation.tools)
    use_skill = _blocking(Conversation.use_skill)
    diagnostics = _blocking(Conversation.diagnostics)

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
    logout = _blocking(Server.logout)

    @property
    def needs_login(self) -> bool:
        return self.inner.needs_login


def _takes_arguments_of(
    _: Callable[P, Any],
) -> Callable[[Callable[..., None]], Callable[Concatenate[Any, P], None]]:
    return lambda initializer: initializer


class SyncHost(_Blocking[Host]):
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
        """Stop every extension, and the loop's thread. Safe to repeat."""
        try:
            self._thread.run(self.inner.close)
        finally:
            self._thread.stop()

    @property
    def config(self) -> Config:
        return self.inner.config

    tools = _blocking(Host.tools)
    skills = _blocking(Host.skills)
    call = _blocking(Host.call)
    check = _blocking(Host.check)
    search = _blocking(Host.search)
    load = _blocking(Host.load)
    unload = _blocking(Host.unload)
    reload = _blocking(Host.reload)
    watch = _blocking(Host.watch)
    ready = _blocking(Host.ready)
    status = _blocking(Host.status)
    diagnostics = _blocking(Host.diagnostics)
    snapshot = _blocking(Host.snapshot)
    service = _blocking(Host.service)
    call_hook = _blocking(Host.call_hook)
    subscribe = _blocking(Host.subscribe)

    def conversation(self, **options: Any) -> SyncConversation:
        """As `Host.conversation`."""
        inner = self._thread.run(lambda: self.inner.conversation(**options))
        return SyncConversation(inner, self._thread)

    def server(self, name: str) -> SyncServer:
        """As `Host.server`."""
        return SyncServer(self._thread.run(lambda: self.inner.server(name)), self._thread)
