"""Lays a query's graph out for sampling.

The *core* is the findings' ancestors, in which the chains move. The rest is barren, and is drawn forward.
"""

from collections.abc import Mapping
from itertools import chain

import numpy as np

from beliefd.engine import rechaining
from beliefd.engine.encoding import NO_VARIABLES, Encoded
from beliefd.engine.kernels.sampling.sweeps import SITE, Runs, Sweep
from beliefd.engine.kernels.structures import NONE
from beliefd.engine.propagation import domains_of
from beliefd.model.probabilities import Floats


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """So many whole numbers from each start on, end to end."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


class Layout:
    """Has a graph of just the relevant variables: the core first, and parents before children."""

    def __init__(self, case: Encoded, targets: np.ndarray, gate_links: Mapping[int, list[int]]) -> None:
        relevant = domains_of(case, targets, drop_states=False).relevant
        self.core_size = len(domains_of(case, NO_VARIABLES, drop_states=False).relevant)
        # Each of the query's variables' place in this graph.
        self.places = places = np.full(len(case.graph.variables), NONE)
        places[relevant] = everything = np.arange(len(relevant))
        variables = case.graph.variables[relevant]
        self.sizes, self.targets = variables["states"].copy(), places[targets]
        variables["first_slot"] = np.cumsum(self.sizes) - self.sizes
        self.graph = case.graph._replace(
            variables=variables, scopes=places[case.graph.scopes], slots=int(self.sizes.sum())
        )
        # The variable that each table is part of: a link's gate, or else its own. An intervention leaves the
        # links of its gate out.
        chains = [links for links in gate_links.values() if places[links[0]] != NONE]
        self.family = everything.copy()
        self.family[places[np.fromiter(chain.from_iterable(chains), np.int64)]] = np.repeat(
            places[[links[-1] for links in chains]], [len(links) for links in chains]
        )
        self.is_link = self.family != everything
        self.is_gate = np.bincount(self.family[self.is_link], minlength=len(relevant)) > 0

        order = np.argsort(self._put_links_in_order(), kind="stable")
        members, owners = self.members_of(core := order[order < self.core_size])
        parents, children = members[members != owners], owners[members != owners]
        child_counts, sites = np.bincount(parents, minlength=len(relevant)), np.zeros(len(relevant), SITE)
        self.is_summed = self.is_link | (child_counts == 0)
        sites["is_link"], sites["is_summed"] = self.is_link, self.is_summed
        sites["children_end"] = np.cumsum(child_counts)
        sites["children_start"] = sites["children_end"] - child_counts
        self.core = Sweep(core, sites, children[np.argsort(parents, kind="stable")])
        self.barren = Sweep(order[order >= self.core_size], sites, NO_VARIABLES)
        findings = case.findings._replace(weighted=places[case.findings.weighted])
        self.case = Encoded(self.graph, findings, case.log_scale)

    def _put_links_in_order(self) -> np.ndarray:
        """Each gate takes its causes as a sweep meets them. Returns every variable's turn in a sweep."""
        graph, turns = self.graph, np.arange(len(self.family), dtype=np.float64)
        has_parents = graph.variables["scope_end"] - graph.variables["scope_start"] > 1
        links = np.flatnonzero((self.is_link | self.is_gate) & has_parents)
        links = links[np.argsort(self.family[links], kind="stable")]
        causes = graph.scopes[graph.variables["scope_start"][links] + 1]
        by_cause = np.lexsort((causes, self.family[links]))
        self.graph = rechaining.relinked(graph, rechaining.Chains(links, self.family[links]), links[by_cause])
        turns[self.is_link] = -1  # which stays for the leaks
        turns[links] = np.where(self.is_link[links], causes[by_cause] + 0.5, links)
        return turns

    def rows_of(self, variable: int) -> Floats:
        record = self.graph.variables[variable]
        start = record["table_start"] - len(self.graph.values)
        values = self.graph.values[record["table_start"] :] if start < 0 else self.graph.added_values[start:]
        return values[: record["rows"] * record["states"]].reshape(-1, record["states"])

    def drawn_in(self, route: Sweep) -> np.ndarray:
        return route.order[~self.is_link[route.order]]

    def slots_of(self, variables: np.ndarray) -> np.ndarray:
        return spans(self.graph.variables["first_slot"][variables], self.sizes[variables])

    def starts_of(self, variables: np.ndarray) -> np.ndarray:
        """Where each begins, when their states are laid end to end."""
        return np.cumsum(self.sizes[variables]) - self.sizes[variables]

    def shares_of(self, variables: np.ndarray, runs: Runs, is_settled: np.ndarray) -> Floats:
        """Their beliefs, by state and run. One that `is_settled` is certain of the state that it is in."""
        slots, owners = self.slots_of(variables), np.repeat(variables, self.sizes[variables])
        shares, rows = runs.beliefs[slots], np.flatnonzero(is_settled[owners])
        states = slots[rows] - self.graph.variables["first_slot"][owners[rows]]
        shares[rows] = runs.states[owners[rows]] == states[:, None]
        return shares

    def members_of(self, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each variable of each of those tables, and beside it the table's owner."""
        starts = self.graph.variables["scope_start"][owners]
        lengths = self.graph.variables["scope_end"][owners] - starts
        return self.graph.scopes[spans(starts, lengths)], np.repeat(owners, lengths)
