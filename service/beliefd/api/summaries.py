"""How a version is described, when it is read and when it is made."""

from collections.abc import Sequence
from typing import Any

from flask import Response

from beliefd.api.answers import json_answer, link
from beliefd.api.context import request, services
from beliefd.api.inputs import safeguards
from beliefd.budget import BytesPer, Part, hold, stop_refusing
from beliefd.model.kinds import Model
from beliefd.model.variable import log10_combinations
from beliefd.store.refs import Version
from beliefd.store.versions import Build, Saved


def entries(versions: Sequence[Version]) -> list[dict[str, Any]]:
    """What a list says of each version."""
    return list(map(_entry, versions, services().store.catalog.aliases_of(versions)))


def _entry(version: Version, aliases: list[str]) -> dict[str, Any]:
    return {**version.stamp, "kind": version.kind, "created_at": version.created_at, "aliases": aliases}


def summary(version: Version, model: Model, *, is_new: bool = False) -> dict[str, Any]:
    """No alias points at a version that `is_new`, so the store is not asked."""
    states = sum(len(variable.states) for variable in model.variables)
    hold(Part.ANSWER, BytesPer.EXPLANATION * len(model.variables) + BytesPer.JSON_VALUE * states)
    return {
        **(_entry(version, []) if is_new else entries([version])[0]),
        **{label: text for label in ("title", "description") if (text := getattr(model, label)) is not None},
        "parameters": model.parameters,
        "log10_joint_size": log10_combinations(model.variables),
        **model.describe(),
        **({"fit": _described(fit)} if (fit := services().store.catalog.fit_fields(version)) else {}),
    }


def _described(fit: dict[str, Any]) -> dict[str, Any]:
    given = {key: fit[key] for key in ("weight", "case", "structure") if fit[key] is not None}
    edited = {name: len(rows) for name, rows in fit["edited"].items()}
    return {
        "rows": fit["row_count"],
        "columns": fit["columns"],
        "settings": fit["settings"],
        **given,
        "edited": edited,
    }


def etag(version: Version) -> dict[str, str]:
    return {"ETag": f'"{version.digest}"'}


def saved_answer(saved: Saved) -> Response:
    """201 for a new version, 200 for one that was already there."""
    request.version = version = saved.version
    stop_refusing()
    services().cache.keep(saved)
    return json_answer(
        {**summary(version, saved.model, is_new=saved.created), "warnings": saved.warnings, **saved.report},
        201 if saved.created else 200,
        {**etag(version), "Location": link(f"/v1/models/{version}")},
    )


def answer_derived(name: str, build: Build, base: str | None) -> Response:
    """`Versions.derive`, under this request's If-Match and Idempotency-Key."""
    return saved_answer(services().store.versions.derive(name, build, safeguards(), base))
