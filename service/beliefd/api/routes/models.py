"""Store, edit, read, list, export and delete versions."""

from typing import Any

from flask import Response

from beliefd.api.answers import json_answer, next_page, no_content
from beliefd.api.blueprint import FILE, TEXT, WRITE_HEADERS, Blueprint
from beliefd.api.context import queued_if_large, services
from beliefd.api.inputs import query_parameters, read_body, safeguards
from beliefd.api.resolving import resolve_model, with_slices
from beliefd.api.schemas import models as schemas
from beliefd.api.schemas.fitting import FitAnswerSchema
from beliefd.api.schemas.uploads import MODEL_DOCUMENT, UploadQuerySchema
from beliefd.api.sending import whole_if_short
from beliefd.api.summaries import answer_derived, entries, etag, saved_answer, summary
from beliefd.api.tour import example_model
from beliefd.api.uploads import read_model
from beliefd.budget import BytesPer, Part
from beliefd.data.json_text import load_document
from beliefd.data.options import FileOptions, noting_assumptions
from beliefd.errors import InvalidRequest
from beliefd.formats.documents import network as network_document
from beliefd.formats.documents.rows import written_size
from beliefd.formats.documents.schemas import NetworkEdit
from beliefd.formats.documents.temporal_edits import edit_network
from beliefd.formats.registry import EXPORTS, Written, write_model, writing_bytes
from beliefd.learning.edited_fits import after_edit
from beliefd.model.joint import JointTable
from beliefd.model.kinds import Model
from beliefd.model.names import quoted
from beliefd.model.network import Network
from beliefd.model.temporal import TemporalNetwork
from beliefd.schemas import validated
from beliefd.store.refs import Version, check_name, parse_ref
from beliefd.store.versions import Change

blueprint = Blueprint(
    "models", __name__, description="Models and their numbered versions, which never change."
)

EDIT = NetworkEdit()


@blueprint.operation("GET", "/v1/models", query=schemas.ModelPageQuerySchema, answer=schemas.ModelPageSchema)
def list_models(query: dict[str, Any]) -> Response:
    """List the latest version of each model, by name"""
    found = services().store.catalog.latest_versions(
        query.get("after", ""), query["limit"] + 1, query.get("search", "")
    )
    page = found[: query["limit"]]
    more = next_page(after=page[-1].name) if found != page else None
    return json_answer({"models": entries(page), "next": more})


@blueprint.operation(
    "PUT",
    "/v1/models/<ref>",
    headers=(*WRITE_HEADERS, "If-None-Match"),
    query=UploadQuerySchema,
    body=MODEL_DOCUMENT,
    example=example_model("burglary"),
    other_bodies={"application/octet-stream": FILE},
    answer=FitAnswerSchema,
    statuses=(200, 201),
)
def put_model(ref: str) -> Response:
    """Store a document or a file as the next version

    Here `ref` is a plain name. The body is raw or one multipart file, gzipped or not. The answer is 201,
    or 200 with no new version when the latest already has this content. A table trains a classifier for its
    `target`, or with `kind=network` becomes a network over its columns.
    """
    check_name(ref)
    shared, data, guards = services(), read_body(), safeguards()
    if replayed := shared.store.versions.replay(ref, guards.idempotency):
        return saved_answer(replayed)
    with queued_if_large(BytesPer.FILE_BYTE * len(data)):
        upload = read_model(data, query_parameters(), shared.limits, shared.budget)
        saved = shared.store.versions.put(ref, upload, guards)
    return saved_answer(saved)


@blueprint.operation(
    "PATCH",
    "/v1/models/<ref>",
    query=schemas.EditQuerySchema,
    headers=WRITE_HEADERS,
    body=EDIT,
    example={
        "variables": {"MaryCalls": {"rows": [{"given": {"Alarm": False}, "probabilities": {"true": 0.02}}]}}
    },
    answer=schemas.EditedModelSchema,
    statuses=(200, 201),
)
def edit_model(ref: str, query: dict[str, Any]) -> Response:
    """Change part of a network, as a new version

    Here `ref` is a plain name. Labelled `rows` replace just those rows, other fields replace their like, and
    null removes. All else stays. The answer is 201, or 200 when the latest already has the resulting content.
    """
    name, number, alias = parse_ref(ref)
    if name != ref:
        raise InvalidRequest(
            f"A version never changes. To make a new one from it, use {name}?base={alias or number}."
        )
    shared, data = services(), read_body()

    def build(version: Version, model: Model) -> Change:
        if not isinstance(model, Network | TemporalNetwork):
            way_on = (
                "" if isinstance(model, JointTable) else f"POST to {name}/rows or {name}/retrain. Or else: "
            )
            raise InvalidRequest(
                f"{quoted(version)} is of kind {model.kind}, and only a network can be edited. {way_on}"
                f"GET {name}/export, change that document, and PUT it."
            )
        network, warnings, added, removed = edit_network(model, edit, shared.budget)
        record = shared.store.catalog.fit_record(version)
        if record and isinstance(model, Network) and isinstance(network, Network):
            record, notes = after_edit(record, model, network)
            warnings += notes
        elif record:
            record = None
            warnings.append(f"A temporal network keeps no rows. Those that were fitted stay with {version}.")
        report = {"added": added, "removed": removed}
        loses_rows = version.is_fitted and record is None
        return Change(network, (), loses_rows, assumptions + warnings, report, record)

    with queued_if_large(BytesPer.FILE_BYTE * len(data)), noting_assumptions() as assumptions:
        document = load_document(data, FileOptions.of(query, shared.limits, assumptions))
        edit = validated(EDIT, document, place="The edit")
        return answer_derived(name, build, query.get("base"))


@blueprint.operation(
    "GET", "/v1/models/<ref>", query=schemas.UnrolledQuerySchema, answer=schemas.ModelSummarySchema
)
def get_model(ref: str, query: dict[str, Any]) -> Response:
    """Describe a version"""
    version, model = _unrolled_if_asked(ref, query)
    return json_answer(summary(version, model), headers=etag(version))


def _unrolled_if_asked(ref: str, query: dict[str, Any]) -> tuple[Version, Model]:
    version, model = resolve_model(ref)
    if (slices := query.get("slices")) is None:
        return version, model
    return version, with_slices(version, model, slices).unrolled(slices)


@blueprint.operation(
    "DELETE",
    "/v1/models/<ref>",
    query=schemas.DeleteQuerySchema,
    headers=WRITE_HEADERS,
    statuses=(204,),
    path_examples={"ref": "burglary@2"},
)
def delete_model(ref: str, query: dict[str, Any]) -> Response:
    """Delete one version, or all of them

    `name@3` deletes that version, and `name?all=true` every version. Refused while an alias points at what
    would go. Training rows that no version still uses are erased.
    """
    name, number, alias = parse_ref(ref)
    if alias is not None or query["all"] == (number is not None):
        raise InvalidRequest(
            f"{quoted(ref)} does not say exactly what to delete. Use {name}@NUMBER for one version, or "
            f"{name}?all=true for every version."
        )
    services().store.versions.delete(name, number, safeguards())
    return no_content()


@blueprint.operation(
    "GET",
    "/v1/models/<ref>/export",
    query=schemas.ExportQuerySchema,
    answer=MODEL_DOCUMENT,
    other_answers={"text/plain": TEXT, "text/csv": TEXT, "application/xml": TEXT},
)
def export_model(ref: str, query: dict[str, Any]) -> Response:
    """Download a version as a file

    JSON loses nothing: uploaded again, it has the same digest.
    """
    shared = services()
    version, model = _unrolled_if_asked(ref, query)
    if "tables" in query and not (isinstance(model, Network | TemporalNetwork) and query["format"] == "json"):
        raise InvalidRequest("Only a network that is exported as json takes 'tables'. Leave it out.")
    if isinstance(model, Network | TemporalNetwork) and query.get("tables") == "rows":
        tables = model if isinstance(model, Network) else model.template
        # The text is held twice while its buffer grows.
        with queued_if_large(2 * written_size(tables, shared.limits)):
            data: Written = network_document.write(model, labelled=True)
        media_type, extension = EXPORTS["json"]
    else:
        chunks = shared.store.chunks.of(version)
        with queued_if_large(writing_bytes(model, query["format"]), Part.EXPORT):
            data, media_type, extension = write_model(model, query["format"], shared.limits, chunks)
    headers = {
        **etag(version),
        "Model-Version": str(version),
        "Content-Disposition": f'attachment; filename="{version.name}-{version.number}.{extension}"',
    }
    return Response(whole_if_short(data), content_type=media_type, headers=headers)


@blueprint.operation(
    "GET",
    "/v1/models/<name>/versions",
    query=schemas.VersionPageQuerySchema,
    answer=schemas.VersionPageSchema,
)
def list_versions(name: str, query: dict[str, Any]) -> Response:
    """List a model's versions, newest first"""
    found = services().store.catalog.history(name, query.get("before"), query["limit"] + 1)
    page = found[: query["limit"]]
    more = next_page(before=page[-1].number) if found != page else None
    return json_answer({"versions": entries(page), "next": more})
