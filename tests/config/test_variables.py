import os
import threading

import pytest

from hostkit import ConfigError
from hostkit.config.config import Config
from tests.platforms import windows_only

TOKEN = "k3J9x0qLm2Vb7Tz4Rw8n"
needs_pipes = pytest.mark.skipif(os.name == "nt", reason="Windows has no named pipes in folders")


@pytest.fixture
def load(tmp_path):
    def load(text=None, **environment):
        (tmp_path / "hostkit.toml").touch()
        if text is not None:
            (tmp_path / ".env").write_text(text)
        return Config.load(tmp_path / "hostkit.toml", environment=environment)

    return load


def test_an_unset_variable_is_read_from_the_file_that_name_file_names(load, tmp_path):
    (tmp_path / "token").write_bytes(f"{TOKEN}\r\n".encode())
    config = load("API_TOKEN_FILE=token\nSET_FILE=token", SET="")
    assert config.variables.substitute(["${API_TOKEN}", "${SET}"]) == [TOKEN, ""]
    assert config.secrets.found_in(TOKEN)
    assert list(config.variables.secret_files()) == [tmp_path / "token"]


def test_a_file_that_name_file_names_must_exist(load):
    with pytest.raises(ConfigError, match=r"A_FILE \(.*line 1\): .*gone cannot be read"):
        load("A_FILE=gone").variables.substitute("${A:-default}")


def test_an_unset_variable_is_sent_only_to_a_file_that_is_read(load, tmp_path):
    def advice(config):
        with pytest.raises(ConfigError) as caught:
            config.variables.substitute("${A}")
        return str(caught.value).partition("Set it in the environment")[2]

    (named := tmp_path / "app.env").touch()
    assert advice(Config.load(environment={})) == "."
    assert advice(load()) == f" or in {tmp_path / '.env'}."
    config = Config.load(tmp_path / "hostkit.toml", env_files=named, environment={})
    assert advice(config) == f" or in {named}."


@pytest.mark.parametrize("quote", ["", "'", '"'])
@pytest.mark.parametrize(
    "typed", [r"C:\Shop\data", r"C:\temp\new", r"\\nas\tools", r".\bin\run", r"CORP\bob", r"^\d+\t"]
)
def test_backslashes_that_are_no_escapes_are_kept_as_typed(load, quote, typed):
    variables = load(f"A={quote}{typed}{quote}").variables
    assert (variables["A"], variables.diagnostics) == (typed, [])


@pytest.mark.parametrize(
    ("typed", "value"),
    [(r"C:\\temp\\new", r"C:\temp\new"), (r"a b\nsay \"c\"", 'a b\nsay "c"'), (r"A\nB", "A\nB")],
)
def test_escapes_that_are_meant_still_work(load, typed, value):
    variables = load(f'A="{typed}"').variables
    assert (variables["A"], variables.diagnostics) == (value, [])


def test_a_backslash_that_could_be_either_is_reported(load):
    [problem] = load(r'A="CORP\tom"').variables.diagnostics
    assert r"line 1 has \t in double quotes, which is read as a tab" in problem.message
    [problem] = load(r'A="C:\art\\new"').variables.diagnostics
    assert r"has \a in double quotes, which is read as a control character" in problem.message


@needs_pipes
def test_a_named_pipe_is_read_once(load, tmp_path):
    os.mkfifo(pipe := tmp_path / ".env")
    text = f"A=1\n{'# More than a pipe holds.' * 4000}\nB=2"
    threading.Thread(target=pipe.write_text, args=[text], daemon=True).start()
    assert dict(load().reread().variables) == {"A": "1", "B": "2"}


@needs_pipes
def test_a_named_pipe_that_nobody_feeds_is_given_up(load, tmp_path, monkeypatch):
    monkeypatch.setattr("hostkit.runtime.safe_reading.PIPE_SECONDS", 0.05)
    os.mkfifo(tmp_path / ".env")
    with pytest.raises(ConfigError, match="is a named pipe, and its text did not arrive"):
        load()


@windows_only
def test_a_windows_variable_is_found_in_any_case(tmp_path):
    (file := tmp_path / ".env").write_text("temp=warm")
    variables = Config.load(None, env_files=[file]).variables
    assert variables.substitute("${SystemRoot} ${temp}") == f"{os.environ['SYSTEMROOT']} warm"
    assert variables.origin("SystemRoot") == "the environment"
