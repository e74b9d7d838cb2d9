"""`smooth` against pyAgrum on the unrolled network and against hmmlearn, and `filter` late in a series."""

import math
import statistics
from functools import partial

import numpy as np
import orjson

from beliefd.api.uploads import read_model
from beliefd.budget import Budget, Deadline
from beliefd.engine.series.slicing import Series, SlicedModel
from beliefd.engine.series.solver import SeriesSolver
from beliefd.engine.warm_up import warm_up
from beliefd.limits import Limits
from beliefd.queries.series import readings, writing
from beliefd.queries.series.following import SeriesContext, Smooth
from beliefd.queries.series.state import State
from benchmarks.agrum import ENGINES, THREADS, check_close
from benchmarks.harness import Row, in_child, median_of, timed
from tests.support.temporal import hidden_chain, random_chain

LIMITS = Limits()
SYMBOLS = 8
SENSOR_STATES = 3
GAPS = 0.1
PEER_SLICES = 200


def run(context):
    warm_up()
    yield from _several_variables(context)
    yield from _hidden_chains(context)
    yield from _late_slices(context)


def _sliced(document):
    return SlicedModel(read_model(orjson.dumps(document), {}, LIMITS).model, LIMITS)


def _coupled_chains(rng, count, states):
    """Each part depends on its own past and its neighbour's, and has a sensor."""
    numbers, variables = np.random.default_rng(rng.getrandbits(64)), []

    def table(rows, columns):
        return numbers.dirichlet(np.ones(columns), rows).tolist()

    for at in range(count):
        transition = {"previous": [f"Part{at}", f"Part{(at + 1) % count}"], "table": table(states**2, states)}
        variables += [
            {
                "name": f"Part{at}",
                "states": [*range(states)],
                "table": table(1, states),
                "transition": transition,
            },
            {
                "name": f"Sensor{at}",
                "states": [*range(SENSOR_STATES)],
                "parents": [f"Part{at}"],
                "table": table(states, SENSOR_STATES),
            },
        ]
    return {"kind": "network", "variables": variables}


def _several_variables(context):
    """pyAgrum's untimed setting up grows with the square of the slices, and would take minutes for them all.

    So it is timed on the first few, and that is scaled up. From there on, a slice costs it about the
    same, or more.
    """
    slices, few = (100, 100) if context.quick else (1000, PEER_SLICES)
    for count, states in ((2, 2),) if context.quick else ((2, 2), (3, 3), (5, 2), (4, 4)):
        rng = context.random("smooth", count, states)
        document, parts = _coupled_chains(rng, count, states), [f"Part{at}" for at in range(count)]
        observations = [
            {f"Sensor{at}": str(rng.randrange(SENSOR_STATES)) for at in range(count) if rng.random() > GAPS}
            for _ in range(slices)
        ]
        request, sliced = {"observations": observations, "targets": parts}, _sliced(document)
        ours, _ = median_of(partial(_smooth, sliced, request))
        context.server.put("coupled", document)
        over_http, _ = median_of(partial(context.server.ask, "coupled", "smooth", request))
        theirs = _by_agrum(sliced, request | {"observations": observations[:few]})
        theirs = theirs and theirs * slices / few
        case = f"{slices:,} slices of {count} parts with {states} states, and their sensors"
        note = f"pyAgrum's time is scaled up from {few} slices." if few < slices else ""
        yield Row("smooth in process, several variables", case, ours, "pyAgrum", theirs, 30, note=note)
        yield Row("smooth over HTTP, several variables", case, over_http, "pyAgrum", theirs, note=note)


def _by_agrum(sliced, request):
    """The seconds in its best mode, or None if it cannot finish. Its answers must be ours."""
    answer, observations = orjson.loads(_smooth(sliced, request)), request["observations"]
    scale = math.exp(-answer["log_evidence_probability"] / sum(map(len, observations)))
    network = sliced.model.unrolled(len(observations))
    found = [
        in_child(_time_agrum, network, request, scale, engine, threads, seconds=30)
        for engine in ENGINES
        for threads in THREADS
    ]
    seconds, expected = min(filter(None, found), default=(None, None))
    if expected:
        ours = [p for each in answer["slices"] for shares in each.values() for p in shares.values()]
        check_close(ours, expected)
    return seconds


def _smooth(sliced, request):
    """Names in, and the answer's JSON out."""
    context = SeriesContext(sliced, "", Budget(LIMITS), Deadline(LIMITS))
    found = readings.from_objects(sliced.model, request["observations"], 0, context.budget, context.deadline)
    return orjson.dumps(writing.as_document(Smooth(context, request, found, State())))


def _time_agrum(network, request, scale, engine_name, threads):
    """Unrolled and loaded beforehand. It never rescales, so sensors' tables are multiplied by a `scale` that
    keeps the evidence near 1. Changing the values of the same evidence lets it keep its junction tree.
    """
    import pyagrum

    pyagrum.setNumberOfThreads(threads)
    evidence = {
        f"{name}[{at}]": state
        for at, each in enumerate(request["observations"])
        for name, state in each.items()
    }
    targets = [f"{name}[{at}]" for at in range(len(request["observations"])) for name in request["targets"]]
    unrolled = pyagrum.BayesNet()
    for variable in network.variables:
        unrolled.add(pyagrum.LabelizedVariable(variable.name, "", list(variable.states)))
    for node in network.nodes:
        name = node.variable.name
        for parent in reversed(node.parents):  # its tables run first parent fastest
            unrolled.addArc(parent, name)
        unrolled.cpt(name).fillWith(
            (node.distribution.rows.ravel() * (scale if name in evidence else 1)).tolist()
        )
    engine = getattr(pyagrum, engine_name)(unrolled)
    engine.setTargets(set(targets))

    def smooth(findings):
        engine.updateEvidence(findings)
        engine.makeInference()
        return [p for name in targets for p in engine.posterior(name).tolist()]

    smooth({name: str((int(state) + 1) % SENSOR_STATES) for name, state in evidence.items()})
    return timed(smooth, evidence)


def _hidden_chains(context):
    """An array of symbols in, and one of posteriors out, on both sides."""
    from hmmlearn.hmm import CategoricalHMM

    slices = 10_000 if context.quick else 100_000
    for states in (4,) if context.quick else (2, 4, 8, 32, 128):
        seed = context.random("chain", states).getrandbits(32)
        peer = CategoricalHMM(states, n_features=SYMBOLS, implementation="scaling")
        peer.startprob_, peer.transmat_, peer.emissionprob_ = tables = random_chain(seed, states, SYMBOLS)
        symbols = np.random.default_rng(seed).integers(SYMBOLS, size=(slices, 1), dtype=np.int32)
        ours, followed = median_of(partial(_smooth_symbols, _sliced(hidden_chain(*tables)), symbols))
        theirs, (log_evidence, expected) = median_of(partial(peer.score_samples, symbols))
        assert np.abs(followed.answers - expected).max() < 1e-9 and math.isclose(
            followed.log_evidences.sum(), log_evidence
        )
        yield Row(
            "smooth in process, a hidden Markov chain",
            f"{slices:,} slices, {states} states",
            ours,
            "hmmlearn",
            theirs,
            1,
        )


def _smooth_symbols(sliced, symbols):
    return SeriesSolver(sliced, Series([1], symbols), Budget(LIMITS), Deadline(LIMITS)).smooth([0])


def _late_slices(context):
    """The two are asked in turn, so that a change in the machine's pace falls on both."""
    rng, server, slices = context.random("filter"), context.server, 10_000 if context.quick else 1_000_000
    server.put("monitor", _coupled_chains(rng, 3, 3))
    kinds = [{f"Sensor{at}": rng.randrange(SENSOR_STATES) for at in range(3)} for _ in range(100)]
    with server.watching_memory() as watch:
        states = [
            server.ask("monitor", "filter", {"observations": rng.choices(kinds, k=count), "targets": []})[
                "state"
            ]
            for count in (10, slices)
        ]
    seconds = [
        [
            timed(server.ask, "monitor", "filter", {"observations": [each], "state": state})[0]
            for state in states
        ]
        for each in kinds * 3
    ]
    early, late = map(statistics.median, zip(*seconds, strict=True))
    case = f"one slice after {slices:,}, over HTTP"
    yield Row(
        "filter",
        case,
        late,
        "the same after ten",
        early,
        round(1 / 1.2, 2),
        watch.peak_bytes,
        "The memory is for all of them in one request.",
    )
