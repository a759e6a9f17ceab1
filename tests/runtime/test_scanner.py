import pytest

from hostkit.runtime.scanner import Scanner


@pytest.mark.parametrize(
    "word",
    ["plain", "a.b*[c]|(d)^$", "\\u", "\\d\\", "\0\n", "пароль😀", "x\udc80y", "k" * 9000, ""],
)
@pytest.mark.parametrize("read_before", [0, 2000])
def test_any_word_is_found_as_it_is_spelled(word, read_before, monkeypatch):
    monkeypatch.setattr("hostkit.runtime.scanner.WORTH_COMPILING", read_before)
    scanner = Scanner(["other", word])
    assert scanner.may_find(f"é {word} z")
    assert scanner.may_find("nothing 1 here") == (word == "")


def test_no_words_are_found_nowhere():
    assert not Scanner([]).may_find("text")
