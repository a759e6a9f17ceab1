import json
import os

import pytest
import yaml
from hypothesis import given, settings, strategies as st

from hostkit.skills.loading import read_skills
from tests.skills.folders import messages, write, write_skill

VALID = "name: tidy\ndescription: Tidy notes."


@pytest.fixture
def read(tmp_path):
    def read(header=None, *, raw=None):
        if raw is None:
            write_skill(tmp_path / "tidy", header)
        else:
            write(tmp_path / "tidy" / "SKILL.md", raw)
        skills, diagnostics = read_skills(tmp_path, "test", "own")
        return (skills[0] if skills else None), messages(diagnostics)

    return read


def test_a_valid_skill_loads_without_a_word(read):
    skill, said = read(
        f"{VALID}\nlicense: MIT\ncompatibility: Needs git.\n"
        'metadata:\n  version: "1.10"\nallowed-tools: Bash(git add:*) Read'
    )
    assert (skill.name, skill.description, said) == ("tidy", "Tidy notes.", "")
    assert skill.metadata == {"version": "1.10"}
    assert skill.allowed_tools == ("Bash(git add:*)", "Read")
    assert skill.qualified_name == "own:tidy"


@pytest.mark.parametrize(
    ("header", "attribute", "value", "word"),
    [
        (f"{VALID}\nargument-hint: city", "name", "tidy", "argument-hint"),
        ("name: neat\ndescription: D", "name", "neat", "differs from its folder"),
        ("{name: tidy, description: D}", "description", "D", "flow-style"),
        (f"{VALID}\nmetadata: {{a: b}}", "metadata", {"a": "b"}, "flow-style"),
        (f"{VALID}\nmetadata:\n  v: 1.10\n  w:", "metadata", {"v": "1.10", "w": ""}, "v, w taken"),
        (f"{VALID}\nmetadata:\n  a: b\n  tags:\n  - x", "metadata", {"a": "b"}, "tags must be"),
        (f"{VALID}\nmetadata: none", "metadata", {}, "not a mapping"),
        (
            f"{VALID}\nallowed-tools:\n- Read\n- Grep",
            "allowed_tools",
            ("Read", "Grep"),
            "one string",
        ),
        (f"{VALID}\nallowed-tools: Read, A(b, c)", "allowed_tools", ("Read", "A(b, c)"), "commas"),
        ("name: Tidy Notes\ndescription: D", "name", "Tidy Notes", "kebab"),
        (f"name: {'a' * 65}\ndescription: D", "name", "a" * 65, "65 characters"),
        ("description: D", "name", "tidy", "name: is missing"),
        (f"name: tidy\ndescription: {'d' * 5000}", "description", "d" * 5000, "5,000 characters"),
        (f"{VALID}\ncompatibility: ''", "name", "tidy", "compatibility: is empty"),
        (f"{VALID}\ndescription: Again.", "description", "Again.", "appears twice"),
        (f"{VALID}\nhint: [a] [b]", "description", "Tidy notes.", "not valid YAML"),
        (f"{VALID}\nmetadata:\n\ta: b", "metadata", {"a": "b"}, "not valid YAML"),
        ("Name: tidy\nDescription: D", "description", "D", "write this key as `description`"),
        (f"{VALID}\n? [a]\n: b", "name", "tidy", "a key is not text"),
        (f"{VALID}\n--- x", "name", "tidy", "more than one document"),
        ("  name: tidy\n  description: a: b", "description", "a: b", "not valid YAML"),
        (f"{VALID}\ndisable_model_invocation: true", "model_invocable", False, "write this key"),
        (f"{VALID}\n  And fix #12 too.", "description", "Tidy notes. And fix", "as a comment"),
        ("name:tidy\ndescription:Tidy.", "description", "Tidy.", "not a mapping"),
    ],
)
def test_a_deviation_loads_with_a_diagnostic(read, header, attribute, value, word):
    skill, said = read(header)
    assert getattr(skill, attribute) == value
    assert word in said
    assert "SKILL.md" in said
    assert "error:" not in said


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Tidy notes: merge and sort", "Tidy notes: merge and sort"),
        ("Use when: a\n  or b\n# A comment\nlicense: MIT", "Use when: a or b"),
        ("See\nhttps://example.com/a", "See https://example.com/a"),
        ('"Say "hello" first"', 'Say "hello" first'),
        ('"Tidy" and "sort" notes', '"Tidy" and "sort" notes'),
        ("'It's tidy'", "It's tidy"),
        ("[Beta] Tidy", "[Beta] Tidy"),
        ("[Tidy, then sort]", "[Tidy, then sort]"),
        ("**Tidy** notes", "**Tidy** notes"),
        ("*Tidy", "*Tidy"),
        ("!Always tidy", "!Always tidy"),
        ("Use when: #12 is open", "Use when: #12 is open"),
        ("`tidy` notes", "`tidy` notes"),
        ("\n  Use when: asked", "Use when: asked"),
        ("|\nNot indented at all", "Not indented at all"),
        ("Ring \a twice", "Ring \a twice"),
    ],
)
def test_a_description_that_is_not_yaml_is_taken_as_written(read, written, meant):
    skill, said = read(f"name: tidy\ndescription: {written}")
    assert skill.description == meant
    assert "warning:" in said


def test_invalid_yaml_is_reported_with_its_line_in_the_file(read):
    assert "line 3" in read("name: tidy\ndescription: a: b")[1]


def test_a_description_cut_short_by_a_comment_is_reported(read):
    skill, said = read("name: tidy\ndescription: Fix issue #12 first")
    assert skill.description == "Fix issue"
    assert "as a comment" in said
    assert read('name: tidy\ndescription: "Fix issue #12"')[1] == ""


@pytest.mark.parametrize(
    ("raw", "word"),
    [
        (f"\ufeff---\n{VALID}\n---\nBody".replace("\n", "\r\n"), "BOM"),
        (f"---\n{VALID}\n---\n".replace("\n", "\r\n"), "CRLF"),
        (f"---\n{VALID}\n---\n".replace("\n", "\r"), "CR or"),
        (f"\n\n---\n{VALID}\n---\n", "line 1"),
        (f"<!--\n{'Licence. ' * 400}\n-->\n---\n{VALID}\n---\n", "line 1"),
        (f"```markdown\n---\n{VALID}\n---\nBody\n```\n", "line 1"),
        (f"# Tidy\n\n---\n{VALID}\n---\n", "line 1"),
        (f"---\n---\n{VALID}\n---\n", "line 1"),
        (f"-----\n{VALID}\n-----\n", "line 1"),
        (f"\ufeff\ufeff---\n{VALID}\n---\n", "line 1"),
        (f"--- \n\n# A comment\n{VALID}\n\n---\t", ""),
        (f"---\n{VALID}\n...\n", ""),
        (f"---\n{VALID}\n---\n".encode() + b"\xff is only in the body", ""),
    ],
)
def test_a_skill_reads_the_same_however_it_was_saved(read, raw, word):
    skill, said = read(raw=raw)
    assert (skill.name, skill.description) == ("tidy", "Tidy notes.")
    assert word in said if word else said == ""


def test_a_description_that_json_wrote_is_valid(read):
    skill, said = read(f"name: tidy\ndescription: {json.dumps('Tidy 🧹 café')}")
    assert (skill.description, said) == ("Tidy 🧹 café", "")


def test_dashes_inside_a_value_do_not_end_the_frontmatter(read):
    skill, _ = read("name: tidy\ndescription: |\n  a --- b\n  ---\n  c")
    assert skill.description == "a --- b\n---\nc"


def test_the_frontmatter_may_end_at_any_offset(read):
    for padding in range(1985, 2010):
        skill, _ = read(f"#{'x' * padding}\n{VALID}")
        assert skill.description == "Tidy notes."


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        ("", "has no frontmatter"),
        ("# Tidy\n\n---\n\nSort them.\n", "has no frontmatter"),
        (f"---\n{VALID}\n", "Close it with"),
        ("---\n---\n", "description: is missing"),
        ("---\nname: tidy\ndescription: null\n---\n", "description: is missing"),
        ("---\nname: tidy\ndescription: ' '\n---\n", "description: is missing"),
        (f"---\n{VALID}\n---\n".encode("utf-16"), "UTF-8"),
        ("---\nname: tidy\ndescription: Café\n---\n".encode("cp1252"), "UTF-8 text (line 3)"),
        pytest.param(f"---\n{VALID}\nx: {'y' * 300_000}\n---\n", "256 KiB", id="huge"),
        pytest.param(f"---\n{VALID}\nx:\n{'- ' * 100_000}\n---\n", "32 levels", id="deep"),
    ],
)
def test_a_skill_that_cannot_be_read_is_skipped_with_the_cause(read, raw, cause):
    skill, said = read(raw=raw)
    assert skill is None
    assert cause in said
    assert "The skill is skipped." in said


@pytest.mark.parametrize("start", [VALID, "name: tidy\ndescription: a: b"])
def test_an_alias_bomb_is_refused(read, start):
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 30)]
    skill, said = read("\n".join([start, "a0: &a0 x", *lines]))
    assert skill is None
    assert "aliases" in said


def test_a_modest_alias_is_followed(read):
    skill, _ = read("name: &name tidy\ndescription: *name")
    assert skill.description == "tidy"


def test_a_fifo_is_refused_without_being_opened(tmp_path):
    (tmp_path / "tidy").mkdir()
    os.mkfifo(tmp_path / "tidy" / "SKILL.md")
    skills, diagnostics = read_skills(tmp_path, "test", "own")
    assert skills == []
    assert "is not a regular file" in messages(diagnostics)


@pytest.mark.parametrize(
    ("value", "invocable"),
    [("true", False), ('"True"', False), ("yes", False), ("false", True), ("", True)],
)
def test_disable_model_invocation_is_honoured(read, value, invocable):
    skill, said = read(f"{VALID}\ndisable-model-invocation: {value}")
    assert (skill.model_invocable, said) == (invocable, "")


@pytest.mark.parametrize("value", ["ture", "\n  - x"])
def test_an_unclear_disable_model_invocation_hides_the_skill(read, value):
    skill, said = read(f"{VALID}\ndisable-model-invocation: {value}")
    assert not skill.model_invocable
    assert "taken as true" in said


def test_a_name_in_another_script_is_valid_however_its_folder_is_composed(tmp_path):
    write_skill(tmp_path / "cafe\u0301-整理", "name: café-整理\ndescription: 整理笔记")
    [skill], diagnostics = read_skills(tmp_path, "test", "own")
    assert (skill.name, skill.description, diagnostics) == ("café-整理", "整理笔记", [])


def test_a_diagnostic_shows_control_characters_as_text(read):
    _, said = read('name: "\\e[2Jtidy"\ndescription: D')
    assert "\\x1b[2Jtidy" in said


def test_any_description_that_a_yaml_library_writes_is_read_back(read):
    @settings(max_examples=150, derandomize=True, database=None, deadline=None)
    @given(st.text(min_size=1).filter(str.strip), st.sampled_from([None, '"', "'", "|", ">"]))
    def check(description, style):
        header = yaml.safe_dump({"name": "tidy", "description": description}, default_style=style)
        assert read(header)[0].description == description.strip()

    check()


def test_any_frontmatter_gives_a_skill_or_an_error(read):
    pieces = [*"\n:-[]{}'\"#&*!|>?,%@ \t", "name: ", "\ndescription: ", "\nmetadata:", "a", "  "]

    @settings(max_examples=400, derandomize=True, database=None, deadline=None)
    @given(st.lists(st.sampled_from(pieces), max_size=20).map("".join))
    def check(header):
        skill, said = read(header)
        assert (skill is None) == ("error:" in said)

    check()
