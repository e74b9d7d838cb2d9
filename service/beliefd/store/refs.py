"""How versions are named: `name`, `name@3` or `name@production`."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from beliefd.errors import InvalidRequest, NotFound, PreconditionFailed
from beliefd.model.names import quoted

# A name of only dots would be folded out of a URL.
NAME = re.compile(r"(?!\.\.?(?:@|$))[A-Za-z0-9._-]{1,128}")
ALIAS = re.compile(r"[A-Za-z][A-Za-z0-9._-]{0,127}")
REF = re.compile(rf"({NAME.pattern})(?:@(?:([0-9]{{1,18}})|({ALIAS.pattern})))?")
SPELLING = "up to 128 letters (A to Z), digits, '.', '_' and '-'"


class Ref(NamedTuple):
    name: str
    number: int | None = None
    alias: str | None = None


class Version(NamedTuple):
    name: str
    number: int
    digest: str
    kind: str
    created_at: str
    last_chunks: int | None

    def __str__(self) -> str:
        return f"{self.name}@{self.number}"

    @property
    def is_fitted(self) -> bool:
        """Whether it is a network that keeps the rows that it was fitted to."""
        return self.kind == "network" and self.last_chunks is not None

    @property
    def stamp(self) -> dict[str, Any]:
        """What every answer carries as `model`."""
        return {"name": self.name, "version": self.number, "digest": self.digest}


class Precondition(NamedTuple):
    """What a writer expects to replace. A tag is a digest, a version number, or `*` for any version."""

    one_of: frozenset[str] | None = None
    none_of: frozenset[str] = frozenset()

    def allows(self, current: Version | None) -> bool:
        tags = {"*", current.digest, str(current.number)} if current else set()
        return (self.one_of is None or bool(tags & self.one_of)) and not tags & self.none_of

    def check(self, subject: str, current: Version | None) -> None:
        if not self.allows(current):
            state = f"is at version {current.number}" if current else "does not exist"
            raise PreconditionFailed(
                f"{quoted(subject)} {state}, which If-Match or If-None-Match rules out. Nothing was changed. "
                "Read it again, then decide.",
                version=current.number if current else None,
            )


@lru_cache(maxsize=1024)
def parse_ref(text: str) -> Ref:
    if (match := REF.fullmatch(text)) is None:
        raise NotFound(
            f"{quoted(text)} names no model. Write name, name@3 or name@alias, where a name is {SPELLING}."
        )
    name, number, alias = match.groups()
    return Ref(name, None if number is None else int(number), alias)


def check_name(name: str) -> None:
    if "@" in name:
        raise InvalidRequest(f"{quoted(name)} names one version, and this route takes a name with no '@'.")
    if not NAME.fullmatch(name):
        raise InvalidRequest(f"{quoted(name)} cannot name a model. Use {SPELLING}.")


def check_alias(alias: str) -> None:
    if not ALIAS.fullmatch(alias):
        raise InvalidRequest(f"{quoted(alias)} cannot be an alias. Use {SPELLING}, starting with a letter.")


def just_deleted(version: Version) -> NotFound:
    return NotFound(f"{quoted(version)} has just been deleted.")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
