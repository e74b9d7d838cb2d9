"""The changes that `fit`, `rows` and `retrain` make to a network and the rows that it keeps."""

from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Any

from beliefd.api.context import queued_if_large, services
from beliefd.api.schemas.fitting import FitSettingsSchema, RefitSchema, RelearnSchema
from beliefd.api.uploads import RowsBody
from beliefd.budget import BytesPer
from beliefd.data.dataset import DataSet, Learned
from beliefd.data.fit_record import FitRecord
from beliefd.data.model_rows import check_weights_to_append, read_rows
from beliefd.data.options import Given, possible_names, refuse_others
from beliefd.errors import Conflict, InvalidRequest
from beliefd.formats.network_table import PARAMETERS, settings_given
from beliefd.learning.edited_fits import relearning
from beliefd.learning.fitting import FitSettings
from beliefd.learning.series import fit_series
from beliefd.learning.structure.networks import learn_again
from beliefd.learning.updating import add_rows, refit
from beliefd.model.distributions import CPT
from beliefd.model.names import listed, quoted
from beliefd.model.network import Network
from beliefd.model.temporal import TemporalNetwork
from beliefd.queries.series.readings import read_series_table
from beliefd.schemas import validated
from beliefd.store.refs import Version
from beliefd.store.versions import Change

SETTINGS = tuple(FitSettingsSchema().fields)
REFIT, RELEARN = RefitSchema(), RelearnSchema()


def fitted(version: Version, network: Network, body: RowsBody, given: Given) -> Change:
    """From its tables as they are, and to these rows alone."""
    options, shared = body.options, services()
    names, is_open = network.index.names, any(node.states_from_data for node in network.nodes)
    table = read_rows(body.content, body.format, options, names, network.variables, takes_new_states=is_open)
    record = FitRecord(
        network,
        _settings_in(given),
        weight=options.weight,
        ignored=tuple(dict.fromkeys(possible_names(options.ignore))),
        case=given.get("case"),
        is_origin_fitted=version.is_fitted,
    )
    change = Change(*add_rows(record, lambda: DataSet(()), table, shared.budget))
    before, notes = shared.store.catalog.fit_fields(version), []
    if before and change.record and before["fingerprint"] != change.record.fingerprint.hex():
        notes.append(
            f"This fit leaves out the {before['row_count']:,} rows that {version} was fitted to. To add to "
            f"those, POST to {version.name}/rows?base={version.number} instead."
        )
    if before and before["edited"]:
        notes.append(f"The edited tables of {listed(list(before['edited']))} were fitted like the others.")
    change = change._replace(warnings=[*change.warnings, *notes])
    return change if given.get("keep_rows", True) else change._replace(chunks=(), record=None)


def fitted_to_series(model: TemporalNetwork, body: RowsBody, given: Given) -> Change:
    if given.get("keep_rows"):
        raise InvalidRequest("A temporal network keeps no rows. Leave out 'keep_rows'.")
    sequence, settings = given.get("sequence"), FitSettings(**_settings_in(given))
    table = read_series_table(
        body.content, body.format, replace(body.options, case=given.get("case")), model, sequence
    )
    learned, report, warnings = fit_series(
        model, table, sequence, settings, given.get("case"), services().budget
    )
    return Change(learned, warnings=warnings, report=report)


def appended(version: Version, network: Network, body: RowsBody, swapped: str | None) -> Change:
    options, shared = body.options, services()
    if not version.is_fitted and not any(isinstance(node.distribution, CPT) for node in network.nodes):
        return fitted(version, network, body, {"case": options.case})  # it has no numbers to lose
    record = record_of(version, "rows to add to")
    if options.case and record.case not in (None, options.case):
        raise Conflict(f"The network was fitted with case={record.case}. To change that, fit it anew.")
    unread = [name for name in record.columns if name not in network.index.exact]
    names = [*network.index.names, *unread]
    table = read_rows(
        body.content,
        body.format,
        options,
        names,
        network.variables,
        None,
        unread,
        record.weight,
        record.ignored,
        takes_new_states=bool(record.open_states)
        or any(node.states_from_data for node in record.origin.nodes),
    )
    check_weights_to_append(table, options.weight, record)
    stored = partial(stored_rows, version, record)
    record = replace(record, weight=record.weight or options.weight, case=record.case or options.case)
    return Change(*add_rows(record, stored, table, shared.budget, swapped=swapped))


def retrained(version: Version, document: dict[str, Any], query: Given) -> Change:
    """Arcs that were learned are searched for again. If they have been edited since, only on request."""
    record, shared = record_of(version, "rows to retrain on"), services()
    is_asked = any(key in document or key in query for key in PARAMETERS if key != "seed")
    if record.structure and (is_asked or not record.structure["edited"]):
        refuse_others(query, ("base", "encoding", "title", "description", *PARAMETERS), "a learned network")
        body = validated(RELEARN, document, place="The body")
        given = settings_given(body, query, record.columns)
        settings = {key: value for key, value in _settings_in(body).items() if key != "seed"}
        record = replace(record, settings={**record.settings, **settings})
        return Change(
            *learn_again(record, stored_rows(version, record), given, body.get("drop") or (), shared.budget)
        )
    refuse_others(query, ("base", "encoding"), "a network")
    body = validated(REFIT, document, place="The body")
    record = relearning(record, body.get("relearn", ()))
    record = replace(record, settings={**record.settings, **_settings_in(body)})
    return Change(*refit(record, stored_rows(version, record), body.get("drop") or (), shared.budget))


def record_of(version: Version, lacks: str) -> FitRecord:
    if (record := services().store.catalog.fit_record(version)) is None:
        raise InvalidRequest(
            f"{quoted(version)} has no stored {lacks}. A network keeps those that are "
            f"sent to {version.name}/fit, where prior=current&strength=1000 counts its tables as 1,000 rows."
        )
    return record


def stored_rows(version: Version, model: Learned) -> DataSet:
    return DataSet.of(model, services().store.chunks.of(version))


def queued_for_rows(model: Learned) -> AbstractContextManager[None]:
    return queued_if_large(BytesPer.STORED_CELL * model.row_count * len(model.columns))


def _settings_in(given: Given) -> dict[str, Any]:
    return {key: given[key] for key in SETTINGS if key in given}
