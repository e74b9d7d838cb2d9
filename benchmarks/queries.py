"""The probability calculus over HTTP, small and large, beside the peers' bare library calls."""

from functools import partial

import orjson

from benchmarks import best_worlds, long_answers, pgm
from benchmarks.comparison import Comparison, compared, requests_for
from benchmarks.harness import Row, median_of
from benchmarks.workloads import workload

LAZY = ("LazyPropagation",)
SIDES = ("x", "y", "conditioned_on")


def _joint_table(engine, evidence, names):
    engine.eraseAllJointTargets()
    engine.setEvidence(evidence)
    engine.eraseAllMarginalTargets()
    engine.addJointTarget(set(names))
    engine.makeInference()
    return engine.jointPosterior(set(names))


def _joint(engine, _network, request):
    table = _joint_table(engine, request["evidence"], request["variables"])
    return table.reorganize(request["variables"][::-1]).toarray().ravel().tolist()


def _best_of_some(engine, _network, request):
    return [_joint_table(engine, request["evidence"], request["variables"]).max()]


def _conjunction(engine, _network, request):
    table = _joint_table(engine, request["evidence"], request["event"])
    return [table[request["event"]]]


def _classify(engine, _network, request):
    engine.setEvidence(request["evidence"])
    engine.setTargets({request["target"]})
    return engine.posterior(request["target"]).tolist()


def _intervention(engine, network, request):
    import pyagrum

    cut = pyagrum.BayesNet(network)
    for name in request["do"]:
        for parent in network.parents(name):
            cut.eraseArc(parent, cut.idFromName(name))
        cut.cpt(name).fillWith(1).normalize()
    return _classify(type(engine)(cut), cut, {"evidence": request["do"], "target": request["targets"][0]})


def _independence(_engine, network, request):
    return [network.isIndependent(request["x"], request["y"], request["conditioned_on"])]


def _pgmpy_joint(model):
    query = pgm.eliminating(model)

    def ask(request):
        table = query(request["variables"], request["evidence"])
        return table.values.transpose(list(map(table.variables.index, request["variables"]))).ravel().tolist()

    return ask


def _pgmpy_best_of_some(model):
    """Quicker than its `map_query`, and has the probability too."""
    query = pgm.eliminating(model)
    return lambda request: [query(request["variables"], request["evidence"]).values.max()]


def _pgmpy_conjunction(model):
    query = pgm.eliminating(model)
    return lambda request: [query(list(request["event"]), request["evidence"]).get_value(**request["event"])]


def _pgmpy_classify(model):
    query = pgm.eliminating(model)
    return lambda request: query([request["target"]], request["evidence"]).values.tolist()


def _pgmpy_intervention(model):
    """Its `CausalInference` refuses a target upstream of the intervention, so this cuts the arcs."""
    return lambda request: pgm.eliminating(model.do(list(request["do"])))(
        request["targets"], request["do"]
    ).values.tolist()


def _pgmpy_independence(model):
    return lambda request: [not model.is_dconnected(*request["x"], *request["y"], request["conditioned_on"])]


def _row_probabilities(answer):
    """In process, the rows come already written as JSON."""
    return [each["probability"] for each in orjson.loads(orjson.dumps(answer["rows"]))]


def _comparisons(context, cases):
    asking = partial(requests_for, context, cases)

    def without_evidence(requests):
        return [{field: value for field, value in each.items() if field != "evidence"} for each in requests]

    yield Comparison(
        "probability",
        asking("probability", lambda free: {"event": free}),
        lambda answer: [answer["probability"]],
        _conjunction,
        _pgmpy_conjunction,
    )
    yield Comparison(
        "joint",
        asking("joint", lambda free: {"variables": [*free]}),
        _row_probabilities,
        _joint,
        _pgmpy_joint,
    )
    yield Comparison(
        "classify",
        asking("classify", lambda free: {"target": next(iter(free))}),
        lambda answer: answer["probabilities"].values(),
        _classify,
        _pgmpy_classify,
    )
    yield Comparison(
        "most-probable",
        asking("most-probable", lambda free: {"variables": [*free]}),
        lambda answer: [answer["explanations"][0]["probability"]],
        _best_of_some,
        _pgmpy_best_of_some,
        label="of three, ",
    )
    yield Comparison(
        "posterior",
        without_evidence(
            asking("posterior", lambda free: {"do": dict([free.popitem()]), "targets": [free.popitem()[0]]})
        ),
        lambda answer: next(iter(answer["posteriors"].values())).values(),
        _intervention,
        _pgmpy_intervention,
        label="under do, ",
    )
    yield Comparison(
        "independence",
        without_evidence(
            asking(
                "independence", lambda free: {side: [name] for side, name in zip(SIDES, free, strict=True)}
            )
        ),
        lambda answer: [answer["independent"]],
        _independence,
        _pgmpy_independence,
        engines=LAZY,
    )
    if cases.is_small:
        # Thousands of rows. Ours name their states, where the peers' are bare numbers.
        requests = asking("wide joint", lambda free: {"variables": [*free]}, free_count=8)
        yield Comparison("joint", requests, _row_probabilities, _joint, _pgmpy_joint, label="of eight, ")


def _without_a_peer(context):
    server, names = context.server, [f"V{number}" for number in range(200)]
    variables = [{"name": name, "table": [0.01, 0.99]} for name in names]
    gate = {"name": "Effect", "noisy_or": {"leak": 0.1, "causes": dict.fromkeys(names[:100], 0.5)}}
    document = {"kind": "network", "variables": [*variables, gate]}
    server.put("wide", document)
    for case, query, request, key, expected in (
        ("disjunction of 200", "probability", {"event": " or ".join(names)}, "probability", 1 - 0.99**200),
        (
            "given a disjunction of 200",
            "posterior",
            {"given": " or ".join(names)},
            "evidence_probability",
            1 - 0.99**200,
        ),
        (
            "noisy-OR of 100 causes",
            "posterior",
            {"evidence": {"Effect": True}},
            "evidence_probability",
            1 - 0.9 * 0.995**100,
        ),
    ):
        seconds, answer = median_of(partial(server.ask, "wide", query, request))
        assert abs(answer[key] - expected) < 1e-12
        yield Row("Other queries, over HTTP", f"{query}, {case}", seconds)


def run(context):
    for name in ("alarm",) if context.quick else ("alarm", "munin"):
        cases = workload(context, name)
        yield from compared(context, cases, list(_comparisons(context, cases)))
    yield from best_worlds.run(context)
    yield from _without_a_peer(context)
    yield from long_answers.run(context)
