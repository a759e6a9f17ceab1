"""Arguments, by the rules in Claude Code's documentation of skills."""

import pytest

from hostkit.skills.arguments import fill_arguments
from hostkit.skills.loading import read_skills
from hostkit.skills.reading import skill_body
from tests.skills.folders import write_skill


@pytest.mark.parametrize(
    ("template", "typed", "expected"),
    [
        ("Fix $ARGUMENTS now", '12 "a b"', 'Fix 12 "a b" now'),
        ("Fix $ARGUMENTS.", "", "Fix ."),
        ("$ARGUMENTSを直す", "12", "12を直す"),
        ("$1|$0|$ARGUMENTS[2]", "\"a b\" 'c d' e", "c d|a b|e"),
        ("$0|$2|$ARGUMENTS[5]", "a", "a|$2|$ARGUMENTS[5]"),
        ("$issue|$branch|$issues|$issue-id", "7", "7||$issues|7-id"),
        (r"\$1.00 \$ARGUMENTS \$issue \$HOME \\$0", "a b", r"$1.00 $ARGUMENTS $issue \$HOME \\a"),
        ("Review.", "a  b", "Review.\n\nARGUMENTS: a  b"),
        ("Review.", " ", "Review."),
        ("It costs $5.", "a", "It costs $5.\n\nARGUMENTS: a"),
        ("$0|$1|$2", '"" --say="a \\"b\\"" c\\ d', '|--say=a "b"|c d'),
    ],
)
def test_placeholders_are_filled_by_the_documented_rules(template, typed, expected):
    assert fill_arguments(template, typed, ["issue", "branch"]) == expected


@pytest.mark.parametrize(
    "word", ["$1", "$ARGUMENTS", "$issue", r"\1", r"C:\notes", "don't", '"open', "#7", "a;b|c", "*"]
)
def test_an_argument_stays_the_text_that_was_typed(word):
    filled = fill_arguments("$0 / $issue / $ARGUMENTS", f"{word} it's", ["issue"])
    assert filled == f"{word} / {word} / {word} it's"


def test_a_skill_gets_arguments_only_when_a_user_starts_it(tmp_path):
    write_skill(tmp_path / "fix", "name: fix\ndescription: Fix.\narguments: [issue]", "Fix $issue.")
    [skill], _ = read_skills(tmp_path, "skills:mine", "mine")
    assert skill_body(skill, "7").startswith("Fix 7.\n")
    assert skill_body(skill).startswith("Fix $issue.\n")
