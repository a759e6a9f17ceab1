"""Works out which host a URL leads to, and matches it against host patterns.

Parsers disagree on odd URLs. An allow rule takes only the plain ones, and a deny rule is tried on
every host that some parser might find.
"""

import ipaddress
import re
import socket
import unicodedata
from contextlib import suppress
from urllib.parse import unquote

from hostkit.permissions.wildcards import glob

_MAX_HOST = 1024
_HOST = r"(?P<host>[\w.-]+|\[[0-9a-f:.]+\])(?::\d+)?(?:[/?#][^\x00-\x20\\]*)?"
_PLAIN_URL = re.compile(
    rf"(?:(?:https?|wss?|ftps?|ssh|git)://(?:[\w.~%:+=-]*@)?)?{_HOST}", re.IGNORECASE
)
_SCHEME = re.compile(r"\A(?:[a-z][a-z0-9+.-]*+:)*+[/\\]*", re.IGNORECASE)


def certain_host(text: str) -> str | None:
    """The host that every parser finds in a URL or a bare host name, if there is one."""
    url = _PLAIN_URL.fullmatch(text)
    # The two editions of IDNA send these letters to different hosts.
    if url is None or re.search("[ßẞς]", url["host"]):
        return None
    return canonical(url["host"])


def possible_hosts(text: str) -> set[str]:
    """The hosts that a browser, a URL library, curl or git might find."""
    text = re.sub(r"[\t\r\n]", "", text).strip("".join(map(chr, range(33))))
    hosts = set()
    for rest in {text, _SCHEME.sub("", text), re.sub(r"\A\w+:[/\\]*", "", text)}:
        for ending in (r"[/?#]", r"[/?#\\\s]"):
            authority = re.split(ending, rest, maxsplit=1)[0]
            for place in (authority.rpartition("@")[2], authority.partition("@")[2]):
                host = place[: place.find("]") + 1] if place[:1] == "[" else place.partition(":")[0]
                hosts.add(canonical(unquote(host)))
            hosts.add(canonical(authority))
    return hosts - {""}


def canonical(host: str) -> str:
    """One spelling for each host: lower case, punycode, and addresses in their usual form."""
    if not host.isascii():
        # IDNA drops these, so any number of them can pad a name.
        ignored = {ord(char): None for char in set(host) if _is_ignored(char)}
        host = host.translate(ignored)
        if len(host) <= _MAX_HOST:
            with suppress(UnicodeError):
                host = host.encode("idna").decode()
    host = host.lower().rstrip(".")
    with suppress(ValueError):
        address = ipaddress.IPv6Address(host.strip("[]").partition("%")[0])
        return str(address.ipv4_mapped or address)
    with suppress(OSError, ValueError):
        return socket.inet_ntoa(socket.inet_aton(host))
    return host


def _is_ignored(char: str) -> bool:
    name = unicodedata.name(char, "")
    return unicodedata.category(char) == "Cf" or "VARIATION SEL" in name or char == "\u034f"


class HostPattern:
    """A host name or address, or a glob such as `*.example.com`."""

    def __init__(self, pattern: str) -> None:
        host = canonical(pattern)
        if not re.fullmatch(r"[\w.*-]+|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*", host):
            raise ValueError("write only the host, without a scheme, port or path")
        self._test = glob(host)
        # `10.*` means addresses, and anyone can register `10.example.com`.
        self._numeric = bool(re.fullmatch(r"[\d.*]*\d[\d.*]*", host))

    def allows(self, text: str) -> bool:
        host = certain_host(text)
        return host is not None and self.matches(host)

    def matches(self, host: str) -> bool:
        return bool(self._test(host)) and (not self._numeric or host.replace(".", "").isdigit())
