"""What an upload may be, and the options that a file takes."""

from marshmallow import Schema, fields

from beliefd.data.declarations import CASES
from beliefd.data.options import Choice, Switch, names_option, text_option
from beliefd.data.table import DECIMAL_MARKS
from beliefd.data.totals import TOTALS
from beliefd.formats.classifier import ClassifierDocument
from beliefd.formats.classifier_settings import ABOUT, ClassPrior
from beliefd.formats.documents.schemas import JointDocument, NetworkDocument
from beliefd.formats.network_table import LearnedNetworkDocument, StructureQuerySchema
from beliefd.formats.registry import KINDS, UPLOAD_FORMATS
from beliefd.model.classifier_tree import STRUCTURES
from beliefd.schemas import about

MODEL_DOCUMENT = {"oneOf": [NetworkDocument, JointDocument, ClassifierDocument, LearnedNetworkDocument]}


class TextFileSchema(Schema):
    encoding = text_option(
        "Needed for any but UTF-8 and UTF-16. Windows-1252 is otherwise assumed, with a warning."
    )


class TableFileSchema(TextFileSchema):
    """What every route that takes a table is told about its file."""

    columns = names_option("The columns' names, for a CSV or a sheet that has no header.")
    header = Switch("Whether a CSV or a sheet has a header, which `columns` then replaces.")
    sheet = text_option("The sheet to read, if a workbook has several.")
    decimal = Choice(DECIMAL_MARKS, "The decimal mark of numbers written as text, if in doubt.")


class TotalsSchema(Schema):
    totals = Choice(TOTALS, "What to do with a row that looks like totals.")


class TrainingQuerySchema(StructureQuerySchema):
    title = text_option("Replaces the one in the body.")
    description = text_option("Replaces the one in the body.")
    target = text_option(ABOUT["target"])
    structure = Choice(STRUCTURES, ABOUT["structure"])
    m = fields.Float(metadata=about(ABOUT["m"]))
    case = Choice(CASES, ABOUT["case"])
    numeric = names_option(ABOUT["numeric"])
    categorical = names_option(ABOUT["categorical"])
    text = names_option(ABOUT["text"])
    ignore = names_option(ABOUT["ignore"])
    weight = text_option(ABOUT["weight"])
    class_prior = ClassPrior(metadata={"description": ABOUT["class_prior"], "type": "string"})


class UploadQuerySchema(TotalsSchema, TrainingQuerySchema, TableFileSchema):
    format = Choice(UPLOAD_FORMATS, "By default, what the file's opening says it is.")
    kind = Choice(list(KINDS), "What a table becomes: `network` learns one, and `joint` is a joint table.")
    normalize = Switch("The numbers are weights, to be rescaled.")
    structure_only = Switch("The network has no tables yet.")
    parent_order = Choice(("last_fastest", "first_fastest"), "The order of a network file's unlabelled rows.")
