"""The policies of the config that is in force: the host's, and those with users' own rules."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from attrs import asdict

from hostkit.config.config import Config
from hostkit.permissions.policy import Classifier, Policy, UserRules
from hostkit.permissions.rules import spell
from hostkit.runtime.threads import Threads
from hostkit.tools.call import ToolCall


class Policies:
    """Makes the `Policy` for a config and a user's rules. Users with the same rules share one."""

    def __init__(self, classifier: Classifier | None, threads: Threads) -> None:
        self._classifier = classifier and partial(_classify, classifier, threads)
        self._made: WeakValueDictionary[tuple[Config, str], Policy] = WeakValueDictionary()

    def get(self, config: Config, rules: UserRules | None = None) -> Policy:
        """Raises `ConfigError` for a rule that cannot be read."""
        key = config, spell(asdict(rules)) if rules else ""
        if (policy := self._made.get(key)) is None:
            policy = self._made[key] = Policy(config, self._classifier, rules)
        return policy


def read_user_rules(permissions: Mapping[str, Any] | None) -> UserRules | None:
    if not permissions:
        return None
    from hostkit.config.structure import structure

    return structure(permissions, UserRules, "the user's permissions")


async def _classify(classifier: Classifier, threads: Threads, call: ToolCall) -> object:
    """A sync classifier may block, so it runs in a thread."""
    is_async = inspect.iscoroutinefunction(classifier)
    answer = classifier(call) if is_async else await threads.run(partial(classifier, call))
    return await answer if inspect.isawaitable(answer) else answer
