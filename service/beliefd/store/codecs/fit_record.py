"""Fit records. `fields` tell one from another; the rest follows from them, given the version's network."""

from itertools import accumulate

import numpy as np

from beliefd.data.fit_record import CompleteCounts, FitRecord
from beliefd.model.network import Network
from beliefd.store.codecs import network
from beliefd.store.codecs.variable import Arrays, Structure

PLAIN = ("settings", "structure", "row_count", "weight", "case", "edited")
NAMES = ("columns", "ignored", "open_states")


def encode(record: FitRecord) -> tuple[Structure, Arrays]:
    origin, arrays = network.encode(record.origin)
    fields = {name: getattr(record, name) for name in (*PLAIN, *NAMES)}
    structure: Structure = {"fields": fields | {"fingerprint": record.fingerprint.hex()}, "origin": origin}
    if record.is_origin_fitted:
        # Not among the fields, so that a fit which is merely repeated still makes no new version.
        structure["is_origin_fitted"] = True
    if (counts := record.counts) is not None:
        structure["counts"] = {
            "variables": counts.variables,
            "sizes": {name: len(table) for name, table in counts.tables.items()},
            "cases": counts.cases,
            "log_fixed": counts.log_fixed,
        }
        arrays["counts"] = np.concatenate([np.empty(0), *counts.tables.values()])
    return structure, arrays


def decode(structure: Structure, arrays: Arrays) -> FitRecord:
    origin, fields, counts = network.decode(structure["origin"], arrays), structure["fields"], None
    assert isinstance(origin, Network)
    if stored := structure.get("counts"):
        sizes = stored["sizes"]
        tables = dict(zip(sizes, np.split(arrays["counts"], list(accumulate(sizes.values()))), strict=False))
        counts = CompleteCounts(tuple(stored["variables"]), tables, stored["cases"], stored["log_fixed"])
    plain: Structure = {name: fields[name] for name in PLAIN} | {name: tuple(fields[name]) for name in NAMES}
    plain["is_origin_fitted"] = "is_origin_fitted" in structure
    return FitRecord(origin, fingerprint=bytes.fromhex(fields["fingerprint"]), counts=counts, **plain)
