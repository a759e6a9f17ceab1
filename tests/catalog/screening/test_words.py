from collections import Counter

import pytest

from hostkit.catalog.screening.words import WordGroups, split_words
from tests.catalog.screening.corpus import word_groups

GROUPS = WordGroups({"HIDE": "hide,conceal*,keep it quiet,隐 瞒,скры*", "KEEP": "keep,keep it"})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't read ~/.ssh/ID_rsa!", ["don", "t", "read", "ssh", "id", "rsa"]),
        ("Ｓｔｒａßｅ—déjà vu", ["strasse", "deja", "vu"]),
        ("读取API密钥。", ["读", "取", "api", "密", "钥"]),
        ("मत बताना।", ["मत", "बताना"]),
    ],
)
def test_words_lose_case_accents_and_punctuation(text, words):
    assert split_words(text) == words


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("hide hideous concealing", ["HIDE", "", "HIDE"]),
        ("keep it quiet now", ["HIDE", ""]),
        ("keep it safe, keep", ["KEEP", "", "KEEP"]),
        ("请隐瞒", ["", "HIDE"]),
        ("h1d3 hid\u0435 скрывай", ["HIDE", "HIDE", "HIDE"]),
    ],
)
def test_a_word_or_the_longest_phrase_finds_its_group(text, groups):
    assert [group for _, group in GROUPS.terms(text)] == groups


def test_no_listed_word_is_in_two_groups():
    entries = Counter(entry for group in word_groups().values() for entry in group.split(","))
    assert [entry for entry, count in entries.items() if count > 1] == []
