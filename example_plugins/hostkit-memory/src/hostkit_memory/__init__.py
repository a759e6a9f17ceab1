"""A hostkit plugin that remembers facts, and adds the relevant ones to a prompt."""

import re
import sqlite3
from contextlib import closing

from hostkit import Conversation, PluginApi, ToolError, hookimpl

MOST_FACTS_ADDED = 5
COMMON = "a an and are at be can do for have i in is it me my of on that the to what with you"


def words(text: str) -> set[str]:
    """The words that say what a text is about. Each Chinese character counts as one."""
    found = re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+", text.casefold())
    return {word.removesuffix("s") for word in set(found) - set(COMMON.split())} - {""}


class Memory:
    name = "memory"
    description = "Remember facts, and add the relevant ones to a prompt."

    def activate(self, api: PluginApi) -> None:
        self.path = api.data_dir / "facts.sqlite3"
        self.sql("CREATE TABLE IF NOT EXISTS facts (user TEXT, fact TEXT, UNIQUE (user, fact))")
        api.register_commands([self.remember, self.forget])

    def remember(self, arguments: str, conversation: Conversation) -> str:
        """Remember a fact in later conversations."""
        if not words(arguments):
            raise ToolError("Say what to remember, as in: /remember My cat is called Miso.")
        self.sql("INSERT OR REPLACE INTO facts VALUES (?, ?)", conversation.user, arguments.strip())
        return f"This is now saved in your memory. Confirm it briefly: {arguments.strip()}"

    def forget(self, arguments: str, conversation: Conversation) -> str:
        """Forget the facts that have all of these words."""
        wanted = words(arguments)
        facts = [fact for fact in self.facts(conversation.user) if wanted <= words(fact)]
        if not wanted or not facts:
            raise ToolError("No fact has all of those words. Give some, as in: /forget cat")
        for fact in facts:
            self.sql("DELETE FROM facts WHERE user IS ? AND fact = ?", conversation.user, fact)
        return f"I removed {len(facts)} of the facts in your memory. Confirm it briefly."

    @hookimpl
    def before_prompt(self, prompt: str, conversation: Conversation) -> str | None:
        wanted = words(prompt)
        facts = [fact for fact in self.facts(conversation.user) if fact not in prompt]
        shared = {fact: len(words(fact) & wanted) for fact in facts}
        best = sorted(shared, key=shared.__getitem__, reverse=True)[:MOST_FACTS_ADDED]
        lines = [f"- {fact}" for fact in best if shared[fact]]
        return "\n".join(["The user asked you to remember:", *lines]) if lines else None

    def facts(self, user: str | None) -> list[str]:
        rows = self.sql("SELECT DISTINCT fact FROM facts WHERE user IS ? ORDER BY rowid DESC", user)
        return [fact for (fact,) in rows]

    def sql(self, statement: str, *values: str | None) -> list[tuple[str]]:
        # A connection for each statement suits any thread, and several processes.
        with closing(sqlite3.connect(self.path, isolation_level=None)) as database:
            return database.execute(statement, values).fetchall()
