import dataclasses
import enum
import os
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Literal, TypedDict

import attrs
import pytest
from hypothesis import given, strategies as st

from hostkit import ConfigError, Host, SyncHost
from hostkit.config.config import Config
from tests.support import messages, plugin


def read(defaults, cls=None, config=None, env=None, env_files=None, name="app"):
    """What a plugin with these defaults gets from `get_config`, or else why it failed."""
    seen = []
    definition = plugin(name, lambda api: seen.append(api.get_config(cls)), config=defaults)
    loaded = Config.load(config, environment=env or {}, env_files=env_files)
    with SyncHost(loaded, plugins=[definition], discover=False) as host:
        return seen[0] if seen else host.status()[name].reason


@pytest.fixture
def env_file(tmp_path):
    def write(content, name=".env"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("${A}", "1"),
        ("x${A}y$<A>z", "x1y1z"),
        ("$A", "1"),
        ("$A/x $a US$5 $ ${} ${1} ${A", "$A/x $a US$5 $ ${} ${1} ${A"),
        ("$${A} $$<A> $$", "${A} $<A> $$"),
        ("${B:-two} ${A:-two} ${EMPTY:-two} [${B:-}] [${EMPTY}]", "two 1 two [] []"),
        ('${B:-${A}} ${B:-{"k": {}}}', '1 {"k": {}}'),
        ("${TRICK}", "${A} $${A}"),
        ({"deep": [{"er": ("${A}", 2)}]}, {"deep": [{"er": ("1", 2)}]}),
    ],
)
def test_placeholders(written, value):
    assert read({"key": written}, env={"A": "1", "EMPTY": "", "TRICK": "${A} $${A}"}) == {
        "key": value
    }


def test_an_unset_variable_names_itself_and_its_key():
    assert read({"auth": {"tokens": ["${GITHUB_TOKEN}"]}}) == (
        'config key "auth.tokens[0]" needs GITHUB_TOKEN, which is not set. '
        "Set it in the environment."
    )


def test_layers_merge_before_placeholders_are_substituted(env_file):
    defaults = {
        "a": "${UNSET}",
        "apiKey": "${UNSET}",
        "db": {"host": "h", "max-size": 1},
        "kept": 1,
    }
    config = {"plugins": {"my-app": {"config": {"a": "toml", "db": {"max-size": 2}}}}}
    file = env_file(
        "HOSTKIT_MY_APP__API_KEY=file\nHOSTKIT_MY_APP__DB__MAX_SIZE=file\nHOSTKIT_MY_APP__NEW=file"
    )
    env = {"HOSTKIT_MY_APP__NEW": "process"}
    assert read(defaults, config=config, env=env, env_files=[file], name="my-app") == {
        "a": "toml",
        "apiKey": "file",
        "db": {"host": "h", "max-size": "file"},
        "kept": 1,
        "new": "process",
    }


@given(st.text("a$ {}<>:-'\"\\#=\n\té", max_size=20))
def test_a_value_from_the_environment_or_in_single_quotes_arrives_intact(tmp_path_factory, value):
    file = tmp_path_factory.mktemp("env") / ".env"
    quoted = value.replace("\\", "\\\\").replace("'", "\\'")
    file.write_text(f"FILE='{quoted}'\nCOPY=${{FILE}}\n", encoding="utf-8")
    env = {"PROCESS": value, "HOSTKIT_APP__D": value}
    defaults = {"a": "${PROCESS}", "b": "${FILE}", "c": "$COPY"}
    assert read(defaults, env=env, env_files=[file]) == dict.fromkeys("abcd", value)


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("X='${day}'", "${day}"),
        (b"\xef\xbb\xbfX=caf\xc3\xa9\r\n\r\n# note\r\n", "café"),
        ("export X = a b  # note", "a b"),
        ('A=1\nX="${A}\\n2"', "1\n2"),
        ("X=${LATER}\nLATER=2", "2"),
        ("X=a\nX=${X}:b", "a:b"),
        ("UNUSED=${UNSET}\nX=1", "1"),
        ('A="open\nX=1\nB="x"', "1"),
    ],
)
def test_env_files_as_people_write_them(env_file, content, value):
    assert read({"x": "${X}"}, env_files=[env_file(content)]) == {"x": value}
    assert "X" not in os.environ


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("X=${UNSET}", ".env, line 1) needs UNSET"),
        ("X=${Y}\nY=${X}", "refers back to itself"),
        (
            "V0=xxxxxxxxxx\n"
            + "".join(f"V{n + 1}={f'${{V{n}}}' * 10}\n" for n in range(12))
            + "X=$V12",
            "expands past",
        ),
    ],
    ids=range(3),
)
def test_a_value_that_cannot_be_expanded_fails_its_user(env_file, content, cause):
    assert cause in read({"x": "${X}"}, env_files=[env_file(content)])


def test_a_later_file_beats_an_earlier_one_even_inside_its_values(env_file):
    files = [env_file("HOST=a\nURL=//${HOST}"), env_file("HOST=b", "local.env")]
    assert read({"url": "${URL}"}, env_files=files) == {"url": "//b"}


async def test_a_bad_line_is_reported_by_file_and_line_without_its_text(env_file):
    file = env_file('A=1\n\nB="hunter2\nC=2\n\nhunter3\nD="x"\nE="open\nF=hunter4"')
    async with Host(env_files=[file], discover=False) as host:
        found = messages(host)
    assert [line.split()[2] for line in found.splitlines()] == ["3", "6", "8"]
    assert str(file) in found and "hunter" not in found


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("X=1".encode("utf-16"), "Save it as UTF-8"),
        ("X=1".encode("utf-16-le"), "Save it as UTF-8"),
        (b"x" * 4_000_001, "larger than the limit"),
        (b"a b\n" * 200, "Is it an env file"),
    ],
    ids=range(4),
)
def test_an_unreadable_env_file_names_the_cause(env_file, content, cause):
    with pytest.raises(ConfigError, match=cause):
        Host(env_files=env_file(content))


def test_only_the_files_that_were_given_are_read(tmp_path, env_file, monkeypatch):
    monkeypatch.chdir(tmp_path)
    env_file("X=beside\nHOSTKIT_HOME=elsewhere")
    other, config = (
        env_file("X=other", "other.env"),
        env_file(b"\xef\xbb\xbf# note\r\n", "hostkit.toml"),
    )
    defaults = {"x": "${X:-none}"}
    assert (
        read(defaults)
        == read(defaults, config={})
        == read(defaults, config=config, env_files=[])
        == {"x": "none"}
    )
    assert read(defaults, config=config) == {"x": "beside"}
    assert read(defaults, config=config, env_files=[other]) == {"x": "other"}
    assert read(defaults, config={"env_files": ["other.env"]}) == {"x": "other"}
    assert "elsewhere" not in str(Config.load(config, environment={}).folders)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("skils = []", 'It has the unknown key "skils". Did you mean "skills"?'),
        (
            "[plugins.a]\nenable = false",
            '"plugins.a" has the unknown key "enable". Did you mean "enabled"?',
        ),
        (
            '[mcp.a]\ncomand = "${X}"',
            '[mcp.a]: It has the unknown key "comand". Did you mean "command"?',
        ),
        ('skills = "skills"', '"skills" must be a list'),
        ("plugins = 3", '"plugins" must be a table'),
        ("[plugins]\na = 3", '"plugins.a" must be a table'),
        ("[plugins.a]\nenabled = 'maybe'", '"plugins.a.enabled" must be true or false'),
        ("[timeouts]\ncall = 0", "'call' must be > 0"),
        ("audit_file = '${UNSET}'", "needs UNSET"),
        ('env_files = ["absent.env"]', "absent.env cannot be read"),
        ('env_files = ["."]', "is not a regular file"),
        ("a = ", "is not valid TOML"),
        ("\naudit_file =\u00a0'a'", "column 13). The character there is NO-BREAK SPACE."),
        ("a = " + "[" * 5000, "hostkit.toml is n"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_config_says_where_and_what(env_file, text, message):
    with pytest.raises(ConfigError) as caught:
        Host(env_file(text, "hostkit.toml"))
    assert message in str(caught.value)


def test_a_switch_can_come_from_a_variable():
    config = {"plugins": {"app": {"enabled": "${ON}"}}}
    assert read({}, config=config, env={"ON": "no"}) == "enabled = false"


async def test_a_mapping_may_spell_paths_as_paths(tmp_path):
    config = {"skills": [tmp_path], "audit_file": tmp_path / "audit.jsonl"}
    async with Host(config, discover=False) as host:
        assert [status.state for status in host.status().values()] == ["active"]
    assert "lifecycle" in (tmp_path / "audit.jsonl").read_text()


async def test_a_variable_that_has_no_effect_is_reported(env_file):
    file = env_file("HOSTKIT_HOME=/elsewhere\nHOSTKIT_MY_APP_UNITS=si\nHOSTKIT_MY_APP__SIZE=1")
    config = Config.load(environment={}, env_files=[file])
    async with Host(config, plugins=[plugin("my"), plugin("my-app")], discover=False) as host:
        assert messages(host).splitlines() == [
            f"HOSTKIT_HOME ({file}, line 1) is ignored: only the process environment can set it.",
            "HOSTKIT_MY_APP_UNITS is unused. Did you mean HOSTKIT_MY_APP__UNITS?",
        ]


def test_get_config_refuses_a_class_that_it_could_not_check():
    assert read({"size": "1"}, Limits) == {"size": 1}
    assert "get_config takes a dataclass" in read({"size": "1"}, dict)


class Mode(enum.StrEnum):
    FAST = "fast"


@dataclasses.dataclass
class Inner:
    size: int


class Limits(TypedDict):
    size: int


@pytest.mark.parametrize(
    ("kind", "good", "value", "bad"),
    [
        (int, "8080", 8080, ["80.5", 1.9, True, None]),
        (float, "1.5", 1.5, ["nan", "x", False]),
        (bool, "false", False, ["maybe", 2, None]),
        (str, "8080", "8080", [None, 1.1, ["a"]]),
        (Path, "data", Path.cwd() / "data", [3, ""]),
        (bytes, "abc", b"abc", [3]),
        (date, "2026-03-01", date(2026, 3, 1), ["01/03/2026"]),
        (date, date(2026, 3, 1), date(2026, 3, 1), [True]),
        (Decimal, "1.10", Decimal("1.10"), ["1,10"]),
        (tuple[int, int], "[1, 2]", (1, 2), ["12", [1]]),
        (Limits, {"size": "1"}, {"size": 1}, [{}, {"size": 1, "sise": 2}]),
        (float | None, "", None, ["x"]),
        (str | None, "", "", [1]),
        (list[int], '[1, "2"]', [1, 2], ["12", ["x"], {"a": 1}]),
        (tuple[str, ...], ["a"], ("a",), ["abc"]),
        (frozenset[str], ["a"], frozenset("a"), ["abc"]),
        (dict[str, bool], '{"a": "on"}', {"a": True}, ["abc", [["a", True]]]),
        (int | None, None, None, ["x"]),
        (int | list[int], "[1]", [1], ["x"]),
        (Inner | str, {"size": "1"}, Inner(1), [{"size": "x"}]),
        (Inner | None, {"size": "1"}, Inner(1), [{}, {"size": 1, "sise": 2}]),
        (Literal[1, 2], "2", 2, ["3"]),
        (Mode, "fast", Mode.FAST, ["slow"]),
    ],
    ids=str,
)
def test_typed_settings_parse_text_and_refuse_nonsense(kind, good, value, bad):
    cls = attrs.make_class("Settings", {"key": attrs.field(type=kind)})
    assert read({"key": good}, cls).key == value
    for nonsense in bad:
        assert read({"key": nonsense}, cls).startswith('its config: "key')


def test_a_plugins_own_setting_is_sent_to_its_config_table():
    with pytest.raises(ConfigError, match=r"belongs under config: config = \{ limit = \.\.\. \}"):
        Config.load({"plugins": {"notes": {"limit": 3}}})


def test_a_lazy_key_is_pointed_to_start():
    with pytest.raises(ConfigError, match='write start = "lazy"'):
        Config.load({"plugins": {"notes": {"lazy": True}}})


def test_a_host_imports_nothing_for_the_files_servers_and_packages_that_it_lacks():
    unused = {"cattrs", "dotenv", "tomllib", "hostkit.mcp.extension", "hostkit.packages"}
    program = (
        "import sys\n"
        "before = set(sys.modules)\n"  # Under coverage, its own imports are there already.
        "import hostkit\n"
        "with hostkit.SyncHost(discover=False):\n"
        f"    print({unused} & set(sys.modules) - before)"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"set()"
