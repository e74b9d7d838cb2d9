"""The URL that names a database."""

import re
from contextlib import suppress
from urllib.parse import unquote

from sqlalchemy import URL, exc, make_url

# Notice within seconds that a server's host has gone. The URL can override these.
POSTGRES_OPTIONS = {
    "application_name": "beliefd",
    "client_encoding": "utf8",
    "connect_timeout": "3",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "15000",
}
# What libpq takes for hosts and SQLAlchemy does not: a list, or a socket's folder, percent-encoded.
LIBPQ_HOSTS = re.compile(r"(postgres[\w+]*://(?:[^:/]*(?::[^@]*)?@)?+)([^/?@]*[,%][^/?@]*)([/?].*)?")
HOST_AND_PORT = re.compile(r"(?:\[([^]]+)]|([^:]*))(?::([0-9]*))?")


class UnusableDatabase(Exception):
    """A database that an operator has to put right. The message holds no password."""


def parse_url(text: str | URL) -> URL:
    try:
        url = _with_hosts_as_options(text) if isinstance(text, str) else text
    except (exc.ArgumentError, ValueError):
        url = None
    # An @ in the host is the tail of a password that was not percent-encoded.
    if url and url.get_backend_name() in ("postgres", "postgresql") and "@" not in (url.host or ""):
        is_list = "," in ",".join(url.normalized_query.get("host", ()))
        # A standby lags, and takes no writes.
        primary = {"target_session_attrs": "read-write"} if is_list else {}
        return url.set(drivername="postgresql+psycopg", query={**POSTGRES_OPTIONS, **primary, **url.query})
    if url and url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise UnusableDatabase(
        "The database must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST:PORT/NAME, "
        "with any @ in the password written as %40, and commas between several HOST:PORT."
    )


def _with_hosts_as_options(text: str) -> URL:
    if not (match := LIBPQ_HOSTS.fullmatch(text)):
        return make_url(text)
    start, listed, rest = match.groups("")
    hosts, ports = [], []
    for each in listed.split(","):
        if not (address := HOST_AND_PORT.fullmatch(each)):
            raise ValueError
        hosts.append(unquote(address[1] or address[2]))
        ports.append(address[3] or "")
    url = make_url(start + rest)
    options = {"host": ",".join(hosts)} | ({"port": ",".join(ports)} if any(ports) else {})
    return url.set(query={**options, **url.query})


def without_secrets(url: URL) -> str:
    place = {name: url.query[name] for name in ("host", "port") if name in url.query}
    return unquote(url.set(drivername=url.get_backend_name(), query=place).render_as_string())


def passwords_in(text: str) -> list[str]:
    with suppress(UnusableDatabase):
        url = parse_url(text)
        return list(filter(None, [url.password, *url.normalized_query.get("password", ())]))
    return []
