"""The `[packages.<name>]` tables of a host's config."""

from attrs import field, frozen


@frozen
class PackageServerSettings:
    """What the user adds to one of a package's MCP servers. These override the package's own."""

    enabled: bool = True
    env: dict[str, str] = field(factory=dict, repr=False)
    headers: dict[str, str] = field(factory=dict, repr=False)


@frozen
class PackageSettings:
    """One package. Without `path`, the table adjusts the installed package of that name."""

    path: str | None = None
    enabled: bool = True
    required: bool = False
    grant: list[str] = field(factory=list)
    mcp: dict[str, PackageServerSettings] = field(factory=dict)
