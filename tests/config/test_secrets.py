import json
from base64 import b64encode
from urllib.parse import quote, quote_plus

import pytest

from hostkit import ToolError
from hostkit.config.recognition import looks_secret
from hostkit.config.secrets import MASK, Secrets
from tests.support import echo, host_of

VALUE = "0123456789abcdefghij"


@pytest.mark.parametrize(
    "name",
    [
        "GITHUB_TOKEN",
        "apiKey",
        "X-Api-Key",
        "Authorization",
        "PGPASSWORD",
        "DB_PWD",
        "OPENAIKEY",
        "SLACK_WEBHOOK_URL",
        "AWS_SECRET_ACCESS_KEY",
        "SERVICE_JWT",
        "API_TOKENS",
        "DB_PW",
    ],
)
def test_names_that_look_secret(name):
    assert looks_secret(name)


@pytest.mark.parametrize(
    "name",
    [
        "PWD",
        "PATH",
        "SSH_AUTH_SOCK",
        "MAX_TOKENS",
        "TOKEN_FILE",
        "keyboard",
        "HOTKEY",
        "PUBLIC_KEY",
        "sortKey",
        "GIT_CONFIG_KEY_0",
        "AUTH0_DOMAIN",
        "GIT_AUTHOR_NAME",
        "",
    ],
)
def test_names_that_do_not(name):
    assert not looks_secret(name)


def test_secrets_are_learnt_from_urls_headers_and_command_lines():
    secrets = Secrets()
    secrets.learn(
        {
            "url": "postgres://al:p%40ssword@db/main?sslmode=require&api_key=in-query",
            "headers": {"Authorization": "Bearer in-header"},
            "args": ["--token", "after-flag", "--password=in-flag", "plain"],
            "use_auth": "true",
        }
    )
    text = "p@ssword p%40ssword in-query in-header after-flag in-flag"
    assert secrets.mask(f"{text} plain require true") == f"{MASK} " * 6 + "plain require true"


@pytest.mark.parametrize(
    "setting",
    [
        {"args": ["run", "-e", "API_KEY=SECRET"]},
        {"args": ["--header", "Authorization: Bearer SECRET"]},
        {"url": "https://SECRET@example.invalid/repo.git"},
        {"url": "https://example.invalid/?page=1&key=SECRET#top"},
        {"database": "host=db password='SECRET' port=5432"},
        {"database": "Server=db;Password=SECRET;"},
        {"api_keys": {"search": "SECRET"}},
        {"args": ["--header=X-Api-Key: SECRET"]},
        {"args": ["-c", "serve --quiet --token SECRET"]},
        {"args": ["--config", '{"apiKey": "SECRET"}']},
        {"url": "https://SECRET:x-oauth-basic@example.invalid"},
        {"url": "postgres://al@corp:SECRET@db"},
        {"AUTH_HEADER": "Bearer SECRET"},
        {"OTEL_HEADERS": "x-api-key=SECRET,team=a"},
        {"Authorization": "ApiKey SECRET"},
        {"Authorization": "Basic " + b64encode(f"al:{VALUE}".encode()).decode()},
        {"Cookie": "theme=dark; sid=SECRET"},
        {"API_KEYS": "another-key-0123456789,SECRET"},
        {"PRIVATE_KEY": "-----BEGIN KEY-----\nSECRET\nAA==\n-----END KEY-----"},
    ],
    ids=str,
)
def test_a_secret_is_found_inside_a_longer_setting(setting):
    secrets = Secrets()
    secrets.learn(json.loads(json.dumps(setting).replace("SECRET", VALUE)))
    assert secrets.mask(f"it said {VALUE}.") == f"it said {MASK}."


def test_a_secret_is_known_as_urls_json_and_bytes_spell_it():
    secrets, value = Secrets(), 'é a/b"c'
    secrets.learn(f"password='{value}' host=db")
    in_json = json.dumps(value)[1:-1].replace("/", "\\/")
    spellings = (quote(value), quote_plus(value), in_json, repr(value.encode())[2:-1])
    assert set(map(secrets.mask, spellings)) == {MASK}


def test_the_head_of_a_secret_that_was_cut_short_is_masked():
    secrets = Secrets()
    secrets.add(VALUE)
    assert secrets.mask(f"0123 {VALUE[:9]}… and so on…") == f"0123 {MASK}… and so on…"


def test_a_long_secret_is_masked_where_it_became_a_number():
    secrets = Secrets()
    secrets.add("1234567890123456")
    assert secrets.mask_data({"pin": 1234567890123456, "n": 7}) == {"pin": MASK, "n": 7}


def test_a_path_to_a_secret_is_none(tmp_path):
    secrets = Secrets()
    secrets.learn({"APP_CREDENTIALS": str(tmp_path), "args": ["--no-auth", "site", "{ not json"]})
    secrets.learn(f"serve --key {tmp_path} --no-auth site")
    assert secrets.mask(f"{tmp_path}/a.py site") == f"{tmp_path}/a.py site"


def test_a_password_with_an_unescaped_slash_is_told_from_a_port_and_a_path():
    secrets = Secrets()
    secrets.learn(["postgres://al:p4ss/w0rd@db", "http://db:80/users/@al", "http://[::1]:80/a@b"])
    assert secrets.mask("p4ss/w0rd 80/users/ :1]:80/a") == f"{MASK} 80/users/ :1]:80/a"


def test_what_only_stands_near_a_secret_is_none():
    secrets = Secrets()
    secrets.learn({"credentials": {"file": "/etc/app/login.json", "region": "north"}})
    secrets.learn({"url": "ssh://deploy@example.invalid", "args": ["-c", "sorted(a, key=size )"]})
    text = "/etc/app/login.json north deploy size"
    assert secrets.mask(text) == text


async def test_a_short_secret_is_masked_in_errors_but_not_in_answers(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "postgres")

    def fail():
        raise ToolError("wrong password postgres")

    async with host_of(echo, fail) as host:
        assert (await host.call("echo", {"text": "we run postgres"})).text == "we run postgres"
        assert (await host.call("fail")).text == f"wrong password {MASK}"


async def test_a_call_that_would_write_a_mask_back_is_refused():
    async with host_of(echo) as host:
        assert (await host.call("echo", {"text": f"KEY={MASK}"}, approved=True)).error == "denied"
