"""A body's way in: to a model that is ready to store, or to rows for a model that exists."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from marshmallow import Schema

from beliefd.api.inputs import refuse_twice
from beliefd.api.schemas.evaluation import EvaluateSchema
from beliefd.api.schemas.fitting import FitRequestSchema
from beliefd.api.schemas.uploads import UploadQuerySchema
from beliefd.budget import Budget, Deadline
from beliefd.data.fit_record import FitRecord
from beliefd.data.json_text import load_document
from beliefd.data.options import Given, Parameters, TableOptions, load_options, noting_assumptions
from beliefd.data.reading import ROW_FORMATS, check_options, format_of
from beliefd.data.sniffing import unread_format
from beliefd.errors import InvalidRequest
from beliefd.formats.classifier import TrainingSet
from beliefd.formats.network_table import NetworkTable
from beliefd.formats.registry import read_upload
from beliefd.learning.structure.networks import learn_network
from beliefd.learning.training import train
from beliefd.limits import Limits
from beliefd.model.network import Network
from beliefd.schemas import validated
from beliefd.store.versions import Change

UPLOAD_QUERY = UploadQuerySchema()
# A line of JSON with mostly these keys is a request, and not a row of JSON Lines.
BODY_FIELDS = {*EvaluateSchema().fields, *FitRequestSchema().fields}


def read_model(data: bytes, parameters: Parameters, limits: Limits, budget: Budget | None = None) -> Change:
    """A whole upload, already gunzipped. `parameters` are those of a query string or an options file.

    `budget` is the worker's, if there is one.
    """
    given, deadline = load_options(UPLOAD_QUERY, parameters), Deadline(limits)
    with noting_assumptions() as assumptions:
        upload = read_upload(data, given, limits, assumptions)
        if isinstance(upload, NetworkTable):
            blank = FitRecord(Network((), upload.title, upload.description), weight=upload.weight)
            learned = learn_network(
                upload.table, upload.options, blank, budget or Budget(limits), upload.doubts, deadline
            )
            return Change(*learned._replace(warnings=assumptions + learned.warnings))
        if not isinstance(upload, TrainingSet):
            return Change(upload.model, warnings=assumptions + upload.warnings)
        trained = train(upload.table, upload.settings, limits, upload.doubts)
        return Change(trained.model, trained.data_set.packed(), warnings=assumptions + trained.warnings)


class RowsBody(NamedTuple):
    # A file's bytes, or a JSON body's `rows` if it has any.
    content: Any
    format: str
    options: TableOptions
    # A JSON body's other fields.
    fields: dict[str, Any]


@contextmanager
def rows_body(
    data: bytes, schema: Schema, query: Given, query_schema: Schema, limits: Limits
) -> Iterator[RowsBody]:
    """A file of rows, or JSON that `schema` loads. A refusal in the block tells how the text was decoded."""
    if not data or data.isspace():
        raise InvalidRequest("The body is empty, so there are no rows. Send a JSON object or a file.")
    if (format_name := format_of(data, query, BODY_FIELDS)) not in ROW_FORMATS:
        raise unread_format(format_name, list(ROW_FORMATS))
    check_options(query, query_schema.fields, format_name)
    with noting_assumptions() as assumptions:
        options = TableOptions.of(query, limits, assumptions)
        if format_name != "json":
            yield RowsBody(data, format_name, options, {})
        else:
            fields = validated(schema, load_document(data, options), place="The body")
            if "weight" in fields:
                refuse_twice(query.keys() & {"weight"})
                options = replace(options, weight=fields["weight"])
            yield RowsBody(fields.pop("rows", None), format_name, options, fields)
