"""The defaults of a plugin's settings class, which `hostkit config` and `hostkit env` show."""

from typing import Any

from hostkit.plugins.config_classes import config_fields


def class_defaults(cls: type) -> dict[str, list[Any]]:
    """By key, a list of the field's default as plain data, which is empty for a required field."""
    fields = config_fields(cls) or ()
    return {one.keys[0]: [_plain(one.default())] if one.default else [] for one in fields}


def _plain(default: Any) -> Any:
    # These imports are slow, and an isolated plugin's process seldom needs them.
    if default is None or type(default) in (str, int, float, bool):
        return default
    if hasattr(default, "get_secret_value"):
        from hostkit.config.secrets import MASK

        return MASK
    if (fields := config_fields(type(default))) is not None:
        return {field.keys[0]: _plain(getattr(default, field.name, None)) for field in fields}
    import cattrs

    return cattrs.unstructure(default)
