"""What the writers share: full tables, exact numbers, and names that a format cannot hold."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import chain

import orjson

from beliefd.budget import BytesPer, Part, hold
from beliefd.errors import TooLarge, UnsupportedModel
from beliefd.limits import Limits
from beliefd.model.distributions import CPT, Decision
from beliefd.model.names import quoted
from beliefd.model.network import Network, Node, Utility
from beliefd.model.probabilities import Floats
from beliefd.model.variable import combinations

ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})


def full_cpts(
    network: Network, limits: Limits, *, labelled: bool = False, compact: Collection[Node] = ()
) -> list[Floats | None]:
    """Each node's rows, but for those that have none or are to stay `compact`."""
    gates = [node for node in network.nodes if type(node.distribution) not in (CPT, Decision)]
    expanded = [node for node in gates if node.distribution is not None and node not in compact]
    _check_growth(network, expanded, labelled, limits)
    tables = {node: network.table_of(node, limits) for node in expanded}
    return [
        node.distribution.rows if type(node.distribution) is CPT else tables.get(node)
        for node in network.nodes
    ]


def _check_growth(network: Network, gates: Sequence[Node], labelled: bool, limits: Limits) -> None:
    """Gates and labels can make a file vastly larger than its model, so they are measured first."""
    growth = 0
    for node in network.nodes if labelled else gates:
        if node.distribution is None:
            continue
        parents = network.parents_of(node)
        label = sum([len(max(parent.states, key=len)) + 2 for parent in parents]) if labelled else 0
        numbers = (
            0 if isinstance(node.distribution, CPT) else BytesPer.WRITTEN_NUMBER * len(node.variable.states)
        )
        growth += combinations(parents) * (label + numbers)
        if growth > limits.body_bytes:
            raise TooLarge(
                f"Written out in full, the table of {quoted(node.variable.name)} would take the file past "
                f"the limit of {limits.body_bytes:,} bytes. Export as json, which keeps it compact.",
                variable=node.variable.name,
            )
    hold(Part.ANSWER, BytesPer.WRITTEN_BYTE * growth)


def with_memory_arcs(network: Network, limits: Limits) -> Network:
    """Tools that solve limited-memory diagrams let a decision forget whatever has no arc to it."""
    if not network.decisions:
        return network
    known: set[str] = set()
    growth = known_bytes = 0
    for node in map(network.nodes.__getitem__, network.decisions):
        growth += known_bytes
        if growth > limits.body_bytes:
            raise TooLarge(
                f"With an arc from all that {quoted(node.variable.name)} remembers, the file would be past "
                f"the limit of {limits.body_bytes:,} bytes. Export as json, which needs no such arcs.",
                variable=node.variable.name,
            )
        learned = {node.variable.name, *node.parents} - known
        known |= learned
        known_bytes += sum([len(name) + BytesPer.WRITTEN_PARENT for name in learned])
    return replace(network, nodes=network.with_memory().nodes)


def weighted_table(utility: Utility) -> Floats:
    """For a format that only adds."""
    return utility.table * utility.weight + 0.0


def as_json(numbers: Floats) -> bytes:
    """Nested lists, each number in the fewest digits that read back as the same float."""
    return orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)


def number_rows(rows: Floats, separator: str = " ") -> list[str]:
    return as_json(rows)[2:-2].decode().replace(",", separator).split(f"]{separator}[")


def number_list(numbers: Floats) -> str:
    return as_json(numbers.ravel())[1:-1].replace(b",", b" ").decode()


def string(text: str) -> str:
    return f'"{text if text.isalnum() else text.translate(ESCAPES)}"'


def state_lists(network: Network) -> set[tuple[str, ...]]:
    """Networks use the same few over and over, so each is best checked and spelled once."""
    return {variable.states for variable in network.variables}


def check_names(
    network: Network,
    format_name: str,
    rule: str,
    *,
    holds_name: Callable[[str], object],
    holds_state: Callable[[str], object],
) -> None:
    """`rule` says what the format asks of names."""
    unheld = {state for state in set(chain.from_iterable(state_lists(network))) if not holds_state(state)}
    others = "json" if network.decisions or network.utilities else "json or bif"

    def refusal(what: str, name: str) -> UnsupportedModel:
        detail = f"{format_name} cannot hold {what}: {rule}. Rename it, or export as {others}."
        return UnsupportedModel(detail, variable=name)

    for variable in network.variables:
        if not holds_name(variable.name):
            raise refusal(f"the variable name {quoted(variable.name)}", variable.name)
        if unheld and not unheld.isdisjoint(variable.states):
            state = next(state for state in variable.states if state in unheld)
            raise refusal(f"the state {quoted(state)} of {quoted(variable.name)}", variable.name)
    for utility in network.utilities:
        if not holds_name(utility.name):
            raise refusal(f"the utility name {quoted(utility.name)}", utility.name)


def check_has_no_decision(network: Network, format_name: str) -> None:
    if network.decisions:
        name = network.variables[network.decisions[0]].name
        raise UnsupportedModel(
            f"{format_name} cannot hold a decision, such as {quoted(name)}. "
            "Export as json, xmlbif, xdsl or net.",
            variable=name,
        )


def check_is_fitted(network: Network, format_name: str) -> None:
    for node in network.nodes:
        if node.distribution is None:
            others = "json, xmlbif or net" if network.decisions else "json, bif, xmlbif or net"
            raise UnsupportedModel(
                f"{format_name} needs a table for {quoted(node.variable.name)}. Fit the network first, or "
                f"export as {others}.",
                variable=node.variable.name,
            )
