"""Marshmallow as every request, option and document uses it: strict fields, and its errors in our words."""

import json
import traceback
from collections.abc import Iterator
from copy import copy
from functools import lru_cache
from typing import Any

from marshmallow import Schema, ValidationError, fields, missing

from beliefd.errors import InvalidRequest
from beliefd.model.names import LONGEST_QUOTED, MAX_LISTED, NameIndex, listed, quoted
from beliefd.model.variable import NUMBER_TYPES

UNKNOWN = "Unknown field."
REQUIRED = fields.Field.default_error_messages["required"]
REWORDED = {
    fields.Field.default_error_messages["null"]: "cannot be null.",
    fields.List.default_error_messages["invalid"]: "must be a list.",
    fields.Dict.default_error_messages["invalid"]: "must be an object.",
    "Invalid input type.": "must be an object.",
}

# The keys and list positions that lead to a value.
Path = tuple[str | int, ...]


def must_be(expected: str, value: Any) -> str:
    """The end of a sentence that begins with the value's place."""
    written = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return f"must be {expected}, not {quoted(written)}."


def about(description: str, **more: Any) -> dict[str, Any]:
    """A field's `metadata`, which openapi.yaml shows."""
    return {"description": description, **more}


def optional(description: str, **more: Any) -> dict[str, Any]:
    """The settings of a field for which null is the same as leaving it out."""
    return {"allow_none": True, "metadata": about(description, **more)}


class Text(fields.String):
    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> str:
        if not isinstance(value, str):
            raise ValidationError(must_be("text", value))
        return value


class Flag(fields.Boolean):
    """JSON's true or false, and not 1 or "yes"."""

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> bool:
        if not isinstance(value, bool):
            raise ValidationError(must_be("true or false", value))
        return value


class Number(fields.Float):
    """A JSON number, and not the text of one."""

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> float:
        if type(value) not in NUMBER_TYPES:
            raise ValidationError(must_be("a number", value))
        return super()._deserialize(value, *arguments, **options)


class BulkList(fields.List):
    """A list that can be millions long. Its entries are published, but left for its reader to check."""

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> list[Any]:
        if not isinstance(value, list):
            raise ValidationError(must_be("a list", value))
        return value


class BulkDict(fields.Dict):
    """As `BulkList`, for an object."""

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise ValidationError(must_be("an object", value))
        return value


class Names(BulkList):
    """A list of strings, which may be thousands long."""

    def __init__(self, **options: Any) -> None:
        super().__init__(Text(), **options)

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> list[Any]:
        for position, name in enumerate(super()._deserialize(value)):
            if not isinstance(name, str):
                raise ValidationError({position: [must_be("text", name)]})
        return value


def validated(schema: Schema, document: Any, noun: str = "field", place: str = "") -> Any:
    """What the schema loads. `place` names an object that is not the request itself: "Variable 'Flu'"."""
    has_known_keys = isinstance(document, dict) and document.keys() <= schema.load_fields.keys()
    try:
        return (_narrowed(schema, frozenset(document)) if has_known_keys else schema).load(document)
    except ValidationError as error:
        raise refusal(error, schema, noun, place) from None


@lru_cache(maxsize=1024)
def _narrowed(schema: Schema, given: frozenset[str]) -> Schema:
    """Without the optional fields that were left out, since looking for those takes most of a load's time."""
    narrowed = copy(schema)  # a new one would take a hundred times as long to make
    narrowed.load_fields = {
        name: field
        for name, field in schema.load_fields.items()
        if name in given or field.required or field.load_default is not missing
    }
    return narrowed


def refusal(error: ValidationError, schema: Schema, noun: str = "field", place: str = "") -> InvalidRequest:
    """A sentence for each fault. A message in lower case, as from `must_be`, runs on from its field."""
    # marshmallow leaves its error in a cycle with our callers' frames, and so with a whole batch.
    traceback.clear_frames(error.__traceback__)
    # By field, since it lists the unknown ones in an order that differs between replicas.
    faults = sorted(_faults(error.messages, ()), key=lambda fault: [str(step) for step in fault[0]])
    sentences = [_sentence(path, message, schema, noun, place) for path, message in faults[:MAX_LISTED]]
    more = [f"There are {len(faults) - MAX_LISTED} more faults."] if len(faults) > MAX_LISTED else []
    return InvalidRequest(" ".join(sentences + more))


def _faults(messages: Any, path: Path) -> Iterator[tuple[Path, str]]:
    if isinstance(messages, dict):
        for key, inner in messages.items():
            # marshmallow's key for a fault of the whole object, unless the user wrote the same word.
            is_whole = key == "_schema" and isinstance(inner, list) and inner != [UNKNOWN]
            yield from _faults(inner, path if is_whole else (*path, key))
    elif isinstance(messages, list):
        for inner in messages:
            yield from _faults(inner, path)
    else:
        yield path, str(messages)


def _sentence(path: Path, message: str, schema: Schema, noun: str, place: str) -> str:
    # A field that is unknown or missing is a fault of the object around it.
    written, holder = _follow(path[:-1] if message in (UNKNOWN, REQUIRED) else path, schema)
    subject = place
    if written:
        subject = f"{place}: {quoted(written)}" if place else f"{noun.capitalize()} {quoted(written)}"
    if message == UNKNOWN:
        opening = f"{subject} has the unknown" if subject else "Unknown"
        hint = _hint(str(path[-1])[:LONGEST_QUOTED], tuple(_fields_of(holder)), noun)
        return f"{opening} {noun} {quoted(path[-1])}. {hint}"
    message = (
        f"needs the {noun} {quoted(path[-1])}." if message == REQUIRED else REWORDED.get(message, message)
    )
    if message[:1].islower():
        return f"{subject or 'The request'} {message}"
    return f"{subject}: {message}" if subject else message


def _follow(path: Path, schema: Schema) -> tuple[str, Any]:
    """The path as a user would write it, and the schema or field that it leads to."""
    written = ""
    holder: Any = schema
    steps = iter(path)
    for step in steps:
        written += f"[{step}]" if isinstance(step, int) else f".{step}"
        if isinstance(holder, fields.List):
            holder = holder.inner
        elif isinstance(holder, fields.Dict):
            next(steps, None)  # marshmallow adds "key" or "value"
            holder = holder.value_field
        else:
            holder = _fields_of(holder).get(step)
    return written.removeprefix("."), holder


def _fields_of(holder: Any) -> dict[Any, fields.Field]:
    schema = holder.schema if isinstance(holder, fields.Nested) else holder
    if not isinstance(schema, Schema):
        return {}
    return {field.data_key or name: field for name, field in schema.load_fields.items()}


@lru_cache(maxsize=1024)
def _hint(unknown: str, known: tuple[str, ...], noun: str) -> str:
    """Remembered, since every case of a batch tends to have the same mistake."""
    if near := NameIndex(known).near(unknown):
        return f"Did you mean {listed(near)}?"
    return (
        f"The {noun}s here are {', '.join(map(quoted, known))}." if known else f"There are no {noun}s here."
    )
