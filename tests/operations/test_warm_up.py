"""Numba compiles a kernel again for each new type of argument, which would cost some request a minute."""

import io
import json
import random

import polars as pl

from beliefd.resources import EXAMPLES
from tests.formats.samples import SAMPLES
from tests.support.samples import grid

NETWORK = {
    "kind": "network",
    "variables": [
        {"name": "A", "table": [0.1, 0.9]},
        {"name": "B", "parents": ["A"], "table": [[0.7, 0.3], [0.2, 0.8]]},
        {"name": "C", "noisy_or": {"leak": 0.01, "causes": {"A": 0.8, "B": 0.3}}},
        {"name": "D", "parents": ["C"], "table": [[0.6, 0.4], [0.1, 0.9]]},
        {"name": "E", "parents": ["B"], "outcomes": [False, True]},
        {"name": "F", "formula": "A or D"},
        {"name": "G", "noisy_max": {"absent": "false", "causes": {"A": {"true": {"true": 0.5}}}}},
    ],
}
# Products of these underflow, so that the engine falls back on logarithms.
EXTREME = {
    "kind": "network",
    "variables": [{"name": "A", "table": [0.5, 0.5]}]
    + [{"name": name, "parents": ["A"], "table": [[1e-200, 1], [3e-200, 1]]} for name in "BCD"],
}
JOINT = {"kind": "joint", "normalize": True, "variables": [{"name": name} for name in "ABCD"]}
JOINT_ROWS = [
    {"assignment": {name: bool(number >> bit & 1) for bit, name in enumerate("ABCD")}, "probability": number}
    for number in (1, 2, 6, 7, 9, 14, 15)
]
CASES = pl.DataFrame({"B": ["true", "false", "true"], "C": ["true", "true", None]})


def training_rows(count=400):
    """A column of every type. The towns are too many for codes of one byte."""
    rng = random.Random(0)
    switches = {name: [rng.choice(["true", "false"]) for _ in range(count)] for name in "ABCD"}
    return pl.DataFrame(
        switches
        | {
            "normal": [rng.gauss(0, 1) for _ in range(count)],
            "skewed": [rng.expovariate(1) ** 3 * (9 if a == "true" else 1) for a in switches["A"]],
            "town": [rng.choice([f"town{rng.randrange(200)}"] * 9 + [None]) for _ in range(count)],
            "note": [" ".join(f"word{rng.randrange(50)}" for _ in range(4)) for _ in range(count)],
        }
    )


def table_files(rows):
    for write in (rows.write_csv, rows.write_parquet, rows.write_ndjson, rows.write_excel):
        write(file := io.BytesIO())
        yield file.getvalue()


def ok(answer):
    assert answer.status_code in (200, 201), answer.text
    return answer


def ask_everything(api, name, *, can_intervene):
    url = f"/v1/models/{name}"
    conditions = [
        {},
        {"evidence": {"B": True, "C": True}},
        {"evidence": {"B": [True, False]}},
        {"likelihood": {"C": {"true": 0.8, "false": 0.1}}},
        {"given": "B or not C"},
        *[{"do": {"B": True}}] * can_intervene,
    ]
    conditions.append({field: value for each in conditions for field, value in each.items()})
    batched = [("posterior", {}), ("probability", {"event": "A and not D"}), ("classify", {"target": "A"})]
    queries = [
        *batched,
        *((query, {**body, "steps": True}) for query, body in batched),
        *((query, {**body, "cases": conditions[:2] * 20}) for query, body in batched),
        *((query, {**body, "cases": conditions[:5]}) for query, body in batched),
        ("joint", {"variables": ["A"], "conditioned_on": ["D"]}),
        ("most-probable", {}),
        ("most-probable", {"variables": ["A", "D"], "top": 3}),
        ("next-observation", {"target": "A", "candidates": ["D"]}),
        ("decide", {"actions": {"go": {"A": 1}, "stay": {"not D": 2}}}),
        ("value-of-information", {"actions": {"go": {"A": 1}, "stay": {"not D": 2}}}),
        ("explain", {"event": "A"}),
        ("sensitivity", {"event": "A"}),
        ("sample", {"count": 5}),
        ("sample?format=csv", {"count": 5}),
        ("graph.svg", {}),
    ]
    for query, body in queries:
        for each in conditions:
            ok(api.post(f"{url}/{query}", json=body | each))
    ok(api.post(f"{url}/independence", json={"x": ["A"], "y": ["D"], "conditioned_on": ["B"]}))
    for query in ("posterior", "probability?event=A", "classify?target=A&given=D"):
        ok(api.post(f"{url}/{query}", data=CASES.write_csv()))
    tensor = {"name": "B", "datatype": "BYTES", "shape": [2], "data": ["true", ""]}
    ok(api.post(f"/v2/models/{name}/infer", json={"inputs": [tensor], "outputs": [{"name": "A"}]}))


def upload(api):
    models = {
        "network": NETWORK,
        "extreme": EXTREME,
        "dense": JOINT | {"table": list(range(1, 17))},
        "sparse": JOINT | {"rows": JOINT_ROWS},
        "grid": grid(16),
    }
    for name, document in models.items():
        ok(api.put(f"/v1/models/{name}", json=document))
    for number, file in enumerate(table_files(training_rows())):
        ok(api.put(f"/v1/models/classifier{number}?target=A&categorical=town", data=file))
    for file in table_files(CASES):
        ok(api.post("/v1/models/network/posterior", data=file))
    for name, text in SAMPLES.items():
        ok(api.put(f"/v1/models/{name}", data=text.encode()))
    for path in EXAMPLES.glob("*.*"):
        ok(api.put(f"/v1/models/{path.stem}", data=path.read_bytes()))


def ask(api):
    for name in ("network", "extreme", "dense", "sparse", "classifier0"):
        ask_everything(api, name, can_intervene=name not in ("dense", "sparse"))
    for name in (*SAMPLES, *(path.stem for path in EXAMPLES.glob("*.*"))):
        ok(api.post(f"/v1/models/{name}/posterior", json={}))
    for name in ("network", "classifier0"):
        estimate = {"method": "sampling", "count": 5000, "seed": 1, "given": "B", "evidence": {"C": True}}
        ok(api.post(f"/v1/models/{name}/posterior", json=estimate))
        ok(api.post(f"/v1/models/{name}/probability", json={"event": "A", **estimate}))
    ok(api.put("/v1/models/tangled", json=grid(40)))
    for evidence in ({"g39_39": True}, {"g0_0": True}):
        estimate = {"method": "sampling", "count": 1000, "seed": 1, "evidence": evidence}
        ok(api.post("/v1/models/tangled/probability", json={"event": "g39_38 or g38_39", **estimate}))
    for conditions in (
        {},
        {"evidence": {"Test": "no"}},
        {"do": {"Oil": "wet"}},
        {"likelihood": {"Oil": {"dry": 1, "wet": 2, "soaking": 3}}},
    ):
        ok(api.post("/v1/models/wildcatter/decide", json=conditions | {"policies": True}))
        ok(api.post("/v1/models/wildcatter/value-of-information", json=conditions))
    # Long enough for matrices, and with a gap that takes a plan.
    observations = [{"Umbrella": True}] * 1000 + [{}, {"Umbrella": False}]
    for query in ("filter", "smooth", "most-probable-sequence"):
        ok(api.post(f"/v1/models/weather/{query}", json={"observations": observations}))
        ok(api.post(f"/v1/models/weather/{query}?sequence=id", data="id,Rain,Umbrella\na,,true\nb,true,\n"))
    state = ok(api.post("/v1/models/weather/filter", json={"observations": [{}]})).json["state"]
    ok(api.post("/v1/models/weather/filter", json={"state": state, "ahead": 2}))
    # Enough different rows that those beyond the target's part are only checked to be possible.
    separated = {"kind": "network", "variables": [{"name": f"v{n}", "table": [0, 1]} for n in range(200)]}
    ok(api.put("/v1/models/separated", json=separated))
    gaps = pl.DataFrame({f"v{n}": ["false"] * n + ["?"] + ["false"] * (199 - n) for n in range(200)})
    ok(api.post("/v1/models/separated/posterior?targets=v0", data=gaps.write_csv()))
    # Too large for the light path.
    for name in ("posterior", "sample"):
        ok(api.post(f"/v1/models/grid/{name}", json={"evidence": {"g15_15": True}}))
    clash = api.post("/v1/models/network/posterior", json={"evidence": {"B": True, "E": True}})
    assert clash.json["code"] == "impossible_evidence"
    evidence = {"normal": 0.5, "skewed": 2, "town": "town7", "note": "word1 word2"}
    ok(api.post("/v1/models/classifier0/classify", json={"evidence": evidence, "steps": True}))
    ok(api.post("/v1/models/classifier0/classify", data=training_rows().write_csv()))


def learn_and_export(api):
    rows = training_rows()
    ok(api.put("/v1/models/learned", data=ok(api.get("/v1/models/bif/export?format=json")).data))
    for data in ("A,B,C\nyes,low,on\nno,mid,off\n", "A,B,C\nyes,,on\nno,mid,\n", "A,C\nyes,on\nno,off\n"):
        ok(api.post("/v1/models/learned/fit", data=data))
    ok(api.post("/v1/models/network/fit?base=1", data=rows.select("B", "D").write_csv()))
    ok(api.get("/v1/models/learned/diff?against=learned@1"))
    wide = rows.with_columns(n=pl.lit(1.5), E=pl.col("A"), F=pl.col("B"))
    for options in (
        "ignore=note,town,n",
        "ignore=note&categorical=town&weight=n&score=bdeu",
        "ignore=note,n,E,F",
    ):
        ok(api.put(f"/v1/models/searched?kind=network&{options}", data=wide.write_csv()))
    ok(api.post("/v1/models/weather/fit?max_iterations=2", data="Umbrella\n" + "true\nfalse\n?\n" * 500))
    url = "/v1/models/classifier1"
    ok(api.post(f"{url}/rows", data=rows.head(50).write_csv()))
    for structure in ("tan", "auto"):
        ok(api.put(f"/v1/models/tree?target=A&categorical=town&structure={structure}", data=rows.write_csv()))
        ok(api.post("/v1/models/tree/evaluate", json={"folds": 2}))
    weighted = rows.with_columns(n=pl.lit(1.5)).write_csv()
    ok(api.put("/v1/models/weighted?target=A&categorical=town&weight=n", data=weighted))
    ok(api.post(f"{url}/rows", data=json.dumps({"rows": rows.tail(3).to_dicts()})))
    ok(api.post(f"{url}/evaluate", data=rows.write_csv()))
    ok(api.post(f"{url}/evaluate", json={"folds": 2}))
    ok(api.post("/v1/models/network/evaluate", data=rows.select("B", "D").write_csv()))
    ok(api.post(f"{url}/retrain?m=3&numeric=skewed"))
    for path in ("rows", "rows?format=csv", "counts", "export", "diff?against=classifier1@1"):
        ok(api.get(f"{url}/{path}"))
    arff = "@relation r\n@attribute x real\n@attribute c {a,b}\n@data\n1.5,a\n2.5,a\n3.5,b\n{0 5.5,1 b}\n"
    ok(api.put("/v1/models/arff", data=arff))
    for name in ("json", "bif", "xmlbif", "xdsl", "net", "uai"):
        ok(api.put("/v1/models/again", data=ok(api.get(f"/v1/models/network/export?format={name}")).data))
    table = ok(api.get("/v1/models/dense/export?format=csv")).data
    ok(api.put("/v1/models/table?kind=joint", data=table))


def test_no_request_compiles_a_kernel_after_the_warm_up(server, monkeypatch):
    # Numba then logs each kernel that it compiles, or that it loads because an earlier run compiled it.
    monkeypatch.setenv("NUMBA_DEBUG_CACHE", "1")
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    running = server()

    def kernels():
        return [line for line in running.log.splitlines() if line.startswith("[cache] data")]

    def check(*steps):
        ok(running.get("/readyz"))
        warmed = kernels()
        assert warmed
        for step in steps:
            step(running)
            assert kernels()[len(warmed) :] == [], step.__name__

    check(upload, ask, learn_and_export)
    # Now the models come from the store.
    running.stop()
    running.start()
    check(ask, learn_and_export)
