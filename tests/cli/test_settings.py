import json

import pytest

from tests.cli.support import own, server

WEATHER = """
    config = {
        "api_key": "${WEATHER_KEY}",
        "units": "metric",
        "region": "${REGION:-eu}",
        "retry": {"times": 3, "note": "it's \\"odd\\"\\nhere", "label": "a b#c"},
        "password": "built-in",
    }
    def activate(api): pass
"""
TYPED = """
    import attrs, dataclasses, pathlib
    @{}
    class Settings:
        account: str
        folder: pathlib.Path = pathlib.Path("data")
        tags: list[str] = {}
    def activate(api): api.get_config(Settings)
"""


@pytest.fixture
def weather(project):
    project.site.add("weather", WEATHER)


def settings(cli, name, **options):
    rows = json.loads(cli("config", name, "--json", **options).stdout)
    return {row["key"]: (row["value"], row["origin"]) for row in rows}


def test_each_setting_comes_with_its_origin_and_no_secret(cli, project, weather):
    project.configure('plugins.weather.config.units = "imperial"', env="\nWEATHER_KEY=abc")
    done = cli("config", "weather", env={"HOSTKIT_WEATHER__RETRY__TIMES": "${5}"})
    assert [line.split("\t") for line in done.stdout.splitlines()[:4]] == [
        ["api_key", "[hostkit:masked]", "${WEATHER_KEY} (.env, line 2) in the plugin's default"],
        ["units", '"imperial"', "hostkit.toml"],
        ["region", '"eu"', "${REGION} (not set) in the plugin's default"],
        ["retry.times", '"${5}"', "HOSTKIT_WEATHER__RETRY__TIMES (the environment)"],
    ]


def test_a_plugin_that_cannot_start_still_shows_its_settings(cli, project, weather):
    project.configure('plugins.weather = { required = true, config.db = "pg://u:swordfish@h/d" }')
    done = cli("config", "weather")
    assert (done.returncode, done.stdout.split("\t")[:2]) == (0, ["api_key", "(unset)"])
    assert "pg://u:[hostkit:masked]@h/d" in done.stdout
    assert 'plugin "weather" is not active' in done.stderr


@pytest.mark.parametrize(
    "source",
    [
        TYPED.format("attrs.frozen", "attrs.Factory(list)"),
        TYPED.format("dataclasses.dataclass", "dataclasses.field(default_factory=list)"),
    ],
)
def test_the_fields_of_a_settings_class_count(cli, project, source):
    project.site.add("typed", source)
    found = {key: value for key, (value, _) in settings(cli, "typed").items()}
    assert found == {"account": None, "folder": "data", "tags": []}
    assert cli("env").stdout.splitlines()[-3:] == [
        "HOSTKIT_TYPED__ACCOUNT=",
        "# HOSTKIT_TYPED__FOLDER=data",
        "# HOSTKIT_TYPED__TAGS='[]'",
    ]


def test_a_server_is_shown_with_its_defaults_and_is_not_started(cli, project):
    more = 'env = { FAULTY_LOG = "ran", API_TOKEN = "${FILES}" }\ntimeout = 5'
    project.configure(server("files", more=more), env="FILES=plain-looking")
    found = settings(cli, "files")
    assert found["timeout"] == (5, str(project.folder / "hostkit.toml"))
    assert found["connect_timeout"] == (30, "the default")
    assert found["env.API_TOKEN"][0] == "[hostkit:masked]"
    assert "\nFILES=\n" in cli("env").stdout
    assert not (project.folder / "ran").exists()


def test_another_clients_server_names_its_file(cli, project):
    entry = {"command": "x", "args": ["${env:PLACE}"], "envFile": "server.env"}
    project.write(".mcp.json", json.dumps({"mcpServers": {"theirs": entry}}))
    project.write("server.env", "PLACE=Oslo")
    project.configure('mcp_files = [".mcp.json"]')
    assert settings(cli, "mcp:theirs")["args"] == (["Oslo"], str(project.folder / ".mcp.json"))


def test_a_package_shows_its_grants_and_its_server_what_it_gets(cli, project):
    cli("new", "package", "kit")
    project.configure('packages.kit = { path = "kit", grant = ["ZONE"] }', env="ZONE=north")
    assert settings(cli, "package:kit")["grant.ZONE"][0] == "north"
    assert settings(cli, "mcp:kit")["env.ZONE"] == ("north", "package:kit")
    assert "could be mcp:kit or package:kit" in cli("config", "kit").stderr
    assert "\n# ZONE=\n" in cli("env").stdout


def test_an_unknown_name_gets_the_nearest(cli, weather):
    done = cli("config", "wether")
    assert (done.returncode, 'Did you mean "weather"?' in done.stderr) == (1, True)


def test_the_example_is_the_same_whatever_is_set_and_holds_no_secret(cli, project, weather):
    example = cli("env").stdout
    assert example.splitlines()[2:6] == [
        "# weather",
        "WEATHER_KEY=",
        "# HOSTKIT_WEATHER__UNITS=metric",
        "# REGION=eu",
    ]
    assert example.endswith("# HOSTKIT_WEATHER__PASSWORD=\n")
    project.configure("", env="WEATHER_KEY=k\nREGION=us\nHOSTKIT_WEATHER__UNITS=${UNSET}")
    assert cli("env").stdout == example
    assert own(json.loads(cli("doctor", "--json").stdout)["extensions"])["weather"]["unset"] == []


def test_the_example_holds_no_secret_that_the_config_spells_out(cli, project, weather):
    project.configure("""
        [plugins.weather.config]
        accounts = [{ user = "ada", password = "swordfish" }]
        greeting = "${DOOR_TOKEN:-open-sesame}"
    """)
    assert cli("env").stdout.endswith("# HOSTKIT_WEATHER__ACCOUNTS=\n# DOOR_TOKEN=\n")


def test_the_example_with_its_lines_turned_on_gives_the_defaults(cli, project, weather):
    before = settings(cli, "weather", env={"WEATHER_KEY": ""})
    project.configure("", env=cli("env").stdout.replace("# HOSTKIT_", "HOSTKIT_"))
    after = settings(cli, "weather")
    for key in ("units", "retry.note", "retry.label"):
        assert (after[key][0], after[key][1][:8]) == (before[key][0], "HOSTKIT_")


def test_a_variable_is_listed_once_and_is_required_if_anyone_needs_it(cli, project, weather):
    project.configure(server("z", more='env = { A = "${REGION}", B = "${WEATHER_KEY:-}" }'))
    lines = cli("env").stdout.splitlines()
    assert [line for line in lines if "REGION" in line] == ["REGION=", "# REGION is above."]
    assert lines.count("WEATHER_KEY=") == 1
    rows = json.loads(cli("env", "--json").stdout)
    assert {row["extension"]: row["required"] for row in rows if row["name"] == "REGION"} == {
        "mcp:z": True,
        "weather": False,
    }


def test_env_leaves_out_the_disabled_and_owns_up_to_the_unreadable(cli, project, weather):
    project.site.add("broken", "import")
    project.configure("plugins.weather.enabled = false")
    done = cli("env")
    assert done.stdout == ""
    assert 'may be missing, as plugin "broken" is not active' in done.stderr
