"""A model's training rows: adding to them, reading them, and training on them again."""

from contextlib import nullcontext

from flask import Response

from beliefd.api import network_rows
from beliefd.api.answers import JSON, csv_answer, json_answer, next_page, stream_json
from beliefd.api.blueprint import TABLE, WRITE_HEADERS, Blueprint
from beliefd.api.context import queued_if_large, services
from beliefd.api.inputs import read_body, wants_csv
from beliefd.api.network_rows import queued_for_rows, stored_rows
from beliefd.api.resolving import as_classifier, resolve_model
from beliefd.api.schemas import training as schemas
from beliefd.api.schemas.fitting import FitAnswerSchema, RefitSchema, RelearnSchema
from beliefd.api.sending import whole_if_short
from beliefd.api.summaries import answer_derived
from beliefd.api.uploads import rows_body
from beliefd.budget import BytesPer
from beliefd.data.csv.writing import stream_data_set
from beliefd.data.fit_record import FitRecord
from beliefd.data.json_rows import rows_of_table
from beliefd.data.json_text import load_document
from beliefd.data.model_rows import rows_to_append
from beliefd.data.options import Given, noting_assumptions, refuse_others
from beliefd.data.weights import with_weights_in
from beliefd.formats.classifier import numeric_columns
from beliefd.formats.classifier_settings import ABOUT, TrainingOptions, read_settings
from beliefd.learning import retraining, updating
from beliefd.learning.count_summaries import describe_counts, shown_counts
from beliefd.learning.training import append, with_case, with_weights
from beliefd.model.classifier import Classifier
from beliefd.model.kinds import Model
from beliefd.model.network import Network
from beliefd.schemas import validated
from beliefd.store.refs import Version, check_name
from beliefd.store.versions import Change

blueprint = Blueprint("training", __name__, description="The rows that a model has learned from.")

PAGE_ROWS = 1000
PAGE_CELLS = 2_000_000
APPEND, APPEND_QUERY = schemas.AppendSchema(), schemas.AppendQuerySchema()
RETRAIN = schemas.RetrainSchema()
XYZ = {"ref": "xyz", "name": "xyz"}


@blueprint.operation(
    "POST",
    "/v1/models/<ref>/rows",
    query=APPEND_QUERY,
    headers=WRITE_HEADERS,
    body=APPEND,
    example={"rows": [{"x": 1, "y": 3, "z": 2, "class": "A"}]},
    other_bodies=TABLE,
    answer=FitAnswerSchema,
    statuses=(200, 201),
    path_examples=XYZ,
)
def append_rows(ref: str, query: Given) -> Response:
    """Append training rows, as a new version

    Here `ref` is a plain name. The body is JSON, ARFF or a table: CSV, a workbook, Parquet or JSON Lines.
    Rows may bring new states and classes, but never change a column's type. A fitted network gets the tables
    of one fit to all of its rows.
    """
    data, limits = read_body(), services().limits

    def build(version: Version, base: Model) -> Change:
        if isinstance(base, Network):
            return network_rows.appended(version, base, body, query.get("swapped"))
        model = with_case(as_classifier(version, base, "rows to append to"), body.options.case)
        table, chunks = rows_to_append(body.content, body.format, body.options, model), []
        if body.options.weight is not None and model.weight is None:
            with queued_for_rows(model):
                before = with_weights(model, stored_rows(version, model), body.options.weight, limits)
                model, chunks = before.model, before.data_set.packed()
            table = with_weights_in(table, body.options.weight)
        trained = append(model, table, limits, swapped=query.get("swapped"))
        return Change(trained.model, chunks + trained.data_set.packed(), bool(chunks), trained.warnings)

    with (
        rows_body(data, APPEND, query, APPEND_QUERY, limits) as body,
        queued_if_large(BytesPer.FILE_BYTE * len(data)),
    ):
        return answer_derived(ref, build, query.get("base"))


@blueprint.operation(
    "GET",
    "/v1/models/<ref>/rows",
    query=schemas.RowsQuerySchema,
    answer=schemas.RowPageSchema,
    other_answers=TABLE,
    path_examples=XYZ,
)
def get_rows(ref: str, query: Given) -> Response:
    """Read a version's training rows, in the order that they were added"""
    version, found = resolve_model(ref)
    model: Classifier | FitRecord
    if isinstance(found, Network):
        model = network_rows.record_of(version, "rows")
        numeric = updating.numeric_columns(model)
    else:
        model = as_classifier(version, found, "rows")
        numeric = numeric_columns(model)
    stored, start, limit = stored_rows(version, model), query["offset"], query.get("limit")
    if wants_csv(query.get("format")):
        end = min(start + (limit or model.row_count), model.row_count)
        return csv_answer(version, whole_if_short(stream_data_set(stored, start, end)))
    end = start + min(limit or PAGE_ROWS, PAGE_CELLS // len(model.columns))
    # The link names the version, so that an append in between does not move the pages.
    more = next_page(f"/v1/models/{version}/rows", offset=end) if end < model.row_count else None
    parts = (rows_of_table(part, numeric) for part in stored.parts(BytesPer.JSON_CELL, start, end))
    page = {"model": version.stamp, "total": model.row_count, "rows": parts, "next": more}
    return Response(whole_if_short(stream_json(page)), content_type=JSON)


@blueprint.operation("GET", "/v1/models/<ref>/counts", answer=schemas.CountsSchema, path_examples=XYZ)
def get_counts(ref: str) -> Response:
    """Show a classifier's counts by class, attribute and value"""
    version, model = resolve_model(ref)
    classifier = as_classifier(version, model, "counts")
    with services().budget.reserve(BytesPer.ANSWER_ENTRY * shown_counts(classifier)):
        return json_answer({"model": version.stamp, **describe_counts(classifier)})


@blueprint.operation(
    "POST",
    "/v1/models/<name>/retrain",
    query=schemas.RetrainQuerySchema,
    headers=WRITE_HEADERS,
    body={"anyOf": [schemas.RetrainSchema, RefitSchema, RelearnSchema]},
    example={"m": 2},
    answer=FitAnswerSchema,
    statuses=(200, 201),
    path_examples=XYZ,
)
def retrain(name: str, query: Given) -> Response:
    """Train on the stored rows again, as a new version

    A setting that is not given stays as it was. Rows that match `drop` are left out of the new version.
    A fitted network takes the settings of `fit`, and keeps its arcs. One that was learned from a table is
    learned again.
    """
    check_name(name)
    data, limits = read_body(), services().limits

    def build(version: Version, base: Model) -> Change:
        if isinstance(base, Network):
            return network_rows.retrained(version, document, query)
        refuse_others(query, ("base", "encoding", "title", "description", *ABOUT), "a classifier")
        model = as_classifier(version, base, "rows to retrain on")
        body = validated(RETRAIN, document, place="The body")
        changes, drop = read_settings(body, options, model.columns), body.get("drop") or ()
        trained = retraining.retrain(model, stored_rows(version, model), changes, drop, limits)
        chunks, warnings = trained.data_set.packed(), assumptions + trained.warnings
        return Change(trained.model, chunks, replaces_chunks=bool(chunks), warnings=warnings)

    with noting_assumptions() as assumptions:
        options = TrainingOptions.of(query, limits, assumptions)
        document = load_document(data, options) if data.strip() else {}
        version, model = resolve_model(name)
        learned = model if isinstance(model, Classifier) else services().store.catalog.fit_record(version)
        with queued_for_rows(learned) if learned else nullcontext():
            return answer_derived(name, build, query.get("base"))
