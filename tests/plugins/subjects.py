"""Plugins that the tests run both in the host's process and in one of their own."""

import asyncio
import contextlib
import dataclasses
import datetime
import sqlite3
import sys
import time
from pathlib import Path

from hostkit import Decision, ImageBlock, ToolContext, ToolError, ToolResult, hookimpl, tool


@dataclasses.dataclass
class Settings:
    size: int
    folder: Path
    token: str


class Kit:
    name = "kit"
    version = "2"
    description = "A bit of everything."
    config = {"size": "${KIT_SIZE:-1}", "folder": Path("files"), "token": "${KIT_TOKEN:-none}"}

    async def activate(self, api):
        self.api = api
        print("noise")
        api.register_tools([self.settings, self.weekday, self.photo, self.wipe, self.fail])
        api.register_tools([self.log, self.work, self.relay, self.survey, self.grow, self.nap])
        api.register_commands([self.review])
        api.register_instructions("Be brief.")
        api.register_instructions("Be kind.")
        if skills := api.get_config().get("skills"):
            api.register_skills(skills)

    def settings(self) -> dict:
        """The settings."""
        built = self.api.get_config(Settings)
        is_path = isinstance(self.api.get_config()["folder"], Path)
        return {"built": built, "is_path": is_path, "data_dir": self.api.data_dir}

    @tool(read_only=True)
    async def weekday(self, day: datetime.date) -> str:
        """Name a date's day."""
        print("noise\n[1, null, 2]")
        return f"{day:%A}"

    def photo(self):
        return ["A cat.", ImageBlock(b"hi", "image/png")]

    @tool(destructive=True)
    def wipe(self): ...

    async def fail(self, how: str):
        if how == "exit":
            sys.exit(3)
        raise ToolError("Later.", retry_after=2) if how == "politely" else KeyError(how)

    def log(self, text: str):
        self.api.add_secret("0123456789abcdefgh")
        self.api.log.warning("got %s", text)
        return text

    def work(self, ctx: ToolContext):
        ctx.progress(1, 2, "half")
        return [ctx.context, ctx.user, ctx.cancelled]

    async def relay(self, name: str, ctx: ToolContext):
        return (await ctx.call(name)).text

    def survey(self, ctx: ToolContext):
        return ctx.ask("Which?", {"properties": {"size": {"type": "integer"}}})

    async def grow(self, more: bool):
        def extra():
            return "extra"

        if more:
            self.undo = self.api.register_tools([extra])
        else:
            self.undo()

    @tool(timeout=0.2)
    async def nap(self):
        await asyncio.sleep(60)

    def review(self, arguments):
        """Review a file."""
        return f"Review {arguments}."


class Checker:
    name = "checker"

    def activate(self, api):
        pass

    @hookimpl
    def before_call(self, call):
        call.arguments["text"] = call.arguments["text"].strip()

    @hookimpl(specname="classify_call")
    async def judge(self, call):
        if call.arguments["text"] == "crash":
            raise RuntimeError("no luck")
        if call.arguments["text"] == "bad":
            return Decision("deny", f"{call.name} of {call.tool.source} for {call.context}")
        return None

    @hookimpl
    def after_call(self, result):
        return ToolResult.of(result.text.upper())

    @hookimpl
    def screen_text(self, text):
        return "it is rude" if "rude" in text else None


class Ledger:
    """A blocking plugin, which notes its clean-up in a file."""

    name = "ledger"
    config = {"fail": False}

    def activate(self, api):
        self.journal = api.enter(Path(api.get_config()["journal"]).open("a"))  # noqa: SIM115
        self.db = api.enter(contextlib.closing(sqlite3.connect(":memory:")))
        api.on_destroy(lambda: self.journal.write(f"callback{self.one()} "))
        api.register_tools([self.one, self.two, self.patient, self.slow])
        if api.get_config()["fail"]:
            raise RuntimeError("no luck")

    def destroy(self):
        self.journal.write("destroy ")
        raise RuntimeError("untidy")

    def one(self):
        return self.db.execute("SELECT 1").fetchone()[0]

    def two(self, ctx: ToolContext):
        return 2 * ctx.call("ledger__one").structured

    def slow(self):
        time.sleep(0.4)

    @tool(timeout=0.3)
    def patient(self, ctx: ToolContext):
        while not ctx.cancelled:
            time.sleep(0.01)
        self.journal.write("cancelled ")
        self.journal.flush()


class Audit:
    """Its hook and its tools share one sqlite connection."""

    name = "audit"
    thread_safe = False

    def activate(self, api):
        self.db = api.enter(contextlib.closing(sqlite3.connect(":memory:")))
        self.db.execute("CREATE TABLE calls (name)")
        api.register_tools([self.calls, self.relay])

    @hookimpl
    def before_call(self, call):
        self.db.execute("INSERT INTO calls VALUES (?)", [call.name])

    def calls(self):
        return [name for (name,) in self.db.execute("SELECT name FROM calls")]

    def relay(self, ctx: ToolContext):
        return ctx.call("echo", {"text": "hi"}).text


class Forgetful:
    name = "forgetful"

    def activate(self, api):
        api.register_tools([self.kept])

    def before_prompt(self, prompt): ...

    @tool
    def kept(self): ...

    @tool(read_only=True)
    def dropped(self): ...


class Misspelt:
    name = "misspelt"

    def activate(self, api): ...

    @hookimpl
    def after_call(self, outcome): ...


@dataclasses.dataclass
class Limits:
    owner: str
    big: int = 100
    folder: Path = Path("out")
    tags: list[str] = dataclasses.field(default_factory=lambda: ["${a}"])


class Limited:
    name = "limited"

    def activate(self, api):
        api.get_config(Limits)
