"""Finding the methods that an author meant as hooks or tools, but that nothing will ever call."""

from collections.abc import Collection, Iterator
from types import FunctionType, ModuleType

from hostkit.plugins.definition import code_within, layers, members_of, own_functions


def omissions(
    plugin: object, hooks: Collection[str], registered: Collection[FunctionType]
) -> Iterator[str]:
    """A warning for each, given the host's hooks and the functions that were registered.

    A method that the plugin's other code refers to is left alone: it is a helper, or it is
    registered later or only under some settings.
    """
    for name, member in members_of(plugin).items():
        functions = list(layers(member))
        marks = {key for function in functions for key in vars(function)}
        if not functions or "hostkit_impl" in marks or functions[-1] in registered:
            continue
        if "__hostkit_tool__" in marks:
            message = f"its {name} has @tool, but is not offered. Pass it to api.register_tools."
        elif name in hooks and name not in ("activate", "destroy"):
            message = (
                f"its {name} is named like a hook, but is never called. Mark it with @hookimpl."
            )
        else:
            continue
        if _is_forgotten(plugin, name, functions[-1]):
            yield message


def _is_forgotten(plugin: object, name: str, function: FunctionType) -> bool:
    """Whether it is the plugin's own, and no other function or collection there refers to it."""
    # A subclass may offer only some of the tools that its base class does.
    bases = (plugin if isinstance(plugin, type) else type(plugin)).__mro__
    owners = [plugin] if isinstance(plugin, ModuleType) else [plugin, *bases[1:-1]]
    own = {one for owner in owners for one in own_functions(owner)}
    # An override mentions its own name when it calls `super()`.
    others = code_within(one for one in own if one.__name__ != function.__name__)
    if function not in own or any(name in code.co_names for code in others):
        return False
    groups = (one for one in members_of(plugin).values() if type(one) in (list, tuple, set, dict))
    held = (item for one in groups for item in (one.values() if type(one) is dict else one))
    return not any(function in layers(item) for item in held)
