"""`[sources.NAME.pull]`: where a source's API is, and how to page through it, resume it and log in to it."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, HttpUrl, StringConstraints, model_validator

from ingestion.config.base import Section
from ingestion.values import names

SINCE_PLACEHOLDER = re.compile(r"\{since(?::(?P<format>[^{}]+))?\}")

_DAY_SECONDS = 24 * 3600


def matching(pattern: str, rule: str) -> AfterValidator:
    """The message leaves the value out, since it may be a secret that was put in the wrong place."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(rule)
        return text

    return AfterValidator(check)


def _without_credentials(url: HttpUrl) -> HttpUrl:
    if "@" in urlsplit(str(url)).netloc:
        raise ValueError('a user and password do not belong here; use auth = { kind = "basic", … }')
    return url


def _without_secrets(form: dict[str, str]) -> dict[str, str]:
    if secret := form.keys() & {"client_id", "client_secret", "client_assertion", "password", "refresh_token"}:
        raise ValueError(f"{min(secret)} does not belong here; credentials are named by environment variable")
    return form


def _one_place(selector: str) -> str:
    """A JSONPath that matches once at most. A plain name stands for that member of the body."""
    path = selector.removesuffix("[*]") if names.is_path(selector) else f"$[{selector!r}]"
    if not names.compile_path(path).singular_query():
        raise ValueError(f"{selector} can match several places; name one, such as $.data.items")
    return path


Url = Annotated[HttpUrl, AfterValidator(_without_credentials)]
Name = Annotated[str, StringConstraints(min_length=1)]
Place = Annotated[Name, AfterValidator(_one_place)]
Variable = Annotated[str, matching(r"[A-Za-z_][A-Za-z0-9_]*", "give an environment variable's name, not its value")]
HeaderName = Annotated[str, matching(r"[A-Za-z0-9_-]+", "a header's name has only letters, digits, - and _")]
HeaderValue = Annotated[str, matching(r"[!-~][ -~]*", "a header's value is one line of ASCII")]


class _Paging(Section):
    ends_with: Literal[204, 400, 404, 410, 416, 422, "empty", "repeat"] | None = None
    """How the source answers past its last page, where that could also be a fault."""


class NextUrlPaging(_Paging):
    kind: Literal["next_url"]
    path: Place = "$['@odata.nextLink']"


class LinkHeaderPaging(_Paging):
    kind: Literal["link_header"]


class CursorPaging(_Paging):
    kind: Literal["cursor"]
    path: Place = "$.next_cursor"
    param: Name = "cursor"


class OffsetPaging(_Paging):
    kind: Literal["offset"]
    param: Name = "offset"
    limit_param: Name = "limit"
    limit: int = Field(default=100, gt=0)


class NumberedPaging(_Paging):
    kind: Literal["page"]
    param: Name = "page"
    first: int | None = Field(default=None, ge=0)
    """None tries both 0 and 1."""


class BearerAuth(Section):
    kind: Literal["bearer"]
    token_env: Variable


class HeaderAuth(Section):
    kind: Literal["header"]
    name: HeaderName = "X-Api-Key"
    value_env: Variable


class BasicAuth(Section):
    kind: Literal["basic"]
    user_env: Variable
    password_env: Variable


class OAuth2(Section):
    kind: Literal["oauth2"]
    token_url: Url
    client_id_env: Variable
    client_secret_env: Variable
    scope: str = ""
    audience: str = ""
    resource: str = ""
    form: Annotated[dict[Name, str], AfterValidator(_without_secrets)] = {}
    """Further fields of the token request."""


Paging = NextUrlPaging | LinkHeaderPaging | CursorPaging | OffsetPaging | NumberedPaging
Auth = BearerAuth | HeaderAuth | BasicAuth | OAuth2


class Since(Section):
    field: names.Selector | None = None
    """None stands for whichever field gives the source version."""
    param: Name = "since"
    template: str = "{since}"
    lookback_seconds: int = Field(default=300, ge=0, le=3660 * _DAY_SECONDS)
    lookback_numbers: int | None = Field(default=None, ge=0)
    """The look-back where the field is a counter. None works it out from where the counter stood earlier."""
    read_all_every_seconds: int = Field(default=_DAY_SECONDS, gt=0, le=3660 * _DAY_SECONDS)
    """How often a run leaves the cursor aside, to find the rows that asking for changes cannot."""

    @model_validator(mode="after")
    def _template_has_a_place(self) -> Self:
        if not SINCE_PLACEHOLDER.search(self.template):
            raise ValueError("template must contain {since}")
        return self


class Pull(Section):
    url: Url
    every_seconds: float = Field(default=60, gt=0, le=366 * _DAY_SECONDS)
    records: Place = "$"
    paging: Paging | None = Field(default=None, discriminator="kind")
    ignore: tuple[Name, ...] = ()
    """Members of the wrapper, and headers, that only look like an error, a total or a next page."""
    since: Since | None = None
    missing_rows: Literal["hold", "cancel", "ignore"] = "hold"
    """What becomes of a live trade that the source no longer has. Only a pull without `since` can tell."""
    auth: Auth | None = Field(default=None, discriminator="kind")
    headers: dict[HeaderName, HeaderValue] = {}
    timeout_seconds: float = Field(default=30, gt=0, le=3600)
    max_reply_mib: int = Field(default=64, gt=0, le=1024)

    @model_validator(mode="after")
    def _missing_rows_can_be_told(self) -> Self:
        if self.since and "missing_rows" in self.model_fields_set and self.missing_rows != "ignore":
            raise ValueError("missing_rows needs a pull without since: a feed of changes leaves most rows out")
        return self
