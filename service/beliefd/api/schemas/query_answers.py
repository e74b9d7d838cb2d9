"""What each query answers. These only describe: answers are written without passing through them."""

from typing import Any

from marshmallow import Schema, fields, validate

from beliefd.api.schemas.models import ModelStampSchema
from beliefd.api.schemas.problems import ProblemSchema
from beliefd.api.schemas.queries import CHANCES
from beliefd.schemas import about


def _number(description: str = "", **options: Any) -> fields.Field:
    return fields.Float(metadata=about(description) if description else {}, **options)


def _by_name(values: fields.Field, **options: Any) -> fields.Field:
    return fields.Dict(keys=fields.String(), values=values, **options)


def _list_of(schema: type[Schema], **options: Any) -> fields.Field:
    return fields.List(fields.Nested(schema), **options)


def _assignment(**options: Any) -> fields.Field:
    return _by_name(fields.String(), **options)


class WarnedSchema(Schema):
    warnings = fields.List(fields.String(), metadata=about("What was left out or adjusted."))


class StampedSchema(WarnedSchema):
    model = fields.Nested(ModelStampSchema, required=True)


class EstimatedSchema(WarnedSchema):
    method = fields.String(validate=validate.OneOf(("exact", "sampling")))
    count = fields.Integer()
    seed = fields.Integer()
    effective_sample_size = _number()


class CaseErrorSchema(Schema):
    error = fields.Nested(
        ProblemSchema, metadata=about("The problem with this case, in place of its answer.")
    )


class PosteriorStepsSchema(Schema):
    unnormalized = _by_name(_by_name(_number(allow_none=True)), required=True)
    alpha = _number(
        "What they are multiplied by; null if too large to write.", required=True, allow_none=True
    )
    log_alpha = _number(required=True)


class MomentsSchema(Schema):
    mean = _number("Null while an open-ended interval is possible.", required=True, allow_none=True)
    sd = _number("The standard deviation, null when the mean is.", required=True, allow_none=True)
    mean_standard_error = _number("Of an estimate: an upper bound.", allow_none=True)
    sd_standard_error = _number("Of an estimate: an upper bound.", allow_none=True)


class PosteriorResultSchema(EstimatedSchema):
    posteriors = _by_name(_by_name(_number()))
    moments = _by_name(fields.Nested(MomentsSchema))
    evidence_probability = _number("Null with weights or densities.", allow_none=True)
    log_evidence_probability = _number(
        "The natural log; finite even where the probability rounds to 0. Null if an estimate cannot tell.",
        allow_none=True,
    )
    log_evidence_standard_error = _number(allow_none=True)
    standard_errors = _by_name(_by_name(_number()))
    steps = fields.Nested(PosteriorStepsSchema)


class FactorSchema(Schema):
    variable = fields.String(required=True)
    state = fields.String(required=True)
    given = _assignment(required=True)
    probability = _number(required=True)


class AtomicEventSchema(Schema):
    assignment = _assignment(required=True)
    factors = _list_of(FactorSchema, required=True)
    weight = _number("The product of the likelihoods, if any.", allow_none=True)
    probability = _number(required=True, allow_none=True)


class SumSchema(Schema):
    terms = _list_of(AtomicEventSchema, required=True)
    complete = fields.Boolean(required=True, metadata=about("False if only the largest are listed."))
    sum = _number(required=True, allow_none=True)


class ProbabilityStepsSchema(Schema):
    variables = fields.List(fields.String(), required=True)
    numerator = fields.Nested(SumSchema, required=True)
    denominator = fields.Nested(SumSchema, required=True)


class ProbabilityResultSchema(EstimatedSchema):
    probability = _number()
    log_probability = _number("Null for an impossible event.", allow_none=True)
    standard_error = _number()
    steps = fields.Nested(ProbabilityStepsSchema)


class ClassStepsSchema(Schema):
    prior = _number(required=True)
    likelihoods = _by_name(_number(allow_none=True), required=True)
    log_likelihoods = _by_name(_number(allow_none=True), required=True)
    score = _number(required=True, allow_none=True)
    log_score = _number(required=True, allow_none=True)


class ClassifyResultSchema(EstimatedSchema):
    label = fields.String()
    probabilities = _by_name(_number())
    standard_errors = _by_name(_number())
    steps = _by_name(fields.Nested(ClassStepsSchema))


class PosteriorCaseSchema(PosteriorResultSchema, CaseErrorSchema):
    pass


class ProbabilityCaseSchema(ProbabilityResultSchema, CaseErrorSchema):
    pass


class ClassifyCaseSchema(ClassifyResultSchema, CaseErrorSchema):
    pass


class PosteriorAnswerSchema(StampedSchema, PosteriorResultSchema):
    results = _list_of(PosteriorCaseSchema)


class ProbabilityAnswerSchema(StampedSchema, ProbabilityResultSchema):
    results = _list_of(ProbabilityCaseSchema)


class ClassifyAnswerSchema(StampedSchema, ClassifyResultSchema):
    results = _list_of(ClassifyCaseSchema)


class JointAnswerRowSchema(Schema):
    given = _assignment()
    assignment = _assignment(required=True)
    probability = _number("Null where `given` is impossible.", required=True, allow_none=True)


class JointAnswerSchema(StampedSchema):
    rows = _list_of(JointAnswerRowSchema, required=True)


class ExplanationSchema(Schema):
    assignment = _assignment(required=True)
    probability = _number(required=True)
    log_probability = _number(required=True)


class MostProbableAnswerSchema(StampedSchema):
    explanations = _list_of(ExplanationSchema, required=True)


class IndependenceAnswerSchema(StampedSchema):
    independent = fields.Boolean(required=True)
    basis = fields.String(required=True, validate=validate.OneOf(("graph", "numbers")))
    path = fields.List(fields.String(), metadata=about("An open path from x to y."))


class SampleAnswerSchema(StampedSchema):
    seed = fields.Integer(required=True)
    samples = fields.List(_assignment(), required=True)


class CandidateSchema(Schema):
    variable = fields.String(required=True)
    information = _number("Mutual information with the targets together, in bits.", required=True)
    standard_error = _number()
    cost = _number()
    information_per_cost = _number("Null for what is free and tells something.", allow_none=True)


class NextObservationAnswerSchema(StampedSchema, EstimatedSchema):
    target = fields.String(metadata=about("Where just one was asked about."))
    targets = fields.List(fields.String(), required=True, metadata=about("Those not yet observed."))
    entropy = _number(
        "The bits still unknown about them; null if that is too complex.", required=True, allow_none=True
    )
    entropy_standard_error = _number(allow_none=True)
    ranking = _list_of(CandidateSchema, required=True)


class FindingSchema(Schema):
    variable = fields.String(required=True)
    probability_without = _number(required=True)
    effect = _number("`probability` less `probability_without`.", required=True)


class ExplainAnswerSchema(StampedSchema):
    probability = _number(required=True)
    prior = _number("With none of the findings; null if that is too complex.", required=True, allow_none=True)
    findings = _list_of(FindingSchema, required=True)


class EntrySchema(Schema):
    """A network's entry has `variable`, `given` and `state`; a joint table's has `assignment`."""

    variable = fields.String()
    given = _assignment()
    state = fields.String()
    assignment = _assignment()


class ParameterSchema(EntrySchema):
    value = _number(required=True)
    derivative = _number("Null if it is too large to write.", required=True, allow_none=True)


class SensitivityAnswerSchema(StampedSchema):
    probability = _number(required=True)
    parameters = _list_of(ParameterSchema, required=True)


class HypothesisSchema(Schema):
    hypothesis = fields.String(required=True)
    prior = _number(required=True)
    likelihood = _number("Null if the request leaves it open.", required=True, allow_none=True)
    product = _number("`prior` times `likelihood`.", required=True)
    posterior = _number("`product` over `total`.", required=True)


class BayesRuleStepsSchema(Schema):
    hypotheses = _list_of(HypothesisSchema, required=True)
    total = _number("The sum of the products.", required=True)


class BayesRuleAnswerSchema(WarnedSchema):
    posterior = fields.Raw(
        required=True, metadata={"description": "P(H | E), in the shape of `prior`.", "anyOf": CHANCES}
    )
    marginal = _number("P(E)", required=True)
    steps = fields.Nested(BayesRuleStepsSchema)


class PolicyRowSchema(Schema):
    given = _assignment(required=True)
    choice = fields.String(required=True, allow_none=True, metadata=about("Null if it cannot occur."))


class PayoffTermSchema(Schema):
    when = fields.String(metadata=about("With `actions`, the proposition."))
    utility = fields.String(metadata=about("Otherwise the utility, with its parents in `given`."))
    given = _assignment()
    probability = _number(required=True)
    payoff = _number(required=True)


class DecideResultSchema(WarnedSchema):
    expected_utility = _number("Of the best strategy.")
    decision = fields.String(allow_none=True, metadata=about("The first that is open."))
    options = _by_name(_number("If it were made now, on what is known now."))
    best = fields.String(allow_none=True)
    awaiting = fields.List(fields.String(), metadata=about("Its parents that are not yet observed."))
    policies = _by_name(_list_of(PolicyRowSchema))
    steps = _by_name(_list_of(PayoffTermSchema))


class DecideCaseSchema(DecideResultSchema, CaseErrorSchema):
    pass


class DecideAnswerSchema(StampedSchema, DecideResultSchema):
    results = _list_of(DecideCaseSchema)


class InformationValueSchema(Schema):
    variable = fields.String(required=True)
    value = _number("The gain in expected utility.", required=True)
    cost = _number()
    net_value = _number()


class ValueOfInformationAnswerSchema(StampedSchema):
    decision = fields.String(required=True)
    expected_utility = _number("With nothing more seen.", required=True)
    ranking = _list_of(InformationValueSchema, required=True)
