"""What the Agent Skills specification asks of each frontmatter field."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

from hostkit.errors import Level
from hostkit.skills.findings import quote
from hostkit.skills.frontmatter import HIDING_KEY, Deviation
from hostkit.skills.yaml_text import Unquoted
from hostkit.text import clip

HOOKS_DO_NOT_RUN = (
    "is ignored. Shell hooks will not run in hostkit, so do not count on them to block or check "
    "a call. Use permission rules or a plugin's hooks."
)
_KEYS = {"name", "description", "license", "compatibility", "metadata", "allowed-tools"}
_CLIENT_KEYS = {"argument-hint", "arguments", "user-invocable"}
_KNOWN_KEYS = _KEYS | _CLIENT_KEYS | {HIDING_KEY, "hooks"}
_LENGTHS = {"name": 64, "description": 1024, "compatibility": 500}
_KEBAB_CASE = re.compile(r"[^\W_]++(?:-[^\W_]++)*+")
_TOOL = re.compile(r"(?:[^\s,(]|\([^)]*+\)?)++")
_NO = {"false", "no", "off", "0"}
_YES = {"true", "yes", "on", "1"}


def deviations(fields: Mapping[str, Any], folder: str) -> Iterator[Deviation]:
    """Everything that is wrong with the frontmatter of the skill in `folder`."""
    yield from hook_deviations(fields)
    for text in (*_name(fields.get("name"), folder), *_text_fields(fields)):
        yield Deviation(Level.ERROR, text)
    if fields.get("metadata") is not None:
        yield from _metadata(fields["metadata"])
    tools = fields.get("allowed-tools")
    if isinstance(tools, str) and "," in _TOOL.sub("", tools):
        yield Deviation(Level.WARNING, "allowed-tools: has commas. Separate the tools by spaces.")
    if honoured := fields.keys() & _CLIENT_KEYS:
        keys = ", ".join(sorted(honoured))
        yield Deviation(Level.INFO, f"{keys}: not in the specification, so some clients differ.")
    if unknown := fields.keys() - _KNOWN_KEYS:
        keys = clip(", ".join(sorted(unknown)), 200)
        text = f"{keys}: not in the specification, so ignored. Own data belongs under `metadata`."
        yield Deviation(Level.INFO, text)
    if fields.get(HIDING_KEY) is not None and _flag(fields[HIDING_KEY]) not in _YES | _NO:
        yield Deviation(Level.WARNING, f"{HIDING_KEY}: is taken as true. Write true or false.")


def hook_deviations(fields: Mapping[str, Any]) -> Iterator[Deviation]:
    if fields.get("hooks"):
        yield Deviation(Level.WARNING, f"hooks: {HOOKS_DO_NOT_RUN}")


def model_invocable(fields: Mapping[str, Any]) -> bool:
    return fields.get(HIDING_KEY) is None or is_false(fields[HIDING_KEY])


def user_invocable(fields: Mapping[str, Any]) -> bool:
    return not is_false(fields.get("user-invocable"))


def is_false(value: object) -> bool:
    return _flag(value) in _NO


def words(value: object) -> tuple[str, ...]:
    """The items of a YAML list, or of a string that separates them by spaces or commas."""
    if isinstance(value, list):
        return tuple(str(item) for item in value if isinstance(item, str))
    return tuple(_TOOL.findall(value)) if isinstance(value, str) else ()


def metadata(fields: Mapping[str, Any]) -> dict[str, str]:
    value = fields.get("metadata")
    entries = value.items() if isinstance(value, dict) else ()
    return {key: str(item or "") for key, item in entries if isinstance(item, str | None)}


def _flag(value: object) -> str:
    return value.strip().lower() if isinstance(value, str) else ""


def _name(name: str | None, folder: str) -> Iterator[str]:
    # macOS stores a folder's name decomposed, whatever was typed.
    name = unicodedata.normalize("NFKC", (name or "").strip())
    if not name:
        yield f"name: is missing. Add `name: {folder}`."
        return
    if not (_KEBAB_CASE.fullmatch(name) and name == name.lower()):
        yield f"name: {quote(name)} is not in kebab case. Use lower-case words joined by hyphens."
    if name != unicodedata.normalize("NFKC", folder):
        yield f"name: {quote(name)} differs from its folder, {quote(folder)}. Rename one of them."


def _text_fields(fields: Mapping[str, Any]) -> Iterator[str]:
    for key in ("license", "compatibility", "allowed-tools"):
        if key in fields and not isinstance(fields[key], str | None):
            yield f"{key}: is not text. Write it as one string, with spaces between any items."
    if "compatibility" in fields and not fields["compatibility"]:
        yield "compatibility: is empty. Fill it in or remove it."
    for key, limit in _LENGTHS.items():
        value = fields.get(key)
        if isinstance(value, str) and (length := len(value.strip())) > limit:
            yield f"{key}: has {length:,} characters. Shorten it to {limit:,}."


def _metadata(value: Any) -> Iterator[Deviation]:
    if not isinstance(value, dict):
        yield Deviation(Level.ERROR, "metadata: is not a mapping. Write `key: value` lines in it.")
    else:
        if keys := [key for key, item in value.items() if isinstance(item, list | dict)]:
            text = f"metadata: {clip(', '.join(keys), 200)} must be text. Write each as one string."
            yield Deviation(Level.ERROR, text)
        if keys := [key for key, item in value.items() if isinstance(item, Unquoted | None)]:
            text = f"metadata: {clip(', '.join(keys), 200)} taken as text. Put each in quotes."
            yield Deviation(Level.INFO, text)
