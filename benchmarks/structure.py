"""A network from a table over HTTP, beside hill climbing in R's bnlearn and in pyAgrum.

Our time runs from the upload's first byte to the stored network, with its tables. A peer's is its search
alone, on rows that it has already read. Every graph is scored by the same few lines here.
"""

import itertools
import math
import subprocess

import numpy as np
import polars as pl

from beliefd.learning.structure.arcs import compelled_arcs
from benchmarks.agrum import THREADS
from benchmarks.harness import Row, has_r_package, in_child, median_of, timed
from benchmarks.workloads import workload

NETWORKS = ("insurance", "alarm", "hailfinder", "hepar2", "win95pts", "andes", "pigs")
SIZES = (5000, 100_000)
TARGET = 5
# A peer's time grows with rows × columns². Past this it takes minutes, and runs only with --network.
MAX_PEER_WORK = 1.5e9
PEER_SECONDS = 1800
BNLEARN = """
suppressMessages(library(bnlearn))
rows <- read.csv(commandArgs(TRUE), colClasses = "factor", check.names = FALSE, na.strings = "")
invisible(hc(rows[1:2]))
for (search in c("hc", "tabu")) {
  seconds <- system.time(found <- get(search)(rows, score = "bic"))[["elapsed"]]
  cat(search, seconds, t(arcs(found)), "\\n")
}
"""


def run(context):
    rng, names = np.random.default_rng(context.random("structure").getrandbits(32)), itertools.count()

    def learn(data):
        return context.server.put(f"learned{next(names)}", data, "?kind=network")

    has_bnlearn = has_r_package("bnlearn")
    for size in SIZES[:1] if context.quick else SIZES:
        for name in NETWORKS[:1] if context.quick else context.networks or NETWORKS:
            yield _beside_peers(context, learn, workload(context, name), size, has_bnlearn)
    for rows, columns in ((20_000, 20), (500, 100)) if context.quick else ((1_000_000, 20), (5000, 1000)):
        data = _chained_rows(rng, rows, columns).write_csv().encode()
        with context.server.watching_memory() as memory:
            seconds, answer = timed(learn, data)
        assert not answer["stopped_at_time_limit"]
        note = f"{len(answer['arcs']):,} arcs, and {answer['arcs_thinned']:,} thinned"
        yield Row(
            "structure, large", f"{rows:,} × {columns:,}", seconds, peak_bytes=memory.peak_bytes, note=note
        )


def _beside_peers(context, learn, source, size, has_bnlearn):
    network, rng = source.network, context.random("structure", source.name, size)
    samples = dict(zip(source.names, source.samples(rng, size), strict=True))
    # The order of the columns must not give the true one away. bnlearn refuses a column that never varies.
    variables = [each for each in rng.sample(network.variables, len(samples)) if np.ptp(samples[each.name])]
    path = context.scratch / "rows.csv"
    pl.DataFrame(
        {each.name: pl.Series(each.states).gather(samples[each.name]) for each in variables}
    ).write_csv(path)
    data = path.read_bytes()
    ours, answer = median_of(lambda: learn(data), 5 if size == SIZES[0] else 1)

    found, lacking = {}, []
    if size * len(variables) ** 2 > MAX_PEER_WORK and not context.networks:
        lacking.append(f"the peers run only with --network {source.name}")
    else:
        if has_bnlearn:
            found |= _by_bnlearn(path)
        else:
            lacking.append("R's bnlearn is not installed")
        runs = [in_child(_by_agrum, path, threads, seconds=PEER_SECONDS) for threads in THREADS]
        found |= {"pyAgrum": min(filter(None, runs))} if any(runs) else {}

    codes = {each.name: np.unique(samples[each.name], return_inverse=True)[1] for each in variables}
    true = [(parent, node.variable.name) for node in network.nodes for parent in node.parents]
    true = [arc for arc in true if codes.keys() >= set(arc)]
    graphs = {"ours": [(arc["from"], arc["to"]) for arc in answer["arcs"]]}
    graphs |= {peer: arcs for peer, (_, arcs) in found.items()}
    scores, baseline = {name: _bic(codes, arcs) for name, arcs in graphs.items()}, _bic(codes, true)
    assert math.isclose(scores["ours"], answer["score"]["value"], rel_tol=1e-9)
    notes = [
        "BIC above the true graph's, and SHD from its class: "
        + ", ".join(
            f"{name} {scores[name] - baseline:+,.0f} ({_distance(list(codes), arcs, true)})"
            for name, arcs in graphs.items()
        ),
        *(["**a peer's BIC is higher**"] if max(scores.values()) > scores["ours"] + 1e-6 else []),
        *lacking,
    ]
    theirs, peer = min(
        ((seconds, peer) for peer, (seconds, _) in found.items() if peer != "tabu"), default=(None, "")
    )
    case = f"{source.name}, {size:,} rows"
    return Row("structure", case, ours, peer, theirs, TARGET if peer else None, note="; ".join(notes))


def _by_bnlearn(path):
    """The seconds and arcs of each of its searches."""
    (script := path.with_suffix(".R")).write_text(BNLEARN)
    lines = subprocess.run(
        ["Rscript", script, path], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    return {
        search: (float(seconds), list(zip(ends[::2], ends[1::2], strict=True)))
        for search, seconds, *ends in map(str.split, lines)
    }


def _by_agrum(path, threads):
    import pyagrum

    learner = pyagrum.BNLearner(str(path), ["?"], False)
    learner.setNumberOfThreads(threads)
    learner.useGreedyHillClimbing()
    learner.useScoreBIC()
    learner.useNoPrior()
    seconds, graph = timed(learner.learnDAG)
    return seconds, [tuple(map(learner.nameFromId, arc)) for arc in graph.arcs()]


def _bic(codes, arcs):
    score = 0.0
    for child, own in codes.items():
        entries, states = own, own.max() + 1
        size = states
        for parent in (codes[parent] for parent, sink in arcs if sink == child):
            entries, size = entries + size * parent, size * (parent.max() + 1)
        counts = np.bincount(entries, minlength=size).reshape(-1, states)
        score += (counts * np.log(counts.clip(1) / counts.sum(axis=1, keepdims=True).clip(1))).sum()
        score -= math.log(len(own)) / 2 * len(counts) * (states - 1)
    return score


def _distance(names, *graphs):
    """The structural Hamming distance: how many pairs the two equivalence classes link differently."""
    positions, classes = {name: position for position, name in enumerate(names)}, []
    for arcs in graphs:
        arcs = [(positions[parent], positions[child]) for parent, child in arcs]
        compelled = compelled_arcs(
            [[parent for parent, sink in arcs if sink == child] for child in positions.values()]
        )
        classes.append({frozenset(arc): arc if arc in compelled else "either way" for arc in arcs})
    return sum(classes[0].get(pair) != classes[1].get(pair) for pair in {*classes[0], *classes[1]})


def _chained_rows(rng, rows, count):
    """Columns of 2 to 4 states, each of which depends on up to two of the ten before it."""
    columns, sizes = [], rng.integers(2, 5, count)
    for size in sizes:
        entries, combinations = np.zeros(rows, np.int64), 1
        for back in rng.permutation(min(len(columns), 10))[:2] + 1:
            parent = len(columns) - back
            entries, combinations = entries * sizes[parent] + columns[parent], combinations * sizes[parent]
        running = rng.dirichlet(np.ones(size), combinations).cumsum(axis=1)
        columns.append((running[entries, :-1] < rng.random((rows, 1))).sum(axis=1))
    words = pl.Series(["a", "b", "c", "d"])
    return pl.DataFrame({f"x{number}": words.gather(codes) for number, codes in enumerate(columns)})
