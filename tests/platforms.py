"""What Windows, or Wine in its place, cannot do. A test that needs it is skipped."""

import ctypes
import os
import re
import shutil
import socket
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

WINDOWS = os.name == "nt"
WINE = WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")

windows_only = pytest.mark.skipif(not WINDOWS, reason="needs Windows")
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")


def not_on_windows(reason):
    return pytest.mark.skipif(WINDOWS, reason=reason)


def not_on_wine(reason):
    return pytest.mark.skipif(WINE, reason=reason)


needs_signals = not_on_windows("Windows cannot send SIGTERM or SIGINT to one process")


def listened_on(pid, port):
    """The IP addresses at which a process listens on this port."""
    if WINE:  # It does not say which process holds a socket.
        held = psutil.net_connections()
    else:
        # On Windows a virtual environment's python.exe only launches the real one.
        process = psutil.Process(pid)
        held = [each for one in (process, *process.children()) for each in one.net_connections()]
    return [each.laddr.ip for each in held if each.status == "LISTEN" and each.laddr.port == port]


def kill_descendants(pid):
    with suppress(psutil.NoSuchProcess):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                process.kill()


def enlarge(path, size):
    """Make a file huge without using the disk. `os.truncate` on Windows writes every byte."""
    if WINDOWS and not WINE:
        pytest.skip("Windows fills the gap in a file with real zeros")
    with path.open("r+b") as file:
        file.seek(size - 1)
        file.write(b"\0")


def _can_link():
    """Windows wants a privilege for a link. Wine reports success, and makes nothing."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            Path(folder, "link").symlink_to(folder)
        except OSError:
            return False
        return Path(folder, "link").is_symlink()


CAN_LINK = not WINDOWS or _can_link()


def link_or_skip(links, *used):
    """Make symbolic links, given as {link: target}.

    Where none can be made, the test is skipped only if one of the `used` texts names a link.
    """
    names = {name for text in used for name in re.split(r"[/\\]", str(text).lower())}
    for link, target in links.items():
        if CAN_LINK or link.name.lower() in names:
            link.symlink_to(target)


class _Unsupported(pytest.skip.Exception, Exception):
    """Skips a test. pytest, which tries to make links of its own, catches it as an `Exception`."""


def _skipping(reason):
    def make(*arguments, **options):
        raise _Unsupported(reason)

    return make


def skip_on_making_special_files():
    """Skip a test at the moment when it makes a kind of file that this system does not have."""
    if not CAN_LINK:
        os.symlink = _skipping("this system cannot make symbolic links")
    if WINDOWS:
        os.mkfifo = _skipping("Windows has no named pipes in folders")


def hide_socket_options_that_wine_refuses():
    """The Anthropic and Redis clients set these keep-alive options only if `socket` has them."""
    for name in ("TCP_KEEPCNT", "TCP_KEEPIDLE", "TCP_KEEPINTVL") if WINE else ():
        vars(socket).pop(name, None)
