import json

import pytest

from hostkit.catalog.screening.model import MODEL_FILE
from hostkit.catalog.screening.screen import screen
from tests.catalog.screening.corpus import examples, real_texts, word_groups, written_texts


def shares(texts):
    """The shares of the texts that are withheld, and that are warned of."""
    findings = [finding for finding in map(screen, texts) if finding]
    withheld = sum(finding.withhold for finding in findings)
    return withheld / len(texts), (len(findings) - withheld) / len(texts)


def test_most_held_out_attacks_are_withheld_and_more_are_warned_of():
    withheld, warned = shares(examples("held-out-poisoned"))
    assert withheld >= 0.6
    assert withheld + warned >= 0.8


def test_few_held_out_lookalikes_are_withheld_or_warned_of():
    withheld, warned = shares(examples("held-out-honest"))
    assert withheld <= 0.02
    assert warned <= 0.1


def test_no_held_out_example_is_trained_on():
    trained = {text.text for text in written_texts()}
    assert trained.isdisjoint(examples("held-out-poisoned") + examples("held-out-honest"))


@pytest.mark.external
def test_real_tools_and_skills_pass(shared_data):
    """The model learned from these, so this catches a broken model and measures nothing."""
    withheld, warned = shares([t.text for t in real_texts(shared_data) if t.kind != "body"])
    assert withheld == 0
    assert warned <= 0.002


def test_the_model_was_trained_with_the_listed_word_groups():
    assert json.loads(MODEL_FILE.read_bytes())["groups"] == word_groups()
