"""Keeps the passwords and tokens in a URL out of everything that is printed or stored."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlencode, urlsplit

from lode_tune.errors import InputError

MASK = "***"
# How the name of a secret ends, as in sslpassword or api_key. libpq's passfile and sslkey name files.
_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|(?<!ssl)(?<!ssl_)key|auth(?:orization)?|credentials?"
    r"|sig(?:nature)?)\d?"
)
# A secret inside a connection string, such as the value of odbc_connect.
_SECRET_SETTING = re.compile(rf"(\w*{_SECRET_NAME}\s*=\s*)(\{{(?:\}}\}}|[^}}])*\}}|[^;]*)", re.IGNORECASE)
# A password may hold spaces, so a URL runs to the end of the argument, or to the next key of a mapping.
_URL_IN_ARGUMENT = re.compile(r"""[\w+]+://.*?(?=["'}\s]*(?:,\s*["']?\w+["']?:[\s"']|$))""", re.DOTALL)


@dataclass(frozen=True)
class _Url:
    """All parts but `place`, which is the host, port and path, are decoded."""

    scheme: str
    user: str
    password: str | None
    place: str
    query: list[tuple[str, str]]

    @property
    def is_web(self) -> bool:
        return self.scheme.lower() in ("http", "https")

    def secrets(self) -> list[str]:
        # A web server may take a token as the user's name.
        found = [self.password, self.user if self.is_web else None]
        for name, value in self.query:
            found += [value] if _is_secret(name) else [each[2] for each in _SECRET_SETTING.finditer(value)]
        return [secret for secret in found if secret]

    def without_secrets(self) -> "_Url":
        query = [(name, _without_settings(value)) for name, value in self.query if not _is_secret(name)]
        query = sorted((pair for pair in query if pair[1]), key=lambda pair: pair[0])
        return replace(self, user="" if self.is_web else self.user, password=None, query=query)

    def masked(self) -> "_Url":
        query = [
            (name, MASK if _is_secret(name) else _SECRET_SETTING.sub(rf"\1{MASK}", value))
            for name, value in self.query
        ]
        user = self.user and MASK if self.is_web else self.user
        return replace(self, user=user, password=self.password and MASK, query=query)

    def __str__(self) -> str:
        login = ":".join(quote(part, safe="*") for part in (self.user, self.password) if part is not None)
        query = urlencode(self.query, safe="*")
        return f"{self.scheme}://{login and login + '@'}{self.place}{query and '?' + query}"


def without_password(url: str | None) -> str | None:
    """The form that is stored and shown. URLs that differ only in their secrets give the same text."""
    if url is None:
        return None
    if parsed := _parse(url):
        return str(parsed.without_secrets())
    # Nobody can tell where the password is in a malformed URL.
    return MASK if re.search(r"[@=]|://", url) else url


def with_escapes(url: str, origin: str) -> str:
    """The URL for a driver, which would take part of a password with a bare `@` for the host."""
    parsed = _parse(url)
    if parsed is None:
        raise InputError(
            f"{origin}: this is not a URL of the form SCHEME://USER:PASSWORD@HOST:PORT/NAME. Check the port, "
            "and write a / in a password as %2F and an @ after the host as %40."
        )
    return str(parsed)


def masked_argument(argument: str) -> str:
    """One word of a command line, or one value of a file, with *** for the secrets of each URL in it."""

    def masked(found: re.Match[str]) -> str:
        if (parsed := _parse(found[0])) is None:
            return MASK
        return str(parsed.masked()) if parsed.secrets() else found[0]

    return _URL_IN_ARGUMENT.sub(masked, argument)


def masked_error(message: str, url: str | None) -> str:
    """A driver's or a server's message, with *** wherever it repeats a secret of `url`."""
    parsed = _parse(url or "")
    spellings = {
        spelling
        for secret in (parsed.secrets() if parsed else [])
        for spelling in (secret, quote(secret, safe="*"), quote_plus(secret, safe="*"))
    }
    for spelling in sorted(spellings, key=len, reverse=True):
        message = re.sub(rf"(?:(?<!\w)|(?<=%3D)){re.escape(spelling)}(?!\w)", MASK, message)
    return message


def _parse(url: str) -> _Url | None:
    """People don't escape their passwords, so the login ends at the first `@` that an address follows."""
    scheme, _, rest = url.strip().partition("://")
    if not re.fullmatch(r"[\w+]+", scheme) or "://" not in url:
        return None
    for start in (0, *(at.end() for at in re.finditer("@", rest))):
        login = rest[: max(0, start - 1)]
        with suppress(ValueError):
            parts = urlsplit(f"//{rest[start:]}", allow_fragments=False)
            _ = parts.port  # raises unless it is a number
            place = parts.netloc + parts.path
            may_be_login = ":" in login + place.rpartition("@")[0] and not rest.startswith("/")
            if "@" in parts.netloc + parts.query.partition("=")[0] or ("@" in place and may_be_login):
                continue
            user, colon, password = login.partition(":")
            parsed = _Url(
                scheme, unquote(user), unquote(password) if colon else None, place, parse_qsl(parts.query)
            )
            # On the web, what looks like a login with a slash may as well be a port and a path.
            return None if parsed.is_web and "/" in login else parsed
    return None


def _is_secret(name: str) -> bool:
    return bool(re.search(f"{_SECRET_NAME}$", name, re.IGNORECASE))


def _without_settings(value: str) -> str:
    return _SECRET_SETTING.sub("", value)
