"""What a file says of a node beside its states: a title, a description, a position, and its traits.

A variable's traits are its intervals, values, role and cost. They pass to and from every format as text.
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from beliefd.model.network import Network, Utility
from beliefd.model.scale import written
from beliefd.model.variable import ROLES, Variable

Position = tuple[float, float]

TRAITS = ("intervals", "values", "role", "cost")
# Opens the name of a property that holds a trait for which the format has no field of its own.
OWN_PREFIX = "beliefd_"
PROPERTY = re.compile(
    rf"\s*+(position|title|label|description|comment|{OWN_PREFIX}(?:{'|'.join(TRAITS)}))\b\s*+=?+(.*)",
    re.DOTALL | re.IGNORECASE,
)
PROPERTY_FIELDS = {"label": "title", "comment": "description"}


def centre(text: str) -> Position | None:
    """The middle of a point or of a box. Layout that cannot be read is no reason to refuse a model."""
    if not text:
        return None
    words = text.strip("() \t\n").replace(",", " ").split(maxsplit=4)
    try:
        left, top, right, bottom = map(float, words * 2 if len(words) == 2 else words)
    except ValueError:
        return None
    x, y = (left + right) / 2 + 0.0, (top + bottom) / 2 + 0.0  # never -0.0
    return (x, y) if math.isfinite(2 * (abs(x) + abs(y))) else None


def upside_down(positions: Sequence[Position | None]) -> list[Position | None]:
    """NET's y grows upwards and ours downwards. The drawing keeps its bounds, so twice undoes it."""
    heights = [position[1] for position in positions if position]
    middle = min(heights, default=0) / 2 + max(heights, default=0) / 2
    return [position and (position[0], middle - (position[1] - middle)) for position in positions]


def described(
    name: str, states: tuple[str, ...], title: str | None, description: str | None, position: Position | None
) -> Variable:
    """Tools write nothing, or repeat the name, where there is no title or description."""
    return Variable(
        name,
        states,
        title if title and title != name else None,
        description if description and description != name else None,
        position,
    )


def from_properties(name: str, states: tuple[str, ...], about: dict[str, str]) -> Variable:
    if not about:
        return Variable(name, states)
    position = centre(about.get("position", ""))
    return described(name, states, about.get("title"), about.get("description"), position)


def read_properties(texts: Iterable[str], unspell: Callable[[str], str] = str) -> dict[str, str]:
    """What the free-text properties of BIF or XMLBIF say, of the things that we keep."""
    found = {}
    for text in texts:
        if match := PROPERTY.match(unspell(text)):
            key = match[1].lower().removeprefix(OWN_PREFIX)
            found[PROPERTY_FIELDS.get(key, key)] = unspell(match[2].strip())
    return found


def as_properties(subject: Network | Variable | Utility, spell: Callable[[str], str] = str) -> list[str]:
    """A network's title is left out, since it stands as the network's name."""
    found = [f"description = {spell(subject.description)}"] if subject.description else []
    if not isinstance(subject, Network) and subject.title:
        found.insert(0, f"title = {spell(subject.title)}")
    if not isinstance(subject, Network) and subject.position:
        found.append("position = ({}, {})".format(*map(written, subject.position)))
    if isinstance(subject, Variable):
        found += [f"{OWN_PREFIX}{trait} = {spell(text)}" for trait, text in traits_of(subject).items()]
    return found


def traits_of(variable: Variable) -> dict[str, str]:
    found = {}
    if variable.intervals is not None:
        found["intervals"] = " ".join(map(written, _with_infinities(variable.intervals)))
    if variable.values is not None:
        found["values"] = " ".join(map(written, variable.values))
    if variable.role is not None:
        found["role"] = variable.role
    if variable.cost is not None:
        found["cost"] = written(variable.cost)
    return found


def with_trait(variable: Variable, trait: str, text: str) -> Variable:
    """Raises `ValueError` if the text is no such trait. Whether it fits the variable is not checked."""
    if trait == "role":
        return replace(variable, role=ROLES[ROLES.index(text)])
    numbers = tuple([float(word) + 0.0 for word in re.findall(r"[^\s(),]+", text)])
    if trait == "values":
        return replace(variable, values=numbers)
    if trait == "cost":
        # A cost may be listed for each state of some other variables, and is plain if it is always the same.
        (cost,) = set(numbers)
        return replace(variable, cost=cost)
    bounds = tuple([None if math.isinf(bound) else bound for bound in numbers])
    if _with_infinities(bounds) != numbers:
        raise ValueError("An open end would point the other way.")
    return replace(variable, intervals=bounds)


def _with_infinities(bounds: Sequence[float | None]) -> tuple[float, ...]:
    """Bounds ascend unless the finite ones descend."""
    closed = [bound for bound in bounds if bound is not None]
    last = -math.inf if closed and closed[0] > closed[-1] else math.inf
    return tuple(
        [(last if place else -last) if bound is None else bound for place, bound in enumerate(bounds)]
    )
