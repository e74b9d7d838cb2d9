"""`structure=tan` and `auto`."""

import csv
import io
import json
import math
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest

from beliefd.api.uploads import read_model
from beliefd.limits import Limits
from beliefd.store.codecs import decode, encode

both = pytest.mark.parametrize("structure", ["tan", "auto"])
WORDS = ["win", "cash", "now", "meet", "lunch", "notes", "today", "please"]


def as_rows(columns):
    lists = [np.asarray(column).tolist() for column in columns.values()]
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*lists, strict=True)]


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def labels(seed, count=400):
    """Each attribute follows the class, or an earlier attribute, or neither."""
    rng = np.random.default_rng(seed)
    columns = [rng.integers(3, size=count)]
    for size in (2, 3, 2, 4, 3):
        source = np.where(rng.random(count) < 0.6, columns[rng.integers(len(columns))], columns[0])
        columns.append(np.where(rng.random(count) < 0.7, source % size, rng.integers(size, size=count)))
    names = ["class", *"abcde"]
    return as_rows({name: np.array(list("pqrs"))[each] for name, each in zip(names, columns, strict=True)})


def mixed(seed, count=300):
    """Every type of column, with gaps."""
    rng = np.random.default_rng(seed)
    classes, shared = rng.integers(2, size=count), rng.normal(size=count)
    colour = np.where(rng.random(count) < 0.6, classes, rng.integers(3, size=count))
    rows = as_rows(
        {
            "x": (shared + classes).round(2),
            "y": np.exp(shared + 0.4 * rng.normal(size=count)).round(2),
            "class": np.array(["no", "yes"])[classes],
            "colour": np.array(["red", "green", "blue"])[colour],
            "level": np.where(rng.random(count) < 0.8, colour, 3).astype(str),
            "note": [" ".join(rng.choice(WORDS[c : 7 + c], 5)) for c in classes],
        }
    )
    for row in rows:
        row |= {name: None for name in ("x", "y", "colour", "note") if rng.random() < 0.05}
        row["level"] = "NA" if rng.random() < 0.05 else row["level"]
    return rows


def arcs(api):
    return {each["name"]: each["parents"][1] for each in api.get("")["variables"] if each["parents"][1:]}


def log_loss(api, rows):
    return api.evaluate({"rows": rows})["log_loss"]


def information(rows, first, second):
    """Given the class, over the rows that have both."""
    tables, counts = [(first, second), (), (first,), (second,)], [Counter() for _ in range(4)]
    for row, (names, own) in product(rows, zip(tables, counts, strict=True)):
        if row[first] and row[second]:
            own[tuple(row[name] for name in ("class", *names))] += row.get("n", 1)
    sums = [sum(count * math.log(count) for count in each.values()) for each in counts]
    return sums[0] + sums[1] - sums[2] - sums[3]


@pytest.mark.parametrize("seed", range(4))
def test_tan_is_the_best_of_all_trees(api, seed):
    rows, rng = labels(seed), np.random.default_rng(seed)
    for row in rows if seed % 2 else ():
        row |= {name: None for name in "abcde" if rng.random() < 0.3} | {"n": rng.uniform(0.1, 3)}
    api.train(rows, structure="tan", weight="n" if seed % 2 else None)
    weights = {pair: information(rows, *pair) for pair in combinations("abcde", 2)}

    def spans(edges):
        reached = {"a"}
        for edge in edges * 4:
            reached |= set(edge) if reached & set(edge) else set()
        return len(reached) == 5

    best = max(filter(spans, combinations(weights, 4)), key=lambda edges: sum(map(weights.get, edges)))
    assert {tuple(sorted(arc)) for arc in arcs(api).items()} == set(best)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_tan_has_the_arcs_of_pgmpy(api):
    pandas, estimators = pytest.importorskip("pandas"), pytest.importorskip("pgmpy.estimators")
    for seed in range(3):
        api.train(rows := labels(seed), structure="tan")
        search = estimators.TreeSearch(pandas.DataFrame(rows), root_node="a", n_jobs=1)
        edges = search.estimate("tan", class_node="class", show_progress=False).edges()
        assert arcs(api) == {child: parent for parent, child in edges if parent != "class"}


@pytest.mark.parametrize("m", [0, 3])
def test_tan_multiplies_m_estimates(api, m):
    api.train(rows := labels(0), structure="tan", m=m)
    parents, case = arcs(api), rows[0]

    def estimate(name, given, prior):
        alike = [row[name] for row in rows if given.items() <= row.items()]
        return (alike.count(case[name]) + m * prior) / (len(alike) + m)

    scores = {label: count / len(rows) for label, count in Counter(row["class"] for row in rows).items()}
    steps = api.call("POST", "/classify", {"evidence": case, "steps": True})["steps"]
    for label, name in product(scores, "abcde"):
        given = {parents[name]: case[parents[name]]} if name in parents else {}
        prior = 1 / len({row[name] for row in rows})
        likelihood = estimate(
            name, given | {"class": label}, estimate(name, given, prior) if given else prior
        )
        scores[label] *= likelihood
        assert not m or steps[label]["likelihoods"][name] == pytest.approx(likelihood)
    assert api.classify(**case) == pytest.approx({c: s / sum(scores.values()) for c, s in scores.items()})


def test_auto_has_the_tables_that_the_manual_gives(api):
    tree = {name: {"weights": [0, 0]} for name in "abcde"}
    tree["a"] = {"parent": "e", "weights": [0.7, 0.4], "shifts": {"q": {"p": 0.3, "unseen": 1}}}
    api.train(rows := labels(0), structure="auto", tree=tree)

    def count(given):
        return sum(given.items() <= row.items() for row in rows)

    def ratio(state, given, prior):
        expected = count(given | {"a": state}) / count(given) * count(given | {"class": "q"})
        return (count(given | {"a": state, "class": "q"}) + prior) / (expected + prior)

    odds = {
        state: (count({"e": "r", "a": state}) + 2 * (count({"a": state}) + 0.5) / (len(rows) + 1))
        * ratio(state, {}, 0.5) ** 0.7
        * ratio(state, {"e": "r"}, 1.5) ** 0.4
        * math.exp(0.3 * (state == "p"))
        for state in "pq"
    }
    found = api.call("POST", "/posterior", {"evidence": {"class": "q", "e": "r"}})["posteriors"]["a"]
    assert found["p"] == pytest.approx(odds["p"] / sum(odds.values()))
    assert api.get("/export")["tree"]["a"]["shifts"] == {"q": {"p": 0.3}}


@both
def test_every_query_reads_one_joint_distribution(api, structure):
    api.put(as_csv(rows := mixed(0)), target="class", structure=structure)
    assert arcs(api).keys() >= {"y", "level"} or arcs(api).keys() >= {"y", "colour"}
    assert api.classify()["yes"] == pytest.approx(np.mean([row["class"] == "yes" for row in rows]))
    known = {"y": 1.5, "level": 1, "note": "win cash today"}
    posteriors = api.call("POST", "/posterior", {"evidence": known})["posteriors"]
    assert api.classify(**known) == pytest.approx(posteriors["class"])
    for hidden in ("x", "colour"):
        answers = api.classify_all([known | {hidden: state} for state in posteriors[hidden]])
        summed = np.dot(list(posteriors[hidden].values()), [each["yes"] for each in answers])
        assert summed == pytest.approx(posteriors["class"]["yes"])
    steps = api.call("POST", "/classify", {"evidence": known, "steps": True})["steps"]["yes"]
    assert steps["likelihoods"].keys() == known.keys()
    assert steps["prior"] * math.prod(steps["likelihoods"].values()) == pytest.approx(steps["score"])


@both
def test_files_tensors_and_single_cases_agree(api, structure):
    api.put(as_csv(mixed(0)), target="class", structure=structure)
    cases = [{name: row[name] for name in ("x", "y", "colour")} for row in mixed(1, 40)]
    cases += [{"x": 1e300, "y": -5, "colour": "mauve"}, {"x": api.get("")["variables"][0]["bins"][0]}]
    expected = [api.classify(**case)["yes"] for case in cases]
    assert expected[-2] == api.classify(x=99, y=0)["yes"]
    answer = csv.DictReader(io.StringIO(api.call("POST", "/classify", as_csv(cases))))
    assert [float(row["class=yes"]) for row in answer] == pytest.approx(expected)
    assert {"name": "x", "datatype": "FP64", "shape": [-1]} in api.client.get("/v2/models/m").json["inputs"]
    tensor = {"name": "x", "datatype": "FP64", "shape": [1], "data": [cases[-1]["x"]]}
    [output] = api.client.post("/v2/models/m/infer", json={"inputs": [tensor]}).json["outputs"]
    assert output["data"][api.states("class").index("yes")] == pytest.approx(expected[-1])
    assert "'tall'" in api.call("POST", "/classify", {"evidence": {"x": "tall"}}, 422)["detail"]


@both
@pytest.mark.parametrize("weight", [None, 2, 0.7])
def test_appends_keep_the_tree_and_export_with_their_digest(api, structure, weight):
    rows = [row | {"n": weight or 1} for row in mixed(0)]
    settings = {"weight": "n"} if weight else {"ignore": "n"}
    api.put(as_csv(rows[:200]), target="class", text="note", structure=structure, **settings)
    first, before = json.loads(api.client.get("/v1/models/m/export").text), api.classify(colour="red", x=0)
    rows[250] |= {"class": "maybe", "colour": "mauve", "level": "7", "note": "new words here", "x": 3.5}
    api.append(rows[200:260])
    digest = api.append(rows[260:])["digest"]
    document = api.get("/export")
    assert document["tree"] == first["tree"]
    assert api.classify(colour="red", x=0)["yes"] != before["yes"]
    assert api.classify(colour="mauve")["maybe"] > api.classify()["maybe"]
    for whole in (document, first | {"rows": rows}):
        assert api.put(whole, 200)["digest"] == digest
    counts = api.get("/counts")["attributes"]
    child, parent = ("level", "colour") if counts["level"].get("parent") == "colour" else ("colour", "level")
    for label, by_parent in counts[child]["pair_counts"].items():
        pairs = Counter((row[parent], row[child]) for row in rows if row["class"] == label)
        for given, by_state in by_parent.items():
            assert by_state == pytest.approx({each: pairs[given, each] * (weight or 1) for each in by_state})


@both
def test_a_stored_version_answers_alike_when_it_is_read_back(structure):
    model = read_model(
        as_csv(mixed(0)).encode(), {"target": ["class"], "structure": [structure]}, Limits()
    ).model
    content, digest = encode(model)
    again = decode(model.kind, content)
    assert encode(again)[1] == digest
    for node, other in zip(model.network.nodes, again.network.nodes, strict=True):
        assert np.array_equal(node.distribution.rows, other.distribution.rows)


def test_retrain_changes_the_structure_and_back(api):
    data = as_csv(mixed(0))
    digests = {each: api.put(data, target="class", structure=each)["digest"] for each in ("auto", "tan")}
    exported, naive = api.get("/export"), api.put(data, target="class")
    assert naive["structure"] == "naive"
    for structure in ("auto", "tan"):
        assert api.retrain(structure=structure)["digest"] == digests[structure]
    assert api.retrain(200)["digest"] == digests["tan"]
    changes = api.get("/diff", against=3)
    assert {(arc["to"], arc["from"]) for arc in changes["arcs"]["added"]} >= set(arcs(api).items())
    assert api.retrain(structure=None)["digest"] == naive["digest"]
    assert api.put(exported, structure="auto")["digest"] == digests["auto"]
    assert api.put(exported, structure="naive")["digest"] == naive["digest"]
    api.retrain(structure="auto", drop={"x": mixed(0)[0]["x"], "colour": ["red", "green", "blue"]})
    assert api.get("/counts")["rows"] < 300
    assert "<svg" in api.get("/graph.svg")


@both
def test_whole_weights_are_repeated_rows(api, structure):
    rows = labels(1, 150)
    api.train([row for number, row in enumerate(rows) for _ in range(number % 3)], structure=structure)
    expected = api.classify_all(rows[:20])
    api.train([row | {"n": number % 3} for number, row in enumerate(rows)], structure=structure, weight="n")
    assert api.classify_all(rows[:20]) == [pytest.approx(each, abs=1e-3) for each in expected]


@both
def test_a_class_prior_reweights_by_bayes_rule(api, structure):
    api.put(as_csv(mixed(0)), target="class", structure=structure)
    before, after = api.classify(), api.classify(x=1, colour="red")
    api.retrain(class_prior={"yes": 0.1})
    odds = after["yes"] / after["no"] * before["no"] / before["yes"] / 9
    assert api.classify(x=1, colour="red")["yes"] == pytest.approx(odds / (1 + odds))


@both
def test_a_tree_learns_what_no_attribute_says_alone(api, structure):
    first, second, noise = np.random.default_rng(0).random((3, 400)) < 0.5
    api.train(
        as_rows({"noise": noise, "a": first, "b": second, "class": first ^ second}), structure=structure
    )
    assert api.evaluate({"folds": 4})["accuracy"] == 1


@both
def test_folds_choose_without_their_own_rows(api, structure):
    rng = np.random.default_rng(0)
    columns = {f"x{number}": rng.normal(size=80).round(2) for number in range(30)}
    api.train(rows := as_rows(columns | {"class": rng.integers(2, size=80)}), structure=structure)
    assert log_loss(api, rows) < 0.65 < api.evaluate({"folds": 4})["log_loss"]


def test_auto_is_near_the_truth_where_columns_repeat_each_other(api):
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=2600)
    signal = rng.normal(size=2600) + 1.5 * classes
    copies = {f"x{number}": (signal + 0.2 * rng.normal(size=2600)).round(2) for number in range(6)}
    rows = as_rows(copies | {"class": classes})
    best = np.logaddexp(0, (1 - 2 * classes) * 1.5 * (signal - 0.75))[600:].mean()
    halves = [row | dict.fromkeys(rng.choice(list(copies), 3, replace=False).tolist()) for row in rows[600:]]
    api.train(rows[:600])
    naive = log_loss(api, halves)
    api.retrain(structure="auto")
    assert log_loss(api, rows[600:]) < 1.05 * best
    assert log_loss(api, halves) < min(naive, 1.1 * best)


@pytest.mark.parametrize("class_count", [8, 9, 17])
def test_auto_is_near_the_truth_however_many_the_classes(api, class_count):
    rng = np.random.default_rng(0)
    classes = rng.integers(class_count, size=4000)
    signal = rng.normal(size=4000) + classes / 2
    copies = {f"x{number}": (signal + 0.1 * rng.normal(size=4000)).round(2) for number in range(4)}
    rows = as_rows(copies | {"class": classes})
    logs = -np.square(signal[:, None] - np.arange(class_count) / 2) / 2
    best = (np.logaddexp.reduce(logs, axis=1) - logs[np.arange(4000), classes])[3000:].mean()
    api.train(rows[:3000], structure="auto")
    assert log_loss(api, rows[3000:]) < 1.03 * best


def test_auto_does_not_depend_on_the_order_of_columns(api):
    rows = mixed(0)
    api.put(as_csv(rows), target="class", structure="auto")
    expected = api.classify_all(rows[:20])
    api.put(as_csv([dict(reversed(row.items())) for row in rows]), target="class", structure="auto")
    assert api.classify_all(rows[:20]) == [pytest.approx(each, abs=1e-3) for each in expected]


def test_auto_discounts_a_text_that_repeats_itself(api):
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=900)
    topics = np.where(rng.random(900) < 0.75, classes, 1 - classes)
    words = [
        [f"{topic}w{rng.integers(40)}" for _ in range(8)] + [f"own{at}"] * 3
        for at, topic in enumerate(topics)
    ]
    rows = as_rows({"note": list(map(" ".join, words)), "class": classes})
    api.train(rows[:500])
    assert log_loss(api, rows[500:]) > 1
    api.retrain(structure="auto")
    assert log_loss(api, rows[500:]) < 0.62  # a quarter of the topics mislead, which costs 0.56
    assert api.get("/diff", against=1)["tables"] == ["note"]


@both
@pytest.mark.parametrize(
    "table",
    [
        "class\na\nb\n",
        "x,class\n1.5,a\n",
        "x,y,z,class\n,1.5,k,a\n,1.5,k,b\n,1.5,k,b\n",
        "x,y,class\n1.5,,a\n2.5,,b\n,u,a\n,v,b\n",
        "x,y,class\n-1e150,1e-300,a\n1e150,2e-300,b\n0.5,3e-300,a\n7.5,0,b\n",
    ],
)
def test_degenerate_tables_train_and_grow(api, structure, table):
    columns = table.partition("\n")[0].split(",")
    api.put(table, target="class", structure=structure)
    case = dict.fromkeys(columns[:-1], 2)
    assert sum(api.classify(**case).values()) == pytest.approx(1)
    digest = api.append([case | {"class": "c"}], swapped="keep")["digest"]
    assert sum(api.classify(**case).values()) == pytest.approx(1)
    assert api.put(api.get("/export"), 200)["digest"] == digest


@pytest.mark.parametrize(
    ("structure", "tree", "words"),
    [
        ("naive", {}, "no 'tree'"),
        ("tan", {"a": {"parent": "b"}, "b": {"parent": "a"}}, "own ancestor"),
        ("tan", {"a": {"parent": "a"}}, "own ancestor"),
        ("tan", {"a": {"parent": "class"}}, "both must be"),
        ("tan", {"z": {}}, "not among the attributes"),
        ("tan", {"a": {"weights": [1, 1]}}, "only structure=auto"),
        ("auto", {"a": {"weights": [1]}}, "weights"),
        ("auto", {"a": {"weights": [1, -1]}}, "weights"),
        ("auto", {"a": {"shifts": {"p": {"p": 1}}}}, "need weights"),
        ("auto", {"a": {"weights": [1, 1], "shifts": {"p": [1]}}}, "by class and state"),
        ("auto", {"a": None}, "tree"),
        ("forest", None, "structure"),
    ],
)
def test_a_faulty_tree_is_refused(api, structure, tree, words):
    assert words in api.train(labels(0, 30), 422, structure=structure, tree=tree)["detail"]
    api.get("", 404)


@both
def test_a_given_tree_is_kept(api, structure):
    api.train(labels(0), structure=structure, tree={"a": {"parent": "e"}})
    assert arcs(api) == {"a": "e"}


def test_a_table_too_wide_to_search_is_refused(api, monkeypatch):
    monkeypatch.setattr("beliefd.learning.augmenting.MAX_ATTRIBUTES", 4)
    assert "structure=naive" in api.train(labels(0, 30), 413, structure="tan")["detail"]
    api.get("", 404)
