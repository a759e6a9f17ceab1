"""Generated tools, plugins, rules and skills, the same for every contender."""

ARGUMENTS = {"city": "Oslo", "days": 3, "units": "metric"}
ANSWER = "Oslo: 3 days, metric"

_EXTRAS = [
    "",
    ", verbose: bool = False",
    ", tags: list[str] | None = None",
    ", order: Literal['up', 'down', 'by_{n}'] = 'up', limit: float = 1.5",
]
_FUNCTION = '''
{kind} tool_{n}(city: str, days: int = 1, units: str = "metric"{extra}) -> str:
    """Get forecast number {n} for a city.

    Args:
        city: The name of the city.
        days: How many days to cover.
        units: Metric or imperial.
    """
    return f"{{city}}: {{days}} days, {{units}}"
'''


def source(numbers, kind="async def"):
    """A module with one typed, documented function for each number, listed in `TOOLS`."""
    bodies = [_FUNCTION.format(n=n, kind=kind, extra=_EXTRAS[n % 4].format(n=n)) for n in numbers]
    listed = ", ".join(f"tool_{n}" for n in numbers)
    return f"from typing import Literal\n{''.join(bodies)}\nTOOLS = [{listed}]\n"


def functions(count, kind="async def"):
    scope = {"__name__": __name__}
    exec(source(range(count), kind), scope)
    return scope["TOOLS"]


def plugins(count, tools):
    def activate(self, api):
        api.register_tools(tools)

    return [type("Plugin", (), {"name": f"p{n}", "activate": activate}) for n in range(count)]


def rules(count):
    """A mix of names, globs and conditions; one allows `tool_0`."""
    third = count // 3
    return {
        "allow": ["tool_0", *(f"mcp__server{n}__read_*" for n in range(count - 2 * third - 1))],
        "ask": [f"plugin{n}__push" for n in range(third)],
        "deny": [{"tool": f"shell{n}", "when": {"path": {"glob": "*.key"}}} for n in range(third)],
    }


def write_skills(folder, count):
    for n in range(count):
        (folder / f"skill-{n}").mkdir(parents=True)
        text = f"---\nname: skill-{n}\ndescription: Write report {n}.\n---\nSteps.\n"
        (folder / f"skill-{n}" / "SKILL.md").write_text(text)
    return str(folder)
