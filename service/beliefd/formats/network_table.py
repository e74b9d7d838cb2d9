"""A table, or a document with rows, from which a network is to be learned."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

from marshmallow import Schema, ValidationError, fields, validate

from beliefd.data.declarations import CASES, column_named
from beliefd.data.doubts import Doubts
from beliefd.data.json_rows import check_keys, rows_field
from beliefd.data.odd_rows import check_header_is_not_data
from beliefd.data.options import Choice, Given, TableOptions, possible_names, split_names
from beliefd.data.reading import no_rows_hint, read_table
from beliefd.data.structure_options import MAX_BINS, SCORES, TYPE_LISTS, StructureOptions
from beliefd.data.table import Table
from beliefd.errors import InvalidModel
from beliefd.formats.classifier import in_order, totals_settled
from beliefd.formats.classifier_settings import ABOUT as ABOUT_CLASSIFIERS
from beliefd.formats.documents.reading import Members
from beliefd.formats.documents.schemas import Described
from beliefd.model.names import NameIndex
from beliefd.model.variable import NUMBER_TYPES
from beliefd.schemas import Names, Text, about, must_be, optional, validated

ABOUT = {
    "score": "What the search for a network's arcs raises. `bic` by default.",
    "max_parents": "The most parents that a learned network's variable may have.",
    "seed": "For the search's random moves. 0 by default.",
    "require": "Arcs that a learned network must have, each as `[from, to]`.",
    "forbid": "Arcs that it must not have.",
    "tiers": "Lists of columns, earliest first. No arc goes from a later tier to an earlier one.",
    "bins": "By column, how many bins its numbers get, or their bounds. Or one count for all columns.",
}
# What an upload's query string may say, beside how to read the file.
PARAMETERS = (*ABOUT, *TYPE_LISTS, "case", "weight")
MAX_PARENTS_RANGE, SEED_RANGE = validate.Range(0, 2**31), validate.Range(0, 2**63 - 1)


class Arc(Names):
    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> list[Any]:
        if not isinstance(value, list) or len(value) != 2:
            raise ValidationError(must_be("a pair of columns, [from, to]", value))
        return super()._deserialize(value)


class BinsField(fields.Raw):
    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> Any:
        if type(value) is int:
            return _bins(value)
        if not isinstance(value, dict):
            raise ValidationError(must_be("a count, or an object with a count or bounds by column", value))
        by_column = {}
        for name, own in value.items():
            try:
                by_column[name] = _bins(own)
            except ValidationError as error:
                raise ValidationError({name: error.messages}) from None
        return by_column


def _bins(value: Any) -> int | list[float | None]:
    if type(value) is int and 1 <= value <= MAX_BINS:
        return value
    if isinstance(value, list) and 0 < len(value) <= MAX_BINS + 1 and value != [None]:
        closed = value[value[0] is None : len(value) - (value[-1] is None)]
        are_numbers = all(type(bound) in NUMBER_TYPES and abs(bound) < 1e308 for bound in closed)
        if are_numbers and all(float(low) < float(high) for low, high in pairwise(closed)):
            return [None if bound is None else float(bound) + 0.0 for bound in value]
    raise ValidationError(
        must_be(
            f"a count from 1 to {MAX_BINS:,}, or a list of rising bounds with null for an open end", value
        )
    )


class StructureFields(Schema):
    score = Choice(SCORES, ABOUT["score"], allow_none=True)
    max_parents = fields.Integer(strict=True, validate=MAX_PARENTS_RANGE, **optional(ABOUT["max_parents"]))
    seed = fields.Integer(strict=True, validate=SEED_RANGE, **optional(ABOUT["seed"]))
    require = fields.List(Arc(), **optional(ABOUT["require"]))
    forbid = fields.List(Arc(), **optional(ABOUT["forbid"]))
    tiers = fields.List(Names(), **optional(ABOUT["tiers"]))
    bins = BinsField(**optional(ABOUT["bins"], type=["object", "integer"]))
    numeric = Names(**optional("Columns to cut into bins."))
    categorical = Names(**optional(ABOUT_CLASSIFIERS["categorical"]))
    ignore = Names(**optional(ABOUT_CLASSIFIERS["ignore"]))
    case = Choice(CASES, ABOUT_CLASSIFIERS["case"], allow_none=True)
    weight = Text(**optional(ABOUT_CLASSIFIERS["weight"]))


class LearnedNetworkDocument(StructureFields, Described):
    kind = Text(required=True, validate=validate.OneOf(["network"]))
    columns = Names(**optional("Every column, in order. By default, the order of the rows' keys."))
    rows = rows_field(required=True)


DOCUMENT = LearnedNetworkDocument()


class JsonParameter(fields.String):
    """A field of the document, written as JSON in a query string, since a file has no place for it."""

    def __init__(self, name: str) -> None:
        super().__init__(metadata=about(f"{ABOUT[name]} As JSON."))
        self._field = DOCUMENT.fields[name]

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return self._field.deserialize(json.loads(value))
        except (ValueError, RecursionError):
            raise ValidationError(must_be("JSON", value)) from None


class StructureQuerySchema(Schema):
    score = Choice(SCORES, ABOUT["score"])
    max_parents = fields.Integer(validate=MAX_PARENTS_RANGE, metadata=about(ABOUT["max_parents"]))
    seed = fields.Integer(validate=SEED_RANGE, metadata=about(ABOUT["seed"]))
    require, forbid, tiers, bins = map(JsonParameter, ("require", "forbid", "tiers", "bins"))


@dataclass(frozen=True)
class LearningOptions(TableOptions):
    given: Given = field(default_factory=dict)

    @classmethod
    def of(cls, given: Given, *arguments: Any) -> Self:
        return super().of({**given, "given": given}, *arguments)


@dataclass(frozen=True)
class NetworkTable:
    """`doubts` are those that reading has left, to be refused together with any that learning finds."""

    table: Table
    options: StructureOptions
    weight: str | None
    title: str | None
    description: str | None
    doubts: Doubts


def settings_given(document: Members, query: Given, columns: Sequence[str]) -> dict[str, Any]:
    """A query parameter wins over the field of the same name, but lists of columns or arcs join."""
    given = {**document, **query}
    for key in query.keys() & TYPE_LISTS:
        given[key] = [*(document.get(key) or ()), *split_names(query[key], columns)]
    for key in ("require", "forbid"):
        if query.get(key) and document.get(key):
            given[key] = [*document[key], *query[key]]
    if isinstance(query.get("bins"), dict) and isinstance(document.get("bins"), dict):
        given["bins"] = document["bins"] | query["bins"]
    if given.get("weight") is not None:
        given["weight"] = column_named(given["weight"], NameIndex(columns))
    return given


def read_document(document: Members, options: LearningOptions) -> NetworkTable:
    document = validated(DOCUMENT, document, place="The document")
    table = read_table(document["rows"], "json", options)
    if not table.height or not table.names:
        raise InvalidModel("The document has no rows to learn from.")
    rows = _with_options(in_order(table, document.get("columns")), document, options, StructureOptions())
    with rows.doubts.noted():
        declared = [name for key in TYPE_LISTS for name in getattr(rows.options, key)]
        check_keys(document["rows"], [*declared, *(document.get("columns") or ())], "columns")
    return rows


def read_table_file(data: bytes, options: LearningOptions, format_name: str) -> NetworkTable:
    named = possible_names(
        [name for key in ("numeric", "categorical") for name in options.given.get(key, ())]
    )
    expected = [*named, *filter(None, [options.weight])]
    table = read_table(data, format_name, options, expected, unread=possible_names(options.ignore))
    if not table.height:
        raise InvalidModel(f"The file has no rows to learn from.{no_rows_hint(format_name)}")
    declared = table.declarations
    weight = options.weight and column_named(options.weight, NameIndex(table.names))
    in_file = StructureOptions(
        numeric=[name for name in declared if declared[name].type == "numeric" and name != weight],
        states={name: states for name in declared if (states := declared[name].states)},
    )
    rows = _with_options(table, {}, options, in_file)
    if format_name == "arff":
        return rows
    # These checks look at a column that every true row fills, as a class is most often the last.
    learned = [name for name in table.names if name not in (*rows.options.ignore, rows.weight)]
    last = (learned or table.names)[-1]
    if format_name in ("csv", "xlsx") and not options.columns and options.header is None:
        check_header_is_not_data(table, last)
    return replace(rows, table=totals_settled(table, last, options.totals, rows.doubts))


def _with_options(
    table: Table, document: Members, options: LearningOptions, base: StructureOptions
) -> NetworkTable:
    given = settings_given(document, options.given, table.names)
    weight, title, description = map(given.get, ("weight", "title", "description"))
    return NetworkTable(table, base.updated(given, table.names), weight, title, description, Doubts())
