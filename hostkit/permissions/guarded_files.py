"""The files that the default guard asks about: env files, credentials and hostkit's own."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import filter as matching
from pathlib import Path

from hostkit.config.config import Config
from hostkit.permissions.clues import END_OF_NAME
from hostkit.permissions.paths import LONGEST_NAME, UNKNOWN_FILE, places

ENV = "an env file"
CREDENTIALS = "a credential file"
OWN = "hostkit's own config or state"

_NAMES = {
    **dict.fromkeys((".env", ".envrc", ".flaskenv", ".dev.vars"), ENV),
    **dict.fromkeys(("hostkit.toml", "hostkit.lock", ".mcp.json"), OWN),
    **dict.fromkeys(
        (
            *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials"),
            *(".vault-token", ".vault_pass", ".htpasswd", ".s3cfg", ".boto", ".dockercfg"),
            *("credentials.json", ".credentials.json", "credentials.tfrc.json", ".terraformrc"),
            *("application_default_credentials.json", "terraform.tfvars", "wp-config.php"),
            "pgpass.conf",
            *("id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk"),
        ),
        CREDENTIALS,
    ),
}
_ENDINGS = (
    *("key.pem", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx"),
    *(".tfstate", ".tfstate.backup", ".auto.tfvars", ".kubeconfig"),
)
# Folders with all that they hold, and files whose own name is too common to go by.
_PLACES = (
    *(".ssh", ".aws", ".azure", ".gnupg", ".kube", ".password-store", ".secrets"),
    *(".config/gcloud", ".config/gh", ".docker/config.json", ".gem/credentials"),
    *(".cargo/credentials", ".cargo/credentials.toml", ".codex/auth.json"),
    *("roaming/gcloud", "roaming/github cli"),  # Where Windows has the two of `.config`.
    *("etc/shadow", "etc/gshadow", "run/secrets"),
)

_PLACE = re.compile(
    rf"/(?:{'|'.join(map(re.escape, _PLACES))}|proc/[^/]++(?:/task/\d++)?/environ)(?![^/])"
)
_TEMPLATE = r"(?!.*\b(?:example|sample|template|tmpl|tpl|dist|schema|d\.ts)\b)"
# `process.env` and its like are code.
_ENV_NAME = re.compile(
    r"(?!.*[._-](?:example|sample|template|tmpl|tpl|dist|schema|d\.ts)\Z)\.env[._-][\w.-]+"
    r"|(?!(?:process|import\.meta|this|self|c|ctx|args|os|rails|example|sample)\.env\Z)[\w.-]+\.env"
)
_CREDENTIAL_NAME = re.compile(
    rf"{_TEMPLATE}(?:\.?secrets?\.(?:[\w-]+\.)?(?:toml|ya?ml|json|ini|tfvars)"
    r"|client_secret[\w.-]*\.json|[\w.-]*service[_-]?account(?:[_-]?key)?\.json)"
)
# Every path that the tables and patterns above match holds one of these.
_CLUES = {
    *(name + END_OF_NAME for name in (*_NAMES, *_ENDINGS, *_PLACES) if "/" not in name),
    *(place[place.index("/") :] for place in _PLACES if "/" in place),
    *(".env.", ".env_", ".env-", "/environ", "secret.", "secrets.", "client_secret"),
    *("account.json", "key.json"),
}
# The names that a wildcard is tried on where no file matches it.
_USUAL_NAMES = [*_NAMES, ".env.local", *(place.partition("/")[0] for place in _PLACES)]


class GuardedFiles:
    """The well-known files of secrets, and those that one host's config names."""

    def __init__(self, config: Config) -> None:
        settings = config.settings
        named: list[str | Path | None] = [*settings.mcp_files, *config.paths, settings.audit_file]
        own = {
            **{config.resolve(path): OWN for path in named if path},
            **dict.fromkeys((config.folders.data, config.folders.cache), OWN),
            **dict.fromkeys(config.env_files, ENV),
            **dict.fromkeys(config.variables.secret_files(), CREDENTIALS),
        }
        self._own = {place: kind for path, kind in own.items() for place in places(str(path))}

    def kind(self, path: str) -> str | None:
        """What a `folded` absolute path is, in words. None if it is not guarded."""
        if path == UNKNOWN_FILE:
            return "a path that is too long to check"
        name = path.rpartition("/")[2]
        if name in _NAMES:
            return _NAMES[name]
        if len(name) <= LONGEST_NAME and _ENV_NAME.fullmatch(name):
            return ENV
        is_template = path.endswith(f"/templates/{name}")  # As in a Helm chart.
        if len(name) <= LONGEST_NAME and _CREDENTIAL_NAME.fullmatch(name) and not is_template:
            return CREDENTIALS
        if name.endswith(_ENDINGS) or _PLACE.search(path):
            return CREDENTIALS
        inside = f"{path}/"
        return next((kind for place, kind in self._own.items() if inside.startswith(place)), None)

    def clues(self, bases: Sequence[str]) -> Iterator[str]:
        """Words for a `Sieve`: a path to a guarded file spells one, unless it goes through a link.

        `bases` are the `places` from which a relative path starts.
        """
        yield from _CLUES
        yield from (place.split("/")[-2] + END_OF_NAME for place in self._own)
        for base in bases:
            if self.kind(base[:-1]):
                yield ""
            # From inside `/etc`, a path needs to spell only `shadow`.
            for first, _, rest in (place.partition("/") for place in (*_PLACES, "proc/environ")):
                if rest and f"/{first}/" in base:
                    yield rest


def usual_matches(pattern: str) -> list[str]:
    """Names that a wildcard in one segment is likely to stand for, such as `.env` for `.e*`."""
    specific = re.match(r"\.[a-z?\[]|id_", pattern, re.IGNORECASE)
    usual = matching(_USUAL_NAMES, pattern.lower()) if specific else []
    return [*usual, pattern.replace("*", ""), pattern.replace("*", "x")]
