"""What a fitted version keeps beside its network, so that more rows can join those that it was fitted to.

It belongs to the version, not the model. The digest leaves it out, so that an export, which has no rows,
uploads again to the same digest.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from beliefd.model.network import Network
from beliefd.model.probabilities import Floats


@dataclass(frozen=True, eq=False)
class CompleteCounts:
    """All that a fit needs of rows in which the same variables always have values, and none is hidden."""

    variables: tuple[str, ...]
    # For those whose tables are learned, a count for each entry.
    tables: Mapping[str, Floats]
    cases: float
    # What formulas and gates add to the log-likelihood.
    log_fixed: float


@dataclass(frozen=True, eq=False)
class FitRecord:
    # The network before it was fitted, with any later edits. Every refit starts from it.
    origin: Network
    # Those of `FitSettings` that were given.
    settings: Mapping[str, Any] = field(default_factory=dict)
    # The options of the search that found the arcs, if one did.
    structure: Mapping[str, Any] | None = None
    # Of the stored rows. A column that names no variable is kept, but not read.
    columns: tuple[str, ...] = ()
    row_count: int = 0
    fingerprint: bytes = b""
    weight: str | None = None
    # Columns to pass over, and not to store, whenever rows have them.
    ignored: tuple[str, ...] = ()
    # The variables whose states came from the rows, so that more rows may bring more.
    open_states: tuple[str, ...] = ()
    case: str | None = None
    # By variable, the rows of its table that an edit has set since. They are not learned.
    edited: Mapping[str, list[int]] = field(default_factory=dict)
    # Whether the origin had itself learned from rows, which may be among these.
    is_origin_fitted: bool = False
    # With none, more rows mean reading all of them again.
    counts: CompleteCounts | None = None
