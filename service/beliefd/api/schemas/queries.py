"""What each query takes."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from beliefd.api.schemas.uploads import TableFileSchema
from beliefd.data.options import Choice, Switch, names_option, text_option
from beliefd.data.sniffing import TABLE_FORMATS
from beliefd.model.network_checks import LARGEST_UTILITY
from beliefd.schemas import Flag, Names, Number, about

NOT_EMPTY = validate.Length(min=1, error="must not be empty.")
SCALAR = {"type": ["string", "number", "boolean"]}
FINDING = {"anyOf": [SCALAR, {"type": "array", "items": SCALAR, "minItems": 1}, {"type": "null"}]}
CHANCE = {"type": "number", "minimum": 0, "maximum": 1}
CHANCES = [CHANCE, {"type": "array", "items": CHANCE}, {"type": "object", "additionalProperties": CHANCE}]
MAX_HYPOTHESES = 10_000
PROPOSITION_HELP = "A proposition, such as `Alarm and not (Burglary or Season in {winter, spring})`."


def _names(description: str, *, at_least: int = 1, **options: Any) -> fields.Field:
    length = NOT_EMPTY if at_least else None
    return Names(validate=length, metadata=about(description), **options)


def _whole(description: str, lowest: int = 1) -> fields.Field:
    return fields.Integer(
        strict=True, validate=validate.Range(lowest, 2**63 - 1), metadata=about(description)
    )


def _by_variable(description: str, values: dict[str, Any]) -> fields.Field:
    """The values are checked where the model is known, which lets a message list the right ones."""
    return fields.Dict(allow_none=True, metadata={"description": description, "additionalProperties": values})


def _text_or_object(value: Any) -> None:
    if not isinstance(value, str | dict):
        raise ValidationError("Must be a proposition in a string, or an object like evidence.")


def _event(description: str, **options: Any) -> fields.Field:
    shapes: list[dict] = [{"type": "string"}, {"type": "object", "additionalProperties": FINDING}]
    shapes += [] if options.get("required") else [{"type": "null"}]
    description = f"{description} {PROPOSITION_HELP} Or an object like `evidence`."
    return fields.Raw(
        validate=_text_or_object, metadata={"description": description, "anyOf": shapes}, **options
    )


class Chance(fields.Float):
    def __init__(self, description: str, **options: Any) -> None:
        super().__init__(validate=validate.Range(0, 1), metadata=about(description), **options)

    def _validated(self, value: Any) -> float:
        if isinstance(value, str):
            raise self.make_error("invalid", input=value)
        return super()._validated(value)


class Chances(fields.Field):
    """One, or several in a list or by name."""

    def __init__(self, description: str) -> None:
        super().__init__(required=True, metadata={"description": description, "anyOf": CHANCES})
        self._one = Chance(description)

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> Any:
        if not isinstance(value, list | dict):
            return self._one.deserialize(value)
        if not 1 <= len(value) <= MAX_HYPOTHESES:
            raise ValidationError(f"must have from 1 to {MAX_HYPOTHESES:,} hypotheses, not {len(value):,}.")
        chances = {}
        for key, chance in enumerate(value) if isinstance(value, list) else value.items():
            try:
                chances[key] = self._one.deserialize(chance)
            except ValidationError as error:
                raise ValidationError({key: error.messages}) from None
        return list(chances.values()) if isinstance(value, list) else chances


SLICES_HELP = "How many slices of a temporal network to unroll. By default, the model's `slices`."


def slices_parameter() -> fields.Field:
    return fields.Integer(validate=validate.Range(1, 2**53), metadata=about(SLICES_HELP))


class UnrollingSchema(Schema):
    slices = _whole(SLICES_HELP)


class ConditionsSchema(UnrollingSchema):
    evidence = _by_variable(
        "What was observed: a state or a number, a list for one of several, or null.", FINDING
    )
    likelihood = _by_variable(
        "Weights that multiply the belief in a variable, one for each of its states.",
        {"type": "object", "additionalProperties": {"type": "number", "minimum": 0}},
    )
    given = _event("What is known to hold.", allow_none=True)
    do = _by_variable(
        "Interventions: each variable is cut from its parents and set.", {"anyOf": [SCALAR, {"type": "null"}]}
    )


class CasesSchema(ConditionsSchema):
    steps = fields.Boolean(truthy={True}, falsy={False}, metadata=about("Show the working."))
    # Each case is checked apart, so that a bad one is answered in its place.
    cases = fields.Raw(
        metadata={
            "type": "array",
            "items": {"type": "object", "additionalProperties": True},
            "description": "Conditions for each of many cases. Those at the top level apply to all of them.",
        }
    )


def _positive(description: str) -> fields.Field:
    return Number(validate=validate.Range(0, min_inclusive=False), metadata=about(description))


class EstimableSchema(Schema):
    method = fields.String(
        validate=validate.OneOf(("exact", "auto", "sampling")),
        metadata={
            "description": "`sampling` asks for an estimate with standard errors, and `auto` for one only if "
            "an exact answer is past the limits."
        },
    )
    seconds = _positive("An estimate stops after this long.")
    tolerance = _positive("An estimate stops once every standard error is under this.")
    count = _whole("An estimate stops after this many samples.")
    seed = _whole("Makes an estimate repeatable, unless the clock stops it.", lowest=0)


class PosteriorRequestSchema(CasesSchema, EstimableSchema):
    targets = _names("All variables by default.", at_least=0, allow_none=True)
    moments = Flag(metadata=about("Add the mean and sd of each target that has numbers."))


class ProbabilityRequestSchema(CasesSchema, EstimableSchema):
    event = _event("What is asked about.", required=True)


class ClassifyRequestSchema(CasesSchema, EstimableSchema):
    target = fields.String(metadata=about("Any variable. A classifier's own target by default."))


class JointRequestSchema(ConditionsSchema):
    variables = _names("All that are not in `conditioned_on`, by default.")
    conditioned_on = _names("Asks for the whole table P(variables | these).", at_least=0)


class MostProbableRequestSchema(ConditionsSchema):
    variables = _names("All that are unobserved, by default. The rest are summed out.")
    top = _whole("How many assignments. 1 by default.")


class IndependenceRequestSchema(UnrollingSchema):
    x = _names("One side.", required=True)
    y = _names("The other side.", required=True)
    conditioned_on = _names("The variables taken as known.", at_least=0)


class SampleRequestSchema(ConditionsSchema):
    count = _whole("How many samples. 1 by default.")
    seed = _whole("The same seed gives the same samples. A fresh one by default.", lowest=0)
    variables = _names("Which to show. All by default.")
    format = fields.String(validate=validate.OneOf(("json", "csv")))


class SampleQuerySchema(Schema):
    format = fields.String(
        validate=validate.OneOf(("json", "csv")), metadata=about("Or send `Accept: text/csv`.")
    )


class NextObservationRequestSchema(ConditionsSchema, EstimableSchema):
    targets = _names(
        "What you want to know. By default, those with the role `target`, or a classifier's own."
    )
    target = fields.String(metadata=about("In place of `targets`, for just one."))
    candidates = _names(
        "What could be observed. By default, the unobserved variables with the role `observation`, or all "
        "of them if none has it. Never a target."
    )
    costs = _by_variable(
        "Ranks by information for each unit of cost. One left out has the model's cost, or 1.",
        {"type": "number", "minimum": 0},
    )
    top = _whole("How many candidates. All by default.")


def _actions() -> fields.Field:
    payoffs = fields.Dict(
        fields.String(),
        Number(validate=validate.Range(-LARGEST_UTILITY, LARGEST_UTILITY)),
        error_messages={"invalid": 'must be an object of payoffs by proposition, as in {{"true": -10}}.'},
    )
    description = "For a model with no decisions: by action, a payoff for each of some propositions."
    return fields.Dict(fields.String(), payoffs, validate=NOT_EMPTY, metadata=about(description))


class DecideRequestSchema(CasesSchema):
    actions = _actions()
    policies = Flag(metadata=about("Also give each open decision's choice in every situation."))


class ValueOfInformationRequestSchema(ConditionsSchema):
    actions = _actions()
    candidates = _names("What could be seen. By default, as for `next-observation`.")
    costs = _by_variable(
        "Ranks by value less cost. One left out has the model's cost, or none.",
        {"type": "number", "minimum": 0},
    )
    top = _whole("How many candidates. All by default.")


class ExplainRequestSchema(ConditionsSchema):
    event = _event("What is asked about.", required=True)


class SensitivityRequestSchema(ExplainRequestSchema):
    top = _whole("How many parameters. 20 by default.")
    include_zeros = Flag(metadata=about("Also list the entries that are exactly 0 or 1."))


class BayesRuleRequestSchema(Schema):
    prior = Chances("P(H), or one for each hypothesis.")
    likelihood = Chances("P(E | H), in the shape of `prior`.")
    marginal = Chance("P(E)")
    likelihood_otherwise = Chance("P(E | not H), or given none of the hypotheses.")
    steps = Flag(metadata=about("Show the working."))


TABLE_ONLY = "With a table as the body only."


def _parameter(description: str) -> fields.Field:
    return text_option(f"{TABLE_ONLY} {description}")


class TableQuerySchema(TableFileSchema):
    """With a table as the body, the request's other fields are query parameters."""

    keep = names_option(f"{TABLE_ONLY} Columns to pass through.")
    slices = slices_parameter()
    given = _parameter("A proposition that holds in every row.")
    evidence = _parameter("Evidence for every row, as JSON.")
    likelihood = _parameter("Weights for every row, as JSON.")
    do = _parameter("Interventions for every row, as JSON.")
    format = Choice(TABLE_FORMATS, "A table's format, in place of its opening.")
    method = _parameter("Only `exact`: a CSV has no place for standard errors.")
    steps = Switch(f"{TABLE_ONLY} Only false: a CSV has no place for them.")


class PosteriorQuerySchema(TableQuerySchema):
    targets = names_option(f"{TABLE_ONLY} Variables, all by default.")
    moments = Switch(f"{TABLE_ONLY} Add columns for the mean and sd of each target that has numbers.")


class ProbabilityQuerySchema(TableQuerySchema):
    event = _parameter(PROPOSITION_HELP)


class DecideQuerySchema(TableQuerySchema):
    actions = _parameter("The actions and their payoffs, as JSON.")


class ClassifyQuerySchema(TableQuerySchema):
    target = _parameter("A classifier's own target by default.")
