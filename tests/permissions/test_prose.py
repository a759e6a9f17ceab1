import pytest

from hostkit.permissions.shell.mentions import mentions


@pytest.mark.parametrize(
    "command", ["git check-ignore -v .env", "test -f .env && echo yes", "[ ! -e .env ] || make"]
)
def test_a_command_that_opens_no_file_mentions_none(command):
    assert ".env" not in mentions(command)


@pytest.mark.parametrize(
    "command",
    [
        "git check-ignore .env | xargs cat",
        "cat $(git check-ignore .env)",
        "git check-ignore --stdin < .env",
        "git check-ignore a > .env",
        "test -f .env && cat .env",
        "test -f a $(cat .env)",
        "git rm .env",
    ],
)
def test_the_same_command_mentions_a_file_that_the_line_goes_on_to_use(command):
    assert ".env" in mentions(command)
