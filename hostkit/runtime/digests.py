"""The one way of hashing JSON data."""

import json


def json_digest(value: object) -> str:
    """The SHA-256 of a value as JSON with sorted keys, in hex. Other types count as their `str`.

    Stored approvals and releases hold these digests, so the result must never change.
    """
    from hashlib import sha256  # It is slow to import, and many hosts never hash anything.

    return sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
