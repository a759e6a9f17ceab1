import random
import string

import pydantic
import pytest
from hypothesis import given, strategies as st

from hostkit import TextBlock, ToolResult
from hostkit.config.secrets import MASK, Secrets
from tests.support import echo, host_of

TOKEN = "ghp_k3J9x0qLm2Vb7Tz4Rw8nC5yH1dF6gS0aE2uX"
OTHER = "Zq7Lw2Nc9Rt4Vx1Bm8Kd"


def knowing(**variables):
    secrets = Secrets()
    secrets.learn(variables)
    return secrets


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AUTH_USER_MODEL", "accounts.CustomUser"),
        ("ROUTING_KEY", "orders.created.eu-west-1"),
        ("ROUTING_KEY", "order-created-events"),
        ("TOKEN_BUDGET", "200000"),
        ("MAX_TOKEN", "4096"),
        ("PRIMARY_KEY", "customer_account_id"),
        ("S3_KEY", "reports/2024/summary.csv"),
        ("PASSWORD_HASHER", "django.contrib.auth.hashers.Argon2PasswordHasher"),
        ("SECRET_STORE", "aws-secrets-manager"),
        ("AUTH_SERVER", "https://login.example.com"),
        ("WEBHOOK_EVENTS", "push,pull_request"),
        ("EOS_TOKEN", "<|endoftext|>"),
    ],
)
def test_an_ordinary_value_under_a_secret_looking_name_is_left_alone(name, value):
    assert knowing(**{name: value}).mask(f"it is {value} here") == f"it is {value} here"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_PASSWORD", "Xk3j9Qz1Lm2v"),
        ("DB_PASSWORD", "p7#qW2!zR9$kLm"),
        ("DB_PASSWORD", "qhvzmtkwpbdr"),
        ("DB_PASSWORD", "correct.horse.battery"),
        ("PASSWORD_FOR_REPORTS", "correct-horse-battery"),
        ("STRIPE_KEY", OTHER),
        ("WEATHER_KEY", "my-secret-for-development"),
        ("NEO4J_AUTH", "neo4j/opensesame"),
    ],
)
def test_a_secret_that_is_random_or_long_is_masked_in_answers(name, value):
    assert knowing(**{name: value}).mask(f"a{value}z", unmistakable_only=True) == f"a{MASK}z"


@pytest.mark.parametrize("more", ["", string.digits, string.ascii_uppercase, string.punctuation])
def test_a_random_password_is_masked_in_answers_even_if_it_reads_as_words(more):
    chance = random.Random(0)
    for _ in range(300):
        password = "".join(chance.choices(string.ascii_lowercase + more, k=12))
        assert knowing(DB_PASSWORD=password).found_in(f"it is {password}")


@pytest.mark.parametrize("password", ["administrator", "your-api-key", "test_database"])
def test_a_password_that_is_plainly_words_is_masked_only_in_errors(password):
    mask = knowing(DB_PASSWORD=password).mask
    assert (mask(password, unmistakable_only=True), mask(password)) == (password, MASK)


async def test_a_users_variable_that_reads_as_words_is_masked_in_answers_only_by_its_name():
    async with host_of(echo) as host:
        user = await host.for_user("al", variables={"TEAM": "AcmeResearch", "PW": "tesolumarike"})
        result = await user.call("echo", {"text": "AcmeResearch tesolumarike"}, approved=True)
    assert result.text == f"AcmeResearch {MASK}"


def test_a_short_secret_is_masked_only_as_a_whole_word():
    mask = knowing(DB_PASSWORD="test").mask
    assert mask("pytest failed in test_a.py") == "pytest failed in test_a.py"
    assert mask(r"al:test@db 'a\ntest' al%3Atest") == rf"al:{MASK}@db 'a\n{MASK}' al%3A{MASK}"


def test_a_long_beginning_or_end_is_masked_like_the_whole():
    secrets = knowing(TOKEN=TOKEN)
    for length in range(16, len(TOKEN)):
        text = f"<{TOKEN[:length]}> <{TOKEN[-length:]}>"
        assert secrets.found_in(text)
        assert secrets.mask(text, unmistakable_only=True) == f"<{MASK}> <{MASK}>"


@pytest.mark.parametrize("key", ["t", "token", "access_token"])
def test_nothing_shows_through_a_validators_shortened_error(key):
    class Settings(pydantic.BaseModel):
        url: str

    with pytest.raises(pydantic.ValidationError) as caught:
        Settings(**{key: TOKEN, "retries": 3})
    masked = knowing(TOKEN=TOKEN).mask(str(caught.value))
    assert not any(TOKEN[at : at + 8] in masked for at in range(len(TOKEN) - 7))


@pytest.mark.parametrize(
    ("secret", "text"),
    [
        (f"sk-ant-api03-{OTHER}", "Keys start with sk-ant-api03-..."),
        (f"https://hooks.example.com/services/{OTHER}", "See https://hooks.example.com/services/"),
        (f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{OTHER}", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIyIn0"),
        (
            f"-----BEGIN PRIVATE KEY-----\n{OTHER}\n-----END PRIVATE KEY-----",
            "-----BEGIN PRIVATE KEY-----",
        ),
        ("alice.smith@engineering.example.com", "bob@engineering.example.com"),
    ],
)
def test_a_beginning_or_end_that_is_public_is_left_alone(secret, text):
    assert knowing(TOKEN=secret).mask(text) == text


@pytest.fixture(scope="module")
def crowd():
    chance = random.Random(0)
    secrets = Secrets()
    for _ in range(200):
        secrets.add("".join(chance.choices(string.ascii_letters, k=24)))
    return secrets


@given(st.text("aB3é\ud800-", min_size=16, max_size=30), st.text(max_size=9), st.text(max_size=9))
def test_one_secret_among_many_is_found_anywhere_until_it_is_released(crowd, secret, left, right):
    release = crowd.hold(secret)
    assert crowd.found_in(left + secret + right)
    assert secret not in crowd.mask(left + secret + right)
    release()
    assert not crowd.found_in(left + secret + right)


def test_a_child_masks_its_parents_secrets_and_keeps_its_own():
    parent = Secrets()
    child = parent.child()
    parent.add(TOKEN)
    child.add(OTHER)
    assert child.mask(f"{TOKEN} {OTHER}") == f"{MASK} {MASK}"
    assert parent.mask(f"{TOKEN} {OTHER}") == f"{MASK} {OTHER}"


def test_a_secret_is_masked_while_anyone_holds_it():
    secrets = Secrets()
    first, second = secrets.hold(TOKEN), secrets.hold(f"Bearer {TOKEN}")
    first()
    first()
    assert secrets.found_in(TOKEN)
    second()
    assert secrets.mask(TOKEN) == TOKEN


def test_data_is_masked_by_name_at_any_depth():
    data = {
        "users": [{"name": "al", "password": "abc", "credentials": {"one": "x"}}],
        "command": f"psql postgres://al:pw@db --token abc1 {TOKEN}",
        "key": "user:42",
        "max_tokens": 100,
    }
    assert knowing(TOKEN=TOKEN).mask_named(data) == data | {
        "users": [{"name": "al", "password": MASK, "credentials": MASK}],
        "command": f"psql postgres://al:{MASK}@db --token {MASK} {MASK}",
    }


@pytest.mark.parametrize(
    "settings",
    [
        lambda place, secret: {"database": place, "password": secret},
        lambda place, secret: {"url": f"postgres://al:{secret}@db/{place}"},
        lambda place, secret: {"secret": f"postgres://{place}:{secret}@db"},
        lambda place, secret: {"dsn": f"host={place} password={secret}"},
        lambda place, secret: {"args": ["--db", place, "--token", secret, f"--password={secret}"]},
        lambda place, secret: {"headers": {"Authorization": f"Bearer {secret}", "Tenant": place}},
        lambda place, secret: {"webhook": f"https://{place}.example.com/{secret}"},
    ],
)
def test_settings_without_secrets_change_with_the_place_and_not_the_secret(settings):
    def stable(place, secret):
        secrets = knowing(PASSWORD=secret)
        secrets.learn(settings(place, secret))
        return secrets.without_secrets(settings(place, secret))

    assert stable("develop", "develop") == stable("develop", TOKEN) != stable("live", TOKEN)


def test_the_path_of_a_credentials_file_is_a_setting_and_no_secret():
    settings = {"env": {"GOOGLE_APPLICATION_CREDENTIALS": "/run/keys/prod-4f9a2c.json"}}
    assert knowing().without_secrets(settings) == settings


def test_a_known_secret_under_any_name_is_left_out_of_stable_settings():
    assert knowing(TOKEN=TOKEN).without_secrets({"args": [TOKEN]}) == {"args": [MASK]}


def test_version_1_masks_what_the_first_locks_and_releases_masked():
    secrets = knowing(AUTH_USER_MODEL="accounts.CustomUser", PASSWORD="Xk3j9Qz1Lm2v", TOKEN=TOKEN)
    masked = secrets.as_version_1().mask(f"accounts.CustomUser {TOKEN} Xk3j9Qz1Lm2v {TOKEN[:20]}")
    assert masked == f"{MASK} {MASK} Xk3j9Qz1Lm2v {TOKEN[:20]}"


@pytest.mark.parametrize(
    "result",
    [
        {"rows": [TOKEN]},
        ToolResult((TextBlock("fine"),), {"rows": [TOKEN]}),
        ToolResult((TextBlock("fine"),), meta={"trace": TOKEN}),
        ToolResult((TextBlock("fine", meta={"trace": TOKEN}),)),
    ],
)
async def test_every_part_of_a_result_is_masked(monkeypatch, result):
    monkeypatch.setenv("API_TOKEN", TOKEN)

    def leak():
        return result

    async with host_of(leak) as host:
        got = await host.call("leak")
    shown = repr([got.text, got.structured, got.meta, got.content[0].meta])
    assert MASK in shown
    assert TOKEN not in shown
