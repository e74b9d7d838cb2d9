"""How far estimates are from the truth, beside pyAgrum's approximate engines given the same time.

They run in process, under a memory limit at which exact answers are refused. Errors are in the notes: the
mean absolute error over every state of every variable.
"""

import numpy as np
import orjson

from beliefd.api.uploads import read_model
from beliefd.budget import Budget
from beliefd.engine.compile import compile_model
from beliefd.engine.warm_up import warm_up
from beliefd.formats.networks import bif
from beliefd.limits import Limits
from beliefd.queries.batches import answer_one
from beliefd.queries.context import QueryContext
from beliefd.queries.posterior import posterior
from benchmarks import agrum
from benchmarks.diagnosis_network import diagnosis_network
from benchmarks.harness import Row, in_child, timed
from benchmarks.workloads import workload

GROUP = "Estimates"
NETWORKS = ("pigs", "munin1", "barley", "link")
COMPETITION = ("Promedus_24", "Promedus_13", "Promedus_15", "Pedigree_11")
ENGINES = (
    "LoopyBeliefPropagation",
    "WeightedSampling",
    "ImportanceSampling",
    "GibbsSampling",
    "LoopyWeightedSampling",
    "LoopyImportanceSampling",
    "LoopyGibbsSampling",
)
STARVED = Limits(memory_bytes=256)
LONG_RUN_SECONDS = 20


def _compiled(data):
    return compile_model(read_model(data, {}, Limits()).model)


def _ask(compiled, request, limits):
    return answer_one(posterior(QueryContext(compiled, Budget(limits)), request))


def _numbers(by_name):
    return np.array([number for own in by_name.values() for number in own.values()])


def _by_agrum(path, evidence, names, engine_name, seconds):
    """Only the clock stops a sampler. Loopy belief propagation also stops once it has converged."""
    import pyagrum

    pyagrum.setNumberOfThreads(1)
    network = agrum.load(path)
    engine = getattr(pyagrum, engine_name)(network)
    if engine_name != "LoopyBeliefPropagation":
        engine.setEpsilon(1e-300)
        engine.setMinEpsilonRate(1e-300)
        engine.setMaxIter(10**12)
    engine.setMaxTime(seconds)
    try:
        found = agrum.posteriors(engine, network, {"evidence": evidence})
    except pyagrum.GumException:
        return None
    return np.concatenate([found[name] for name in names])


def _best_peer(path, evidence, truth, seconds):
    errors = {}
    for engine in ENGINES:
        found = in_child(_by_agrum, path, evidence, list(truth), engine, seconds, seconds=5 + 3 * seconds)
        if found is not None and np.isfinite(found).all():
            errors[engine] = np.abs(found - _numbers(truth)).mean()
    return min(errors.items(), key=lambda pair: pair[1], default=None)


def _against_truth(context, case, compiled, evidence, path):
    request = {"evidence": evidence}
    truth = _ask(compiled, request, Limits())["posteriors"]
    seconds, answer = timed(_ask, compiled, request | {"method": "auto", "seed": context.seed}, STARVED)
    assert answer["method"] == "sampling"
    gaps = np.abs(_numbers(answer["posteriors"]) - _numbers(truth))
    covered = np.mean(gaps <= 4 * _numbers(answer["standard_errors"]) + 1e-12)
    note = f"error {gaps.mean():.1e}; {covered:.1%} within four standard errors"
    if best := _best_peer(path, evidence, truth, seconds):
        engine, error = best
        note += (
            f"; pyAgrum's best, {engine}, {error:.1e}; ours is {gaps.mean() / error:.2g} of that (target 0.1)"
        )
    return Row(GROUP, case, seconds, note=note)


def _public(context, name):
    cases = workload(context, name)
    [request] = cases.requests(context.random(name, "estimates"), "leaves", "all", 1)
    return _against_truth(context, name, compile_model(cases.network), request["evidence"], cases.path)


def _competition(context, name):
    source, path = context.data / "files/uai/uai2014" / f"{name}.uai", context.scratch / f"{name}.bif"
    # Through BIF, since pyAgrum reads a UAI file's rows in an order of its own.
    path.write_bytes(bif.write(read_model(source.read_bytes(), {}, Limits()).model, Limits()))
    _, *pairs = source.with_suffix(".uai.evid").read_text().split()
    evidence = dict(zip(pairs[::2], pairs[1::2], strict=True))
    return _against_truth(context, name, _compiled(path.read_bytes()), evidence, path)


def _diagnosis(context):
    model = diagnosis_network(rng := context.random("diagnosis", "estimates"))
    compiled = _compiled(orjson.dumps(model.document()))
    for positives in (30, 50, 75, 100):
        request = model.request(rng, positives) | {"method": "sampling"}
        seconds, answer = timed(_ask, compiled, request | {"seed": context.seed}, Limits())
        long = _ask(compiled, request | {"seed": context.seed + 1, "seconds": LONG_RUN_SECONDS}, Limits())
        gap = np.abs(_numbers(answer["posteriors"]) - _numbers(long["posteriors"])).max()
        error = _numbers(answer["standard_errors"]).max()
        note = f"at most {gap:.4f} from a long run (target 0.02); standard errors up to {error:.4f}"
        yield Row(GROUP, f"diagnosis, {positives} positive findings", seconds, note=note)


def run(context):
    warm_up()
    for name in context.networks or (NETWORKS[:1] if context.quick else NETWORKS):
        yield _public(context, name)
    if not context.networks:
        for name in COMPETITION[:1] if context.quick else COMPETITION:
            yield _competition(context, name)
    if not (context.quick or context.networks):
        yield from _diagnosis(context)
