"""What `hostkit --help` says. It imports nothing, so that help comes at once."""

# Words that people try as commands, each with the real command to suggest.
MEANT = {
    **dict.fromkeys(
        ("plugins", "plugin", "extensions", "servers", "packages", "list", "ls", "mcp"), "status"
    ),
    **dict.fromkeys(("run", "exec", "invoke"), "call"),
    "add": "install",
    **dict.fromkeys(("remove", "rm"), "uninstall"),
    **dict.fromkeys(("init", "create"), "new"),
    "prompts": "commands",
}

# Section, then command: its module, and its line in the help.
SECTIONS = {
    "Use": {
        "call": ("call", "Call a tool."),
        "tools": ("listings", "List every callable tool, or describe one."),
        "skills": ("listings", "List the skills that a model is told of, or show one."),
        "commands": ("listings", "List what a user can start with /name, or preview one."),
        "search": ("listings", "Search for tools, as a model would."),
        "serve": ("serve", "Offer every tool and skill as an MCP server."),
    },
    "Look into": {
        "status": ("listings", "Show the state of each extension."),
        "doctor": ("doctor", "Find what is wrong, and what each source costs."),
        "config": ("settings", "Show an extension's settings, and their origins."),
        "env": ("settings", "Print an .env.example for what is installed."),
        "snapshot": ("snapshot", "Print an inventory, or check one for drift."),
    },
    "Permit": {
        "trust": ("trust", "Let this folder's hostkit.toml and .env be used."),
        "explain": ("permissions", "Show the decision for a call, and its rule."),
        "approvals": ("permissions", "List or revoke remembered approvals."),
        "lock": ("pinning", "Pin the definitions of MCP tools."),
        "release": ("pinning", "Let a withheld tool or skill through."),
        "login": ("login", "Sign in to an MCP server."),
        "logout": ("login", "Forget an MCP server's tokens."),
    },
    "Make and install": {
        "new": ("new", "Start a plugin, a skill or a package."),
        "validate": ("packages", "Check a package, a skill or a plugin's project."),
        "install": ("packages", "Install a package from a folder or git."),
        "update": ("packages", "Update an installed package."),
        "uninstall": ("packages", "Remove an installed package."),
        "completion": ("completion", "Print the script that completes in a shell."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}

# Every command takes these. Each has the name of its value, if it has one, and its help.
SHARED_OPTIONS = {
    "--config": ("FILE", "Use this in place of ./hostkit.toml."),
    "--env-file": ("FILE", "Use this in place of ./.env. Repeatable."),
    "--host-name": ("NAME", "Use the stored state of this host."),
    "--debug": ("", "Show logs and tracebacks."),
}


def overview() -> str:
    lines = [
        "Usage: hostkit [OPTIONS] COMMAND [ARGS]...",
        "",
        "  Plugins, MCP servers and skills in one registry.",
    ]
    for title, section in SECTIONS.items():
        lines += ["", f"{title}:", *(f"  {name:12}{line}" for name, (_, line) in section.items())]
    options = {f"{name} {value}": line for name, (value, line) in SHARED_OPTIONS.items()}
    options |= {"--version": "Show the version.", "-h, --help": "Show this, or a command's help."}
    lines += ["", "Options:", *(f"  {name:18}{line}" for name, line in options.items())]
    return "\n".join(lines)
