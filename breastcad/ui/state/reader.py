"""Who is reading, as their login and their browser say."""

import hashlib
import hmac
from dataclasses import dataclass

from breastcad.cases.store import account
from breastcad.cases.study import owner_of
from breastcad.reading.examination.work import Author

_GUEST = "browser:"


@dataclass(frozen=True)
class Reader:
    owner: str  # of the lists that they make, and of their preferences
    name: str = ""
    blind: bool = False  # a result is withheld until they have given their opinion
    away: bool = False  # they are looking at another tab
    arrived: bool = True  # their page has loaded, and is known to be theirs
    has_key: bool = False  # to the store, so every worklist in it is theirs to open
    ticket: str = ""  # the browser's secret, without which no download of theirs is served
    browser: str = ""  # the owner of the lists that this browser made without the key

    @property
    def author(self) -> Author:
        return Author(self.name.strip(), self.browser or self.owner)

    @property
    def owners(self) -> set[str]:
        """All that are known to be this one person."""
        return {self.owner, self.browser} if self.has_key else {self.owner}


def maker(owner: str) -> str:
    """Who made a list, in words for whoever has the key."""
    kind, _, login = owner.partition(":")
    return {account.OWNER: "you", "login": f"login {login}"}.get(kind, "a browser")


def identified(login: str | None, secrets: str, session: str, key: str | None) -> Reader:
    """`secrets` are what static/access.js keeps: a token, a ticket, and any key that it was given.

    A page that is still loading has sent none, and is known by its `session`.
    """
    token, ticket, given, *_ = [*secrets.split(), "", "", ""]
    has_key = key is not None and hmac.compare_digest(digest(given), digest(key))
    guest = _GUEST + digest(token or session)
    owner = account.OWNER if has_key else guest
    if login:
        owner = owner_of(login)
    return Reader(owner, login or "", has_key=has_key, ticket=ticket, browser=guest)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
