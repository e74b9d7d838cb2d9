"""Options as a query string spells them, and what the readers of files are given of them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from marshmallow import Schema, ValidationError, fields, validate

from beliefd.data.text import decode
from beliefd.errors import InvalidRequest, Problem
from beliefd.limits import Limits
from beliefd.model.names import NameIndex, folded, listed, quoted
from beliefd.schemas import validated

# Every value of each parameter, as typed.
Parameters = Mapping[str, Sequence[str]]
# What `load_options` gives. It has only the options that were given.
Given = Mapping[str, Any]

# A flag with no value, as in `?normalize`, is on.
SWITCH_WORDS = {"": True, "true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def load_options(schema: Schema, parameters: Parameters) -> dict[str, Any]:
    """Only a list may have several values."""
    given: dict[str, Any] = {}
    declared = {each.data_key or name: each for name, each in schema.fields.items()}
    for name, values in parameters.items():
        is_list, distinct = isinstance(declared.get(name), fields.List), list(dict.fromkeys(values))
        if len(distinct) > 1 and not is_list:
            raise InvalidRequest(
                f"The query parameter {quoted(name)} is given as {listed(distinct)}. Keep one."
            )
        given[name] = values if is_list else values[0]
    return validated(schema, given, noun="query parameter")


class Choice(fields.String):
    """One of a few words, in any letter case."""

    def __init__(self, choices: Sequence[str], description: str, **settings: Any) -> None:
        super().__init__(validate=validate.OneOf(choices), metadata={"description": description}, **settings)
        self.choices = choices

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> str:
        if not isinstance(value, str) or folded(value) not in self.choices:
            raise ValidationError(f"must be one of {listed(self.choices)}, not {quoted(value)}.")
        return folded(value)


class Switch(fields.Boolean):
    def __init__(self, description: str) -> None:
        super().__init__(metadata={"description": description})

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> bool:
        if folded(value) not in SWITCH_WORDS:
            raise ValidationError(f"must be true or false, not {quoted(value)}.")
        return SWITCH_WORDS[folded(value)]


def text_option(description: str) -> fields.String:
    return fields.String(metadata={"description": description})


def names_option(description: str) -> fields.List:
    """Its values are left as typed, for `split_names` once the columns are known."""
    return fields.List(fields.String(), metadata={"description": f"{description} With commas, or repeated."})


def split_names(values: Iterable[str], columns: Sequence[str] = ()) -> list[str]:
    """Names given with commas, unless the whole is a column's name."""
    index = NameIndex(columns)
    return [
        name
        for value in values
        for name in (map(str.strip, value.split(",")) if index.find(value) is None else [value])
        if name
    ]


def possible_names(values: Sequence[str]) -> list[str]:
    """All that `split_names` might make of them, for use before the columns are known."""
    return [*values, *split_names(values)]


def refuse_others(given: Given, taken: Collection[str], what: str) -> None:
    """For options that the route knows, but that mean nothing for `what` it was sent."""
    if others := [name for name in given if name not in taken]:
        raise InvalidRequest(
            f"With {what}, this request takes no parameter {listed(others)}. "
            f"It takes {', '.join(map(quoted, sorted(taken)))}."
        )


@dataclass(frozen=True)
class FileOptions:
    """`assumptions` gathers what was guessed in decoding the file. An answer and a refusal both tell it."""

    limits: Limits
    encoding: str | None = None
    assumptions: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, given: Given, limits: Limits, assumptions: list[str]) -> Self:
        """With those of the given options that this class has a field for."""
        own = {name: value for name, value in given.items() if name in cls.__dataclass_fields__}
        return cls(limits, assumptions=assumptions, **own)

    def decoded(self, data: bytes, declared: str | None = None) -> str:
        """The file's text, in the encoding that the request names, or else the one `declared` in the file."""
        return decode(data, self.encoding or declared, self.assumptions)


@dataclass(frozen=True)
class TableOptions(FileOptions):
    """Lists of names are as typed: see `split_names`."""

    columns: Sequence[str] = ()
    header: bool | None = None
    sheet: str | None = None
    decimal: str | None = None
    totals: str | None = None
    case: str | None = None
    ignore: Sequence[str] = ()
    weight: str | None = None
    # Whether a row of empty cells is kept, as a slice of a series is.
    keeps_gaps: bool = False


@contextmanager
def noting_assumptions() -> Iterator[list[str]]:
    """A list for `FileOptions.assumptions`. Any refusal in the block tells them, as they may be its cause."""
    assumptions: list[str] = []
    try:
        yield assumptions
    except Problem as problem:
        raise problem.noting(assumptions) from None
