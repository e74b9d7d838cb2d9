"""The readers and writers of each kind of model, and which of them an upload or an export needs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from beliefd.budget import BytesPer
from beliefd.data.chunks import Chunk
from beliefd.data.csv.writing import stream_data_set
from beliefd.data.dataset import DataSet
from beliefd.data.json_text import load_document
from beliefd.data.options import FileOptions, Given, refuse_others
from beliefd.data.reading import ROW_FORMATS
from beliefd.data.sniffing import (
    TABLE_FORMATS,
    could_be_a_table,
    formats_read,
    is_one_json_row,
    sniff,
    unread_format,
)
from beliefd.errors import InvalidRequest, MalformedBody, Problem
from beliefd.formats import classifier, joint_csv, network_table
from beliefd.formats.classifier import TrainingSet
from beliefd.formats.classifier_settings import ABOUT, TrainingOptions
from beliefd.formats.documents import joint as joint_document
from beliefd.formats.documents import network as network_document
from beliefd.formats.network_table import LearningOptions, NetworkTable
from beliefd.formats.networks import bif, dne, net, net_writing, uai, xdsl, xdsl_writing, xmlbif
from beliefd.formats.reading import ModelOptions, Upload
from beliefd.limits import Limits
from beliefd.model.distributions import CPT
from beliefd.model.joint import JointTable
from beliefd.model.kinds import Model
from beliefd.model.names import folded, listed, quoted
from beliefd.model.network import Network
from beliefd.model.temporal import TemporalNetwork

# A model, or rows to learn one from.
Read = Upload | TrainingSet | NetworkTable


class Reader(NamedTuple):
    """`read` is given the file, or the parsed document, and `options` made of the parameters it `takes`."""

    read: Callable[[Any, Any], Read]
    options: type[FileOptions]
    takes: Sequence[str]


# Rows come in pieces, since they can outgrow any memory.
Written = bytes | Iterator[bytes]
# Given a model of its own kind, the limits, and the chunks of any rows that the model keeps.
Writer = Callable[[Any, Limits, Sequence[Chunk]], Written]


class Formats(NamedTuple):
    readers: Mapping[str, Reader]
    writers: Mapping[str, Writer]


_EVERY_UPLOAD = ("kind", "format", "title", "description")
_NETWORK = ("encoding", "normalize", "structure_only")
_TRAINING = tuple(ABOUT)


def _table_readers(read: Callable[..., Any], options: type[FileOptions], *takes: str) -> dict[str, Reader]:
    return {
        name: Reader(partial(read, format_name=name), options, (*ROW_FORMATS[name], "totals", *takes))
        for name in TABLE_FORMATS
    }


def _without_rows(write: Callable[[Any, Limits], bytes]) -> Writer:
    return lambda model, limits, _chunks: write(model, limits)


KINDS = {
    "network": Formats(
        readers={
            "json": Reader(network_document.read, ModelOptions, _NETWORK),
            "bif": Reader(bif.read, ModelOptions, _NETWORK),
            "xmlbif": Reader(xmlbif.read, ModelOptions, _NETWORK),
            "xdsl": Reader(xdsl.read, ModelOptions, (*_NETWORK, "parent_order")),
            "net": Reader(net.read, ModelOptions, (*_NETWORK, "parent_order")),
            "dne": Reader(dne.read, ModelOptions, _NETWORK),
            "uai": Reader(uai.read, ModelOptions, (*_NETWORK, "parent_order")),
            **_table_readers(network_table.read_table_file, LearningOptions, *network_table.PARAMETERS),
            "arff": Reader(
                partial(network_table.read_table_file, format_name="arff"),
                LearningOptions,
                ("encoding", *network_table.PARAMETERS),
            ),
        },
        writers={
            "json": lambda model, *_: network_document.write(model),
            "bif": _without_rows(bif.write),
            "xmlbif": _without_rows(xmlbif.write),
            "xdsl": _without_rows(xdsl_writing.write),
            "net": _without_rows(net_writing.write),
            "uai": _without_rows(uai.write),
        },
    ),
    "joint": Formats(
        readers={
            "json": Reader(joint_document.read, ModelOptions, ("encoding", "normalize")),
            **_table_readers(joint_csv.read, joint_csv.JointOptions, "normalize", "case"),
        },
        writers={
            "json": lambda model, *_: joint_document.write(model),
            "csv": _without_rows(joint_csv.write),
        },
    ),
    "naive_bayes": Formats(
        readers={
            "json": Reader(classifier.read_document, TrainingOptions, ("encoding", *_TRAINING)),
            **_table_readers(classifier.read_table_file, TrainingOptions, *_TRAINING),
            "arff": Reader(classifier.read_arff_file, TrainingOptions, ("encoding", *_TRAINING)),
        },
        writers={
            "json": lambda model, _, chunks: classifier.write_document(model, DataSet.of(model, chunks)),
            "csv": lambda model, _, chunks: stream_data_set(DataSet.of(model, chunks)),
        },
    ),
}
# For a network's document that has rows in place of variables.
NETWORK_ROWS = Reader(network_table.read_document, LearningOptions, ("encoding", *network_table.PARAMETERS))
UPLOAD_FORMATS = tuple(dict.fromkeys(name for formats in KINDS.values() for name in formats.readers))
# The media type and file extension of each export.
EXPORTS = {
    "json": ("application/json", "json"),
    "bif": ("text/plain; charset=utf-8", "bif"),
    "xmlbif": ("application/xml", "xml"),
    "xdsl": ("application/xml", "xdsl"),
    "net": ("text/plain; charset=utf-8", "net"),
    "uai": ("text/plain; charset=utf-8", "uai"),
    "csv": ("text/csv; charset=utf-8", "csv"),
}


def read_upload(data: bytes, given: Given, limits: Limits, assumptions: list[str]) -> Read:
    """A whole upload, already gunzipped. What was guessed in decoding it is added to `assumptions`."""
    if not data or data.isspace():
        raise MalformedBody("The body is empty. Send a model document or file, as with curl -T FILE.")
    content: Any = data
    format_name, stated_kind = _format_of(data, given), given.get("kind")
    if format_name == "json":
        content = load_document(data, FileOptions.of(given, limits, assumptions))
        implied_kind = stated_kind or ("naive_bayes" if "target" in given else None)
        kind = content["kind"] = _kind_of_document(content.get("kind", implied_kind))
    elif format_name in ROW_FORMATS:
        kind = stated_kind if stated_kind and format_name in KINDS[stated_kind].readers else "naive_bayes"
    else:
        kind = next(kind for kind, formats in KINDS.items() if format_name in formats.readers)
    if stated_kind not in (None, kind):
        raise InvalidRequest(f"The upload is of kind {quoted(kind)}, but ?kind= says {stated_kind!r}.")
    reader = KINDS[kind].readers[format_name]
    if (kind, format_name) == ("network", "json") and "rows" in content and "variables" not in content:
        reader = NETWORK_ROWS
    refuse_others(given, (*_EVERY_UPLOAD, *reader.takes), f"a model of kind {kind} as {format_name.upper()}")
    return reader.read(content, reader.options.of(given, limits, assumptions))


def write_model(
    model: Model, format_name: str, limits: Limits, chunks: Sequence[Chunk] = ()
) -> tuple[Written, str, str]:
    """The file, its media type and its extension. `chunks` hold the rows that the model learned from."""
    if format_name not in (writers := KINDS[model.kind].writers):
        raise InvalidRequest(
            f"A model of kind {quoted(model.kind)} cannot be exported as {quoted(format_name)}. "
            f"Its formats are {listed(list(writers))}."
        )
    if isinstance(model, TemporalNetwork) and format_name not in ("json", "xdsl"):
        raise InvalidRequest(
            f"A temporal network cannot be exported as {quoted(format_name)}. Export it as json or xdsl, "
            f"or add slices={model.slices} to export it unrolled."
        )
    return writers[format_name](model, limits, chunks), *EXPORTS[format_name]


def writing_bytes(model: Model, format_name: str) -> int:
    """About the memory that `write_model` takes. Rows, and tables that a format expands, count themselves."""
    nbytes = BytesPer.VARIABLE * len(model.variables)
    nbytes += BytesPer.STATE * sum(len(variable.states) for variable in model.variables)
    cell_bytes = BytesPer.WRITTEN_BYTE * BytesPer.WRITTEN_NUMBER
    if isinstance(model, Network | TemporalNetwork):
        network = model if isinstance(model, Network) else model.template
        tables = [node.distribution.rows for node in network.nodes if isinstance(node.distribution, CPT)]
        tables += [utility.table for utility in network.utilities]
        row_bytes = BytesPer.NESTED_ROW if format_name == "net" else BytesPer.NAME
        nbytes += sum(cell_bytes * table.size + row_bytes * len(table) for table in tables)
    elif isinstance(model, JointTable):
        if format_name == "csv" or model.assignments is not None:
            labels = [len(each.name) + max(map(len, each.states)) for each in model.variables]
            cell_bytes += sum(BytesPer.WRITTEN_BYTE * label + BytesPer.JSON_VALUE for label in labels)
            cell_bytes += BytesPer.JOINT_ROW * (format_name == "json")
        nbytes += cell_bytes * len(model.probabilities)
    return nbytes


def _format_of(data: bytes, given: Given) -> str:
    wants_rows = "kind" in given or "target" in given
    if (format_name := given.get("format")) is None:
        is_row = wants_rows and is_one_json_row(data, ("kind", "rows", "variables", "target"))
        format_name = "jsonl" if is_row else sniff(data, is_text="encoding" in given)
    if format_name not in (None, *UPLOAD_FORMATS):
        raise unread_format(str(format_name), UPLOAD_FORMATS)
    if format_name in (None, *TABLE_FORMATS) and not wants_rows:
        raise _no_purpose(data, format_name)
    return format_name or "csv"


def _no_purpose(data: bytes, format_name: str | None) -> Problem:
    needs = (
        "needs ?target=COLUMN to train a classifier, ?kind=network to learn a network, or ?kind=joint to "
        "be a joint table."
    )
    if format_name is not None:
        return InvalidRequest(f"A table {needs}")
    unknown = f"The body does not open like a model file. {formats_read(UPLOAD_FORMATS)}"
    refusal = InvalidRequest if could_be_a_table(data) else MalformedBody
    return refusal(f"{unknown} A CSV {needs}")


def _kind_of_document(kind: Any) -> str:
    if kind is None:
        raise InvalidRequest(f"The document needs a 'kind': one of {listed(list(KINDS))}.")
    if not isinstance(kind, str) or folded(kind) not in KINDS:
        raise InvalidRequest(
            f"The document's kind is {quoted(kind)}; it must be one of {listed(list(KINDS))}."
        )
    return folded(kind)
