"""Telling a secret from an ordinary setting by what its value looks like."""

import re

from hostkit.config.recognition import UNMISTAKABLE, name_words

# From this length, random characters do not turn up in text by chance.
SHORTEST_RANDOM = 12

# A name that ends like this holds a credential, however plain the value is.
_CREDENTIAL = re.compile(
    r"(?:(?:token|secret|passw(?:or)?d|passphrase|credential)s?"
    r"|\b(?:pass|passcode|pwd?|creds|auth|authorization|bearer|jwt|cookie|pat|signature|sig)"
    r"|(?:api|access|app|auth|secret|private|signing|encryption|master|licen[sc]e) ?keys?"
    r"|webhook(?: url| uri| endpoint)?)"
    r"(?: (?:value|prod|production|dev|staging|test|local|old|new|v))*\Z"
)
_PASSWORD = re.compile(r"pass|\bpwd?\b|secret")
# A last word that makes a name such as `PASSWORD_POLICY` that of an ordinary setting.
_SETTING = re.compile(
    r"(?:backend|store|manager|vault|model|class|policy|strategy|template|format|field|column"
    r"|table|realm|subject|pattern|regex|arn|level)s?"
)
_NUMBER = re.compile(r"[\d_.,]{1,9}[a-zA-Z]{0,2}")
_PLACEHOLDER = re.compile(r"<[^<>]+>")
_SAYS_SECRET = re.compile(r"secret|token|passw|\bkey\b|\Ask[-_]", re.IGNORECASE)

# Words with separators, or one word with an ending that most long English words have.
_PLAIN_WORDS = (
    r"[a-z]{2,}(?:[-_. ](?:[a-z]{2,}|\d+))+|[A-Z]{2,}(?:[-_. ](?:[A-Z]{2,}|\d+))+"
    r"|[A-Za-z][a-z]+(?:[st]ion(?:al)?|ment|ator|ture|[ae]nce|ness|able|ical|[il]ity|[a-z]ing)s?"
)

_SEPARATORS = re.compile(r"""https://|[-_./:@,\s'"\[\]]+""")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
# Vowels, the letters that English uses most, and those that it uses least.
_LETTERS = ("aeiouy", "etaoinsrlcd", "jkqvwxz")
_UNPRONOUNCEABLE = re.compile(r"\d{5}|[^aeiouy\d]{5}|q[^ul]|[jvx][^aeiouy\dcpt]")


def names_credential(name: str) -> bool:
    """Whether a name leaves no doubt that it holds a credential."""
    return _CREDENTIAL.search(" ".join(name_words(name))) is not None


def is_certain(name: str) -> bool:
    """Whether a secret under this name is one by its name alone. See `is_secret` for no name."""
    return not name or names_credential(name) or bool(_PASSWORD.search(" ".join(name_words(name))))


def is_unmistakable(secret: str, *, certain: bool) -> bool:
    """Whether ordinary text would not hold this secret by chance, as it might "postgres".

    Up to one random password in twenty reads as words. So a value that is `certain` to be a
    secret gets the benefit of the doubt, unless it is plainly words.
    """
    if not SHORTEST_RANDOM <= len(secret) < UNMISTAKABLE:
        return len(secret) >= UNMISTAKABLE
    return not reads_as_words(secret) or (certain and not re.fullmatch(_PLAIN_WORDS, secret))


def is_secret(value: str, name: str) -> bool:
    """Whether a value under a secret-looking name is a secret. No name means that it must be."""
    if not value or _PLACEHOLDER.fullmatch(value):
        return False
    if not name:
        return True
    words = name_words(name)
    is_number, is_password = _NUMBER.fullmatch(value), _PASSWORD.search(" ".join(words))
    if names_credential(name):
        return bool(is_password or not is_number)
    # What is left are names such as `ROUTING_KEY`, `TOKEN_BUDGET` and `STRIPE_KEY`.
    if is_number or (words and _SETTING.fullmatch(words[-1])):
        return False
    if not reads_as_words(value):
        return True
    if re.search("[./:]", value):
        return False
    return bool(is_password or _SAYS_SECRET.search(value) or re.fullmatch(r"[^\W_]+\d", value))


def reads_as_words(text: str) -> bool:
    """Whether text looks like words or an identifier, and not like random characters."""
    return all(map(_is_words, _SEPARATORS.split(text)))


def _is_words(chunk: str) -> bool:
    if not (chunk.isascii() and chunk.isalnum()):
        return not chunk or chunk.isalpha()
    words = _WORD.findall(chunk)
    # Random text keeps switching between capitals, small letters and digits.
    if len(words) > max(2, len(chunk) / 4) and len(chunk) > 3:
        return False
    long = [word.lower() for word in words if len(word) > 4]
    if any(map(_UNPRONOUNCEABLE.search, long)):
        return False
    letters = "".join(long)
    if len(letters) < 8:
        return True
    vowels, common, rare = (sum(map(letters.count, group)) / len(letters) for group in _LETTERS)
    return vowels >= 0.2 and (len(letters) < 12 or (common > 0.5 and rare < 0.25))
