"""Joins the store, the readers and the learning for the routes in `routes.training`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from flask import Response

from service.api.answers import CSV, bytes_answer, json_answer, next_page
from service.api.body import read_body
from service.api.context import MEMORY_PER_BYTE, queued_if_large, services
from service.api.inputs import query_options, validated, wants_csv
from service.api.resolving import resolve, resolve_model
from service.api.schemas import training as schemas
from service.api.summaries import derive, saved_answer
from service.errors import InvalidRequest
from service.formats.classifier.chunks import pack, unpack
from service.formats.classifier.exports import table_as_csv
from service.formats.classifier.json_rows import rows_of_table
from service.formats.classifier.more_rows import ROW_FORMATS, read_rows, rows_to_append, with_case
from service.formats.classifier.settings import read_drop, read_settings
from service.formats.documents.loading import load_document
from service.formats.documents.values import members_of
from service.formats.reading import Options
from service.formats.sniffing import sniff
from service.formats.table import write_table
from service.learning.counts import describe_counts
from service.learning.evaluation import cross_validate, evaluate, target_of
from service.learning.retraining import retrain
from service.learning.training import append
from service.model.classifier import Classifier
from service.model.names import quoted
from service.store.refs import Version, check_name
from service.store.versions import Change
from service.tables.table import Table

EVALUATE = schemas.EvaluateSchema()
PAGE_ROWS = 1000
PAGE_CELLS = 2_000_000
# Roughly the working memory for each stored cell.
MEMORY_PER_CELL = 24


def append_rows(name: str) -> Response:
    data, options = read_body(), query_options()
    format_name, content = format_and_content(data, options)
    if format_name == "json":
        content = members_of(content, schemas.AppendSchema, "The body")["rows"]

    def build(version: Version, model: Any) -> Change:
        model = with_case(_classifier(version, model, "rows to append to"), options)
        table = rows_to_append((format_name, content), options, model)
        options.refuse_unused()
        trained = append(model, table, options.limits)
        return Change(trained.model, pack(trained.rows), warnings=trained.warnings)

    with queued_if_large(MEMORY_PER_BYTE * len(data)):
        return saved_answer(derive(name, build, options.text("base")))


def read_page(ref: str, offset: int, limit: int | None = None, format: str | None = None) -> Response:
    version, model = resolve_model(ref)
    model = _classifier(version, model, "rows")
    if wants_csv(format):
        end = offset + (limit or model.row_count)
        with queued_if_large(MEMORY_PER_CELL * len(model.columns) * (min(end, model.row_count) - offset)):
            parts = _rows_between(version, model, offset, end)
            lines = [table_as_csv(part, header=False) for part in parts]
        header = write_table([(name, []) for name in model.columns])
        return bytes_answer(b"".join([header, *lines]), CSV, headers={"Model-Version": str(version)})
    end = offset + min(limit or PAGE_ROWS, PAGE_CELLS // len(model.columns))
    rows = [row for part in _rows_between(version, model, offset, end) for row in rows_of_table(model, part)]
    # The link names the version, so that an append in between does not move the pages.
    more = next_page(f"/v1/models/{version}/rows", offset=end) if end < model.row_count else None
    return json_answer({"model": version.stamp, "total": model.row_count, "rows": rows, "next": more})


def _rows_between(version: Version, model: Classifier, start: int, end: int) -> Iterator[Table]:
    chunks, first = services().store.chunks, 0
    for chunk in chunks.index(version):
        if first < end and start < first + chunk.row_count:
            rows = unpack(chunks.read(version, [chunk]), model.columns)
            yield rows.take(slice(max(start - first, 0), end - first))
        first += chunk.row_count


def counts(ref: str) -> dict[str, Any]:
    version, model = resolve_model(ref)
    return {"model": version.stamp, **describe_counts(_classifier(version, model, "counts"))}


def retrain_model(name: str) -> Response:
    check_name(name)
    data, options = read_body(), query_options()
    body = load_document(data, None, options.limits) if data.strip() else {}
    document = members_of(body, schemas.RetrainSchema, "The body")
    drop = read_drop(document.get("drop"))

    def build(version: Version, model: Any) -> Change:
        model = _classifier(version, model, "rows to retrain on")
        changes = read_settings(document, options, model.columns)
        options.refuse_unused()
        rows = unpack(services().store.chunks.read(version), model.columns)
        trained = retrain(model, rows, changes, drop, options.limits)
        if trained.rows.columns == rows.columns:
            return Change(trained.model, warnings=trained.warnings)
        return Change(trained.model, pack(trained.rows), replaces_chunks=True, warnings=trained.warnings)

    with _room_for_rows(resolve_model(name)[1]):
        return saved_answer(derive(name, build, options.text("base")))


def evaluate_model(ref: str) -> dict[str, Any]:
    data, options, budget = read_body(), query_options(), services().budget
    format_name, content = format_and_content(data, options)
    body = validated(EVALUATE, content) if format_name == "json" else {}
    if format_name == "json" and (("rows" in body) == ("folds" in body) or {"rows", "seed"} <= body.keys()):
        raise InvalidRequest(
            "Give either labelled 'rows', or 'folds' and perhaps a 'seed' to cross-validate on the stored "
            "rows."
        )
    version, compiled = resolve(ref)
    target = target_of(compiled, options.text("target") or body.get("target"))
    if "folds" in body:
        model = _classifier(version, compiled.model, "stored rows to fold; send labelled rows instead")
        options.refuse_unused()
        if target.name != model.target_name or "ignore" in body:
            raise InvalidRequest(
                "'folds' scores the model as it is. Retrain it to change its target or columns."
            )
        with _room_for_rows(model):
            rows = unpack(services().store.chunks.read(version), model.columns)
            report = cross_validate(model, rows, body["folds"], body.get("seed", 0), options.limits, budget)
        return {"model": version.stamp, **report}
    ignored = [*body.get("ignore", ()), *options.names("ignore"), *options.names("keep")]
    with queued_if_large(MEMORY_PER_BYTE * len(data)):
        source = (format_name, body.get("rows", content))
        rows = read_rows(source, options, compiled.index.names, target.name, ignored, compiled.variables)
        options.refuse_unused()
        return {"model": version.stamp, **evaluate(compiled, target, rows, budget)}


def format_and_content(data: bytes, options: Options) -> tuple[str, Any]:
    """A JSON body is parsed, and a file is left as bytes."""
    if not data or data.isspace():
        raise InvalidRequest("The body is empty, so there are no rows. Send a JSON object or a file.")
    format_name = options.choice("format", ROW_FORMATS) or sniff(data)
    if format_name == "json":
        return "json", load_document(data, options.text("encoding"), options.limits)
    return "arff" if format_name == "arff" else "csv", data


def _classifier(version: Version, model: Any, lacks: str) -> Classifier:
    if not isinstance(model, Classifier):
        raise InvalidRequest(
            f"{quoted(version)} is of kind {model.kind}, not naive_bayes, so it has no {lacks}."
        )
    return model


def _room_for_rows(model: Any) -> AbstractContextManager[None]:
    return queued_if_large(
        MEMORY_PER_CELL * model.row_count * len(model.columns) if isinstance(model, Classifier) else 0
    )
