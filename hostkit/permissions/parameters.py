"""What a tool's schema and names say about its arguments, before any call is made."""

import re

from hostkit.tools.tool import Tool
from hostkit.tools.walk import BRANCHES, Json, descendants, parts, parts_at

# In a rule, the argument name that stands for all arguments.
ANY_STRING = "*"

_COMMAND = re.compile(r"(?:.*[_-])?(?:commands?|cmds?|script)(?:_?line)?")
_COMMAND_TOOL = re.compile(
    r"(?:^|[^a-z])(?:(?:ba|z|s)?sh|(?:power)?shell|terminal|command|cmd|exec|execute|eval|run|repl)"
    r"(?:$|[^a-z])"
)
_PATH_ARGUMENT = re.compile("path|file|dir|folder|cwd|source|src|dest|target", re.IGNORECASE)
# A schema with one of these leaves it to others to describe its value.
_DELEGATING = {"$ref", "items", "prefixItems", *BRANCHES}


def is_path_argument(name: str) -> bool:
    """Whether an argument's name says that it holds paths."""
    return bool(_PATH_ARGUMENT.search(name))


def command_arguments(tool: Tool) -> frozenset[str]:
    """The arguments that hold commands or code, going by their names and the tool's."""
    root, found = tool.input_schema, set()
    for part in parts(root, root):
        for name, schema in part.get("properties", {}).items():
            nested = (key for s in descendants(schema, root) for key in s.get("properties", ()))
            names = [*map(_snake_case, [name, *nested])]
            if names[0] in ("shell", "code", "args", "argv") or any(map(_COMMAND.fullmatch, names)):
                found.add(name)
    # With only `args`, the program is named in some other argument.
    if found <= {"args"} and _COMMAND_TOOL.search(_snake_case(tool.original_name or tool.name)):
        found.add(ANY_STRING)
    return frozenset(found)


def _snake_case(name: object) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name)).lower()


def schemas_of(root: Json, argument: str) -> list[Json] | None:
    """The schemas for the values that a rule's argument name, such as `a.b`, stands for.

    None if the tool lacks that argument, and an empty list if its schema does not say.
    """
    schemas = list(parts(root, root))
    while argument:
        is_whole_name = any(argument in schema.get("properties", ()) for schema in schemas)
        key, _, argument = (argument, "", "") if is_whole_name else argument.partition(".")
        inner = parts_at(schemas, key, root)
        if not inner:
            return [] if any(_may_hold(schema, key) for schema in schemas) else None
        schemas = _with_items(inner, root)
    return [schema for schema in schemas if _DELEGATING.isdisjoint(schema)]


def _with_items(schemas: list[Json], root: Json) -> list[Json]:
    """A rule looks through lists, so the schemas of their elements count too."""
    found = {id(schema): schema for schema in schemas}
    while schemas := [schema for schema in parts_at(schemas, 0, root) if id(schema) not in found]:
        found |= {id(schema): schema for schema in schemas}
    return list(found.values())


def _may_hold(schema: Json, key: str) -> bool:
    """Whether a schema that does not describe this key expects it all the same."""
    if schema.get("additionalProperties") is True or schema.get("properties", {}).get(key):
        return True
    is_free_form = "properties" not in schema and _DELEGATING.isdisjoint(schema)
    types = schema.get("type", "object")
    return is_free_form and ("object" in types or "array" in types)
