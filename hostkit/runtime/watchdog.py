"""Ending a child's whole tree when the host dies, even if the host is killed."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from weakref import WeakSet

Watch = Callable[[int], None]

_host_pipes: WeakSet[IO[bytes]] = WeakSet()


def keep_from_forks(pipe: IO[bytes]) -> None:
    """Have a fork of the host let go of this pipe, whose closing tells a child to end."""
    if sys.platform != "win32":  # pragma: no branch
        _host_pipes.add(pipe)


if sys.platform == "win32":  # pragma: no cover
    import _winapi
    import ctypes

    import psutil

    _EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE = 9, 0x2000

    class _JobLimits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

        _fields_ = (
            ("time_limits", ctypes.c_int64 * 2),
            ("flags", ctypes.c_uint32),
            ("working_set", ctypes.c_size_t * 2),
            ("process_limit", ctypes.c_uint32),
            ("affinity", ctypes.c_size_t),
            ("classes", ctypes.c_uint32 * 2),
            ("io_counters", ctypes.c_uint64 * 6),
            ("memory", ctypes.c_size_t * 4),
        )

    @contextmanager
    def watchdog() -> Iterator[Watch]:
        """Yield a function that puts a suspended process in a job, and resumes it.

        Windows ends the job's processes when its handle closes, as it does when the host dies.
        """
        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        if not (handle := kernel.CreateJobObjectW(None, None)):
            raise ctypes.WinError(ctypes.get_last_error())
        job, limits = ctypes.c_void_p(handle), _JobLimits(flags=_KILL_ON_JOB_CLOSE)
        kernel.SetInformationJobObject(
            job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
        )

        def watch(pid: int) -> None:
            process = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, pid)
            kernel.AssignProcessToJobObject(job, ctypes.c_void_p(process))
            _winapi.CloseHandle(process)
            psutil.Process(pid).resume()

        try:
            yield watch
        finally:
            _winapi.CloseHandle(handle)

else:
    _SCRIPT = "read g || exit; read _; kill -s TERM -- -$g || exit; sleep 1; kill -s KILL -- -$g"

    @contextmanager
    def watchdog() -> Iterator[Watch]:
        """Yield a function that names a process group to a shell, which waits on its input.

        However the host dies, that input closes, and the shell ends the group.
        """
        shell = shutil.which("sh", path=os.defpath)
        if shell is None:  # pragma: no cover
            yield lambda group: None
            return
        with subprocess.Popen(
            [shell, "-c", _SCRIPT, "hostkit-watchdog"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            start_new_session=True,
        ) as process:
            pipe = process.stdin
            assert pipe
            keep_from_forks(pipe)

            def watch(group: int) -> None:
                pipe.write(b"%d\n" % group)

            try:
                yield watch
            finally:
                process.kill()

    def _release_pipes() -> None:
        # The numbers stay taken, so that the fork's copies of the objects close nothing else.
        if pipes := [pipe for pipe in _host_pipes if not pipe.closed]:
            with suppress(OSError), Path(os.devnull).open("r+b") as nothing:
                for pipe in pipes:
                    os.dup2(nothing.fileno(), pipe.fileno(), inheritable=False)

    os.register_at_fork(after_in_child=_release_pipes)
