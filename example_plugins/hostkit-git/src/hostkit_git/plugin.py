"""The plugin: its settings and its tools."""

from pathlib import Path
from typing import Annotated

import attrs
from msgspec import Meta

from hostkit import PluginApi, ToolError, tool
from hostkit_git.repository import Repository

# A model's text never becomes an option: it follows `--` or `--name=`, or it has this type,
# which the host enforces before the tool runs.
Revision = Annotated[str, Meta(pattern="^[^-]")]


@attrs.frozen
class Settings:
    repository: Path = Path()


class Git:
    name = "git"
    version = "0.1.0"
    description = "Read, commit to and push a git repository."

    def activate(self, api: PluginApi) -> None:
        self.git = Repository(api.get_config(Settings).repository.absolute())
        api.register_tools([self.status, self.log, self.diff, self.commit, self.push])

    @tool(read_only=True)
    async def status(self) -> str:
        """Show the current branch and the staged, modified and untracked files."""
        return await self.git.run("status", "--porcelain", "--branch")

    @tool(read_only=True)
    async def log(
        self,
        revision: Revision | None = None,
        paths: tuple[str, ...] = (),
        limit: Annotated[int, Meta(ge=1, le=1000)] = 10,
    ) -> str:
        """List commits, newest first, with their hash, date, author and subject.

        Args:
            revision: A branch, tag, commit or range such as main..topic. The default is HEAD.
            paths: List only commits that touch these, given from the repository's root.
            limit: The most commits to list.
        """
        options = [f"--max-count={limit}", "--format=%h %as %an: %s", "--no-show-signature"]
        # HEAD is missing until the first commit.
        revisions = [revision] if revision else ["--ignore-missing", "HEAD"]
        return await self.git.run("log", *options, *revisions, "--", *paths) or "No commits."

    @tool(read_only=True)
    async def diff(
        self, revision: Revision | None = None, paths: tuple[str, ...] = (), staged: bool = False
    ) -> str:
        """Show changes as a patch; by default, those not yet staged.

        Args:
            revision: Compare with this commit, or show a range such as main..topic.
            paths: Show only these, given from the repository's root.
            staged: Show what the next commit would hold.
        """
        # Given two paths, one of them outside the repository, git would compare those files.
        if any(Path(path).is_absolute() or ".." in Path(path).parts for path in paths):
            raise ToolError('Give paths from the repository\'s root, without "..".')
        options = ["--no-color", "--no-ext-diff", *(["--staged"] if staged else [])]
        revisions = [revision] if revision else []
        return await self.git.run("diff", *options, *revisions, "--", *paths) or "No changes."

    async def commit(self, message: str, paths: tuple[str, ...] = ()) -> str:
        """Record a commit on the current branch.

        Args:
            message: The commit message.
            paths: Stage and commit only these. By default, commit what is already staged.
        """
        # `commit` stages tracked files itself, and `add` would refuse the old name of a moved one.
        untracked = ("ls-files", "--others", "--exclude-standard", "--")
        if new := [path for path in paths if await self.git.run(*untracked, path)]:
            await self.git.run("add", "--", *new)
        return await self.git.run("commit", f"--message={message}", "--", *paths)

    @tool(destructive=True)
    async def push(self, remote: str = "origin") -> str:
        """Push the current branch to the branch of the same name on a remote, without force.

        Args:
            remote: The name of one of the repository's remotes.
        """
        # git would also take a URL here, and send the repository wherever the model says.
        remotes = (await self.git.run("remote")).splitlines()
        if remote not in remotes:
            raise ToolError(
                f'No remote is named "{remote}". Known: {", ".join(remotes) or "none"}.'
            )
        return await self.git.run("push", "--porcelain", "--", remote, "HEAD")
