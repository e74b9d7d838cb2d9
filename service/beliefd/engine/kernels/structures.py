"""The named structures that kernels pass to each other. Each holds flat arrays, mostly of records."""

from typing import Any, NamedTuple

import numpy as np

from beliefd.jit import pasted

# Kernels read a record's fields as attributes, which NumPy's type hints cannot express.
Array = Any
Record = Any

NONE = -1


def record(**fields: type) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


VARIABLE = record(
    states=np.int64,
    first_slot=np.int64,  # where its states begin in an array with a slot for every state of every variable
    scope_start=np.int64,  # its parents, then itself, in `Graph.scopes`
    scope_end=np.int64,
    table_start=np.int64,  # in `Graph.values`
    rows=np.int64,
    supports_start=np.int64,  # in `Graph.supports`
    has_zeros=np.bool_,
    has_dead_states=np.bool_,  # that no row allows
    is_determined=np.bool_,  # the parents' states leave it no choice
    is_link=np.bool_,  # of a gate's chain: its parents are the link before it, and one input
    absent=np.int32,  # in a chain, the state that it can be in only if the link before it is absent; or NONE
)


class Graph(NamedTuple):
    """A Bayesian network. Each variable owns one table, in which its own state changes fastest.

    A query's own tables, for its propositions and interventions, are held apart so that the model's need not
    be copied. A place past the end of `values` or `supports` is in the `added_` array that continues it.
    """

    variables: Array
    scopes: Array
    values: Array
    supports: Array
    added_values: Array
    added_supports: Array
    slots: int
    most_rows: int
    most_states: int


@pasted
def values_of(graph: Graph, variable: Record) -> Array:
    """From the start of its table on."""
    beyond = variable.table_start - len(graph.values)
    return graph.values[variable.table_start :] if beyond < 0 else graph.added_values[beyond:]


@pasted
def supports_of(graph: Graph, variable: Record) -> Array:
    """From the start of its table's on: each row's first word, then each row's second…"""
    beyond = variable.supports_start - len(graph.supports)
    return graph.supports[variable.supports_start :] if beyond < 0 else graph.added_supports[beyond:]


class Findings(NamedTuple):
    """What is known in each of some cases."""

    observed: Array  # variables
    states: Array  # cases × observed; NONE where a case lacks that observation
    weighted: Array  # variables
    log_weights: Array  # cases × the weighted variables' states; none is above 0


# What a plan is for. Each also gives the evidence: the probability of the findings, times their weights.
MARGINALS = 0  # of each target
JOINT = 1  # of the targets together
MAXIMUM = 2  # MPE or MAP: over the targets, with the rest summed out; the evidence is then that maximum
GRADIENT = 3  # of the log evidence, by every table entry
SAMPLES = 4  # the upward pass alone, with every tensor kept for drawing from

DOMAIN = record(
    live=np.int32,  # how many states are still possible; 0 if the variable plays no part
    column=np.int32,  # in `Findings.states`, or NONE
    weights_start=np.int32,  # in a row of `Findings.log_weights`, or NONE
    parents_seen=np.int32,
    changed_at=np.int32,
    revised_at=np.int32,
    turn=np.int32,  # a caller may set it: of variables that are as good to eliminate, the lower goes first
)


class Domains(NamedTuple):
    """The part of a graph that one case needs."""

    variables: Array
    relevant: Array  # parents before children
    live_states: Array  # by slot: each variable's possible states, packed at its front
    rows: Array  # scratch space for one table's live rows
    possible: bool


# A dense array in the workspace, over the live states of its axes, last axis fastest. Where cases share a
# plan, each cell of a tensor that differs between them is a run of numbers: a lane for each case.
TENSOR = record(
    axes_start=np.int64,  # in `Plan.axes`
    rank=np.int64,
    cells=np.int64,
    start=np.int64,  # in the workspace
    lanes=np.int32,
    last_read=np.int32,  # a step; set only in a packed plan
    table=np.int32,  # the variable whose table this is, or NONE
    next_in_bucket=np.int32,
    consumer=np.int32,  # the upward step that reads it; NONE for a root
    adjoint=np.int32,  # the tensor that holds the rest of the network, summed onto these axes or some of them
)
UNIT = 0  # the tensor that is just the number one

# out = left × right, summed (or maximised) over the axes that `out` lacks.
STEP = record(
    out=np.int32,
    left=np.int32,
    right=np.int32,
    removes=np.int32,  # in a step that will be walked backwards, the one axis that goes, or NONE
    maximises=np.bool_,
    cells=np.float64,  # how many products that takes
)

# A variable's part in a plan.
AXIS = record(
    size=np.int64,
    goes_last=np.bool_,
    turn=np.int32,  # as in its domain
    position=np.int32,  # in the elimination order
    holders=np.int32,  # how many waiting tensors have this axis
    mark=np.int32,
    removed_by=np.int32,  # a step
    source=np.int32,  # the tensor from which its marginal is summed
    marginal=np.int32,  # a tensor
)

TOTALS = record(
    axes=np.int64,
    tensors=np.int64,
    steps=np.int64,
    upward_tensors=np.int64,
    upward_steps=np.int64,
    lanes=np.int64,  # how many cases one run answers
    cells=np.float64,  # of workspace
    flops=np.float64,  # infinite when planning gave up
)


class Plan(NamedTuple):
    """Steps that answer a question, made from shapes alone. Tensors 1 to len(relevant) are the tables."""

    variables: Array
    tensors: Array
    axes: Array
    steps: Array
    totals: Array  # one record


# Past this many cells in one step, planning gives up. It also bounds every tensor's rank.
MAX_RANK = 48
HOPELESS = 2.0**MAX_RANK


class GradientSum(NamedTuple):
    """Where a GRADIENT plan adds up its cases."""

    gradient: Array  # laid out as the graph's values and added values; by the entry times its state's weight
    copies: Array  # how many times each case counts
