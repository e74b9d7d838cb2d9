"""A classifier as a document or a table. Either holds its rows, which are trained on once they are read."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import orjson
from marshmallow import fields, validate

from beliefd.budget import BytesPer
from beliefd.data.dataset import DataSet
from beliefd.data.declarations import OPEN_NUMBERS, TrainingSettings, column_named, settings_of
from beliefd.data.doubts import Doubts
from beliefd.data.json_rows import check_keys, rows_field, rows_of_table
from beliefd.data.odd_rows import NO_HEADER, check_header_is_not_data
from beliefd.data.options import possible_names
from beliefd.data.reading import no_rows_hint, read_table
from beliefd.data.table import Table
from beliefd.data.totals import without_totals
from beliefd.errors import AmbiguousInput, InvalidModel, InvalidRequest, UnknownVariable
from beliefd.formats.classifier_settings import SettingsDocument, TrainingOptions, read_settings
from beliefd.formats.documents.reading import Members
from beliefd.formats.documents.writing import dump, without_nulls
from beliefd.model.classifier import Classifier
from beliefd.model.names import NameIndex, listed
from beliefd.model.spellings import MISSING_MARK
from beliefd.schemas import BulkList, Flag, Text, optional, validated


class ClassifierDocument(SettingsDocument):
    kind = Text(required=True, validate=validate.OneOf(["naive_bayes"]))
    columns = BulkList(
        fields.String(), **optional("Every column, in order. By default, the order of the rows' keys.")
    )
    question_marks_are_values = Flag(
        **optional("No `?` in the rows is missing, even where no state `?` is declared.")
    )
    rows = rows_field(required=True)


DOCUMENT = ClassifierDocument()


@dataclass(frozen=True)
class TrainingSet:
    """`doubts` are those that reading has left, to be refused together with any that training finds."""

    table: Table
    settings: TrainingSettings
    doubts: Doubts = field(default_factory=Doubts)


def read_document(document: Members, options: TrainingOptions) -> TrainingSet:
    document = validated(DOCUMENT, {"kind": "naive_bayes", **document}, place="The document")
    table = read_table(document["rows"], "json", options)
    if not table.height:
        raise InvalidModel("The document has no rows to learn from.")
    table = in_order(table, order := document.get("columns"))
    settings = read_settings(document, options, table.names)
    if document.get("structure") not in (None, settings.structure):
        settings = settings.reopened()
    if document.get("question_marks_are_values"):
        table = table.with_question_marks(table.names)
    marked = [name for name, each in settings.declarations.items() if MISSING_MARK in (each.states or ())]
    table = table.with_question_marks([column_named(name, NameIndex(table.names)) for name in marked])
    doubts = Doubts()
    with doubts.noted():
        check_keys(document["rows"], [*settings.declarations, *map(str, order or ())])
    return TrainingSet(table, settings, doubts)


def read_table_file(data: bytes, options: TrainingOptions, format_name: str) -> TrainingSet:
    target, named = options.target, possible_names([*options.numeric, *options.categorical, *options.text])
    expected = [*filter(None, [target, options.weight]), *named]
    table = read_table(data, format_name, options, expected, unread=possible_names(options.ignore))
    is_header_guessed = format_name in ("csv", "xlsx") and not options.columns and options.header is None
    settings = read_settings({}, options, table.names)
    if not table.height:
        raise InvalidModel(f"The file has no rows below its header.{no_rows_hint(format_name)}")
    if not target:
        raise InvalidRequest(
            f"Name the column to predict with ?target=. The columns are {listed(table.names)}."
        )
    try:
        target = column_named(target, NameIndex(table.names))
    except UnknownVariable as problem:
        hint = f" {NO_HEADER}" if is_header_guessed else ""
        raise UnknownVariable(problem.detail + hint, **problem.extra) from None
    if is_header_guessed:
        check_header_is_not_data(table, target)
    doubts = Doubts()
    return TrainingSet(totals_settled(table, target, options.totals, doubts), settings, doubts)


def in_order(table: Table, order: list[Any] | None) -> Table:
    """`order` is a document's `columns`."""
    if order is None:
        return table
    if sorted(map(str, order)) != sorted(table.names):
        raise InvalidRequest(f"'columns' must list each of the rows' columns once: {listed(table.names)}.")
    return replace(table, columns={str(name): table.columns[str(name)] for name in order})


def totals_settled(table: Table, target: str, totals: str | None, doubts: Doubts) -> Table:
    """Rows of totals that are in doubt are noted and left out, so that the other checks can go on."""
    try:
        return without_totals(table, target, totals)
    except AmbiguousInput as problem:
        doubts.add(problem)
        return without_totals(table, target, "drop")


def read_arff_file(data: bytes, options: TrainingOptions) -> TrainingSet:
    table = read_table(data, "arff", options)
    names, in_file = table.names, table.declarations
    if not table.height:
        raise InvalidModel("The ARFF file has no rows after @data.")
    given = read_settings({}, options, names).spelled_as(names)
    declarations = {
        name: declared
        for name, declared in given.declarations.items()
        # Saying that a nominal attribute is categorical must not cost it its states.
        if not declared.type == in_file[name].type == "categorical"
    }
    # The file says which attributes are numbers, but not that they are Gaussian.
    own = {name: OPEN_NUMBERS if each.type == "numeric" else each for name, each in in_file.items()}
    last = next((name for name in reversed(names) if name != given.weight), names[-1])
    settings = replace(given, declarations=declarations).over(TrainingSettings(last, own), names)
    return TrainingSet(table, settings)


def numeric_columns(model: Classifier) -> set[str]:
    return {each.name for each in model.attributes if each.type == "numeric" or each.name == model.weight}


def write_document(model: Classifier, rows: DataSet) -> Iterator[bytes]:
    """A row to a line, in pieces."""
    settings = settings_of(model)
    attributes = {
        name: without_nulls(
            type=each.type,
            states=each.states,
            prior=each.prior,
            bins=each.bins,
            words=each.words,
            inferred=each.inferred or None,
        )
        for name, each in settings.declarations.items()
    }
    members = without_nulls(
        kind=model.kind,
        title=model.title,
        description=model.description,
        target=model.target_name,
        m=model.m,
        case=model.case,
        weight=model.weight,
        class_prior=model.class_prior,
        structure=settings.structure,
        columns=model.columns,
        attributes=attributes,
        tree=settings.tree and {name: link.describe() for name, link in settings.tree.items()},
    )
    return _with_rows(dump(members), rows, numeric_columns(model))


def _with_rows(document: bytes, rows: DataSet, numeric: set[str]) -> Iterator[bytes]:
    yield document.removesuffix(b"\n}\n") + b',\n  "rows": ['
    has_question_marks, before = False, b"\n    "
    for table in rows.parts(BytesPer.JSON_CELL):
        has_question_marks |= any(MISSING_MARK in column.distinct[0] for column in table.columns.values())
        # Each is copied out at once, because orjson gives even a short row a buffer of kilobytes.
        output = io.BytesIO()
        for line in map(orjson.dumps, rows_of_table(table, numeric)):
            output.write(before + line)
            before = b",\n    "
        yield output.getvalue()
    yield b'\n  ],\n  "question_marks_are_values": true\n}\n' if has_question_marks else b"\n  ]\n}\n"
