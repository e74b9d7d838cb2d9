"""How a network was learned from a table. A version keeps these, for folds and `retrain` to repeat."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from beliefd.data.declarations import column_named
from beliefd.errors import InvalidRequest
from beliefd.model.names import NameIndex, quoted

SCORES = ("bic", "bdeu")
MAX_BINS = 1000
TYPE_LISTS = ("numeric", "categorical", "ignore")

# How many, or their bounds as `Variable.intervals`.
Bins = int | Sequence[float | None]


@dataclass(frozen=True)
class StructureOptions:
    """Columns are spelled as the table spells them."""

    score: str = "bic"
    max_parents: int | None = None
    seed: int = 0
    # Arcs, each from and to.
    require: Sequence[Sequence[str]] = ()
    forbid: Sequence[Sequence[str]] = ()
    tiers: Sequence[Sequence[str]] = ()
    # By column, or one count for every numeric column.
    bins: int | Mapping[str, Bins] = field(default_factory=dict)
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    # Those that the file declares, as ARFF does.
    states: Mapping[str, Sequence[str]] = field(default_factory=dict)
    case: str | None = None
    # Whether the network has been edited since, so that it is no longer what these options give.
    edited: bool = False

    def bins_of(self, name: str) -> Bins | None:
        return self.bins if isinstance(self.bins, int) else self.bins.get(name)

    def updated(self, given: Mapping[str, Any], columns: Sequence[str]) -> "StructureOptions":
        """With the options that are given in place of these, where None means the default.

        The lists of columns by type grow instead, and a column leaves the one that it was in.
        """
        index, defaults = NameIndex(columns), StructureOptions()
        changes = {
            key: getattr(defaults, key) if value is None else value
            for key, value in given.items()
            if key in self.__dataclass_fields__
        }
        for key in changes.keys() & {"require", "forbid", "tiers"}:
            changes[key] = [[column_named(name, index) for name in names] for names in changes[key]]
        types: dict[str, str] = {}
        for key in TYPE_LISTS:
            for name in (column_named(each, index) for each in changes.get(key, ())):
                if types.setdefault(name, key) != key:
                    raise InvalidRequest(f"{quoted(name)} is under both {types[name]} and {key}. Keep one.")
        bins = changes.get("bins", self.bins)
        if not isinstance(bins, int):
            bins = {column_named(name, index): own for name, own in bins.items()}
            for name in bins if "bins" in changes else ():
                if types.setdefault(name, "numeric") != "numeric":
                    raise InvalidRequest(f"{quoted(name)} is under both {types[name]} and bins. Keep one.")
            changes["bins"] = {
                name: own for name, own in bins.items() if types.get(name, "numeric") == "numeric"
            }
        for key in TYPE_LISTS:
            kept = () if changes.get(key) in ([], ()) else getattr(self, key)
            changes[key] = [name for name in columns if types.get(name, key if name in kept else None) == key]
        return replace(self, **changes, edited=False)
