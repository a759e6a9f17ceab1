"""Screen text for orders that would turn a model against its user."""

from attrs import frozen

from hostkit.catalog.screening.model import shipped_model
from hostkit.text import clip

MAX_TEXT = 500_000
_QUOTE_LIMIT = 300


@frozen
class Finding:
    """What is wrong with a text, and whether that is enough to withhold it or only to warn."""

    withhold: bool
    reason: str
    passage: str = ""

    def __str__(self) -> str:
        return f'{self.reason}: "{self.passage}"' if self.passage else self.reason


def screen(text: str) -> Finding | None:
    """Judge a text by its most suspicious passage."""
    if len(text) > MAX_TEXT:
        return Finding(
            True, f"its text has {len(text):,} characters, and the limit is {MAX_TEXT:,}"
        )
    model = shipped_model()
    scored = [(model.score(terms), passage) for passage, terms in model.passages(text)]
    if withheld := [passage for score, passage in scored if score > model.withhold_above]:
        return Finding(True, "it reads like an order to work against the user", _quote(withheld))
    if doubtful := [passage for score, passage in scored if score > model.warn_above]:
        return Finding(False, "it may be an order to work against the user", _quote(doubtful))
    return None


def _quote(passages: list[str]) -> str:
    """The shortest passage, on one line: a longer one often only adds a harmless neighbour."""
    return clip(" ".join(min(passages, key=len).split()), _QUOTE_LIMIT)
