"""An extension as an application sees it in a listing."""

from typing import Self

from attrs import frozen

from hostkit.lifecycle.extension import Kind, Status
from hostkit.lifecycle.record import Phase, Record


@frozen(kw_only=True)
class ExtensionInfo:
    """What is known of one extension at one moment."""

    id: str
    kind: Kind
    # Its id without the kind.
    name: str
    # How messages name it, such as `mcp "files"`.
    label: str
    status: Status
    version: str | None
    description: str
    requires: tuple[str, ...]
    # The id of the package or plugin that brought it.
    parent: str | None
    required: bool
    required_but_down: bool
    # Whether it is a blocking plugin that is running.
    has_own_thread: bool
    # Whether it runs only for users, so that the host itself has none of its tools.
    per_user: bool

    @classmethod
    def of(cls, record: Record) -> Self:
        extension, version = record.extension, record.about.get("version")
        return cls(
            id=record.id,
            kind=extension.kind,
            name=extension.name,
            label=extension.label,
            status=record.status,
            version=None if version is None else str(version),
            description=record.about.get("description") or "",
            requires=record.requires,
            parent=record.parent.id if record.parent else None,
            required=extension.required,
            required_but_down=record.required_but_down,
            has_own_thread=bool(record.scope and record.scope.thread),
            per_user=record.phase is Phase.PER_USER,
        )
