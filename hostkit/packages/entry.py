"""A marketplace's entry. Every host imports this, and only some the slower `marketplace`."""

from typing import Any

from attrs import field, frozen


@frozen
class MarketplaceEntry:
    """One package that a marketplace offers."""

    name: str
    description: str
    # The client whose marketplace file lists it, such as "codex".
    spec: str
    # Its folder within the marketplace, or None if it is fetched from elsewhere.
    folder: str | None
    # The entry as written. It adds to the package's manifest, or stands in for a missing one.
    fields: dict[str, Any] = field(repr=False, hash=False)
