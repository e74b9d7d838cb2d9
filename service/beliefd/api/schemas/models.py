"""Versions, aliases and the lists of them."""

from marshmallow import Schema, fields, validate

from beliefd.api.schemas.uploads import TextFileSchema
from beliefd.data.options import Choice, text_option
from beliefd.formats.registry import EXPORTS, KINDS
from beliefd.model.temporal import TIMES
from beliefd.schemas import about
from beliefd.store.refs import NAME

VERSION_NUMBER = validate.Range(1, 2**53)


class ModelStampSchema(Schema):
    """The version that an answer came from."""

    name = fields.String(required=True)
    version = fields.Integer(required=True)
    digest = fields.String(required=True, metadata=about("SHA-256 of what the version means."))


class VersionSchema(ModelStampSchema):
    kind = fields.String(required=True, validate=validate.OneOf(list(KINDS)))
    created_at = fields.DateTime(required=True)
    aliases = fields.List(fields.String(), required=True)


class RangeSchema(Schema):
    low = fields.Float(required=True, allow_none=True)
    high = fields.Float(required=True, allow_none=True)
    closed = fields.String(
        required=True, metadata=about("The ends that it holds: low, high, both or neither.")
    )


class TransitionSummarySchema(Schema):
    parents = fields.List(fields.String(), required=True)
    previous = fields.List(fields.String(), required=True)


class TimedSchema(Schema):
    time = fields.String(validate=validate.OneOf(TIMES))
    transition = fields.Nested(TransitionSummarySchema)


class VariableSummarySchema(TimedSchema):
    name = fields.String(required=True)
    states = fields.List(fields.String(), required=True)
    parents = fields.List(fields.String(), required=True)
    type = fields.String(metadata=about("The type of a classifier's column."))
    bins = fields.List(
        fields.Float(), metadata=about("Where a numeric column is cut, if it is not Gaussian.")
    )
    title = fields.String()
    description = fields.String()
    position = fields.List(fields.Float())
    intervals = fields.List(fields.Float(allow_none=True))
    values = fields.List(fields.Float())
    ranges = fields.List(
        fields.Nested(RangeSchema),
        metadata=about("Each state's numbers, where its name says more than `intervals` can."),
    )
    role = fields.String()
    cost = fields.Float()
    decision = fields.Boolean()
    states_from_data = fields.Boolean(metadata=about("Whether a fit may replace its states."))


class UtilitySummarySchema(TimedSchema):
    name = fields.String(required=True)
    parents = fields.List(fields.String(), required=True)
    weight = fields.Float(required=True)
    title = fields.String()
    description = fields.String()
    position = fields.List(fields.Float())


class FitSummarySchema(Schema):
    rows = fields.Integer(required=True, metadata=about("How many are stored."))
    columns = fields.List(fields.String(), required=True)
    settings = fields.Dict(required=True, metadata=about("Those that were given."))
    weight = fields.String()
    case = fields.String()
    structure = fields.Dict(metadata=about("The options of the search that found its arcs."))
    edited = fields.Dict(
        values=fields.Integer(),
        required=True,
        metadata=about("By variable, how many rows of its table were edited, and are not learned."),
    )


class ModelSummarySchema(VersionSchema):
    title = fields.String()
    description = fields.String()
    structure_only = fields.Boolean(metadata=about("Whether a network is yet to be fitted."))
    slices = fields.Integer(metadata=about("Only a temporal network has these."))
    target = fields.String(metadata=about("What a classifier predicts."))
    structure = fields.String(metadata=about("A classifier's: naive, tan or auto."))
    weight = fields.String(metadata=about("The column of the stored rows' weights."))
    fit = fields.Nested(FitSummarySchema, metadata=about("For a network that keeps its rows."))
    class_prior = fields.Raw(metadata={"description": "If one was set.", "type": ["object", "string"]})
    parameters = fields.Integer(required=True, metadata=about("How many numbers are free."))
    log10_joint_size = fields.Float(required=True)
    variables = fields.List(fields.Nested(VariableSummarySchema), required=True)
    utilities = fields.List(fields.Nested(UtilitySummarySchema))


class SavedModelSchema(ModelSummarySchema):
    warnings = fields.List(fields.String(), required=True)


class BaseQuerySchema(Schema):
    base = text_option("The version number or alias to build on. By default the latest.")


class EditQuerySchema(BaseQuerySchema, TextFileSchema):
    """The body is `NetworkEdit`, among the documents' schemas."""


class EditedModelSchema(SavedModelSchema):
    added = fields.List(fields.String(), required=True, metadata=about("Variables and utilities."))
    removed = fields.List(fields.String(), required=True)


class PageSchema(Schema):
    next = fields.String(
        required=True, allow_none=True, metadata=about("The URL of the next page, if there is one.")
    )


class ModelPageSchema(PageSchema):
    models = fields.List(fields.Nested(VersionSchema), required=True)


class VersionPageSchema(PageSchema):
    versions = fields.List(fields.Nested(VersionSchema), required=True)


class PageQuerySchema(Schema):
    limit = fields.Integer(load_default=100, validate=validate.Range(1, 1000))


class ModelPageQuerySchema(PageQuerySchema):
    after = fields.String(
        validate=validate.Regexp(rf"^{NAME.pattern}$", error="Not a model's name."),
        metadata=about("List the names that sort after this one."),
    )
    search = fields.String(
        validate=validate.Regexp(r"^[^\x00]{0,128}$", error="Takes up to 128 characters, and no NUL."),
        metadata=about("List the names that have each of these words in them, in any letter case."),
    )


class VersionPageQuerySchema(PageQuerySchema):
    before = fields.Integer(validate=VERSION_NUMBER, metadata=about("List the versions below this."))


class UnrolledQuerySchema(Schema):
    slices = fields.Integer(
        validate=validate.Range(1, 2**53),
        metadata=about("Gives a temporal network as an ordinary one, unrolled to this many slices."),
    )


class ExportQuerySchema(UnrolledQuerySchema):
    format = fields.String(load_default="json", metadata={"enum": list(EXPORTS)})
    tables = Choice(
        ("arrays", "rows"), "`rows` labels each row of a network's JSON with its parents' states."
    )


class DeleteQuerySchema(Schema):
    all = fields.Boolean(load_default=False, metadata=about("Delete every version of the name."))


class AliasTargetSchema(Schema):
    version = fields.Integer(required=True, strict=True, validate=VERSION_NUMBER)


class AliasMoveSchema(Schema):
    version = fields.Integer(required=True)
    moved_at = fields.DateTime(required=True)


class AliasSchema(ModelStampSchema):
    alias = fields.String(required=True)
    history = fields.List(
        fields.Nested(AliasMoveSchema),
        required=True,
        metadata=about("Where the alias has pointed, newest first, starting with now."),
    )


class AliasListSchema(Schema):
    aliases = fields.Dict(fields.String(), fields.Integer(), required=True)
