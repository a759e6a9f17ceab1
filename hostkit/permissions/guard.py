"""The default guard: it notices a call that touches credentials, or hostkit's own files."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from hostkit.config.config import Config
from hostkit.config.secrets import Secrets
from hostkit.permissions.paths import (
    LONGEST_PATH,
    exists,
    exists_in,
    folded,
    follow_links,
    possible_files,
)
from hostkit.permissions.values import Site, mentions, strings

_ENV = "an env file"
_CREDENTIALS = "a credential file"
_OWN = "hostkit's own config or state"

_NAMES = {
    **dict.fromkeys((".env", ".envrc", ".flaskenv", ".dev.vars"), _ENV),
    **dict.fromkeys(("hostkit.toml", "hostkit.lock", ".mcp.json"), _OWN),
    **dict.fromkeys(
        (
            *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials"),
            *(".vault-token", ".htpasswd", ".s3cfg", "credentials.json", ".credentials.json"),
            *("id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk"),
        ),
        _CREDENTIALS,
    ),
}
_ENV_NAME = re.compile(
    r"\.env[._-](?!(?:.*\.)?(?:example|sample|template|dist)\Z)[\w.-]+"
    r"|(?!(?:process|import\.meta|this|self|c|ctx|example|sample)\.env\Z)[\w.-]+\.env"
)
_CREDENTIAL_PLACE = re.compile(
    r"/(?:\.(?:ssh|aws|azure|gnupg|kube|password-store)|\.config/(?:gcloud|gh)"
    r"|\.docker/config\.json|\.cargo/credentials(?:\.toml)?|etc/g?shadow"
    r"|proc/[^/]++(?:/task/\d++)?/environ)(?![^/])"
)
_CREDENTIAL_ENDINGS = ("key.pem", ".p12", ".pfx")
# Text that can only be one name in the working folder, and that nothing above matches.
_BARE_NAME = re.compile(r"""(?![\s.])[^/\\~$'"\0]*+(?<!\s)(?<!\.(?i:env|pem|p12|pfx))""")
_PATH_ARGUMENT = re.compile("path|file|dir|folder|cwd|source|src|dest|target", re.IGNORECASE)
_NO_TEXT = frozenset({int, float, bool, type(None)})
_SPACE = re.compile(r"\s")


class Finding(NamedTuple):
    """`file` is None for a secret."""

    reason: str
    argument: str
    mention: str = ""
    file: str | None = None


def _secret_in(argument: str) -> Finding:
    return Finding(f'"{argument}" carries a known secret', argument)


def _before_prose(file: str) -> str:
    """Cut a reading at a name that has a space and does not exist, as that starts a sentence."""
    end = 0
    while space := _SPACE.search(file, end):
        end = (file + os.sep).find(os.sep, space.start())
        if not exists(file[:end]):
            return file[: file.rfind(os.sep, 0, space.start())]
    return file


class Guard:
    def __init__(self, config: Config) -> None:
        self._secrets = config.secrets
        settings = config.settings
        named = [*settings.mcp_files, *filter(None, [settings.audit_file, config.path])]
        self._own = {
            **{config.resolve(path): _OWN for path in named},
            **dict.fromkeys((config.folders.data, config.folders.cache), _OWN),
            **dict.fromkeys(config.env_files, _ENV),
        }
        files = self._own.keys() - {config.folders.data, config.folders.cache}
        self._names = _NAMES.keys() | {folded(path.name) for path in files}

    def findings(
        self,
        arguments: Mapping[str, Any],
        site: Site,
        secrets: Secrets | None = None,
        encoded: bytes | None = None,
    ) -> list[Finding]:
        """`secrets` are the caller's, and `encoded` is the arguments as JSON, if it is at hand."""
        secrets = secrets or self._secrets
        suspect = encoded is None or secrets.found_in(encoded.decode())
        found = []
        for argument, value in arguments.items():
            if suspect and secrets.found_in(argument):
                found.append(_secret_in(argument))
            if type(value) in _NO_TEXT:
                continue
            texts: Iterable[str] = (
                (value,) if type(value) is str else dict.fromkeys(strings(value, keys=True))
            )
            for text in texts:
                if suspect and secrets.found_in(text):
                    found.append(_secret_in(argument))
            if site.commands and site.holds_command(argument):
                texts = chain.from_iterable(map(mentions, texts))
            for text in texts:
                if self._needs_reading(text, site):
                    found += self._files(argument, text, site)
        return found

    def _needs_reading(self, text: str, site: Site) -> bool:
        if len(text) > LONGEST_PATH or not (text.isalnum() or _BARE_NAME.fullmatch(text)):
            return True
        if text.casefold() in self._names:
            return True
        # Any name at all may be a link.
        return exists_in(site.folders, text) if site.folders else exists(text)

    def _files(self, argument: str, mention: str, site: Site) -> Iterator[Finding]:
        for file in sorted(possible_files(mention, site.bases())):
            meant = file if _PATH_ARGUMENT.search(argument) else _before_prose(file)
            if kind := self._kind(folded(meant)):
                yield Finding(f'"{argument}" points at {kind} ({file})', argument, mention, file)

    def _kind(self, path: str) -> str | None:
        name = path.rpartition("/")[2]
        if name in _NAMES:
            return _NAMES[name]
        if len(name) < 256 and _ENV_NAME.fullmatch(name):
            return _ENV
        if name.endswith(_CREDENTIAL_ENDINGS) or _CREDENTIAL_PLACE.search(path):
            return _CREDENTIALS
        inside = f"{path}/"
        return next((kind for place, kind in self._places if inside.startswith(place)), None)

    @cached_property
    def _places(self) -> list[tuple[str, str]]:
        return [
            (f"{folded(spelling)}/", kind)
            for path, kind in self._own.items()
            for spelling in (os.path.normpath(path), follow_links(str(path)))
        ]
