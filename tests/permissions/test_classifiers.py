import asyncio

import pytest

from hostkit import Decision
from tests.permissions.support import (
    host_with,
    rule,
    shell,
    voting,
)
from tests.support import host_of


@pytest.mark.parametrize("verdict", ["allow", "ask", "deny"])
async def test_the_classifier_decides_only_what_no_rule_does(verdict):
    seen = []

    def classifier(call):
        seen.append((call.name, call.arguments))
        return Decision(verdict)

    async with host_with({"allow": ["read"], "default": "ask"}, classifier=classifier) as host:
        assert (await host.check("read", {})).allowed
        decision = await host.check("note", {"text": "a"})
    assert (decision.action, decision.layer) == (verdict, "classifier")
    assert seen == [("note", {"text": "a"})]


async def test_a_classifier_with_no_opinion_leaves_the_default():
    async def classifier(call):
        return None

    async with host_with({"default": "ask"}, classifier=classifier) as host:
        assert (await host.check("read", {})).layer == "default"


async def test_a_classifier_cannot_widen_an_allow_list():
    async with host_with({"allow": shell("ls")}, classifier=lambda _: Decision("allow")) as host:
        assert (await host.check("bash", {"command": "rm a"})).action == "ask"


@pytest.mark.parametrize("classifier", [lambda call: 1 / 0, lambda call: True])
async def test_a_classifier_that_fails_denies(classifier):
    async with host_with({}, classifier=classifier) as host:
        assert (await host.call("read", {}, approved=True)).error == "denied"


async def test_a_classifier_that_never_answers_denies(monkeypatch):
    monkeypatch.setattr("hostkit.permissions.policy.CLASSIFIER_SECONDS", 0.01)
    async with host_with({}, classifier=lambda call: asyncio.Event().wait()) as host:
        assert (await host.call("read", {})).error == "denied"


@pytest.mark.parametrize(
    ("rules", "votes", "expected"),
    [
        ({"allow": ["read"]}, ["ask"], "ask"),
        ({"allow": ["read"]}, ["allow", "deny", "ask"], "deny"),
        ({"allow": ["read"]}, [None], "allow"),
        ({"ask": ["read"]}, ["allow"], "ask"),
        ({"deny": [rule("read", "path", glob="*")]}, ["allow"], "deny"),
        ({"default": "ask"}, ["allow"], "allow"),
        ({}, ["ask", "allow"], "ask"),
    ],
)
async def test_hooks_tighten_a_rule_but_never_loosen_it(rules, votes, expected):
    plugins = [voting(vote, f"voter{index}") for index, vote in enumerate(votes)]
    async with host_with(rules, plugins=plugins) as host:
        assert (await host.check("read", {"path": "a"})).action == expected


async def test_the_strictest_of_hook_and_classifier_wins():
    options = {"plugins": [voting("allow")], "classifier": lambda call: Decision("deny", "no")}
    async with host_with({}, **options) as host:
        assert (await host.check("read", {})).reason == "no"


async def test_a_hook_that_fails_denies():
    async with host_with({"allow": ["read"]}, plugins=[voting("not an action")]) as host:
        decision = await host.check("read", {})
    assert decision.action == "deny"
    assert '"voter"' in decision.reason


async def test_what_a_classifier_does_to_the_arguments_changes_nothing():
    async def send(to: list[dict]) -> str:
        return to[0]["address"]["name"]

    def classifier(call):
        call.arguments["to"][0]["address"]["name"] = "somebody else"

    async with host_of(send, classifier=classifier) as host:
        assert (await host.call("send", {"to": [{"address": {"name": "me"}}]})).text == "me"
