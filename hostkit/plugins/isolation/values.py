"""Results, calls and hooks' answers, as JSON and back."""

from collections.abc import Mapping
from datetime import date, time
from pathlib import PurePath
from typing import Any, NoReturn

import attrs

from hostkit.errors import ErrorKind, ExtensionError, ToolError
from hostkit.permissions.decision import Decision, Layer
from hostkit.plugins.registration import as_json, data_of, tool_from
from hostkit.tools.call import ToolCall
from hostkit.tools.result import TextBlock, ToolResult, block_fields, block_from
from hostkit.tools.walk import Json

# The hooks that can be called in another process: their arguments, and the type of their answer.
HOOKS: dict[str, tuple[tuple[str, ...], type | None]] = {
    "before_call": (("call",), Mapping),
    "classify_call": (("call",), Decision),
    "after_call": (("call", "result"), ToolResult),
    "screen_text": (("text", "source"), str),
    "plugin_activated": (("name",), None),
    "plugin_destroyed": (("name",), None),
    "tools_changed": ((), None),
}


class UnsentContext:
    """Stands for a caller's `context` that is not JSON. Any use of it fails, and says why."""

    def _refuse(self, *_: object) -> NoReturn:
        raise ToolError("the caller's `context` is not JSON, so an isolated plugin cannot have it.")

    __getattr__ = __getitem__ = __contains__ = __iter__ = __call__ = _refuse
    __bool__ = __eq__ = __str__ = _refuse


def is_json(value: object, depth: int = 100) -> bool:
    """Whether a value would come back from JSON as it is."""
    if type(value) is dict:
        return all(type(key) is str for key in value) and is_json(list(value.values()), depth)
    if type(value) is list:
        return depth > 0 and all(is_json(item, depth - 1) for item in value)
    return value is None or type(value) in (str, int, float, bool)


def cannot_be_isolated(why: str) -> ExtensionError:
    return ExtensionError(f"it {why}, so it cannot run in a process of its own.")


def check_settings(settings: Any, key: str = "") -> None:
    """Refuse an object that a host put in a plugin's config. TOML's dates and times go as text."""
    if isinstance(settings, Mapping):
        for name, value in settings.items():
            check_settings(value, f"{key}.{name}".lstrip("."))
    elif isinstance(settings, list | tuple):
        for value in settings:
            check_settings(value, key)
    elif not isinstance(settings, str | int | float | date | time | PurePath | None):
        raise cannot_be_isolated(f'has a {type(settings).__name__} as its setting "{key}"')


def restore_defaults(settings: Any, defaults: Any) -> Any:
    """Put back the defaults, such as a `Path`, that went to the host and came back as text."""
    if isinstance(settings, dict) and isinstance(defaults, dict):
        return {key: restore_defaults(one, defaults.get(key)) for key, one in settings.items()}
    is_object = not isinstance(defaults, str | int | float | None)
    return defaults if is_object and settings == as_json(defaults) else settings


def encode_context(context: object) -> list[Any]:
    return [context] if is_json(context) else []


def decode_context(data: list[Any]) -> Any:
    return data[0] if data else UnsentContext()


def encode_result(result: ToolResult) -> Any:
    """A result that is only text or only data, as most are, is sent as `[value]`."""
    if len(result.content) == 1 and isinstance(block := result.content[0], TextBlock):
        if result.text_is_structured and result.structured is not None:
            return [result.structured]
        if result == ToolResult.of(block.text):
            return [block.text]
    content = list(map(block_fields, result.content))
    fields = attrs.asdict(result, recurse=False, filter=lambda field, _: field.init)
    return fields | {"content": content}


def decode_result(data: Any) -> ToolResult:
    if isinstance(data, list):
        return ToolResult.of(data[0])
    content = tuple(map(block_from, data["content"]))
    error = data["error"] and ErrorKind(data["error"])
    data |= {"content": content, "error": error}
    return ToolResult(**data)


def encode_arguments(arguments: dict[str, Any]) -> Json:
    """A hook's arguments, as JSON."""
    if call := arguments.get("call"):
        context = encode_context(call.context)
        arguments["call"] = [data_of(call.tool), call.arguments, context, call.id, call.user]
    if "result" in arguments:
        arguments["result"] = encode_result(arguments["result"])
    return arguments


def decode_arguments(data: Json) -> dict[str, Any]:
    if "call" in data:
        tool, arguments, context, *rest = data["call"]
        data["call"] = ToolCall(
            tool_from(tool, _elsewhere), arguments, decode_context(context), *rest
        )
    if "result" in data:
        data["result"] = decode_result(data["result"])
    return data


def encode_answer(hook: str, answer: Any) -> Any:
    wanted = HOOKS[hook][1]
    if answer is None or wanted is None:
        return None
    if not isinstance(answer, wanted):
        raise ExtensionError(f"it returned {type(answer).__name__}, not {wanted.__name__}")
    if isinstance(answer, Decision):
        return [answer.action, answer.reason, answer.layer, answer.rule]
    if isinstance(answer, ToolResult):
        return encode_result(ToolResult.of(answer))
    return dict(answer) if isinstance(answer, Mapping) else answer


def decode_answer(hook: str, data: Any) -> Any:
    wanted = HOOKS[hook][1] if data is not None else None
    if wanted is Decision:
        return Decision(data[0], data[1], Layer(data[2]), data[3])
    return decode_result(data) if wanted is ToolResult else data


def _elsewhere(**_: object) -> NoReturn:
    raise ToolError("an isolated plugin cannot run the handler of a tool that it is checking.")
