"""A model's training rows, and the evaluation of any model."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from flask import Response

from beliefd.api import network_rows
from beliefd.api.access import Access
from beliefd.api.answers import CSV, JSON, json_answer, next_page, stream_json
from beliefd.api.blueprint import TEXT, WRITE_HEADERS, Blueprint
from beliefd.api.context import queued_if_large, request, services
from beliefd.api.inputs import read_body, wants_csv
from beliefd.api.network_rows import stored_rows
from beliefd.api.querying import ref_beside, resolve, resolve_model
from beliefd.api.schemas import training as schemas
from beliefd.api.schemas.fitting import FitAnswerSchema, RefitSchema, RelearnSchema
from beliefd.api.sending import whole_if_short
from beliefd.api.summaries import answer_derived
from beliefd.api.uploads import RowsBody, rows_body
from beliefd.budget import BytesPer
from beliefd.data.csv.writing import stream_data_set
from beliefd.data.fit_record import FitRecord
from beliefd.data.json_rows import rows_of_table
from beliefd.data.json_text import load_document
from beliefd.data.model_rows import read_rows, rows_to_append
from beliefd.data.options import Given, noting_assumptions, refuse_others
from beliefd.data.weights import with_weights_in
from beliefd.engine.compile import CompiledModel
from beliefd.errors import InvalidRequest
from beliefd.formats.classifier import numeric_columns
from beliefd.formats.classifier_settings import ABOUT, TrainingOptions, read_settings
from beliefd.learning import comparison, cross_validation, evaluation, retraining, updating
from beliefd.learning.counts import describe_counts, shown_counts
from beliefd.learning.training import append, with_case, with_weights
from beliefd.model.classifier import Classifier
from beliefd.model.kinds import Model
from beliefd.model.names import quoted
from beliefd.model.network import Network
from beliefd.model.temporal import TemporalNetwork
from beliefd.model.variable import Variable
from beliefd.queries.classify import read_target
from beliefd.schemas import validated
from beliefd.store.refs import Version, check_name
from beliefd.store.versions import Change

blueprint = Blueprint("training", __name__, description="Training rows, and how well a model predicts.")

PAGE_ROWS = 1000
PAGE_CELLS = 2_000_000
APPEND, APPEND_QUERY = schemas.AppendSchema(), schemas.AppendQuerySchema()
EVALUATE, EVALUATE_QUERY = schemas.EvaluateSchema(), schemas.EvaluateQuerySchema()
RETRAIN = schemas.RetrainSchema()
XYZ = {"ref": "xyz", "name": "xyz"}


class Compared(NamedTuple):
    """The version that `against` names."""

    version: Version
    compiled: CompiledModel

    def stamped(self, report: dict[str, Any]) -> dict[str, Any]:
        return report | {"against": {"model": self.version.stamp, **report["against"]}}


@blueprint.operation(
    "POST",
    "/v1/models/<ref>/rows",
    query=APPEND_QUERY,
    headers=WRITE_HEADERS,
    body=APPEND,
    example={"rows": [{"x": 1, "y": 3, "z": 2, "class": "A"}]},
    other_bodies={"text/csv": TEXT},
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
        model = with_case(_as_classifier(version, base, "rows to append to"), body.options.case)
        table, chunks = rows_to_append(body.content, body.format, body.options, model), []
        if body.options.weight is not None and model.weight is None:
            with _queued_for_rows(model):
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
    other_answers={"text/csv": TEXT},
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
        model = _as_classifier(version, found, "rows")
        numeric = numeric_columns(model)
    stored, start, limit = stored_rows(version, model), query["offset"], query.get("limit")
    if wants_csv(query.get("format")):
        end = min(start + (limit or model.row_count), model.row_count)
        text = whole_if_short(stream_data_set(stored, start, end))
        return Response(text, content_type=CSV, headers={"Model-Version": str(version)})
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
    classifier = _as_classifier(version, model, "counts")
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
        model = _as_classifier(version, base, "rows to retrain on")
        body = validated(RETRAIN, document, place="The body")
        changes, drop = read_settings(body, options, model.columns), body.get("drop") or ()
        trained = retraining.retrain(model, stored_rows(version, model), changes, drop, limits)
        chunks, warnings = trained.data_set.packed(), assumptions + trained.warnings
        return Change(trained.model, chunks, replaces_chunks=bool(chunks), warnings=warnings)

    with noting_assumptions() as assumptions:
        options = TrainingOptions.of(query, limits, assumptions)
        document = load_document(data, options) if data.strip() else {}
        with _queued_for_rows(resolve_model(name)[1]):
            return answer_derived(name, build, query.get("base"))


@blueprint.operation(
    "POST",
    "/v1/models/<ref>/evaluate",
    access=Access.READ,
    query=EVALUATE_QUERY,
    body=EVALUATE,
    example={"folds": 3},
    other_bodies={"text/csv": TEXT},
    answer=schemas.EvaluationSchema,
    path_examples=XYZ,
)
def evaluate(ref: str, query: Given) -> Response:
    """Score a model's predictions

    On labelled rows, as JSON, ARFF or a table, for any kind of model. Or, with `folds`, by stratified
    cross-validation on the stored rows. With no target, a network or joint table gives the
    log likelihood of the rows. `against` scores another version on the same rows too.
    """
    data, budget = read_body(), services().budget
    with rows_body(data, EVALUATE, query, EVALUATE_QUERY, budget.limits) as body:
        fields = body.fields
        for name in ("target", "against"):
            if name in query and fields.get(name, query[name]) != query[name]:
                raise InvalidRequest(f"The query string and the body differ in {quoted(name)}. Keep one.")
        has_rows = body.content is not None
        if has_rows == ("folds" in fields) or (has_rows and "seed" in fields):
            raise InvalidRequest(
                "Give either labelled 'rows', or 'folds' and perhaps a 'seed' to cross-validate on the "
                "stored rows."
            )
        version, compiled = resolve(ref)
        other = _version_against(version, query.get("against", fields.get("against")))
        named, target = query.get("target") or fields.get("target"), None
        if named is not None or compiled.target is not None:
            target = compiled.variables[read_target(compiled, named)]
        if has_rows:
            with queued_if_large(BytesPer.FILE_BYTE * len(data)):
                report = _held_out(version, compiled, target, other, body, query.get("keep", ()))
        else:
            refuse_others(query, ("format", "encoding", "target", "against", "weight"), "'folds'")
            report = _cross_validated(version, compiled.model, target, other, {**query, **fields})
        return json_answer({"model": version.stamp, **report})


def _version_against(version: Version, against: str | None) -> Compared | None:
    if against is None:
        return None
    other = Compared(*resolve(ref_beside(version, against)))
    request.version = version
    return other


def _held_out(
    version: Version,
    compiled: CompiledModel,
    target: Variable | None,
    other: Compared | None,
    body: RowsBody,
    keep: Sequence[str],
) -> dict[str, Any]:
    budget = services().budget
    options = replace(body.options, ignore=[*body.fields.get("ignore", ()), *body.options.ignore, *keep])
    both = [compiled, other.compiled] if other else [compiled]
    names, variables, unread = comparison.columns_of(both)
    target_name, weight = target.name if target else None, _weight_of(version, compiled.model)
    weight = weight or (_weight_of(other.version, other.compiled.model) if other else None)
    # What a fit passed over, or stores without reading, is passed over here too.
    fit = services().store.catalog.fit_fields(version) or {"ignored": [], "columns": []}
    known = {*names, weight, options.weight}
    unwanted = [name for name in (*fit["ignored"], *fit["columns"]) if name not in known]
    rows = read_rows(
        body.content, body.format, options, names, variables, target_name, unread, weight, unwanted
    )
    if other is None:
        if target is None:
            return evaluation.log_likelihood(compiled, rows, budget).report
        return evaluation.evaluate(compiled, target, rows, budget).report
    if target is None:
        report = comparison.of_likelihoods(compiled, other.compiled, str(other.version), rows, budget)
    else:
        report = comparison.on_rows(compiled, other.compiled, str(other.version), target, rows, budget)
    return other.stamped(report)


def _cross_validated(
    version: Version, model: Model, target: Variable | None, other: Compared | None, fields: Given
) -> dict[str, Any]:
    folds, seed, budget = fields["folds"], fields.get("seed", 0), services().budget
    is_other_target = (
        isinstance(model, Classifier) and target is not None and target.name != model.target_name
    )
    if (
        is_other_target
        or "ignore" in fields
        or fields.get("weight") not in (None, _weight_of(version, model))
    ):
        raise InvalidRequest(
            "'folds' scores the model as it is. Retrain it to change its target, columns or weights."
        )
    with _learner(version, model, target, folds) as learner:
        if other is not None:
            with _learner(other.version, other.compiled.model, target, folds) as rival:
                name = str(other.version)
                return other.stamped(comparison.on_folds(learner, rival, name, target, folds, seed, budget))
        if target is None:
            return cross_validation.cross_validate_likelihood(learner, folds, seed, budget).report
        return cross_validation.cross_validate(learner, target, folds, seed, budget).report


@contextmanager
def _learner(
    version: Version, model: Model, target: Variable | None, folds: int
) -> Iterator[cross_validation.Learner]:
    lacks, budget = "stored rows to fold; send labelled rows instead", services().budget
    if isinstance(model, Network):
        record = network_rows.record_of(version, "rows to fold")
        with _queued_for_rows(record):
            yield cross_validation.network_learner(
                model, record, stored_rows(version, record), target, folds, budget
            )
    else:
        classifier = _as_classifier(version, model, lacks)
        with _queued_for_rows(classifier):
            yield cross_validation.classifier_learner(classifier, stored_rows(version, classifier), budget)


def _weight_of(version: Version, model: Model) -> str | None:
    """The column of weights that it was trained with."""
    if isinstance(model, Classifier):
        return model.weight
    return (services().store.catalog.fit_fields(version) or {}).get("weight")


def _as_classifier(version: Version, model: Model, lacks: str) -> Classifier:
    if isinstance(model, TemporalNetwork):
        raise InvalidRequest(
            f"{quoted(version)} is a temporal network, which keeps no rows, so it has no {lacks}. POST all "
            f"of its series to {version.name}/fit."
        )
    if not isinstance(model, Classifier):
        found = "temporal" if isinstance(model, TemporalNetwork) else f"of kind {model.kind}, not naive_bayes"
        raise InvalidRequest(f"{quoted(version)} is {found}, so it has no {lacks}.")
    return model


def _queued_for_rows(model: Model | FitRecord) -> AbstractContextManager[None]:
    return queued_if_large(
        BytesPer.STORED_CELL * model.row_count * len(model.columns)
        if isinstance(model, Classifier | FitRecord)
        else 0
    )
