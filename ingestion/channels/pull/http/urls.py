"""Addresses. What a user or a server wrote in one is never encoded a second time."""

from urllib.parse import parse_qsl, quote, unquote_plus, urljoin, urlsplit

from urllib3.util import parse_url

from ingestion.channels.pull.errors import PullError
from ingestion.pipeline.preview.causes import printable

_DEFAULT_PORTS = {"http": 80, "https": 443}


def params(url: str) -> dict[str, str]:
    return dict(parse_qsl(urlsplit(url).query))


def with_param(url: str, name: str, value: object) -> str:
    parts = urlsplit(url)
    others = [pair for pair in parts.query.split("&") if pair and unquote_plus(pair.partition("=")[0]) != name]
    # Spaces become %20, since OData servers read a plus sign as itself.
    pair = f"{quote(name, safe='$')}={quote(str(value), safe='', errors='replace')}"
    return parts._replace(query="&".join([*others, pair])).geturl()


def follow(url: str, link: str, what: str) -> str:
    """Returns where a link in the reply to `url` leads.

    It must stay on that origin, since the credentials go with it.
    """
    try:
        target = urljoin(url, link.strip())
        if parse_url(target).auth or not target.isprintable():
            raise ValueError
    except ValueError:
        raise PullError(f"{what} is not a valid address.") from None
    if _origin(target) != _origin(url):
        raise PullError(
            f"{what} leads to another origin, {shown(target)}, and was not followed: "
            f"the credentials are only for {_origin(url)}."
        )
    return target


def shown(url: str) -> str:
    """Writes an address for a message. A query may hold a secret, so it is left out."""
    return printable(f"{_origin(url)}{parse_url(url).path or ''}"[:200])


def _origin(url: str) -> str:
    """Returns the scheme, host and port, by the parser that will make the connection."""
    parts = parse_url(url)
    port = "" if parts.port in (None, _DEFAULT_PORTS.get(parts.scheme or "")) else f":{parts.port}"
    return f"{parts.scheme}://{parts.host or ''}{port}"
