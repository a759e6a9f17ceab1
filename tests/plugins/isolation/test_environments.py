import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import hostkit
from tests.support import Site, states

READS_THE_LIBRARY = """
    import library
    def activate(api):
        api.register_tools([version_in_use])
    def version_in_use():
        return library.VERSION
"""


def environment(folder, *, with_hostkit=True):
    """A real virtual environment. It borrows hostkit and its dependencies from this one."""
    venv.create(folder, symlinks=sys.platform != "win32")
    paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
    site = Site(Path(paths["purelib"]))
    if with_hostkit:
        site.write(
            "host.pth", f"{Path(hostkit.__file__).parents[1]}\n{sysconfig.get_path('purelib')}"
        )
    return site, str(Path(paths["scripts"], "python.exe" if sys.platform == "win32" else "python"))


async def test_plugins_that_need_conflicting_versions_answer_from_one_host(site, tmp_path):
    tables = {}
    for name in ("one", "two"):
        other, python = environment(tmp_path / name)
        other.write("library.py", f"VERSION = {name!r}")
        other.add(name, READS_THE_LIBRARY)
        tables[name] = {"python": python, "start": "lazy"}
    async with site.host({"plugins": tables}) as host:
        for name in tables:
            assert (await host.call(f"{name}__version_in_use")).text == name
        assert host.snapshot("one")["plugin"]["version"] == "1.2"
    async with site.host({"plugins": tables}) as host:
        assert states(host) == {"one": "idle", "two": "idle"}


@pytest.mark.parametrize(
    ("source", "found"),
    [
        (None, "no hostkit"),
        ("__version__ = '9.9'", "hostkit 9.9"),
        (f"__version__ = {hostkit.__version__!r}", "built without isolation"),
    ],
)
async def test_another_hostkit_is_refused_with_both_versions(site, tmp_path, source, found):
    other, python = environment(tmp_path / "other", with_hostkit=False)
    if source:
        other.write("hostkit/__init__.py", source)
    async with site.host({"plugins": {"a": {"python": python}}}) as host:
        assert (
            f"{found}, and the host has hostkit {hostkit.__version__}" in host.status()["a"].reason
        )


async def test_a_plugin_that_the_other_environment_lacks_is_named(site, tmp_path):
    other, python = environment(tmp_path / "other")
    other.add("ocr", "")
    async with site.host({"plugins": {"orc": {"python": python}}}) as host:
        assert f'"orc" is not installed for {python}' in host.status()["orc"].reason


async def test_an_instance_runs_in_the_environment_of_its_plugin(site, tmp_path):
    other, python = environment(tmp_path / "other")
    other.write("library.py", "VERSION = 'theirs'")
    other.add("one", READS_THE_LIBRARY)
    async with site.host({"plugins": {"one": {"python": python}, "two": {"use": "one"}}}) as host:
        assert (await host.call("two__version_in_use")).text == "theirs"
