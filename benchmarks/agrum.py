"""pyAgrum as its expert would use it: loaded once, kept warm, in its fastest exact mode."""

import os
import re
import statistics

from benchmarks.harness import in_child, timed, warm

ENGINES = ("ShaferShenoyInference", "LazyPropagation")
THREADS = sorted({1, os.cpu_count()}, reverse=True)
# A mode this much slower than the best so far, over its first cases, is not going to win.
HOPELESS = 2
FIRST_CASES = 3
SECONDS_FOR_A_MODE = 30
TOLERANCE = 1e-6


def load(path):
    """Its reader rejects some states' names, such as `<5`, so those networks are built through its API."""
    import pyagrum

    try:
        return pyagrum.loadBN(str(path))
    except pyagrum.GumException:
        return _built(path.read_text())


def _built(text):
    import pyagrum

    network = pyagrum.BayesNet()
    for name, states in re.findall(r"variable (\S+) \{\s*type discrete \[ \d+ \] \{ (.*?) \};", text):
        network.add(pyagrum.LabelizedVariable(name, name, states.split(", ")))
    for child, parents, body in re.findall(
        r"probability \( (\S+)(?: \| (.*?))? \) \{(.*?)\}", text, re.DOTALL
    ):
        parents = parents.split(", ") if parents else []
        for parent in parents:
            network.addArc(parent, child)
        for labels, numbers in re.findall(r"(?:table|\((.*?)\)) (.*?);", body):
            row = dict(zip(parents, labels.split(", "), strict=False))
            network.cpt(child)[row or slice(None)] = [float(number) for number in numbers.split(", ")]
    return network


def posteriors(engine, network, request):
    """Names in and Python numbers out, as for beliefd."""
    engine.setEvidence(request["evidence"])
    if "targets" in request:
        engine.setTargets(set(request["targets"]))
    engine.makeInference()
    return {name: engine.posterior(name).tolist() for name in request.get("targets") or network.names()}


def in_a_loop(engine, network, job):
    """Changing the values of the same evidence lets pyAgrum keep its junction tree, even between requests."""
    target, cases = job
    if not engine.nbrEvidence():
        engine.setTargets({target})
    answers = []
    for evidence in cases:
        engine.updateEvidence(evidence)
        engine.makeInference()
        answers.append(engine.posterior(target).tolist())
    return answers


def against(time_ours, *arguments):
    """Our best seconds and our results, and then as `fastest`.

    The peer's time is the best of its modes, so ours has a pass just before each of those. On a machine whose
    speed varies, both then have the same chances.
    """
    passes = []
    theirs = fastest(*arguments, before_each=lambda: passes.append(time_ours()))
    return min(seconds for seconds, _ in passes), passes[0][1], *theirs


def fastest(path, cases, job=posteriors, engines=ENGINES, before_each=lambda: None):
    """The best mode's name, median seconds and results. The last two are None if no mode finished."""
    best = ("pyAgrum", None, None)
    for engine in engines:
        for threads in THREADS:
            before_each()
            found = in_child(
                _time_mode, path, cases, job, engine, threads, best[1], seconds=SECONDS_FOR_A_MODE
            )
            if found is None:
                break  # fewer threads will not make it finish
            if found and (best[1] is None or statistics.median(found[0]) < statistics.median(best[1])):
                best = (f"pyAgrum {engine.removesuffix('Inference').removesuffix('Propagation')}", *found)
    name, seconds, results = best
    return name, seconds and statistics.median(seconds), results


def _time_mode(path, cases, job, engine_name, threads, best_seconds):
    import pyagrum

    pyagrum.setNumberOfThreads(threads)
    network = load(path)
    engine = getattr(pyagrum, engine_name)(network)
    warm(job, engine, network, cases[0])
    seconds, results = [], []
    for case in cases:
        took, result = timed(job, engine, network, case)
        seconds.append(took)
        results.append(result)
        if (
            best_seconds
            and len(seconds) == FIRST_CASES
            and all(ours > HOPELESS * best for ours, best in zip(seconds, best_seconds, strict=False))
        ):
            return ()
    return seconds, results


def check_close(ours, theirs, tolerance=TOLERANCE):
    gap = max((abs(one - other) for one, other in zip(ours, theirs, strict=True)), default=0)
    assert gap < tolerance, f"An answer differs from pyAgrum's by {gap}"


def check_posteriors(answers, expected):
    """`expected` is None where pyAgrum did not finish."""
    for answer, theirs in zip(answers, expected, strict=True) if expected else ():
        assert answer["posteriors"].keys() == theirs.keys()
        for name, shares in answer["posteriors"].items():
            check_close(shares.values(), theirs[name])
