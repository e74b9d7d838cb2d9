"""The questions that a model can be asked."""

import time
from functools import partial
from typing import Any

from flask import Response

from beliefd.api.access import Access
from beliefd.api.answers import csv_answer, json_answer, warnings_header
from beliefd.api.blueprint import TABLE, Blueprint
from beliefd.api.context import record_engine_time
from beliefd.api.inputs import merged, wants_csv
from beliefd.api.querying import TableOfCases, load_cases, run_on_cases, run_query, stamped
from beliefd.api.resolving import context_at
from beliefd.api.schemas import queries as takes
from beliefd.api.schemas import query_answers as gives
from beliefd.data.csv.writing import stream_coded_table
from beliefd.queries.answers import Fields
from beliefd.queries.bayes_rule import bayes_rule
from beliefd.queries.classify import Classify
from beliefd.queries.decide import decide
from beliefd.queries.explain import explain
from beliefd.queries.independence import independence
from beliefd.queries.joint import joint
from beliefd.queries.most_probable import most_probable
from beliefd.queries.next_observation import next_observation
from beliefd.queries.posterior import posterior
from beliefd.queries.probability import Probability
from beliefd.queries.sample import draw, sample
from beliefd.queries.sensitivity import sensitivity
from beliefd.queries.value_of_information import value_of_information

blueprint = Blueprint(
    "queries", __name__, access=Access.READ, description="Exact answers, under any mix of conditions."
)

BOTH_CALL = {"JohnCalls": True, "MaryCalls": True}
GO_HOME = {"go home": {"true": -50}, "stay": {"Burglary": -2000}}


@blueprint.operation(
    "POST",
    "/v1/models/<ref>/posterior",
    query=takes.PosteriorQuerySchema,
    body=takes.PosteriorRequestSchema,
    load=partial(load_cases, takes.PosteriorQuerySchema()),
    example={"targets": ["Burglary"], "evidence": BOTH_CALL},
    other_bodies=TABLE,
    answer=gives.PosteriorAnswerSchema,
    other_answers=TABLE,
)
def query_posterior(ref: str, body: Fields | TableOfCases) -> Response:
    """The distribution of each target

    Send `cases` for a list of `results`, or a table with a case in each row for a CSV. A table is CSV, a
    workbook, Parquet or JSON Lines.
    """
    return run_on_cases(ref, posterior, body)


@blueprint.operation(
    "POST",
    "/v1/models/<ref>/probability",
    query=takes.ProbabilityQuerySchema,
    body=takes.ProbabilityRequestSchema,
    load=partial(load_cases, takes.ProbabilityQuerySchema()),
    example={"event": "Burglary or Earthquake", "given": "JohnCalls and not MaryCalls"},
    other_bodies=TABLE,
    answer=gives.ProbabilityAnswerSchema,
    other_answers=TABLE,
)
def query_probability(ref: str, body: Fields | TableOfCases) -> Response:
    """The probability of an event

    Takes `cases` or a CSV, as `posterior` does.
    """
    return run_on_cases(ref, Probability, body)


@blueprint.operation(
    "POST",
    "/v1/models/<ref>/classify",
    query=takes.ClassifyQuerySchema,
    body=takes.ClassifyRequestSchema,
    load=partial(load_cases, takes.ClassifyQuerySchema()),
    example={"target": "Burglary", "evidence": BOTH_CALL},
    other_bodies=TABLE,
    answer=gives.ClassifyAnswerSchema,
    other_answers=TABLE,
)
def query_classify(ref: str, body: Fields | TableOfCases) -> Response:
    """The most probable state of one variable

    The target's own value is never taken as evidence, so a labelled record can be sent as it is. A tie goes
    to the first state. Takes `cases` or a CSV, as `posterior` does.
    """
    return run_on_cases(ref, Classify, body)


@blueprint.operation(
    "POST",
    "/v1/models/<ref>/joint",
    body=takes.JointRequestSchema,
    example={"variables": ["Burglary", "Earthquake"], "conditioned_on": ["Alarm"]},
    answer=gives.JointAnswerSchema,
)
def query_joint(ref: str, body: Fields) -> Response:
    """The joint distribution of some variables, or a whole conditional table"""
    return run_query(ref, joint, body)


@blueprint.operation(
    "POST",
    "/v1/models/<ref>/most-probable",
    body=takes.MostProbableRequestSchema,
    example={"evidence": BOTH_CALL, "top": 3},
    answer=gives.MostProbableAnswerSchema,
)
def query_most_probable(ref: str, body: Fields) -> Response:
    """The most probable assignments, best first"""
    return run_query(ref, most_probable, body)


@blueprint.operation(
    "POST",
    "/v1/models/<ref>/independence",
    body=takes.IndependenceRequestSchema,
    example={"x": ["Burglary"], "y": ["Earthquake"], "conditioned_on": ["JohnCalls"]},
    answer=gives.IndependenceAnswerSchema,
)
def query_independence(ref: str, body: Fields) -> Response:
    """Whether two sets of variables are independent

    A network answers by d-separation, where false means not guaranteed. A joint table answers by its numbers.
    """
    return run_query(ref, independence, body)


@blueprint.operation(
    "POST",
    "/v1/models/<ref>/sample",
    query=takes.SampleQuerySchema,
    body=takes.SampleRequestSchema,
    example={"count": 5, "seed": 1, "evidence": BOTH_CALL},
    answer=gives.SampleAnswerSchema,
    other_answers=TABLE,
)
def query_sample(ref: str, query: dict[str, Any], body: dict[str, Any]) -> Response:
    """Exact draws from the posterior, as JSON or CSV

    With CSV, the headers `Sample-Seed` and `Warnings` hold what a JSON answer has beside its samples.
    """
    body = merged(query, body)
    version, context = context_at(ref, body.get("slices"))
    started = time.perf_counter()
    if not wants_csv(body.get("format")):
        return stamped(version, sample(context, body), started)
    draws = draw(context, body)
    record_engine_time(started)
    headers = {"Sample-Seed": str(draws.seed), **warnings_header(draws.parsed.warnings)}
    return csv_answer(version, stream_coded_table(draws.labels, draws.states), headers)


@blueprint.operation(
    "POST",
    "/v1/models/<ref>/next-observation",
    body=takes.NextObservationRequestSchema,
    example={"target": "Burglary", "evidence": {"JohnCalls": True}},
    answer=gives.NextObservationAnswerSchema,
)
def query_next_observation(ref: str, body: Fields) -> Response:
    """What to observe next, by what it would tell about the targets together

    The model's roles and costs are the defaults. A target is never ranked.
    """
    return run_query(ref, next_observation, body)


@blueprint.operation(
    "POST",
    "/v1/models/<ref>/decide",
    query=takes.DecideQuerySchema,
    body=takes.DecideRequestSchema,
    load=partial(load_cases, takes.DecideQuerySchema()),
    example={"evidence": BOTH_CALL, "actions": GO_HOME},
    other_bodies=TABLE,
    answer=gives.DecideAnswerSchema,
    other_answers=TABLE,
)
def query_decide(ref: str, body: Fields | TableOfCases) -> Response:
    """The best choice now, and the expected utility of each option

    A model with no decisions of its own takes `actions`. Takes `cases` or a CSV, as `posterior` does.
    """
    return run_on_cases(ref, decide, body)


@blueprint.operation(
    "POST",
    "/v1/models/<ref>/value-of-information",
    body=takes.ValueOfInformationRequestSchema,
    example={"evidence": {"JohnCalls": True}, "actions": GO_HOME, "candidates": ["MaryCalls"]},
    answer=gives.ValueOfInformationAnswerSchema,
)
def query_value_of_information(ref: str, body: Fields) -> Response:
    """What it is worth to see each variable before deciding"""
    return run_query(ref, value_of_information, body)


@blueprint.operation(
    "POST",
    "/v1/models/<ref>/explain",
    body=takes.ExplainRequestSchema,
    example={"event": "Burglary", "evidence": BOTH_CALL},
    answer=gives.ExplainAnswerSchema,
)
def query_explain(ref: str, body: Fields) -> Response:
    """An event's probability without each finding, largest effect first, and its prior"""
    return run_query(ref, explain, body)


@blueprint.operation(
    "POST",
    "/v1/models/<ref>/sensitivity",
    body=takes.SensitivityRequestSchema,
    example={"event": "Burglary", "evidence": BOTH_CALL, "top": 5},
    answer=gives.SensitivityAnswerSchema,
)
def query_sensitivity(ref: str, body: Fields) -> Response:
    """The derivative of an event's probability by each parameter, largest first"""
    return run_query(ref, sensitivity, body)


@blueprint.operation(
    "POST",
    "/v1/bayes-rule",
    body=takes.BayesRuleRequestSchema,
    example={"prior": 0.01, "likelihood": 0.9, "likelihood_otherwise": 0.05},
    answer=gives.BayesRuleAnswerSchema,
)
def apply_bayes_rule(body: Fields) -> Response:
    """Bayes' rule on one hypothesis or several, with no model

    Numbers that no distribution could have are refused.
    """
    return json_answer(bayes_rule(body))
