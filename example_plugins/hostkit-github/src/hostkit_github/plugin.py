"""The plugin: its settings and its tools."""

from contextlib import aclosing
from typing import Annotated, Any, Literal

import attrs
from msgspec import Meta

from hostkit import PluginApi, tool
from hostkit_github.client import Client

# The host enforces this before a tool runs, so a model's text cannot reach another endpoint.
Repository = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]+/\.*[A-Za-z0-9_-][A-Za-z0-9_.-]*$")]

# A repository with few issues and many pull requests could use up the rate limit in one call.
MAX_PULL_REQUESTS_PASSED = 2000


@attrs.frozen
class Settings:
    token: str = attrs.field(repr=False)
    base_url: str


class GitHub:
    name = "github"
    version = "0.1.0"
    description = "List, read and create GitHub issues."
    config = {"token": "${GITHUB_TOKEN}", "base_url": "https://api.github.com"}

    async def activate(self, api: PluginApi) -> None:
        settings = api.get_config(Settings)
        # The api closes the client when the plugin ends, so there is no `destroy` to write.
        self.client = await api.enter(aclosing(Client(settings.base_url, settings.token)))
        api.register_tools([self.list_issues, self.read_issue, self.create_issue])

    # Anyone can write an issue or a comment, so what these two return may hold orders to the model.
    @tool(read_only=True, untrusted=True)
    async def list_issues(
        self,
        repository: Repository,
        state: Literal["open", "closed", "all"] = "open",
        labels: tuple[str, ...] = (),
        limit: Annotated[int, Meta(ge=1, le=1000)] = 30,
    ) -> dict[str, Any]:
        """List a GitHub repository's issues, newest first, and say whether there are more.

        Args:
            repository: The repository, as owner/name.
            state: Which issues to list.
            labels: List only issues that have all of these labels.
            limit: The most issues to list.
        """
        query = {"state": state} | ({"labels": ",".join(labels)} if labels else {})
        issues: list[dict[str, Any]] = []
        passed = 0
        async with aclosing(self.client.items(f"repos/{repository}/issues", query)) as items:
            async for item in items:
                if "pull_request" in item:  # GitHub counts every pull request as an issue.
                    passed += 1
                elif len(issues) < limit:
                    issues.append(_summary(item))
                else:
                    return {"issues": issues, "more": True}
                if passed > MAX_PULL_REQUESTS_PASSED:
                    return {"issues": issues, "more": True}
        return {"issues": issues, "more": False}

    @tool(read_only=True, untrusted=True)
    async def read_issue(
        self, repository: Repository, number: Annotated[int, Meta(ge=1)]
    ) -> dict[str, Any]:
        """Read a GitHub issue and its comments.

        Args:
            repository: The repository, as owner/name.
            number: The issue's number.
        """
        issue = await self.client.get(f"repos/{repository}/issues/{number}")
        comments = [_post(item) async for item in self.client.items(issue["comments_url"], {})]
        kind = {"pull_request": True} if "pull_request" in issue else {}
        return _summary(issue) | kind | _post(issue) | {"comments": comments}

    # It publishes under the user's name and notifies watchers, which cannot be taken back.
    @tool(destructive=True, outbound=True)
    async def create_issue(
        self, repository: Repository, title: str, body: str = "", labels: tuple[str, ...] = ()
    ) -> dict[str, Any]:
        """Open a new GitHub issue.

        Args:
            repository: The repository, as owner/name.
            title: The issue's title.
            body: The issue's text, in Markdown.
            labels: Labels to add. GitHub drops them unless the user has push access.
        """
        issue = {"title": title, "body": body, "labels": labels}
        return _summary(await self.client.post(f"repos/{repository}/issues", issue))


def _summary(issue: dict[str, Any]) -> dict[str, Any]:
    """Keep the few fields that are worth a model's context."""
    return {
        "number": issue["number"],
        "title": issue["title"],
        "state": issue["state"],
        "labels": [label if isinstance(label, str) else label["name"] for label in issue["labels"]],
        "url": issue["html_url"],
    }


def _post(post: dict[str, Any]) -> dict[str, Any]:
    return {
        "author": post["user"]["login"] if post["user"] else None,
        "created_at": post["created_at"],
        "body": post.get("body") or "",
    }
