import pytest

from hostkit import ConfigError
from hostkit.config.config import Config
from hostkit.errors import UserNeeded
from hostkit.runtime.storage import user_folder

TOKEN = "k3J9x0qLm2Vb7Tz4Rw8n"


def for_user(config, **variables):
    return config.for_user("../al", variables, config.secrets.child())


def test_a_users_variable_is_literal_secret_and_theirs_alone():
    host = Config.load(environment={"DB_PASSWORD": "the host's", "A": "the host's"})
    user = for_user(host, A="${DB_PASSWORD}", TOKEN=TOKEN)
    assert user.variables.substitute(["${user:A}", "${user:B:-b}"]) == ["${DB_PASSWORD}", "b"]
    assert user.folders.data == host.folders.data / user_folder("../al")
    assert (user.secrets.found_in(TOKEN), host.secrets.found_in(TOKEN)) == (True, False)
    with pytest.raises(ConfigError, match="needs A, which is not among this user's variables"):
        for_user(host).variables.substitute("${user:A}")


@pytest.mark.parametrize("name", ["VIA", "HOSTKIT_A__KEY", "HOSTKIT_B__KEY", "HOSTKIT_C__KEY"])
def test_a_users_variable_is_met_through_other_variables(tmp_path, name):
    file = tmp_path / ".env"
    file.write_text("VIA=${user:X}\nHOSTKIT_A__KEY=${VIA}\nHOSTKIT_B__KEY='${user:X}'")
    environment = {"HOSTKIT_C__KEY": "${user:X}", "VIA": "the host's"}
    host = Config.load(env_files=file, environment=environment)
    assert [for_user(host, X=value).variables[name] for value in "ab"] == ["a", "b"]
    with pytest.raises(UserNeeded):
        host.variables.substitute({"key": f"${{{name}}}"})


@pytest.mark.parametrize(
    "config",
    [
        {"store": "${user:X}"},
        {"env_files": ["${user:X}"]},
        {"mcp": {"a": {"enabled": "${user:X}"}}},
    ],
)
def test_a_key_of_the_whole_host_cannot_depend_on_a_user(config):
    with pytest.raises(ConfigError, match="only for a user") as caught:
        Config.load(config)
    assert not isinstance(caught.value, UserNeeded)
