from hashlib import sha256
from pathlib import PurePosixPath

from hostkit.runtime.digests import json_digest


def test_a_digest_is_that_of_one_fixed_spelling_of_the_json():
    value = ({"b": "é", "a": [1.0, True, None]}, PurePosixPath("/x"))
    spelling = rb'[{"a": [1.0, true, null], "b": "\u00e9"}, "/x"]'
    assert json_digest(value) == sha256(spelling).hexdigest()
