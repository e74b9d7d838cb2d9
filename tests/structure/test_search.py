"""The arcs that are found: against enumeration, pyAgrum, and the networks that the rows came from."""

import gzip
import itertools
import random
from functools import cache
from graphlib import TopologicalSorter
from pkgutil import resolve_name

import numpy as np
import polars as pl
import pyagrum
import pytest

from beliefd.budget import Deadline
from beliefd.learning.structure import search
from beliefd.learning.structure.arcs import compelled_arcs
from beliefd.learning.structure.families import Families
from beliefd.limits import Limits
from tests.support.tables import Learner, arcs_of, drawn, family_bic, links_of, noisy_or, with_gaps

SPRINKLER = {"a": "", "b": "", "c": "ab", "d": "c", "e": "d", "f": "", "g": "f", "h": "g", "i": ""}
LINKS = {"ac", "bc", "cd", "de", "fg", "gh"}


def random_parents(count, seed, most=3):
    rng, names = random.Random(seed), [f"v{number}" for number in range(count)]
    return {name: rng.sample(names[:at], min(at, rng.randint(0, most))) for at, name in enumerate(names)}


@cache
def every_graph(count):
    """Each as every variable's parents."""
    graphs = set()
    for order in itertools.permutations(range(count)):
        options = [
            [
                frozenset(own)
                for size in range(count)
                for own in itertools.combinations(order[: order.index(each)], size)
            ]
            for each in range(count)
        ]
        graphs.update(itertools.product(*options))
    assert len(graphs) == {4: 543, 5: 29_281}[count]
    return list(graphs)


def best_by_enumeration(frame, is_allowed=lambda graph: True):
    names = frame.columns
    score = cache(lambda child, parents: family_bic(frame, names[child], [names[each] for each in parents]))
    return max(
        sum(map(score, range(len(names)), graph)) for graph in filter(is_allowed, every_graph(len(names)))
    )


def bic_of(frame, answer):
    return sum(family_bic(frame, each["name"], each["parents"]) for each in answer["variables"])


@pytest.mark.parametrize("is_exact", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_five_columns_get_the_best_of_all_graphs(learner, monkeypatch, seed, is_exact):
    if not is_exact:
        monkeypatch.setattr(search, "MAX_EXACT_VARIABLES", 0)
    frame = drawn(random_parents(5, seed), 300 * (seed + 1), seed)
    answer = learner.learn(frame)
    assert bic_of(frame, answer) == pytest.approx(best_by_enumeration(frame)) == answer["score"]["value"]


@pytest.mark.parametrize("seed", range(2))
def test_a_start_from_a_sample_ends_at_the_best_graph_for_all_rows(learner, monkeypatch, seed):
    monkeypatch.setattr(search, "MAX_EXACT_VARIABLES", 0)
    frame = drawn(random_parents(5, seed), search.MANY_ROWS, seed)
    assert bic_of(frame, learner.learn(frame)) == pytest.approx(best_by_enumeration(frame), abs=1e-3)


def test_many_rows_with_fractional_weights_give_the_known_network(learner):
    rows = search.MANY_ROWS
    noise = noisy_or(dict.fromkeys(SPRINKLER, ""), 2 * rows, seed=1).with_columns(n=1e-6)
    frame = pl.concat([noise, noisy_or(SPRINKLER, rows).with_columns(n=1.25)])
    assert links_of(learner.learn(frame, weight="n")) == LINKS


def test_parents_that_tell_nothing_alone_are_found(learner):
    a, b, c = np.random.default_rng(0).random((3, 500)) < 0.5
    frame = pl.DataFrame({"a": a, "b": b, "c": c, "parity": a ^ b ^ c})
    assert bic_of(frame, learner.learn(frame)) == pytest.approx(best_by_enumeration(frame))


@pytest.mark.parametrize("is_exact", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_the_best_graph_within_the_constraints_is_found(learner, monkeypatch, seed, is_exact):
    if not is_exact:
        monkeypatch.setattr(search, "MAX_EXACT_VARIABLES", 0)
    frame = drawn(random_parents(4, seed), 800, seed)
    answer = learner.learn(
        frame, require=[["v3", "v0"]], forbid=[["v0", "v1"]], tiers=[["v2"], ["v1"]], max_parents=2
    )

    def is_allowed(graph):
        return 3 in graph[0] and 0 not in graph[1] and 1 not in graph[2] and max(map(len, graph)) <= 2

    assert is_allowed([[int(name[1]) for name in each["parents"]] for each in answer["variables"]])
    assert bic_of(frame, answer) == pytest.approx(best_by_enumeration(frame, is_allowed))


def bic_by_pyagrum(path):
    peer = pyagrum.BNLearner(str(path))
    peer.useScoreBIC()
    peer.useNoPrior()
    return lambda child, parents: peer.score(child, parents) * np.log(2)  # from bits


def bdeu_by_pgmpy(path):
    import pandas as pd
    from pgmpy.structure_score import BDeu

    peer = BDeu(pd.read_csv(path), equivalent_sample_size=1)
    return lambda child, parents: peer.local_score(child, tuple(parents))


@pytest.mark.parametrize(
    ("score", "peer"), [("bic", bic_by_pyagrum), pytest.param("bdeu", bdeu_by_pgmpy, marks=pytest.mark.slow)]
)
def test_scores_and_strengths_are_a_peers(learner, tmp_path, score, peer):
    parents = random_parents(12, 1)
    frame = drawn(parents, 3000, states=dict.fromkeys(parents, 3) | {"v2": 20, "v5": 2})
    frame.write_csv(tmp_path / "rows.csv")
    answer, score_of = learner.learn(frame, score=score), peer(tmp_path / "rows.csv")
    found = {each["name"]: each["parents"] for each in answer["variables"]}
    assert answer["score"] == {
        "name": score,
        "value": pytest.approx(sum(map(score_of, found, found.values()))),
    }
    assert {(arc["from"], arc["to"]) for arc in answer["arcs"]} == arcs_of(answer)
    for arc in answer["arcs"]:
        child, others = arc["to"], [each for each in found[arc["to"]] if each != arc["from"]]
        gain = score_of(child, found[child]) - score_of(child, others)
        assert arc["strength"] == pytest.approx(gain, abs=1e-3)


@pytest.mark.parametrize(("rows", "usual_share"), [(1000, 0), (20_000, 0.85)])
def test_bitsets_and_rows_count_alike_around_gaps(rows, usual_share):
    rng, sizes = np.random.default_rng(0), [2, 3, 5, 16, 17, 4, 1]
    codes = np.array([rng.integers(-(size > 3), size, rows) for size in sizes], np.int16)
    codes[rng.random(codes.shape) < usual_share] = 0  # so that most cells have only a few, loose rows
    families = [rng.permutation(len(sizes))[: rng.integers(2, 6)].tolist() for _ in range(200)]
    children, parents = [each[0] for each in families], [each[1:] for each in families]
    by_bitsets, by_rows = (Families(codes, sizes, weights, "bic") for weights in (None, np.ones(rows)))
    assert by_bitsets.gains(children, parents) == pytest.approx(by_rows.gains(children, parents))


def test_a_direction_is_settled_if_every_equivalent_graph_has_it():
    classes = {}
    for graph in every_graph(4):
        arcs = {(parent, child) for child, own in enumerate(graph) for parent in own}
        links = frozenset(map(frozenset, arcs))
        colliders = frozenset(
            (frozenset(pair), child)
            for child, own in enumerate(graph)
            for pair in itertools.combinations(own, 2)
            if frozenset(pair) not in links
        )
        classes.setdefault((links, colliders), []).append((graph, arcs))
    assert len(classes) == 185
    for members in classes.values():
        shared = set.intersection(*(arcs for _, arcs in members))
        assert all(compelled_arcs(list(map(list, graph))) == shared for graph, _ in members)


@pytest.mark.parametrize("rows", [3000, search.MANY_ROWS])
def test_a_known_network_is_recovered(learner, rows):
    answer = learner.learn(noisy_or(SPRINKLER, rows), require=[["f", "g"]])
    assert links_of(answer) == LINKS and not answer["stopped_at_time_limit"]
    assert {arc["from"] + arc["to"] for arc in answer["arcs"] if arc["direction_settled"]} == {
        "ac",
        "bc",
        "cd",
        "de",
    }


@pytest.mark.parametrize("name", ["alarm", "insurance"])
def test_the_score_is_as_high_as_pyagrums_tabu_search(learner, data_folder, tmp_path, name):
    data = gzip.decompress((data_folder / "networks" / f"{name}.bif.gz").read_bytes())
    learner.call("PUT", "", data)
    (path := tmp_path / "rows.csv").write_text(
        learner.post("sample", {"count": 2000, "seed": 1}, format="csv")
    )
    frame, peer = pl.read_csv(path, infer_schema=False), pyagrum.BNLearner(str(path), ["?"], False)
    peer.useLocalSearchWithTabuList()
    peer.useScoreBIC()
    peer.useNoPrior()
    graph, names = peer.learnDAG(), peer.names()
    theirs = sum(
        family_bic(frame, names[at], [names[each] for each in graph.parents(at)]) for at in graph.nodes()
    )
    assert bic_of(frame, learner.learn(frame)) >= theirs


@pytest.mark.parametrize("many_rows", [search.MANY_ROWS, 1000])
@pytest.mark.parametrize("seed", range(3))
def test_large_searches_keep_to_the_constraints(learner, monkeypatch, seed, many_rows):
    monkeypatch.setattr(search, "MANY_ROWS", many_rows)
    parents, rng = random_parents(30, seed), random.Random(seed)
    true = [[parent, child] for child, own in parents.items() for parent in own]
    tiers = [[f"v{number}" for number in range(start, start + 8)] for start in (20, 10, 0)]
    require, forbid = [["v29", "v3"], ["v3", "v4"], ["v21", "v4"]], rng.sample(true, 8)
    forbid = [arc for arc in forbid if arc not in require]
    answer = learner.learn(
        drawn(parents, 1000, seed), require=require, forbid=forbid, tiers=tiers, max_parents=2
    )
    arcs, ranks = arcs_of(answer), {name: rank for rank, tier in enumerate(tiers) for name in tier}
    assert arcs >= set(map(tuple, require)) and arcs.isdisjoint(map(tuple, forbid)) and len(arcs) > 10
    assert all(ranks.get(parent, 0) <= ranks.get(child, 9) for parent, child in arcs)
    assert max(len(each["parents"]) for each in answer["variables"]) == 2
    TopologicalSorter({each["name"]: each["parents"] for each in answer["variables"]}).prepare()


def test_a_seed_has_one_result_whatever_the_time_limit(make_client):
    frame = with_gaps(drawn(random_parents(20, 0), 500), {"v3": 0.2, "v7": 0.1})
    first, second = (Learner(make_client(query_seconds=each)).learn(frame, seed=5) for each in (30, 300))
    assert first["digest"] == second["digest"] and first["arcs"] == second["arcs"]


@pytest.mark.parametrize("many_rows", [search.MANY_ROWS, 30])
def test_complete_rows_in_another_order_give_the_same_digest(learner, monkeypatch, many_rows):
    monkeypatch.setattr(search, "MANY_ROWS", many_rows)
    frame = drawn(random_parents(20, 0), 500)
    assert learner.learn(frame)["digest"] == learner.learn(frame.reverse())["digest"]


def test_rows_with_gaps_are_all_used(learner):
    frame = with_gaps(noisy_or(SPRINKLER, 2000), dict.fromkeys(SPRINKLER, 0.3))
    assert frame.drop_nulls().height < 100
    answer = learner.learn(frame)
    assert {
        "".join(sorted(arc["from"] + arc["to"])) for arc in answer["arcs"] if arc["strength"] > 5
    } == LINKS
    assert answer["rows"] == 2000
    found = learner.post("posterior", {"evidence": {"d": True}})["posteriors"]["e"]["true"]
    assert found == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("score", ["bic", "bdeu"])
def test_a_column_is_no_parent_for_being_empty(learner, score):
    frame = noisy_or(SPRINKLER | dict.fromkeys("xyz", ""), 2000, seed=1)
    frame = with_gaps(frame, {"x": 0.5, "y": 0.9, "z": 0.99})
    # Nor for being empty just where another column has a certain value.
    frame = frame.with_columns(pl.when("e").then("i").alias("i"))
    assert links_of(learner.learn(frame, score=score)) == LINKS


def test_columns_that_no_row_has_together_are_linked_only_if_required(learner):
    frame = noisy_or({"a": "", "b": "a", "c": "a"}, 400).with_columns(
        pl.when(pl.int_range(400) % 2 == turn).then(name).alias(name) for turn, name in enumerate("bc")
    )
    assert links_of(learner.learn(frame)) == {"ab", "ac"}
    weakest = learner.learn(frame, require=[["b", "c"]])["arcs"][-1]
    assert (weakest["from"], weakest["to"], weakest["strength"]) == ("b", "c", 0)


def test_columns_that_are_mostly_empty_still_find_each_other(learner):
    frame = with_gaps(noisy_or(SPRINKLER, 3000), {"f": 0.8, "g": 0.8})
    assert links_of(learner.learn(frame)) >= LINKS


@pytest.mark.parametrize("gaps", [{}, {"c": 0.2}])
def test_counts_give_what_the_rows_repeated_would(learner, gaps):
    counts = with_gaps(noisy_or(SPRINKLER, 2000), gaps).group_by(pl.all(), maintain_order=True).len("n")
    weighted = learner.learn(counts, weight="n")
    repeated = learner.learn(counts[np.arange(counts.height).repeat(counts["n"])].drop("n"))
    assert links_of(weighted) == LINKS and weighted["digest"] == repeated["digest"]
    assert weighted["score"] == pytest.approx(repeated["score"])


@pytest.mark.slow
def test_a_dense_network_is_thinned_until_its_queries_fit(make_client):
    rng, side = random.Random(0), 24
    grid = {
        f"v{row}_{at}": [f"v{row - 1}_{at}"] * (row > 0) + [f"v{row}_{at - 1}"] * (at > 0)
        for row in range(side)
        for at in range(side)
    }
    frame, learner = (
        drawn(grid, 1500, states=dict.fromkeys(grid, 3)),
        Learner(make_client(memory_bytes=256 << 20)),
    )
    answer = learner.learn(frame)
    assert answer["arcs_thinned"] and len(answer["arcs"]) > len(grid)
    assert any("exact queries" in warning for warning in answer["warnings"])
    for count in (0, 30, 200):
        evidence = {name: frame[name][0] for name in rng.sample(list(grid), count)}
        assert len(learner.post("posterior", {"evidence": evidence})["posteriors"]) >= len(grid) - count
    require = [[parent, child] for child, own in grid.items() for parent in own]
    problem = learner.call("POST", "/retrain", {"require": require}, [422])
    assert "required arcs" in problem["detail"]


def test_tables_count_drawn_values_if_em_has_no_time(make_client):
    frame = with_gaps(
        noisy_or({"a": "", "b": "a"} | {f"v{at}": "" for at in range(40)}, 2000), {"a": 0.2, "v1": 0.2}
    )
    learner = Learner(make_client(query_seconds=1e-5))
    answer = learner.learn(frame)
    assert answer["stopped_at_time_limit"] and "no time for EM" in answer["warnings"][1]
    assert learner.call("GET", "/export")["variables"][0]["table"] == pytest.approx([0.6, 0.4], abs=0.04)


@pytest.mark.parametrize(
    "stage", ["structure.networks.learn_structure", "structure.networks.fit", "fitting.best_run"]
)
def test_em_has_only_the_time_that_the_upload_has_left(learner, monkeypatch, stage):
    deadline, work = Deadline(Limits()), resolve_name(stage := f"beliefd.learning.{stage}")

    def too_late(*arguments, **options):
        deadline.at[...] = 0
        return work(*arguments, **options)

    monkeypatch.setattr("beliefd.api.uploads.Deadline", lambda _: deadline)
    monkeypatch.setattr(stage, too_late)
    answer = learner.learn(with_gaps(noisy_or({"a": "", "b": "a"}, 2000), {"a": 0.2}))
    assert answer["stopped_at_time_limit"] and "no time for EM" in answer["warnings"][0]
    assert learner.post("posterior", {})["posteriors"]["a"]["true"] == pytest.approx(0.4, abs=0.04)


@pytest.mark.parametrize("columns", [6, 200])
def test_the_time_limit_keeps_the_best_so_far(make_client, columns):
    frame = drawn(random_parents(columns, 0), 500)
    answer = Learner(make_client(query_seconds=0.0005)).learn(frame, require=[["v0", "v1"]])
    assert answer["stopped_at_time_limit"] and "time limit" in answer["warnings"][0]
    assert ("v0", "v1") in arcs_of(answer) and answer["score"]["value"] == pytest.approx(
        bic_of(frame, answer)
    )
