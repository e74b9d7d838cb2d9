"""Training rows, counts, retraining and evaluation."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from beliefd.api.schemas.models import ModelStampSchema, PageSchema
from beliefd.api.schemas.uploads import TableFileSchema, TextFileSchema, TotalsSchema, TrainingQuerySchema
from beliefd.data.declarations import CASES
from beliefd.data.json_rows import rows_field
from beliefd.data.options import Choice, names_option, text_option
from beliefd.data.reading import ROW_FORMATS
from beliefd.formats.classifier_settings import ABOUT, LinkDocument, SettingsDocument
from beliefd.learning.retraining import Pattern
from beliefd.learning.swaps import SWAPPED
from beliefd.model.names import quoted
from beliefd.schemas import about, must_be

MAX_PAGE_ROWS = 100_000
MAX_FOLDS = 1000
TARGET = "By default, a classifier's own. With none, other models give the rows' log likelihood."
AGAINST = "A version to score on the same rows: a number, an alias, or `name@…` of another model."


def _by_class(values: fields.Field, description: str, *, required: bool = True) -> fields.Dict:
    return fields.Dict(fields.String(), values, required=required, metadata=about(description))


class BaseQuerySchema(Schema):
    base = text_option("The version number or alias to build on. By default the latest.")


class FileQuerySchema(TableFileSchema):
    format = Choice(list(ROW_FORMATS), "By default, what the body opens like.")
    ignore = names_option("Columns to pass over.")


class WeightSchema(Schema):
    weight = text_option(f"{ABOUT['weight']} By default, the one that the model was trained with.")


class AppendQuerySchema(WeightSchema, TotalsSchema, BaseQuerySchema, FileQuerySchema):
    swapped = Choice(SWAPPED, "Take rows whose columns look swapped as they are.")
    case = Choice(CASES, ABOUT["case"])


class AppendSchema(WeightSchema):
    rows = rows_field(required=True)


class RowsQuerySchema(Schema):
    format = Choice(("json", "csv"), "By default JSON, or CSV if Accept prefers it.")
    offset = fields.Integer(load_default=0, validate=validate.Range(0, 2**53))
    limit = fields.Integer(
        validate=validate.Range(1, MAX_PAGE_ROWS),
        metadata=about("By default 1,000 in JSON, and all in CSV."),
    )


class RowPageSchema(PageSchema):
    model = fields.Nested(ModelStampSchema, required=True)
    total = fields.Integer(required=True)
    rows = rows_field(required=True)


class AttributeCountsSchema(LinkDocument):
    type = fields.String(required=True)
    counts = _by_class(
        fields.Dict(fields.String(), fields.Float()),
        "By class: a count for each state or word, or a numeric attribute's count, mean and variance.",
    )
    bins = fields.List(fields.Float(), metadata=about("Where a numeric attribute is cut, if it is."))
    bin_counts = fields.Dict(
        fields.String(), fields.List(fields.Float()), metadata=about("By class, a count for each bin.")
    )
    pair_counts = fields.Dict(metadata=about("By class and the parent's state, a count for each state."))


class CountsSchema(Schema):
    model = fields.Nested(ModelStampSchema, required=True)
    target = fields.String(required=True)
    rows = fields.Integer(required=True, metadata=about("All stored rows, with a class or not."))
    classes = _by_class(fields.Float(), "How many rows each class has, by weight.")
    attributes = fields.Dict(fields.String(), fields.Nested(AttributeCountsSchema), required=True)


class RetrainQuerySchema(BaseQuerySchema, TrainingQuerySchema, TextFileSchema):
    """The settings may also be given in the body."""


class Patterns(fields.Raw):
    """One pattern of rows or a list of them, each loaded with a list of values for each of its columns."""

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> list[Pattern]:
        return [self._pattern(entry) for entry in (value if isinstance(value, list) else [value])]

    def _pattern(self, entry: Any) -> Pattern:
        if not isinstance(entry, dict) or not entry:
            raise ValidationError(must_be('an object such as {"id": 17}, or a list of those', entry))
        pattern = {name: wanted if isinstance(wanted, list) else [wanted] for name, wanted in entry.items()}
        for name, wanted in pattern.items():
            for value in wanted:
                if isinstance(value, list | dict):
                    fault = must_be("text, a number, true, false or null", value)
                    raise ValidationError(f"A value of {quoted(name)} {fault}")
        return pattern


class DropSchema(Schema):
    drop = Patterns(
        allow_none=True,
        metadata=about(
            "Leave out the rows that have these values by column, where a list is any of them and null is a "
            "missing value. A list of such objects leaves out the rows that match any.",
            type=["object", "array"],
        ),
    )


class RetrainSchema(SettingsDocument, DropSchema):
    pass


class EvaluateQuerySchema(WeightSchema, TotalsSchema, FileQuerySchema):
    target = text_option(TARGET)
    against = text_option(AGAINST)
    keep = names_option("The same as `ignore`, for a table that is also sent as a batch.")


class EvaluateSchema(WeightSchema):
    target = fields.String(metadata=about(TARGET))
    against = fields.String(metadata=about(AGAINST))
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
    precision = _by_class(
        fields.Float(allow_none=True), "Null for a class that was never predicted.", required=False
    )
    recall = _by_class(fields.Float(allow_none=True), "Null for a class that no row has.", required=False)


class ScoredVersionSchema(ScoresSchema):
    """The scores of a `target`, or with none the log likelihoods."""

    model = fields.Nested(ModelStampSchema, required=True)
    folds = fields.Integer()
    seed = fields.Integer()
    target = fields.String()
    rows = fields.Float(required=True, metadata=about("How many rows were scored, by weight."))
    confusion = _by_class(
        fields.Dict(fields.String(), fields.Float()), "By actual class, then by predicted.", required=False
    )
    support = _by_class(fields.Float(), "How many rows each class has.", required=False)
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
