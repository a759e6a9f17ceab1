import asyncio
import sys
import textwrap

from hostkit import Host


def host_of(*tools, config=None, **options):
    return Host(config, tools=tools, **{"discover": False, **options})


def plugin(name, activate=None, **members):
    """A plugin class. `activate` and the members are plain functions, without `self`."""
    members["activate"] = activate or (lambda api: None)
    static = {k: staticmethod(v) if callable(v) else v for k, v in members.items()}
    return type(name, (), {"name": name, **static})


async def echo(text: str = "") -> str:
    """Return the text."""
    return text


def offer_echo(api):
    api.register_tools([echo])


def logged(name, events, **members):
    def activate(api):
        offer_echo(api)
        events.append(f"+{name}")

    return plugin(name, activate, destroy=lambda: events.append(f"-{name}"), **members)


async def raises():
    raise RuntimeError("no luck")


async def exits():
    sys.exit(2)


async def hangs():
    await asyncio.Event().wait()


def names(host):
    return sorted(tool.name for tool in host.tools())


def messages(host):
    return "\n".join(found.message for found in host.diagnostics())


def states(host):
    return {id: status.state for id, status in host.status().items()}


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


class Site:
    """A folder on `sys.path` that holds distributions, laid out as pip lays them out."""

    group = "hostkit.test_plugins"

    def __init__(self, folder):
        self.folder = folder

    def write(self, path, source):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(source), encoding="utf-8")

    def install(self, distribution, **entry_points):
        info = f"{distribution.replace('-', '_')}-1.2.dist-info"
        self.write(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 1.2\n"
        )
        lines = "".join(f"{name} = {target}\n" for name, target in entry_points.items())
        self.write(f"{info}/entry_points.txt", f"[{self.group}]\n{lines}")

    def add(self, name, source):
        self.write(f"site_{name}.py", source)
        self.install(f"dist-{name}", **{name: f"site_{name}"})

    def host(self, config=None, **options):
        return Host(config, discover=self.group, **options)


def answering(text):
    return f"""
        def activate(api):
            api.register_tools([answer])
        def answer():
            return {text!r}
    """
