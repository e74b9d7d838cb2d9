"""What `evaluate` takes, and its scores."""

from typing import Any

from marshmallow import Schema, fields, validate

from beliefd.api.schemas.models import ModelStampSchema
from beliefd.api.schemas.training import FileQuerySchema, WeightSchema, by_class
from beliefd.api.schemas.uploads import TotalsSchema
from beliefd.data.json_rows import rows_field
from beliefd.data.options import names_option, text_option
from beliefd.schemas import Text, about

MAX_FOLDS = 1000
TARGET = "By default, a classifier's own. With none, other models give the rows' log likelihood."
AGAINST = "A version to score on the same rows: a number, an alias, or `name@…` of another model."


class VersionField(Text):
    """Answers give a version as a number, so it may come back as one."""

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> str:
        return str(value) if type(value) is int else super()._deserialize(value)


class EvaluateQuerySchema(WeightSchema, TotalsSchema, FileQuerySchema):
    target = text_option(TARGET)
    against = text_option(AGAINST)
    keep = names_option("The same as `ignore`, for a table that is also sent as a batch.")


class EvaluateSchema(WeightSchema):
    target = fields.String(metadata=about(TARGET))
    against = VersionField(metadata=about(AGAINST, type=["string", "integer"]))
    rows = rows_field(metadata=about("Labelled rows."))
    ignore = fields.List(fields.String(), metadata=about("Columns of the rows to pass over."))
    folds = fields.Integer(
        strict=True,
        validate=validate.Range(2, MAX_FOLDS),
        metadata=about("Cross-validate on the stored rows."),
    )
    seed = fields.Integer(strict=True, validate=validate.Range(0, 2**63 - 1), metadata=about("By default 0."))


def _score(description: str) -> fields.Float:
    return fields.Float(allow_none=True, metadata=about(description))


class CalibrationBinSchema(Schema):
    bounds = fields.List(fields.Float(), required=True, metadata=about("It holds the upper one."))
    rows = fields.Float(required=True)
    predicted = fields.Float(required=True, metadata=about("The mean probability of the predicted class."))
    observed = fields.Float(required=True, metadata=about("The share of those predictions that were right."))


class ScoresSchema(Schema):
    accuracy = fields.Float()
    log_loss = fields.Float(metadata=about("The mean of -ln P(the actual class)."))
    brier = fields.Float(metadata=about("The mean sum of squared errors, halved for two classes."))
    auc = _score("Each class against the rest, averaged. Null if the rows have only one class.")
    calibration = fields.List(fields.Nested(CalibrationBinSchema))
    calibration_error = _score("The mean gap between `predicted` and `observed`, over the rows.")
    precision = by_class(
        fields.Float(allow_none=True), "Null for a class that was never predicted.", required=False
    )
    recall = by_class(fields.Float(allow_none=True), "Null for a class that no row has.", required=False)


class ScoredVersionSchema(ScoresSchema):
    """The scores of a `target`, or with none the log likelihoods."""

    model = fields.Nested(ModelStampSchema, required=True)
    folds = fields.Integer()
    seed = fields.Integer()
    target = fields.String()
    rows = fields.Float(required=True, metadata=about("How many rows were scored, by weight."))
    confusion = by_class(
        fields.Dict(fields.String(), fields.Float()), "By actual class, then by predicted.", required=False
    )
    support = by_class(fields.Float(), "How many rows each class has.", required=False)
    baseline = fields.Nested(
        ScoresSchema, allow_none=True, metadata=about("What the class frequencies alone score.")
    )
    log_likelihood = _score("The sum of ln P(row). Null if any row is impossible.")
    mean_log_likelihood = _score("The same for each row.")
    impossible_rows = fields.Float()
    log_likelihood_of_possible_rows = fields.Float()
    warnings = fields.List(fields.String(), required=True)


class DifferenceSchema(Schema):
    """This version's score less the other's, or null where they cannot be subtracted."""

    accuracy = fields.Float()
    log_loss = fields.Float()
    brier = _score("Null if only one of them has two classes.")
    auc = fields.Float(allow_none=True)
    calibration_error = fields.Float(allow_none=True)
    log_likelihood = fields.Float(allow_none=True)
    mean_log_likelihood = fields.Float(allow_none=True)
    impossible_rows = fields.Float()
    standard_errors = fields.Dict(
        fields.String(),
        fields.Float(allow_none=True),
        required=True,
        metadata=about("Of the differences that are means over the rows."),
    )
    rows_gained = fields.Float(metadata=about("Rows that only this version predicts rightly."))
    rows_lost = fields.Float(metadata=about("Rows that only the other predicts rightly."))


class EvaluationSchema(ScoredVersionSchema):
    against = fields.Nested(ScoredVersionSchema)
    difference = fields.Nested(DifferenceSchema)
