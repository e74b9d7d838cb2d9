"""The comparison of two versions."""

from marshmallow import Schema, fields, validate

from beliefd.api.schemas.models import ModelStampSchema
from beliefd.api.schemas.query_answers import EntrySchema, StampedSchema
from beliefd.schemas import about


def _names(description: str) -> fields.Field:
    return fields.List(fields.String(), required=True, metadata=about(description))


def _shares() -> fields.Field:
    return fields.Dict(fields.String(), fields.Float(), required=True)


class DiffQuerySchema(Schema):
    against = fields.String(
        metadata={
            "description": "The earlier version: a number, an alias, or `name@…` of another model. "
            "By default the one before.",
            "example": "1",
        }
    )
    top = fields.Integer(
        load_default=20,
        validate=validate.Range(1, 100_000),
        metadata=about("How many entries, and how many marginals."),
    )


class ChangedTraitSchema(Schema):
    before = fields.Raw(required=True, allow_none=True)
    after = fields.Raw(required=True, allow_none=True)


class ChangedStatesSchema(Schema):
    variable = fields.String(required=True)
    before = _names("Its states then.")
    after = _names("Its states now.")
    intervals = fields.Nested(ChangedTraitSchema)
    values = fields.Nested(ChangedTraitSchema)
    role = fields.Nested(ChangedTraitSchema)
    cost = fields.Nested(ChangedTraitSchema)
    time = fields.Nested(ChangedTraitSchema)


class VariableChangesSchema(Schema):
    added = _names("Only in this version.")
    removed = _names("Only in the other.")
    changed = fields.List(fields.Nested(ChangedStatesSchema), required=True)


class ArcSchema(Schema):
    parent = fields.String(required=True, data_key="from")
    child = fields.String(required=True, data_key="to")


class ArcChangesSchema(Schema):
    added = fields.List(fields.Nested(ArcSchema), required=True)
    removed = fields.List(fields.Nested(ArcSchema), required=True)


class ChangedEntrySchema(EntrySchema):
    before = fields.Float(required=True)
    after = fields.Float(required=True)


class MovedMarginalSchema(Schema):
    variable = fields.String(required=True)
    distance = fields.Float(required=True, metadata=about("Total variation distance."))
    before = _shares()
    after = _shares()


class DiffAnswerSchema(StampedSchema):
    against = fields.Nested(ModelStampSchema, required=True)
    variables = fields.Nested(VariableChangesSchema, required=True)
    arcs = fields.Nested(ArcChangesSchema, required=True)
    tables = _names(
        "The variables whose distributions differ, even where their entries cannot be matched up."
    )
    entries = fields.List(fields.Nested(ChangedEntrySchema), required=True)
    slices = fields.Nested(ChangedTraitSchema)
    entries_changed = fields.Integer(required=True)
    marginals = fields.List(fields.Nested(MovedMarginalSchema), required=True)
