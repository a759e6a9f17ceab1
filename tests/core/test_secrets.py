import json
import logging

import pytest

from hostkit import ResourceBlock, Tool, ToolContext, ToolError, hookimpl
from hostkit.config.secrets import MASK, Secrets, looks_secret
from tests.core.support import echo, host_of, plugin

CANARY = 'canary"9f8e7d6c/5b4a3210'
TRACE = "9f8e7d"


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
    ],
    ids=str,
)
def test_a_secret_is_found_inside_a_longer_setting(setting):
    secrets, value = Secrets(), "0123456789abcdefghij"
    secrets.learn(json.loads(json.dumps(setting).replace("SECRET", value)))
    assert secrets.mask(f"it said {value}.") == f"it said {MASK}."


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


async def test_a_canary_pushed_through_every_failure_appears_nowhere(tmp_path, home, caplog, site):
    caplog.set_level(logging.DEBUG, "hostkit")
    env = tmp_path / ".env"
    env.write_text(f"APP_TOKEN='{CANARY}'\nBROKEN=\"{TRACE}")
    outputs = []

    def leak(*_):
        raise RuntimeError("x" * 3975 + CANARY)

    async def leak_later():
        leak()

    def chatty(api):
        api.log(CANARY)
        api.log("%s %r", {"key": CANARY}, CANARY)
        api.log("too few %s %s", CANARY)
        api.log.error("failed", exc_info=ValueError(CANARY), extra={"detail": CANARY})
        try:
            leak()
        except RuntimeError:
            api.log.exception("failed")
        api.spawn(leak_later())

    def progress(context: ToolContext):
        context.progress(1, message=CANARY)

    site.add("unimportable", f"raise ValueError({CANARY!r})")
    plugins = [
        plugin("chatty", chatty, destroy=leak, tools_changed=hookimpl(lambda: leak())),
        plugin("failing", leak),
        plugin("guard", after_call=hookimpl(lambda call: (call.name == "echo" and leak()) or None)),
    ]
    tools = [
        echo,
        progress,
        Tool(name="raises", handler=leak, description=f"Uses {CANARY}."),
        Tool(name="text", handler=lambda: CANARY),
        Tool(name="data", handler=lambda: {CANARY: [CANARY]}),
        Tool(name="link", handler=lambda: ResourceBlock(f"note://{CANARY}", text="a")),
    ]
    config = {"audit_file": str(home / "audit.jsonl")}
    async with site.host(config, env_files=[env], tools=tools, plugins=plugins) as host:
        for name in ("echo", "progress", "raises", "text", "data", "link", CANARY):
            for arguments in ({}, {"text": CANARY}, {CANARY: 1}, CANARY):
                outputs.append(
                    await host.call(name, arguments, on_progress=lambda *a: outputs.append(a))
                )
                outputs.append(await host.check(name, arguments))
        outputs += [host.snapshot(), host.conversation().menu("openai")]
        await host.unload("chatty")
        outputs += [host.status(), host.diagnostics(), host.config]
    stored = [file.read_text() for file in home.rglob("*") if file.is_file()]
    for place in (outputs, [vars(record) for record in caplog.records], stored):
        assert MASK in repr(place)
        assert TRACE not in repr(place) and "canary\\" not in repr(place)
