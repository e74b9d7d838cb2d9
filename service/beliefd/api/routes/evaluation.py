"""Scores any model, on rows that are sent or by folds of those that it stores."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from flask import Response

from beliefd.api import network_rows
from beliefd.api.access import Access
from beliefd.api.answers import json_answer
from beliefd.api.blueprint import TABLE, Blueprint
from beliefd.api.context import queued_if_large, request, services
from beliefd.api.inputs import read_body
from beliefd.api.network_rows import queued_for_rows, stored_rows
from beliefd.api.resolving import as_classifier, ref_beside, resolve, unread_columns
from beliefd.api.schemas import evaluation as schemas
from beliefd.api.uploads import RowsBody, rows_body
from beliefd.budget import BytesPer
from beliefd.data.model_rows import read_rows
from beliefd.data.options import Given, refuse_others
from beliefd.engine.compile import CompiledModel
from beliefd.errors import InvalidRequest
from beliefd.learning import comparison, cross_validation, evaluation, likelihood
from beliefd.learning.open_states import without_unseen_values
from beliefd.model.classifier import Classifier
from beliefd.model.kinds import Model
from beliefd.model.names import quoted
from beliefd.model.network import Network
from beliefd.model.variable import Variable
from beliefd.queries.classify import read_target
from beliefd.store.refs import Version

blueprint = Blueprint("evaluation", __name__, description="How well a model predicts.")

EVALUATE, EVALUATE_QUERY = schemas.EvaluateSchema(), schemas.EvaluateQuerySchema()


class Compared(NamedTuple):
    """The version that `against` names."""

    version: Version
    compiled: CompiledModel

    def stamped(self, report: dict[str, Any]) -> dict[str, Any]:
        return report | {"against": {"model": self.version.stamp, **report["against"]}}


@blueprint.operation(
    "POST",
    "/v1/models/<ref>/evaluate",
    access=Access.READ,
    query=EVALUATE_QUERY,
    body=EVALUATE,
    example={"folds": 3},
    other_bodies=TABLE,
    answer=schemas.EvaluationSchema,
    path_examples={"ref": "xyz"},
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
    known = {*names, weight, options.weight}
    unwanted = [name for name in unread_columns(version, compiled.index) if name not in known]
    rows = read_rows(
        body.content, body.format, options, names, variables, target_name, unread, weight, unwanted
    )
    if target is not None:
        learned = _with_learned_states(version, compiled) + (_with_learned_states(*other) if other else [])
        rows = without_unseen_values(
            rows, [each for each in learned if each.name != target.name], budget.limits
        )
    if other is None:
        if target is None:
            return likelihood.log_likelihood(compiled, rows, budget).report
        return evaluation.evaluate(compiled, target, rows, budget).report
    if target is None:
        report = comparison.of_likelihoods(compiled, other.compiled, str(other.version), rows, budget)
    else:
        report = comparison.on_rows(compiled, other.compiled, str(other.version), target, rows, budget)
    return other.stamped(report)


def _with_learned_states(version: Version, compiled: CompiledModel) -> list[Variable]:
    """In a network from a table, the variables whose states are just those that its rows happened to have."""
    fit = services().store.catalog.fit_fields(version)
    names = set(fit["open_states"]) if fit and fit["structure"] else ()
    return [each for each in compiled.variables if each.name in names]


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
        with queued_for_rows(record):
            yield cross_validation.network_learner(
                model, record, stored_rows(version, record), target, folds, budget
            )
    else:
        classifier = as_classifier(version, model, lacks)
        with queued_for_rows(classifier):
            yield cross_validation.classifier_learner(classifier, stored_rows(version, classifier), budget)


def _weight_of(version: Version, model: Model) -> str | None:
    """The column of weights that it was trained with."""
    if isinstance(model, Classifier):
        return model.weight
    return (services().store.catalog.fit_fields(version) or {}).get("weight")
