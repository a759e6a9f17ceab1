"""What libraries do to a process (threads, forks, files, loggers) works in an isolated one too."""

import gzip
import logging
import os
import sys

import pytest

from tests.plugins.isolation.test_faults import isolated
from tests.support import answering

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork or RLIMIT_DATA")

WRITES = """
    import atexit, gzip, multiprocessing, pathlib, threading
    from concurrent.futures import ProcessPoolExecutor
    kept = []

    def activate(api):
        api.register_tools([write, start_pool, start_thread])

    def write(folder: str):
        atexit.register(pathlib.Path(folder, "exited").touch)
        kept.append(gzip.open(f"{folder}/notes.gz", "wt"))
        kept[-1].write("milk")

    def start_pool():
        kept.append(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        return kept[-1].submit(abs, -1).result()

    def start_thread():
        threading.Thread(target=threading.Event().wait, daemon=False).start()
"""
LOGS = """
    import logging, os

    def activate(api):
        global host
        host = api
        api.register_tools([complain, fork])

    def complain():
        logging.getLogger("library").error("no route to %s", "db")
        print("half a line", end="")

    async def fork():
        if (pid := os.fork()) == 0:
            try:
                host.log("from a fork")
                host.register_tools([os.getcwd])
            except Exception as error:
                print(error)
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
"""


async def test_the_process_ends_as_a_script_does_with_its_files_flushed(site, tmp_path):
    async with isolated(site, WRITES) as host:
        await host.call("a__write", {"folder": str(tmp_path)})
        assert (await host.call("a__start_pool")).text == "1"
    assert (tmp_path / "exited").exists()
    assert gzip.decompress((tmp_path / "notes.gz").read_bytes()) == b"milk"


async def test_a_thread_that_never_ends_does_not_keep_exit_handlers_from_running(site, tmp_path):
    async with isolated(site, WRITES) as host:
        await host.call("a__write", {"folder": str(tmp_path)})
        assert (await host.call("a__start_thread")).ok
    assert (tmp_path / "exited").exists()


async def logged_by(site, caplog, name):
    with caplog.at_level(logging.DEBUG, "hostkit.plugins.a"):
        async with isolated(site, LOGS) as host:
            assert (await host.call(name)).ok
    return {one.getMessage(): one.levelname for one in caplog.records}


async def test_a_librarys_error_keeps_its_level_and_an_unfinished_line_is_logged(site, caplog):
    logged = await logged_by(site, caplog, "a__complain")
    assert logged["[a] library: no route to db"] == "ERROR"
    assert logged["[a] half a line"] == "DEBUG"


@linux_only
async def test_a_plugins_own_fork_stays_off_the_pipes_to_the_host(site, caplog):
    logged = await logged_by(site, caplog, "a__fork")
    assert logged["[a] from a fork"] == "DEBUG"
    assert any("cannot reach the host" in one for one in logged)


async def test_the_variables_of_native_libraries_are_inherited(site, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    source = answering("").replace("''", "__import__('os').environ['OMP_NUM_THREADS']")
    async with isolated(site, source) as host:
        assert (await host.call("a__answer")).text == "3"


@linux_only
async def test_a_memory_limit_leaves_room_for_a_thread_pools_untouched_buffers(site):
    megabytes = 1200 + 100 * len(os.sched_getaffinity(0))
    source = f"""
        import mmap
        buffers = [mmap.mmap(-1, 2**20, mmap.MAP_PRIVATE) for _ in range({megabytes})]
        def activate(api): ...
    """
    async with isolated(site, source, memory_limit_mb=120) as host:
        assert host.status()["a"].state == "active"
