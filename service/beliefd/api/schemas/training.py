"""Training rows, counts and retraining."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from beliefd.api.schemas.models import BaseQuerySchema, ModelStampSchema, PageSchema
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


def by_class(values: fields.Field, description: str, *, required: bool = True) -> fields.Dict:
    return fields.Dict(fields.String(), values, required=required, metadata=about(description))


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
    counts = by_class(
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
    classes = by_class(fields.Float(), "How many rows each class has, by weight.")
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
