"""Decisions and utilities, in graph.svg and in Chromium."""

import random
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from beliefd.resources import EXAMPLES
from tests.support.enumeration import distribution
from tests.support.random_models import random_situation
from tests.support.strategies import DiagramOracle, random_diagram

MINUS = "\N{MINUS SIGN}"
WILDCATTER = (EXAMPLES / "wildcatter.json").read_bytes()
# Each text that leaves its box, and each row whose label runs into its number.
OVERFLOWS = """() => [...document.querySelectorAll('#graph :is(.variable, .utility) text')].filter((text) => {
    const own = text.getBoundingClientRect();
    const card = text.closest('.variable, .utility').querySelector('.card').getBoundingClientRect();
    const next = text.matches('.label') && text.nextElementSibling?.getBoundingClientRect();
    return own.left < card.left || own.right > card.right || (next && own.right > next.left);
}).map((text) => text.textContent)"""


def draw(client, **body):
    answer = client.post("/v1/models/m/graph.svg", json=body)
    assert answer.status_code == 200, answer.text
    return ElementTree.fromstring(answer.text)


def utilities_by(name, parent):
    found = parent.findall(f".//*[@data-{name}][@data-expected-utility]")
    return {each.get(f"data-{name}"): float(each.get("data-expected-utility")) for each in found}


def total_in(picture):
    return float(picture.find("*[@class='total']").get("data-expected-utility"))


def numbers_in(parent):
    return [each.text for each in parent.findall(".//*[@class='number']")]


def one_decision(payoffs, name="D", utility="U"):
    return {
        "kind": "network",
        "variables": [{"name": name, "states": list(payoffs), "decision": True}],
        "utilities": [{"name": utility, "parents": [name], "table": list(payoffs.values())}],
    }


def test_the_wildcatter_has_the_usual_shapes_and_its_published_numbers(client):
    client.put("/v1/models/m", data=WILDCATTER)
    picture = draw(client)
    corners = {box.get("data-variable"): box[0].get("rx") for box in picture.findall("*[@data-variable]")}
    assert corners == {"Oil": "8", "Test": "0", "Seismic": "8", "Drill": "0"}
    assert [
        len(box.find("{*}polygon").get("points").split()) for box in picture.findall("*[@data-utility]")
    ] == [6, 6]
    assert [arc[0].get("stroke-dasharray") is not None for arc in picture.find("*[@class='arcs']")] == [
        False,
        False,
        True,
        False,
        False,
        False,
    ]
    assert numbers_in(picture.find("*[@data-variable='Test']")) == ["✓ 22.5", "20"]
    # It drills unless the test shows a diffuse pattern, which has the chance 0.41.
    assert numbers_in(picture.find("*[@data-variable='Drill']")) == ["59.0%", "41.0%"]
    assert utilities_by("utility", picture) == pytest.approx({"Fee": -10, "Profit": 32.5})
    assert total_in(picture) == pytest.approx(22.5)


@pytest.mark.parametrize(
    "made", [{"evidence": {"Test": "no"}}, {"do": {"Test": "no"}}, {"given": "Test = no"}]
)
def test_a_made_decision_shows_its_choice_and_the_next_its_options(client, made):
    client.put("/v1/models/m", data=WILDCATTER)
    picture = draw(client, **made)
    test = picture.find("*[@data-variable='Test']")
    assert "made" in test.get("class").split() and numbers_in(test) == ["0%", "100%"]
    assert utilities_by("state", picture.find("*[@data-variable='Drill']")) == pytest.approx(
        {"yes": 20, "no": 0}
    )


def test_random_diagrams_show_what_enumeration_gives(client):
    drawn = 0
    for seed in range(60):
        oracle = random_diagram(rng := random.Random(seed))
        client.put("/v1/models/m", json=oracle.document)
        situation = random_situation(rng, oracle)
        answer = client.post("/v1/models/m/decide", json=situation.fields | {"policies": True}).json
        if "code" in answer:
            assert client.post("/v1/models/m/graph.svg", json=situation.fields).json["code"] == answer["code"]
            continue
        picture, worlds = draw(client, **situation.fields), oracle.following(situation, answer["policies"])
        assert utilities_by("state", picture) == answer["options"]
        assert total_in(picture) == answer["expected_utility"]
        for utility in oracle.document["utilities"]:
            alone = DiagramOracle(oracle.document | {"utilities": [utility]}, oracle.formulas)
            expected = pytest.approx(alone.mean_payoff(worlds), abs=1e-12 * max(map(abs, utility["table"])))
            assert utilities_by("utility", picture)[utility["name"]] == expected, seed
        for name in answer["policies"].keys() - {answer["decision"]}:
            for row in picture.findall(f"*[@data-place='{oracle.names.index(name)}']/*[@data-state]"):
                expected = distribution(worlds, [name])[row.get("data-state"),]
                assert float(row.get("data-probability")) == pytest.approx(expected, abs=1e-12)
        drawn += 1
    assert drawn > 20


def test_amounts_of_any_size_are_readable(client):
    payoffs = [0, -1234.5678, 123456789.4, -9.87654e149, 1.23456e-5, 0.25]
    client.put("/v1/models/m", json=one_decision(dict(zip("abcdef", payoffs, strict=True))))
    assert numbers_in(draw(client).find("*[@data-variable]")) == [
        "0",
        f"{MINUS}1,234.57",
        "✓ 123,456,789",
        f"{MINUS}9.877e+149",
        f"1.235e{MINUS}05",
        "0.25",
    ]


def test_a_fair_bet_with_no_decision_is_worth_nothing(client):
    utilities = [{"name": "Bet", "parents": ["Wins"], "table": [90, -10]}]
    variables = [{"name": "Wins", "table": [0.1, 0.9]}]
    client.put("/v1/models/m", json={"kind": "network", "variables": variables, "utilities": utilities})
    assert numbers_in(draw(client)) == ["10.0%", "90.0%", "0", "0"]


def test_of_many_options_the_best_are_shown(client):
    client.put("/v1/models/m", json=one_decision({f"o{n}": -abs(n - 70) for n in range(100)}))
    assert list(utilities_by("state", draw(client))) == [f"o{n}" for n in range(59, 82)]


def test_a_neighbourhood_may_be_a_utilitys_and_keeps_the_whole_total(client):
    client.put("/v1/models/m", data=WILDCATTER)
    picture = draw(client, focus="Fee")
    assert [box.get("data-variable") for box in picture.findall("*[@data-variable]")] == ["Test"]
    assert utilities_by("utility", picture) == pytest.approx({"Fee": -10})
    assert total_in(picture) == total_in(draw(client, focus="Fee", depth=0)) == pytest.approx(22.5)


def test_a_diagram_with_no_tables_yet_has_shapes_alone(client):
    document = one_decision({"a": 1, "b": 2}) | {"structure_only": True}
    document["variables"].append({"name": "X"})
    client.put("/v1/models/m", json=document)
    picture = draw(client)
    assert picture.find("*[@data-utility='U']") is not None and numbers_in(picture) == []


def test_clicking_an_option_makes_the_decision(page, running):
    page.goto(f"{running.url}/#model=wildcatter")
    expect(page.locator("#worth .meter")).to_have_text("Oil+32.5")
    expect(page.locator("#worth")).to_contain_text("before deciding Test")
    expect(page.locator("#curl")).to_contain_text("/decide")
    page.get_by_role("button", name="Test = yes expected utility 22.5, the best").click()
    expect(page.locator("[data-variable=Test] [data-state=yes]")).to_have_attribute("aria-pressed", "true")
    page.click("[data-variable=Seismic] [data-state=closed]")
    expect(page.locator("[data-variable=Drill] .number")).to_have_text(["✓ 77.5", f"{MINUS}10"])
    page.click("[data-variable=Drill] [data-state=no]")
    expect(page.locator("#graph .total")).to_have_text(f"Expected utility: {MINUS}10")
    expect(page.locator("#deciding")).to_be_hidden()
    assert page.errors == []


def test_the_panel_opens_on_a_chance_variable(page, running):
    document = one_decision({"a": 1, "b": 2})
    document["variables"].append({"name": "X", "table": [0.5, 0.5]})
    running.put("/v1/models/decision-first", json=document)
    page.goto(f"{running.url}/#model=decision-first")
    expect(page.locator("#variable")).to_have_value("X")


def test_a_finding_that_follows_an_open_decision_is_explained_until_that_is_made(page, running):
    page.goto(f"{running.url}/#model=wildcatter")
    page.click("[data-variable=Seismic] [data-state=open]")
    expect(page.locator("#problem")).to_contain_text("'Seismic' could only follow the decision 'Test'")
    expect(page.locator("#graph .number:visible")).to_have_count(0)
    page.click("[data-variable=Test] [data-state=yes]")
    expect(page.locator("#problem")).to_be_hidden()
    expect(page.locator("#graph .total")).to_have_text("Expected utility: 22.8571")


def test_markup_long_names_and_large_amounts_stay_text_within_their_boxes(page, running):
    payoffs = {'"><img>': -888_888_888, "<script>" + "long " * 40: -8.8888e149, "&amp;": -888_888_889}
    document = one_decision(payoffs, "</title><img>", "<script>" + "Worth " * 40 + "all")
    assert running.put("/v1/models/odd", json=document).status_code == 201
    page.goto(f"{running.url}/#model=odd")
    page.wait_for_selector("#graph .best")
    assert page.evaluate(OVERFLOWS) == []
    page.click("#graph .best")
    expect(page.locator("#findings")).to_have_text('</title><img> = "><img>')
    assert page.locator("#model :is(script, img)").count() == 0
    assert page.errors == []
