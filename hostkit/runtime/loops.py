"""The one way from another thread to a host's event loop, and finishing work there."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

from hostkit.errors import ExtensionError
from hostkit.runtime.threads import Replay, reraise, work_until_done


def submit(loop: asyncio.AbstractEventLoop, function: Callable[[], Any]) -> Future[Replay[Any]]:
    """Have `loop` call a sync or async function. Pass the future to `result_of`."""
    work = _replayable(function)
    try:
        return asyncio.run_coroutine_threadsafe(work, loop)
    except RuntimeError:
        work.close()
        raise ExtensionError("the host's event loop has closed.") from None


def result_of(
    future: Future[Replay[Any]],
    patience: float | None = None,
    block: Callable[[Future[Any]], Any] = Future.result,
) -> Any:
    """Block until submitted work is done. Ctrl-C in the caller stops the work too."""
    try:
        if patience is not None and not wait([future], patience).done and future.cancel():
            raise ExtensionError(
                f"the event loop did not answer within {patience:g} s. "
                "Is it waiting for this thread?"
            )
        work_until_done(future)
        replay = block(future)
    finally:
        future.cancel()
    return replay()


async def run_on(loop: asyncio.AbstractEventLoop, function: Callable[[], Any]) -> Any:
    """Call a sync or async function on `loop`, from that loop or from any other."""
    if loop is not asyncio.get_running_loop():
        return (await asyncio.wrap_future(submit(loop, function)))()
    result = function()
    return await result if inspect.iscoroutine(result) else result


async def despite_cancellation(work: Callable[[], Awaitable[None]]) -> None:
    """Finish the work even if the caller is cancelled, and only then pass the cancellation on."""
    task = asyncio.create_task(_replayable(work))
    cancellation = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        raise cancellation
    task.result()()


async def outliving_caller(work: Callable[[], Awaitable[None]]) -> None:
    """Await work that goes on in the background if the caller is cancelled."""
    (await asyncio.shield(asyncio.create_task(_replayable(work))))()


async def _replayable(function: Callable[[], Any]) -> Replay[Any]:
    try:
        result = function()
        value = await result if inspect.iscoroutine(result) else result
    except (Exception, KeyboardInterrupt) as error:  # Ctrl-C, raised here, would end the loop.
        return partial(reraise, error)
    return lambda: value
