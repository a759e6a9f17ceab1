"""The inside of a template: a Python process that has done its imports, and forks on request.

    host ── template ── monitor ── child
                     └─ monitor ── child

A request is four descriptors: the child's standard streams, and a socket on which its monitor
reports the child's process id and then its exit code. Only a parent can learn that code, and with
a monitor as their parent, children lose nothing when the template ends. `forks` is the host's side.
"""

import importlib
import os
import signal
import site
import socket
import sys
from contextlib import suppress
from pathlib import Path

# `python -X hostkit_template=<descriptor of the socket for requests>,<the host's process id>`
OPTION = "hostkit_template"


def fork_on_request() -> None:
    """Return in each child that the host asks for, or at once if this process is no template.

    Call it when the imports are done, and before there is a thread or an event loop.
    """
    if sys.platform != "linux" or OPTION not in sys._xoptions:
        return
    descriptor, host = map(int, sys._xoptions.pop(OPTION).split(","))
    if host != os.getppid():  # Behind a wrapper, as in a container, process ids may not be ours.
        os._exit(1)
    if len(list(Path("/proc/self/task").iterdir())) > 1:
        os._exit(1)  # A `sitecustomize` has started a thread, which a fork would lack.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The system then reaps the monitors.
    times = _times(paths := _installation())
    with socket.socket(fileno=descriptor) as requests:
        while (descriptors := socket.recv_fds(requests, 1, 4)[1]) and times == _times(paths):
            if os.fork() == 0:
                requests.close()
                _fork_and_monitor(*descriptors)
                return
            for one in descriptors:
                os.close(one)
    # The host sees the request that is left over fail, and starts a new template.
    for one in descriptors:
        os.close(one)
    with suppress(ChildProcessError):
        os.wait()  # With SIGCHLD ignored, this waits for every monitor.
    os._exit(0)


def _fork_and_monitor(stdin: int, stdout: int, stderr: int, report: int) -> None:
    """Return in the child. This process stays behind as its monitor."""
    if sys.platform != "linux":  # pragma: no cover
        raise NotImplementedError
    os.setsid()  # Ending the template's process group must not end this one.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, pipe in enumerate((stdin, stdout, stderr)):
        os.dup2(pipe, number)
        os.close(pipe)
    if (child := os.fork()) == 0:
        os.close(report)
        os.setsid()
        importlib.invalidate_caches()
        return
    try:
        os.closerange(0, 3)
        with suppress(OSError):
            os.write(report, b"%d" % child)
        os.write(report, b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    finally:
        os._exit(0)


def _installation() -> list[str]:
    """The files and folders whose change would make a new interpreter differ from this one."""
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    path_files = [str(file) for folder in folders for file in Path(folder).glob("*.pth")]
    modules = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    return [*folders, *path_files, *filter(None, modules)]


def _times(paths: list[str]) -> dict[str, int]:
    times = {}
    for path in paths:
        with suppress(OSError):
            times[path] = os.stat(path).st_mtime_ns  # noqa: PTH116 (pathlib is much slower)
    return times
