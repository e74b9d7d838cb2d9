"""From the `{ref}` in a path to its version and model, and refusals of a model of the wrong kind."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from beliefd.api.context import real_request, request, services
from beliefd.engine.compile import CompiledModel, compile_model
from beliefd.errors import InvalidRequest, NotFound
from beliefd.model.classifier import Classifier
from beliefd.model.kinds import Model
from beliefd.model.names import quoted
from beliefd.model.temporal import TemporalNetwork
from beliefd.model.variable import VariableIndex
from beliefd.queries.context import QueryContext
from beliefd.store.refs import Version

Form = TypeVar("Form")


def context_at(ref: str, slices: int | None = None) -> tuple[Version, QueryContext]:
    version, compiled = resolve(ref, slices)
    return version, QueryContext(compiled, services().budget)


def resolve(ref: str, slices: int | None = None) -> tuple[Version, CompiledModel]:
    """The version that `ref` names right now, compiled.

    This also waits for a query slot, so read the body first: a slow client must not hold one.
    """
    if slices is not None:
        return resolve_temporal(
            ref, slices, lambda version, model: compile_model(with_slices(version, model, slices))
        )
    current, shared = real_request(), services()
    cache, metrics = shared.cache, shared.metrics
    current.version = version = shared.store.catalog.resolve(ref)
    if (compiled := cache.find(version)) is not None:
        metrics.cache_hits.inc()
        current.server_timing += ", cache;desc=hit"
    else:
        metrics.cache_misses.inc()
        started = time.perf_counter()
        try:
            compiled = cache.fill(version)
        except NotFound:
            # Deleted since it was resolved. The name or alias may stand for another version by now.
            return resolve(ref)
        metrics.cache_bytes.set(cache.nbytes)
        current.server_timing += f", cache;desc=miss;dur={(time.perf_counter() - started) * 1000:.3f}"
    current.hold_query_slot()
    return version, compiled


def resolve_temporal(
    ref: str, form: int | str, build: Callable[[Version, Model], Form]
) -> tuple[Version, Form]:
    """As `resolve`, for what `build` makes of the model. `form` names that in the cache."""
    shared = services()
    cache, catalog = shared.cache, shared.store.catalog
    request.version = version = catalog.resolve(ref)
    try:
        built = cache.other_form(
            (version.digest, form), lambda: build(version, cache.find_plain(version) or catalog.load(version))
        )
    except NotFound:
        return resolve_temporal(ref, form, build)
    shared.metrics.cache_bytes.set(cache.nbytes)
    request.hold_query_slot()
    return version, built


def as_temporal(version: Version, model: Model, asked: str) -> TemporalNetwork:
    if not isinstance(model, TemporalNetwork):
        raise InvalidRequest(f"{asked} is for a network with a 'transition', and {quoted(version)} has none.")
    return model


def as_classifier(version: Version, model: Model, lacks: str) -> Classifier:
    if isinstance(model, TemporalNetwork):
        raise InvalidRequest(
            f"{quoted(version)} is a temporal network, which keeps no rows, so it has no {lacks}. POST all "
            f"of its series to {version.name}/fit."
        )
    if not isinstance(model, Classifier):
        raise InvalidRequest(
            f"{quoted(version)} is of kind {model.kind}, not naive_bayes, so it has no {lacks}."
        )
    return model


def with_slices(version: Version, model: Model, slices: int) -> TemporalNetwork:
    temporal = as_temporal(version, model, "'slices'")
    temporal.check_slices(slices, services().limits)
    return replace(temporal, slices=slices)


def ref_beside(version: Version, against: str) -> str:
    """`against` is a number or alias of the same model, or a whole `name@…`."""
    return against if "@" in against else f"{version.name}@{against}"


def unread_columns(version: Version, index: VariableIndex) -> list[str]:
    """Those that its training rows had, and that are no evidence."""
    fit = services().store.catalog.fit_fields(version) or {"ignored": (), "columns": ()}
    ignored = [name for name, kind in index.others.items() if kind == "ignored"]
    return ignored + [name for name in (*fit["ignored"], *fit["columns"]) if index.find(name) is None]


def resolve_model(ref: str) -> tuple[Version, Model]:
    """The plain model, for work that needs no engine. This too waits for a query slot."""
    shared = services()
    catalog = shared.store.catalog
    request.version = version = catalog.resolve(ref)
    request.hold_query_slot()
    if (model := shared.cache.find_plain(version)) is not None:
        return version, model
    try:
        return version, catalog.load(version)
    except NotFound:
        return resolve_model(ref)
