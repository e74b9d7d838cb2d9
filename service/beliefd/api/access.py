"""Who may do what: bearer keys or, with none set, only this machine's own programs."""

import hashlib
import hmac
from collections.abc import Callable
from enum import IntEnum
from typing import Any, TypeVar

from beliefd.errors import Forbidden, Unauthorized
from beliefd.settings import Settings, is_loopback


class Access(IntEnum):
    OPEN = 0
    READ = 1
    WRITE = 2


View = TypeVar("View", bound=Callable[..., Any])


def needs(access: Access) -> Callable[[View], View]:
    """Marks a view with who may call it."""

    def mark(view: View) -> View:
        view.needed_access = access  # type: ignore[attr-defined]
        return view

    return mark


def access_for(view: Callable[..., Any] | None, method: str) -> Access:
    """Unless the view is marked, GET reads and the rest write."""
    by_method = Access.READ if method in ("GET", "HEAD", "OPTIONS") else Access.WRITE
    return getattr(view, "needed_access", by_method)


def is_preflight(environ: dict[str, Any]) -> bool:
    """A browser's question whether it may send a request, to which it never adds a key."""
    return environ["REQUEST_METHOD"] == "OPTIONS" and "HTTP_ACCESS_CONTROL_REQUEST_METHOD" in environ


class Authorizer:
    def __init__(self, settings: Settings) -> None:
        # Hashes are of one length, so comparing them gives away not even a key's length.
        self._keys = [(_hashed(key.encode()), Access.READ) for key in settings.read_keys]
        self._keys += [(_hashed(key.encode()), Access.WRITE) for key in settings.write_keys]
        self._origins = settings.cors_origins

    def check(self, environ: dict[str, Any], needed: Access) -> None:
        if not self._keys:
            _check_local(environ)
            if not (self._origins and environ.get("HTTP_ORIGIN") in self._origins):
                _check_same_site(environ, needed)
        elif needed is not Access.OPEN and self._granted(environ) < needed:
            raise Forbidden("This key may read and query, but not write. Use a write key.")

    def check_preflight(self, environ: dict[str, Any]) -> None:
        if not self._keys:
            _check_local(environ)

    def _granted(self, environ: dict[str, Any]) -> Access:
        scheme, _, key = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthorized("This service needs a key. Send the header 'Authorization: Bearer KEY'.")
        offered, granted = _hashed(key.strip().encode("latin-1", "replace")), Access.OPEN
        for known, access in self._keys:
            if hmac.compare_digest(offered, known):
                granted = access
        if granted is Access.OPEN:
            raise Unauthorized("The bearer key is not one of this service's keys.")
        return granted


def _hashed(key: bytes) -> bytes:
    return hashlib.blake2s(key).digest()


def _check_local(environ: dict[str, Any]) -> None:
    """The Host counts too, since a web page can point its own name at loopback."""
    # The peer of a Unix socket has an empty address.
    if (peer := environ.get("REMOTE_ADDR", "unknown")) and not is_loopback(peer):
        raise Forbidden(
            "With no keys set, only clients on this machine are answered. "
            "Set BELIEFD_WRITE_KEYS to serve others."
        )
    if not _names_loopback(environ.get("HTTP_HOST", "localhost")):
        raise Forbidden(
            "With no keys set, only requests to localhost or a loopback address are answered. "
            "Set BELIEFD_WRITE_KEYS to serve other host names."
        )


def _check_same_site(environ: dict[str, Any], needed: Access) -> None:
    """Any web page can make a browser call loopback."""
    host, origin = environ.get("HTTP_HOST", "localhost"), environ.get("HTTP_ORIGIN")
    foreign_origin = origin is not None and origin.partition("://")[2].lower() != host.lower()
    if foreign_origin or environ.get("HTTP_SEC_FETCH_SITE", "none") not in ("none", "same-origin"):
        # Following a link to a page that holds no data is harmless.
        if needed is Access.OPEN and environ.get("HTTP_SEC_FETCH_DEST") == "document":
            return
        raise Forbidden(
            "With no keys set, requests from other sites' pages are refused. "
            "List the page's origin in BELIEFD_CORS_ORIGINS."
        )


def _names_loopback(host: str) -> bool:
    name, _, port = host.rpartition(":")
    return is_loopback(name if name and port.isdigit() else host)
