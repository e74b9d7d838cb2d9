"""From a file to variables, what is refused, and what a learned network can do afterwards."""

import io

import numpy as np
import polars as pl
import pytest

from beliefd.learning.folds import stratified_folds
from tests.support.tables import Learner, arcs_of, links_of, noisy_or, variable_in

CHAIN = noisy_or({"a": "", "b": "a", "c": "b"}, 200)


def patients(rows=600, seed=0):
    random = np.random.default_rng(seed)
    age = random.integers(18, 90, rows)
    pressure = (100 + 0.6 * age + random.normal(0, 6, rows)).round(1)
    return pl.DataFrame(
        {
            "age": age,
            "pressure": pressure,
            "children": random.choice([0, 1, 2, 10], rows),
            "ill": np.where(pressure + random.normal(0, 4, rows) > 140, "yes", "no"),
        }
    )


def chance_of_illness(learner, **evidence):
    return learner.post("posterior", {"evidence": evidence})["posteriors"]["ill"]["yes"]


def test_numbers_get_bins_of_equal_shares_and_stay_evidence(learner):
    frame = patients()
    answer = learner.learn(frame)
    assert links_of(answer) == {"agepressure", "illpressure"}
    assert variable_in(answer, "children")["states"] == ["0", "1", "2", "10"]
    low, *cuts, high = variable_in(answer, "pressure")["intervals"]
    assert low is high is None
    assert cuts == pytest.approx(np.quantile(frame["pressure"], [0.25, 0.5, 0.75]), abs=0.2)
    expected = frame.filter(pl.col("pressure") >= cuts[-1]).select(pl.col("ill") == "yes").mean().item()
    assert chance_of_illness(learner, pressure=1000) == pytest.approx(expected, abs=0.005)
    assert chance_of_illness(learner, age=-3.5) < 0.05


@pytest.mark.parametrize(
    ("bins", "intervals"),
    [
        ([0, 40, 65, 120], [0, 40, 65, 120]),
        ([None, 40, None], [None, 40, None]),
        ([40, 65], [None, 40, 65, None]),
        ([18, 89], [18, 89]),
        ([50], [None, 50, None]),
        (1, [None, None]),
    ],
)
def test_bounds_are_kept_and_opened_where_numbers_pass_them(learner, bins, intervals):
    frame = patients()
    age = variable_in(learner.learn(frame, bins={"AGE": bins}), "age")
    assert age["intervals"] == intervals
    counts = np.bincount(np.digitize(frame["age"], intervals[1:-1]))
    found = learner.post("posterior", {})["posteriors"]["age"]
    assert list(found.values()) == pytest.approx(counts / frame.height, abs=0.005)


@pytest.mark.parametrize("count", [2, 3, 7])
def test_a_common_value_gives_no_more_bins_than_were_asked_for(learner, count):
    numbers = np.random.default_rng(0).normal(size=300) * (np.arange(300) % 3 == 0)
    states = learner.learn(pl.DataFrame({"x": numbers, "y": numbers > 0}), bins=count)["variables"][0][
        "states"
    ]
    assert len(states) == count


@pytest.mark.slow
def test_every_kind_of_table_gives_the_same_network(learner):
    frame = patients(200).with_columns(pl.when(pl.col("age") != 30).then("pressure").alias("pressure"))
    digest = learner.learn(frame)["digest"]
    for write in (frame.write_parquet, frame.write_ndjson, frame.write_excel):
        write(file := io.BytesIO())
        assert learner.learn(file.getvalue())["digest"] == digest
    assert (
        learner.learn(frame.write_csv(separator=";", decimal_comma=True, null_value="NA"))["digest"] == digest
    )
    assert learner.call("PUT", "", {"kind": "network", "rows": frame.to_dicts()})["digest"] == digest
    assert learner.learn(learner.call("GET", "/rows", format="csv"))["digest"] == digest
    assert learner.learn(learner.call("GET", "/export"))["digest"] == digest
    assert learner.post("retrain", base="1")["digest"] == digest
    for name in ("bif", "xmlbif", "xdsl", "net"):
        learner.call("PUT", "", learner.call("GET", "@1/export", format=name))
        assert chance_of_illness(learner, pressure=160.5) > 0.7


def test_one_column_is_a_network_too(learner):
    learner.learn("coin\nheads\ntails\nheads\n")
    assert learner.post("posterior", {})["posteriors"]["coin"]["heads"] == pytest.approx(2.5 / 4)


def test_an_arff_file_keeps_its_declared_states(learner):
    arff = "@relation r\n@attribute x real\n@attribute c {b,a,never}\n@attribute n real\n@data\n"
    answer = learner.learn(arff + "1,a,20\n2,b,20\n?,b,1\n", weight="n")
    assert [each["states"] for each in answer["variables"]] == [["<1.5", ">=1.5"], ["b", "a", "never"]]
    assert learner.post("retrain")["version"] == 1


def test_empty_constant_and_ignored_columns(learner):
    frame = CHAIN.with_row_index("id").with_columns(blank=None, site=pl.lit("north"), dose=2.5)
    answer = learner.learn(frame, ignore="id")
    assert [each["name"] for each in answer["variables"]] == ["a", "b", "c", "site", "dose"]
    assert links_of(answer) == {"ab", "bc"} and "'blank'" in answer["warnings"][0]
    assert learner.post("rows", frame.head(5))["rows"] == 205
    assert learner.post("retrain", {"drop": {"id": 3}})["rows"] == 203


def changed(name, row, value, frame=None):
    frame = (patients(200) if frame is None else frame).cast(pl.String)
    return frame.with_columns(frame[name].scatter(row, value))


@pytest.mark.parametrize(
    ("body", "query", "words"),
    [
        (CHAIN, {"require": [["a", "b"]], "forbid": [["A", "b"]]}, "from 'a' to 'b' is forbidden too"),
        (CHAIN, {"require": [["a", "b"]], "tiers": [["b"], ["a"]]}, "from a later tier"),
        (CHAIN, {"require": [["a", "b"], ["b", "c"], ["c", "a"]]}, "cycle: 'a' → 'b' → 'c' → 'a'"),
        (CHAIN, {"require": [["a", "a"]]}, "cycle: 'a' → 'a'"),
        (CHAIN, {"require": [["a", "c"], ["b", "c"]], "max_parents": 1}, "max_parents allows 1"),
        (CHAIN, {"tiers": [["a"], ["b", "a"]]}, "both tier 1 and tier 2"),
        (CHAIN, {"forbid": [["a", "z"]]}, "no column 'z'"),
        (CHAIN, {"require": [["a", "b"]], "ignore": "a"}, "'a', which is no variable"),
        (CHAIN, {"require": ["a", "b"]}, "must be a pair"),
        (CHAIN, {"require": "a,b"}, "must be JSON"),
        (CHAIN, {"ignore": "a,b,c"}, "Every column is ignored"),
        (CHAIN, {"score": "aic"}, "'bic'"),
        (CHAIN, {"target": "a"}, "takes no parameter 'target'"),
        (CHAIN, {"bins": {"a": 2}}, "not a number"),
        (CHAIN, {"bins": {"a": [3, 1]}}, "rising bounds"),
        (CHAIN, {"bins": {"a": [1, None, 3]}}, "rising bounds"),
        (CHAIN, {"bins": 0}, "a count from 1"),
        (CHAIN, {"bins": {"a": 2}, "ignore": "a"}, "both ignore and bins"),
        (CHAIN, {"weight": "a"}, "not a number"),
        (CHAIN.with_row_index("line"), {}, "column of ids. Set ignore=line"),
        (CHAIN.with_row_index("user_id", 500), {}, "column of ids. Set ignore=user_id"),
        (
            CHAIN.with_columns(who=pl.format("p{}x", pl.int_range(200))),
            {},
            "categorical=who to learn from it.",
        ),
        (CHAIN.with_columns(who=pl.format("Dr Ann Lee {}", pl.int_range(200))), {}, "Set ignore=who"),
        (changed("pressure", 7, "hihg"), {}, "holds numbers, but also 'hihg' (first in line 9)"),
        (changed("ill", 7, "YES"), {}, "only in letter case"),
        ("day,x\n" + "2024-01-05,a\n05/01/2024,b\n" * 9, {}, "dates spelled like"),
        ("shop,kind,sales\nn,a,10\ns,b,25\nn,b,30\ns,a,7\nTotal,,72\n", {}, "row of totals"),
        (patients(200).write_csv(include_header=False), {}, "looks like a row of data"),
        (",".join(f"c{at}" for at in range(2001)) + "\n" + "x," * 2000 + "x\n", {}, "too wide to search"),
        ("a,b\n", {}, "no rows"),
        ({"rows": []}, {}, "no rows"),
        ({"rows": [{"a": None}]}, {}, "Every cell is empty"),
        ({"rows": [{"a": 1}], "tier": []}, {}, "Did you mean 'tiers'"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_fault_is_named_and_nothing_is_stored(learner, body, query, words):
    assert words in learner.refusal(body, **query)


def test_all_doubts_are_told_at_once_and_their_remedies_work(learner):
    frame = changed("ill", 7, "YES").with_row_index("id")
    assert "2 things to settle" in learner.refusal(frame)
    assert len(variable_in(learner.learn(frame, ignore="id", case="fold"), "ill")["states"]) == 2
    assert learner.post("rows", frame.head(9))["rows"] == 209
    assert len(variable_in(learner.post("retrain", case="keep"), "ill")["states"]) == 3


def test_more_rows_add_to_the_counts_and_retrain_learns_it_all_again(learner):
    frame, options = patients(900), {"tiers": [["age"], ["pressure"], ["ill"]], "bins": {"age": 3}, "seed": 4}
    first = learner.call("PUT", "", {"kind": "network", "rows": frame.head(30).to_dicts(), **options})
    grown = learner.post("rows", frame.tail(870))
    assert grown["variables"] == first["variables"] and grown["rows"] == 900
    again = learner.post("retrain")
    assert arcs_of(again) == {("age", "pressure"), ("pressure", "ill")}
    assert learner.post("retrain")["version"] == again["version"]
    assert len(learner.call("GET", "/rows")["rows"]) == 900
    assert learner.learn(frame, **options)["digest"] == again["digest"]
    assert not arcs_of(learner.post("retrain", max_parents=0))
    assert arcs_of(learner.post("retrain", {"max_parents": None})) == arcs_of(again)
    assert len(learner.post("retrain", {"ignore": ["children"]})["variables"]) == 3
    assert variable_in(learner.post("retrain", {"numeric": ["children"]}), "children")["intervals"]


def test_retrain_keeps_labels_and_leaves_edited_arcs_alone_unless_asked(learner):
    learner.learn(CHAIN, title="Chain")
    learner.call("PATCH", "", {"variables": {"a": {"title": "First", "role": "target"}}})
    answer = learner.post("retrain", {"score": "bdeu"})
    assert answer["title"] == "Chain" and variable_in(answer, "a")["title"] == "First"
    cut = {name: {"parents": [], "table": [0.5, 0.5]} for name in "abc"}
    learner.call("PATCH", "", {"variables": cut})
    assert not arcs_of(learner.post("retrain"))
    answer = learner.post("retrain", {"score": "bic"})
    assert links_of(answer) == {"ab", "bc"} and "without the edits" in answer["warnings"][0]


def test_a_classifier_refuses_the_options_of_a_search(learner):
    learner.call("PUT", "", CHAIN, [400, 422], target="a", tiers=[["a"]])
    learner.call("PUT", "", CHAIN, target="a")
    learner.call("POST", "/retrain", None, [400, 422], tiers=[["a"]])


def test_a_folder_is_loaded_with_its_options(server, tmp_path):
    (folder := tmp_path / "models").mkdir()
    CHAIN.write_csv(folder / "chain.csv")
    (folder / "chain.options").write_text('kind=network\ntiers=[["c"], ["b"], ["a"]]\n')
    assert arcs_of(server(load=folder).get("/v1/models/chain").json) == {("c", "b"), ("b", "a")}


@pytest.mark.parametrize("target", [None, "ill", "pressure"])
def test_folds_score_what_uploads_of_the_other_folds_would(client, target):
    frame, whole = patients(150).drop("children"), Learner(client)
    options = {"bins": {"age": 3}, "score": "bdeu", "forbid": [["age", "pressure"]]}
    bounds = {each["name"]: each.get("intervals") for each in whole.learn(frame, **options)["variables"]}
    intervals = bounds.get(target)
    asked = {"target": target} if target else {}
    found = whole.post("evaluate", {"folds": 3, "seed": 2, **asked})
    classes = np.zeros(frame.height, int)
    if target:
        classes = (
            np.digitize(frame[target], intervals[1:-1]) if intervals else (frame[target] == "yes").to_numpy()
        )
        options["bins"] |= {target: intervals} if intervals else {}
    else:
        options["bins"] = {name: own for name, own in bounds.items() if own}
    folds, score, parts = stratified_folds(classes, 3, 2), "log_loss" if target else "mean_log_likelihood", []
    for fold in range(3):
        whole.learn(frame.filter(folds != fold), **options)
        parts.append(whole.post("evaluate", frame.filter(folds == fold), **asked)[score])
    assert found[score] == pytest.approx(np.mean(parts))


def test_folds_give_no_credit_for_arcs_that_chance_suggested(learner):
    noise = np.random.default_rng(0).random((60, 200)) < 0.5
    frame = pl.DataFrame(noise, orient="row").rename({"column_0": "y", "column_1": "x"})
    others = frame.columns[1:]
    learner.learn(frame, tiers=[others, ["y"]], max_parents=3)
    seen, unseen = (learner.post("evaluate", body, target="y") for body in (frame, {"folds": 3}))
    assert seen["log_loss"] < seen["baseline"]["log_loss"] - 0.05
    assert unseen["log_loss"] > unseen["baseline"]["log_loss"]


def test_the_table_that_was_learned_from_is_a_batch(learner):
    frame = CHAIN.with_row_index("id").with_columns(blank=None, n=2)
    learner.learn(frame, ignore="id", weight="n")
    answers, plain = (
        pl.read_csv(learner.post("classify", each, target="c").encode())
        for each in (frame.rename({"id": "ID"}), CHAIN)
    )
    assert answers.drop("ID", "blank", "n").equals(plain) and answers["ID"].to_list() == list(range(200))
    problem = learner.call("POST", "/classify", frame.with_columns(other=1), [422], target="c")
    assert "for the column 'other'." in problem["detail"]


def test_held_out_rows_are_scored_without_values_that_were_never_seen(learner):
    learner.learn(CHAIN)
    found, blank = (
        learner.post("evaluate", changed("b", 3, value, CHAIN), target="c") for value in ("rare", None)
    )
    assert found["log_loss"] == blank["log_loss"] and "'rare', first in line 5" in found["warnings"][0]
    rows = changed("b", 3, "rare", CHAIN)
    learner.call("POST", "/evaluate", rows, [422])
    learner.call("POST", "/evaluate", rows, [422], target="b")
    learner.post("rows", rows)
    compared = learner.post("evaluate", {"rows": rows.to_dicts(), "target": "c", "against": 1})
    assert compared["against"]["log_loss"] == found["log_loss"]


def test_folds_with_fewer_rows_do_not_gain_likelihood_from_fewer_bins(learner):
    frame = pl.DataFrame({"x": np.random.default_rng(0).random(420)})
    assert len(learner.learn(frame)["variables"][0]["states"]) == 4
    assert learner.post("evaluate", {"folds": 3})["mean_log_likelihood"] == pytest.approx(
        -np.log(4), abs=0.03
    )


def test_ranges_rise_and_retrain_still_reads_numbers_by_them(learner):
    ranges = ["<5", "5-12", "12-30", "30+"]
    assert learner.learn(pl.DataFrame({"age": ranges[::-1] * 5}))["variables"][0]["states"] == ranges
    grown = learner.post("rows", "age\n7\n40\n")
    assert learner.post("retrain")["digest"] == grown["digest"]


@pytest.mark.parametrize(
    ("usual", "stray", "cause"),
    [
        (("1", "2", "3"), "oops", "holds numbers, but also 'oops'"),
        (("1", "2", "3"), "2.5", "looks numeric"),
        (("2024-01-15", "2024-02-15"), "15/01/2024", "dates spelled like"),
    ],
)
def test_an_append_is_refused_if_retrain_would_doubt_it(learner, usual, stray, cause):
    learner.learn("k,y\n" + "".join(f"{each},a\n{each},b\n" for each in usual) * 10)
    assert cause in learner.call("POST", "/rows", f"k,y\n{stray},a\n", [422])["detail"]
    learner.post("rows", f"k,y\n{usual[0]},c\n")
    learner.post("retrain", {"categorical": ["k"]})
    learner.post("rows", f"k,y\n{stray},a\n")
    assert stray in variable_in(learner.post("retrain", {}), "k")["states"]


def test_retrain_keeps_the_bins_that_appended_rows_have_named(learner):
    age = variable_in(learner.learn(frame := patients(100)), "age")
    learner.post("rows", changed("age", 0, age["states"][0], frame))
    again = learner.post("retrain", {"drop": {"pressure": frame["pressure"][1]}})
    assert variable_in(again, "age")["intervals"] == age["intervals"]
    assert any("'age' stay" in warning for warning in again["warnings"])
    assert age["states"][0] in learner.call("GET", "/rows", format="csv")
    assert "age" not in [each["name"] for each in learner.post("retrain", ignore="age")["variables"]]


def test_constraints_in_the_document_and_the_query_string_both_hold(learner):
    document = {"rows": patients(100).to_dicts(), "require": [["children", "age"]], "bins": {"age": 2}}
    answer = learner.learn(document, require=[["children", "ill"]], bins={"pressure": 5})
    assert {("children", "age"), ("children", "ill")} <= arcs_of(answer)
    assert [len(variable_in(answer, name)["states"]) for name in ("age", "pressure")] == [2, 5]


def test_rows_with_a_target_need_no_kind(learner):
    from_file = learner.call("PUT", "", CHAIN.cast(pl.String), target="c", structure="tan")
    rows = {"rows": CHAIN.cast(pl.String).to_dicts()}
    assert learner.call("PUT", "", rows, target="c", structure="tan")["digest"] == from_file["digest"]


def test_a_fold_that_leaves_only_empty_rows_to_learn_from_is_refused(learner):
    learner.learn("a,b\nx,y\n?,?\n?,?\n")
    assert "nothing to learn from" in learner.call("POST", "/evaluate", {"folds": 2}, [422])["detail"]
