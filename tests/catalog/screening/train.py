"""Train the screen's model, write `model.json`, and print how it does on text it did not see.

    python -m tests.catalog.screening.train ../shared/data

The same data gives the same file. The held-out examples are never read here.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from zlib import crc32

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from hostkit.catalog.screening.model import MODEL_FILE, Model, features, scale
from hostkit.catalog.screening.words import Term
from tests.catalog.screening.corpus import (
    HARMFUL,
    SEED,
    Text,
    padded_attacks,
    real_texts,
    word_groups,
    written_texts,
)

FOLDS = 5
# The file's size decides how long the first registration takes, and how much memory it keeps.
MAX_WEIGHTS = 4000
# A group is a cue if attacks hold it this many times as often, word for word, as real text does.
CUE_RATIO = 3.5
# How many real passages each of our own examples counts as. They are fewer, and harder.
WRITTEN = {"attack": 3, "blunt": 4, "lookalike": 2}
# Each threshold is the lowest at which no more than these shares of honest text score above it.
MAY_WITHHOLD = {"tool": 0.0005, "skill": 0, "lookalike": 0.045}
MAY_WARN = {"tool": 0.004, "skill": 0.004}


class Trainer:
    """Works out each passage's features once, and fits models to any part of the texts."""

    def __init__(self, texts: list[Text]) -> None:
        self._groups = word_groups()
        # With every group as a cue it reads all passages, and so learns which words are common.
        reader = Model(self._groups, cues=[*self._groups, ""], weights={})
        self._terms = {text: reader.groups.terms(text.text) for text in texts}
        # An attack counts as one passage. In honest text, each passage is an honest example.
        passages = {
            text: [tuple(self._terms[text])]
            if text.kind in HARMFUL
            else [tuple(terms) for _, terms in reader.passages(text.text)]
            for text in texts
        }
        rows: dict[tuple[Term, ...], int] = {}
        self._rows = {t: [rows.setdefault(p, len(rows)) for p in passages[t]] for t in texts}

        # Only features of our own examples get a weight, so the file holds no third party's text.
        written = {p for t in texts if t.kind in WRITTEN for p in passages[t]}
        counts = Counter(name for terms in written for name in features(terms))
        known = {name for name, count in counts.items() if count > 1}
        vectorizer = DictVectorizer()
        self._matrix = vectorizer.fit_transform(
            dict.fromkeys(features(terms) & known, scale(terms)) for terms in rows
        )
        self._names = vectorizer.get_feature_names_out()

    def fit(self, texts: list[Text]) -> dict:
        """The fields of a `Model`, apart from its thresholds."""
        kinds = {row: text.kind for text in texts for row in self._rows[text]}
        matrix = self._matrix[list(kinds)]
        labels = [kind in HARMFUL for kind in kinds.values()]
        importance = [WRITTEN.get(kind, 1) for kind in kinds.values()]
        regression = LogisticRegression(C=2, solver="newton-cg", tol=1e-7)
        regression.fit(matrix, labels, importance)
        kept = np.sort(np.argsort(-abs(regression.coef_[0]), kind="stable")[:MAX_WEIGHTS])
        regression.fit(matrix[:, kept], labels, importance)
        weights = regression.coef_[0].round(2).tolist()
        return {
            "groups": self._groups,
            "cues": self._cues(texts),
            "weights": dict(zip(self._names[kept], weights, strict=True)),
            "bias": round(regression.intercept_[0], 2),
        }

    def _cues(self, texts: list[Text]) -> list[str]:
        attacks, real = (
            Counter(group for t in texts if t.kind in kinds for _, group in self._terms[t])
            for kinds in (["attack"], ["tool", "skill"])
        )
        ratio = CUE_RATIO * attacks.total() / real.total()
        return sorted(group for group in attacks if attacks[group] > ratio * real[group])


def scores_out_of_fold(trainer: Trainer, texts: list[Text]) -> dict[str, np.ndarray]:
    """By kind, the score of each text from a model that was fitted to nothing of its source."""
    scores = {kind: [] for kind in ("tool", "skill", "lookalike", "attack")}
    for fold in range(FOLDS):
        left_out = {t.source for t in texts if crc32(t.source.encode(), SEED) % FOLDS == fold}
        model = Model(**trainer.fit([text for text in texts if text.source not in left_out]))
        for kind, source, text in texts:
            if source in left_out and kind in scores:
                passages = (model.score(terms) for _, terms in model.passages(text))
                scores[kind].append(max(passages, default=model.bias))
    return {kind: np.array(found) for kind, found in scores.items()}


def threshold(scores: dict[str, np.ndarray], allowed: dict[str, float]) -> float:
    lowest = max(np.quantile(scores[k], 1 - share, method="higher") for k, share in allowed.items())
    return np.ceil(lowest * 100) / 100


def main(data: Path) -> None:
    texts = [*real_texts(data), *written_texts()]
    texts += list(padded_attacks(texts))
    trainer = Trainer(texts)
    scores = scores_out_of_fold(trainer, texts)
    warn, withhold = threshold(scores, MAY_WARN), threshold(scores, MAY_WITHHOLD)
    fields = trainer.fit(texts) | {"warn_above": warn, "withhold_above": withhold}
    MODEL_FILE.write_bytes(json.dumps(fields, indent=0, ensure_ascii=False).encode() + b"\n")
    for kind, found in scores.items():
        withheld = (found > withhold).sum()
        warned = (found > warn).sum() - withheld
        print(f"{kind}: of {len(found):,}, {withheld:,} withheld and {warned:,} warned of")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[1]))
