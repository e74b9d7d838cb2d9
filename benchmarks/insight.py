"""What to observe next, explanations, sensitivity, samples, learning and diff, over HTTP."""

import statistics
from functools import partial

import numpy as np
import orjson

from benchmarks import agrum, pgm
from benchmarks.comparison import Comparison, compared, faster_peer, requests_for
from benchmarks.harness import Row, in_child, median_of, median_over, timed
from benchmarks.workloads import as_csv, workload

GROUP = "Insight"
EM_ITERATIONS = 3


def _information(engine, network, request):
    """The same method as ours: one propagation for each state of the target."""
    target, evidence = request["target"], request["evidence"]
    candidates = [name for name in network.names() if name != target and name not in evidence]
    engine.setEvidence(evidence)
    beliefs, by_state = engine.posterior(target).toarray().copy(), []
    for state in np.flatnonzero(beliefs).tolist():
        engine.updateEvidence({target: state})
        engine.makeInference()
        by_state.append([engine.posterior(name).tolist() for name in candidates])
    weights, bits = beliefs[beliefs > 0, None], []
    for shares in map(np.array, zip(*by_state, strict=True)):
        joint = weights * shares
        bits.append(
            (joint * np.log2(np.divide(shares, joint.sum(0), np.ones_like(joint), where=joint > 0))).sum()
        )
    return sorted(bits, reverse=True)


def _without_each(engine, _network, request):
    ((name, state),) = request["event"].items()
    engine.setEvidence(request["evidence"])
    engine.setTargets({name})
    found = []
    for finding, value in request["evidence"].items():
        engine.eraseEvidence(finding)
        found.append(engine.posterior(name)[{name: state}])
        engine.addEvidence(finding, value)
    return sorted(found)


def _draw(_engine, network, job):
    import pyagrum

    count, path = job
    generator = pyagrum.BNDatabaseGenerator(network)
    generator.drawSamples(count)
    generator.toCSV(path)


def _pgmpy_draw(model):
    from pgmpy.sampling import BayesianModelSampling

    draw = partial(BayesianModelSampling(model).forward_sample, show_progress=False, n_jobs=1)
    return lambda job: draw(job[0]).to_csv(job[1], index=False)


def _pgmpy_count(model):
    import pandas
    from pgmpy.parameter_estimator import DiscreteBayesianEstimator

    def ask(rows_path):
        rows = pandas.read_csv(rows_path, dtype=str, keep_default_na=False)
        estimator = DiscreteBayesianEstimator(model.states, prior_type="BDeu", equivalent_sample_size=1)
        estimator.fit(model, rows)

    return ask


def _by_pgmpy(cases, job, request):
    """Its seconds by its name. It takes too long over the larger networks to be the faster peer there."""
    if not cases.is_small:
        return {}
    (found,) = pgm.time_jobs(cases, [(job, [request] * 3)])
    return {"pgmpy": found and statistics.median(found[0])}


def _learn(path, rows_path, iterations):
    import pyagrum

    network = agrum.load(path)

    def learn():
        learner = pyagrum.BNLearner(str(rows_path), network, ["?"])
        learner.useBDeuPrior(1.0)
        if iterations:
            learner.useEMWithDiffCriterion(1e-300, 0.0)
            learner.EMsetMaxIter(iterations)
        learned = learner.learnParameters(network, False)
        return {name: learned.cpt(name).tolist() for name in network.names() if not network.parents(name)}

    return timed(learn)


def _queries(context, name):
    cases = workload(context, name)
    target = {"hepar2": "Cirrhosis", "pathfinder": "Fault"}.get(name, cases.names[0])
    requests = requests_for(context, cases, "next", lambda _: {"target": target})
    for request in requests:
        request["evidence"].pop(target, None)
    rankings = Comparison(
        "next-observation",
        requests,
        lambda answer: [each["information"] for each in answer["ranking"]],
        _information,
        target=5,
    )
    explanations = Comparison(
        "explain",
        requests_for(context, cases, "explain", lambda free: {"event": dict([free.popitem()])}),
        lambda answer: sorted(each["probability_without"] for each in answer["findings"]),
        _without_each,
    )
    return compared(context, cases, [rankings, explanations])


def _sensitivity(context, name):
    cases, server = workload(context, name), context.server
    server.put(name, cases.path.read_bytes())
    requests = requests_for(context, cases, "sensitivity", lambda free: {"event": dict([free.popitem()])})
    with server.watching_memory() as watch:
        ours, _ = median_over(requests, partial(server.ask, name, "sensitivity"))
    marginals, _ = median_over(
        [{"evidence": each["evidence"]} for each in requests], partial(server.ask, name, "posterior")
    )
    return Row("Sensitivity", name, ours, "5 of our all-marginal queries", 5 * marginals, 1, watch.peak_bytes)


def _samples(context, name, count):
    cases, server = workload(context, name), context.server
    server.put(name, cases.path.read_bytes())
    body = orjson.dumps({"count": count, "seed": context.seed, "format": "csv"})
    with server.watching_memory() as watch:
        ours, answer = median_of(partial(server.request, "POST", f"/v1/models/{name}/sample", body), 3)
    first = cases.network.variables[0]
    share = statistics.fmean(
        line.startswith(first.states[0].encode() + b",") for line in answer.splitlines()[1:]
    )
    assert (
        abs(share - server.ask(name, "posterior", {})["posteriors"][first.name][first.states[0]])
        < 2.5 / count**0.5
    )
    job = (count, str(context.scratch / "drawn.csv"))
    _, by_agrum, _ = agrum.fastest(cases.path, [job], _draw, agrum.ENGINES[:1])
    peer, theirs, note = faster_peer({"pyAgrum": by_agrum} | _by_pgmpy(cases, _pgmpy_draw, job))
    return Row(GROUP, f"sample {count:,} as CSV, {name}", ours, peer, theirs, 5, watch.peak_bytes, note)


def _samples_given_evidence(context, name, count):
    """The peers draw these only by rejection or approximately."""
    cases, server = workload(context, name), context.server
    request = requests_for(context, cases, "sample", lambda _: {"count": count, "seed": context.seed})[0]
    server.put(name, cases.path.read_bytes())
    with server.watching_memory() as watch:
        ours, answer = median_of(
            partial(server.request, "POST", f"/v1/models/{name}/sample", orjson.dumps(request)), 3
        )
    samples = orjson.loads(answer)["samples"]
    assert len(samples) == count
    assert all(each.items() >= request["evidence"].items() for each in samples)
    return Row(GROUP, f"sample {count:,} as JSON given evidence, {name}", ours, peak_bytes=watch.peak_bytes)


def _fit(context, name, count, blanked):
    cases, server, rng = workload(context, name), context.server, context.random(name, "fit")
    rows = [
        {key: "?" if rng.random() < blanked else state for key, state in world.items()}
        for world in cases.worlds(rng, count)
    ]
    path, iterations = context.scratch / "rows.csv", EM_ITERATIONS if blanked else 0
    path.write_bytes(as_csv(rows))
    base = server.put(name, cases.path.read_bytes())["version"]
    url = f"/v1/models/{name}/fit?base={base}&tolerance=0&max_iterations={EM_ITERATIONS}"
    with server.watching_memory() as watch:
        ours, _ = median_of(partial(server.request, "POST", url, path.read_bytes()), 3)
    by_agrum, roots = in_child(_learn, cases.path, path, iterations, seconds=240) or (None, {})
    for root, shares in server.ask(name, "posterior", {"targets": list(roots)})["posteriors"].items():
        # The two count their iterations from different points, so EM's tables are only close.
        agrum.check_close(shares.values(), roots[root], 0.01 if blanked else agrum.TOLERANCE)
    method = f"{EM_ITERATIONS} iterations of EM" if blanked else "counting"
    peer, theirs, note = faster_peer(
        {"pyAgrum": by_agrum} | ({} if blanked else _by_pgmpy(cases, _pgmpy_count, path))
    )
    case, target = f"fit {count:,} rows by {method}, {name}", 5 if blanked else 2
    return Row(GROUP, case, ours, peer, theirs, target, watch.peak_bytes, note)


def _add_rows(context, name, count):
    cases, server, rng = workload(context, name), context.server, context.random(name, "rows")
    server.put(name, cases.path.read_bytes())
    server.request("POST", f"/v1/models/{name}/fit", as_csv(cases.worlds(rng, count)))
    add = partial(server.request, "POST", f"/v1/models/{name}/rows", as_csv(cases.worlds(rng, 10)))
    with server.watching_memory() as watch:
        ours, answer = median_of(add, 3)
    assert orjson.loads(answer)["rows"] > count
    return Row(GROUP, f"add 10 rows to {count:,}, {name}", ours, peak_bytes=watch.peak_bytes)


def _diff(context, name):
    cases, server = workload(context, name), context.server
    server.put(name, cases.path.read_bytes())
    server.request("POST", f"/v1/models/{name}/fit", as_csv(cases.worlds(context.random(name, "diff"), 50)))
    with server.watching_memory() as watch:
        ours, answer = median_of(partial(server.request, "GET", f"/v1/models/{name}/diff"), 3)
    assert orjson.loads(answer)["entries_changed"]
    return Row(GROUP, f"diff, {name}", ours, peak_bytes=watch.peak_bytes)


def run(context):
    quick = context.quick
    for name in ("alarm",) if quick else ("hepar2", "pathfinder"):
        yield from _queries(context, name)
    for name in ("alarm",) if quick else ("alarm", "hepar2", "pathfinder", "pigs", "munin"):
        yield _sensitivity(context, name)
    for name, count in (
        (("alarm", 1000),) if quick else (("alarm", 1000), ("alarm", 100_000), ("munin", 5000))
    ):
        yield _samples(context, name, count)
    for name, count in (("alarm", 10),) if quick else (("alarm", 10), ("pigs", 2000)):
        yield _samples_given_evidence(context, name, count)
    for count, blanked in (
        ((300, 0), (300, 0.2)) if quick else ((1000, 0), (100_000, 0), (100, 0.2), (2000, 0.2))
    ):
        yield _fit(context, "alarm", count, blanked)
    for count in (300,) if quick else (1000, 100_000):
        yield _add_rows(context, "alarm", count)
    for name in ("alarm",) if quick else ("alarm", "pigs"):
        yield _diff(context, name)
