"""How a name that a user typed finds the one a model has, and how names appear in messages."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import TypeVar

Key = TypeVar("Key")

LONGEST_QUOTED = 80
MAX_LISTED = 12
# Similarity search is quadratic in a name's length and linear in their number.
MAX_COMPARED = 5_000


def quoted(name: object) -> str:
    """A user's text as it stands in a message, cut short if it would drown the message."""
    text = str(name)
    return repr(text if len(text) <= LONGEST_QUOTED else text[:LONGEST_QUOTED] + "…")


def listed(names: Sequence[object]) -> str:
    shown = ", ".join(quoted(name) for name in names[:MAX_LISTED])
    return shown if len(names) <= MAX_LISTED else f"{shown} and {len(names) - MAX_LISTED} more"


def composed(name: str) -> str:
    """An accent may be typed with its letter or after it, and macOS does the second."""
    return unicodedata.normalize("NFC", name.strip())


def folded(name: str) -> str:
    return composed(composed(name).casefold())


def first_repeat(names: Iterable[str]) -> str | None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            return name
        seen.add(name)
    return None


def unique_positions(keys: Iterable[Key]) -> dict[Key, int | None]:
    """The position of each key, or None for one that repeats."""
    positions: dict[Key, int | None] = {}
    for position, key in enumerate(keys):
        positions[key] = None if key in positions else position
    return positions


class NameIndex:
    """Finds a name exactly, or else uniquely apart from letter case, outer spaces and accents' encoding."""

    def __init__(self, names: Sequence[str], *, case_matters: bool = False) -> None:
        self.names = names
        self.exact = {name: position for position, name in enumerate(names)}
        self._simplify = composed if case_matters else folded

    @cached_property
    def _loose(self) -> dict[str, int | None]:
        return unique_positions(map(self._simplify, self.names))

    def find(self, name: str) -> int | None:
        position = self.exact.get(name)
        return self._loose.get(self._simplify(name)) if position is None else position

    def near(self, name: str) -> list[str]:
        """The names that were most likely meant."""
        by_key: dict[str, list[str]] = {}
        for candidate in islice(self.names, MAX_COMPARED):
            by_key.setdefault(folded(candidate)[:LONGEST_QUOTED], []).append(candidate)
        keys = difflib.get_close_matches(folded(name)[:LONGEST_QUOTED], by_key, n=3)
        return [candidate for key in keys for candidate in by_key[key]][:MAX_LISTED]
