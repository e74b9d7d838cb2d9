"""Whatever is slow, fails or changes meanwhile, a number stands under its own question. In Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.explorer.support import Held
from tests.support.samples import coin

HEADS = "[data-variable=Coin] [data-state=heads]"
PRICES = "size;price;sold\ns;966,38;no\nl;1.800,5;yes\ns;2,5;no\nl;1.750,25;yes\ns;700;no\nl;1.900;yes\n"
CHEST = {
    "kind": "network",
    "variables": [
        {"name": "S", "title": "Smoker?", "table": [0.5, 0.5]},
        {"name": "L", "title": "Has lung cancer", "parents": ["S"], "table": [[0.1, 0.9], [0.01, 0.99]]},
        {"name": "E", "title": "Tuberculosis or cancer", "parents": ["L"], "table": [[1, 0], [0, 1]]},
    ],
}


@pytest.fixture(scope="module")
def running(running):
    running.put("/v1/models/chest", json=CHEST)
    for name in ("prices", "prices-too"):
        running.put(f"/v1/models/{name}?target=sold", data=PRICES)
    return running


@pytest.fixture
def page(page):
    yield page
    assert [error for error in page.errors if "Failed to load resource" not in error] == []


def test_a_probability_names_its_question(page, running):
    page.goto(f"{running.url}/#model=burglary&event=Burglary")
    expect(page.locator("#event-probability")).to_have_text("P(Burglary)0.001")
    page.fill("#event", "Earthquake")
    page.click("[data-variable=JohnCalls] [data-state=true]")
    expect(page.locator("#event-probability")).to_have_text("P(Burglary | JohnCalls = true)0.0162837")


def test_a_lone_bar_brings_a_choice_of_its_two_meanings(page, running):
    page.goto(f"{running.url}/#model=dentist&event=Cavity|Toothache&given=Catch")
    page.get_by_role("button", name="Cavity, given Toothache").click()
    expect(page.locator("#event-probability .number")).to_have_text("0.870968")  # 0.108 / 0.124


def test_it_opens_on_a_variable_worth_asking_about_and_shows_what_tests_cost(page, running):
    alone = {"name": "Alone", "table": [0.5, 0.5]}
    running.put("/v1/models/apart", json=CHEST | {"variables": [alone, *CHEST["variables"]]})
    page.goto(f"{running.url}/#model=apart")
    expect(page.locator("#variable")).to_have_value("Smoker?")
    page.goto(f"{running.url}/#model=car")
    expect(page.locator("#next").get_by_role("button", name="LowVoltage")).to_contain_text("costs 5")
    page.goto(f"{running.url}/#model=wildcatter&variable=Test")
    expect(page.locator("#variable")).to_have_value("Test")
    expect(page.locator("#observe-next")).to_be_hidden()


def test_a_slow_answer_neither_replaces_a_later_one_nor_can_be_saved(page, running):
    page.goto(f"{running.url}/#model=burglary&event=Burglary")
    expect(page.locator("#save-picture")).to_be_enabled()
    slow = Held(page, "graph.svg|/probability")
    page.click("[data-variable=JohnCalls] [data-state=true]")
    slow.wait().is_holding = False
    expect(page.locator("#save-picture")).to_be_disabled()
    page.click("[data-variable=MaryCalls] [data-state=true]")
    expect(page.locator("#graph .observed")).to_have_count(2)
    slow.release()
    expect(page.locator("#event-probability")).to_contain_text("0.284172")
    expect(page.locator("#graph .observed")).to_have_count(2)
    expect(page.locator("#save-picture")).to_be_enabled()


def test_while_a_model_opens_the_last_one_takes_no_clicks_and_lends_no_numbers(page, running):
    page.goto(f"{running.url}/#model=burglary")
    expect(page.locator("#next")).to_contain_text("Alarm")
    opening, ranking = Held(page, "/v1/models/chest$"), Held(page, "chest@1/next-observation")
    page.click("[data-model=chest]")
    opening.wait()
    page.dispatch_event("[data-variable=Alarm] [data-state=true]", "click")
    opening.release()
    ranking.wait()
    expect(page.locator("#next")).to_be_empty()
    assert page.url.endswith("#model=chest@1")


@pytest.mark.parametrize(
    "path", ["/v1/models$", "/v1/models/burglary$", "/versions", "graph.svg", "/next-observation"]
)
def test_a_failed_request_says_so_and_can_be_tried_again(page, running, path):
    failing = Held(page, path)
    page.goto(f"{running.url}/#model=burglary&e.JohnCalls=true")
    failing.fail(503)
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#graph .observed")).to_have_count(1)
    expect(page.locator("#next")).to_contain_text("Alarm")
    expect(page.locator("[data-model=burglary]")).to_be_visible()
    expect(page.get_by_role("button", name="Try again")).to_have_count(0)


def test_a_copied_link_keeps_its_version_and_tells_of_a_later_one(page, running):
    running.put("/v1/models/linked", json=coin(0.25))
    page.goto(f"{running.url}/#model=linked")
    expect(page.locator(HEADS)).to_contain_text("25.0%")
    running.put("/v1/models/linked", json=coin(0.75))
    page.reload()
    expect(page.locator(HEADS)).to_contain_text("25.0%")
    page.get_by_role("button", name="Open the latest, v2").click()
    expect(page.locator(HEADS)).to_contain_text("75.0%")


def test_clicking_the_open_model_refreshes_it_and_keeps_the_evidence(page, running):
    other = running.put("/v1/models/moving", json=coin(0.25, padding=1)).json["variables"][1]
    page.goto(f"{running.url}/#model=moving&e.{other['name']}={other['states'][0]}")
    expect(page.locator(HEADS)).to_contain_text("25.0%")
    running.put("/v1/models/moving", json=coin(0.75, padding=1))
    page.click("[data-model=moving]")
    expect(page.locator(HEADS)).to_contain_text("75.0%")
    running.delete("/v1/models/moving@2")
    page.reload()
    expect(page.locator("#unopened")).to_contain_text("no version 2")
    page.click("[data-model=moving]")
    expect(page.locator(HEADS)).to_contain_text("25.0%")
    expect(page.locator("#graph .observed")).to_have_count(1)
    expect(page.locator("#unopened")).to_be_hidden()


@pytest.mark.parametrize("earlier", ["burglary", "prices-too"])
def test_typing_does_not_follow_the_back_button(page, running, earlier):
    page.clock.install()
    page.goto(f"{running.url}/#model={earlier}")
    expect(page.locator("#model-name")).to_have_text(earlier)
    page.click("[data-model=prices]")
    expect(page.locator("#model-name")).to_have_text("prices")
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    page.get_by_label("price", exact=True).press_sequentially("17")
    page.go_back()
    expect(page.locator("#model-name")).to_have_text(earlier)
    page.clock.run_for(1000)
    assert page.url.endswith(f"#model={earlier}@1")


def test_a_number_that_reads_two_ways_is_put_to_the_user(page, running):
    page.goto(f"{running.url}/#model=prices")
    page.get_by_label("price", exact=True).fill("1.800")
    expect(page.locator("#verdict")).to_contain_text("takes price to be 1.8, not 1800")
    page.get_by_role("button", name="1800", exact=True).click()
    expect(page.locator("#verdict strong")).to_have_text("yes")
    page.get_by_label("price", exact=True).fill("966,38")
    expect(page.locator("#verdict strong")).to_have_text("no")
    expect(page.locator(".doubt:visible")).to_have_count(0)
    page.get_by_label("price", exact=True).fill("cheap")
    expect(page.locator("#verdict")).to_contain_text("not a number")
    expect(page.get_by_label("price", exact=True)).to_have_attribute("aria-invalid", "true")


def test_a_numeric_attribute_is_worth_observing(page, running):
    page.goto(f"{running.url}/#model=prices")
    page.locator("#next").get_by_role("button", name="price").click()
    expect(page.get_by_label("price", exact=True)).to_be_focused()


@pytest.mark.parametrize("structure", ["naive", "tan"])
def test_a_click_in_a_classifiers_graph_observes_that_column(page, running, structure):
    rows = "note,price,size,sold\n" + "x,1.5,s,no\nx,9.5,l,yes\nx,2.5,l,no\n" * 9
    running.put(f"/v1/models/{structure}?target=sold&ignore=note&structure={structure}", data=rows)
    page.goto(f"{running.url}/#model={structure}&show=graph")
    page.click("[data-variable=size] [data-state=l]")
    expect(page.locator("#findings")).to_have_text("size = l")
    page.get_by_role("button", name="Form").click()
    expect(page.locator("#attributes .pull span")).to_have_count(2)


def test_a_temporal_network_counts_each_variable_once_and_is_observed_by_slice(page, running):
    page.goto(f"{running.url}/#model=weather")
    expect(page.locator("#model-facts")).to_contain_text("2 variables · unrolled to 5 slices")
    page.click("[data-variable='Umbrella[3]'] [data-state=true]")
    expect(page.locator("#findings")).to_have_text("Umbrella[3] = true")
    page.fill("#event", page.get_attribute("#event", "placeholder").removeprefix("e.g. "))
    page.keyboard.press("Enter")
    expect(page.locator("#event-probability .meter")).to_be_visible()


def test_a_variable_is_found_by_its_title(page, running):
    page.goto(f"{running.url}/#model=chest")
    expect(page.locator("#variable")).to_have_value("Smoker?")
    page.fill("#variable", "cancer")
    page.keyboard.press("Enter")
    expect(page.locator("#variable-matches button")).to_have_text(
        ["Has lung cancer", "Tuberculosis or cancer"]
    )
    page.fill("#variable", "LUNG")
    page.keyboard.press("Enter")
    expect(page.locator("#next-target")).to_have_text("Has lung cancer")
    assert page.url.endswith("variable=L")


def test_a_suggestion_that_is_not_drawn_is_observed_and_the_target_stays(page, running):
    page.goto(f"{running.url}/#model=burglary&variable=Burglary&depth=0")
    page.locator("#next").get_by_role("button", name="JohnCalls").click()
    page.get_by_role("group", name="Observe JohnCalls").get_by_role("button", name="true").click()
    expect(page.locator("[data-variable=Burglary] [data-state=true]")).to_contain_text("1.6%")
    expect(page.locator("#variable")).to_have_value("Burglary")


def test_clashing_findings_are_marked_and_nothing_covers_them(page, running):
    page.goto(f"{running.url}/#model=chest&e.S=true&e.L=true")
    page.click("[data-variable=E] [data-state=false]")
    clashing = ["Has lung cancer = true", "Tuberculosis or cancer = false"]
    expect(page.locator("#findings .clashing")).to_have_text(clashing)
    expect(page.locator("#graph .clashing")).to_have_count(2)
    assert not overlap(page, "#problem", "#graph")
    page.click("[data-variable=E] [data-state=false]")
    expect(page.locator(".clashing")).to_have_count(0)


def overlap(page, *selectors):
    first, second = (page.locator(each).bounding_box() for each in selectors)
    return all(
        max(first[start], second[start]) < min(first[start] + first[size], second[start] + second[size]) - 1
        for start, size in (("x", "width"), ("y", "height"))
    )


def test_a_model_is_found_among_many_by_its_name(page, running):
    long_name = "zz-quarterly-churn-model-for-the-northern-region-final"
    for name in [*(f"y{number:03}" for number in range(100)), long_name]:
        running.put(f"/v1/models/{name}", json=coin(0.5))
    page.goto(f"{running.url}/#model=die")
    slow = Held(page, "search=y0")
    page.fill("#search", "y0")
    slow.wait()
    page.fill("#search", "North churn")
    expect(page.locator("#models span")).to_have_text([long_name])
    slow.release()
    assert page.eval_on_selector("#models span", "(name) => name.scrollWidth <= name.clientWidth")
    page.keyboard.press("Enter")
    expect(page.locator("#model-name")).to_have_text(long_name)


def test_the_first_stop_skips_to_the_graph(page, running):
    page.goto(f"{running.url}/#model=appendicitis")
    page.wait_for_selector("#graph .state")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Skip to the graph")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.locator("#graph :focus")).to_have_count(1)


def test_on_a_phone_all_fits_and_a_pinch_zooms_the_graph_alone(browser, running):
    page = browser.new_page(viewport={"width": 320, "height": 640}, has_touch=True, is_mobile=True)
    for model, part in (("prices", "#verdict strong"), ("burglary", "#graph .state")):
        page.goto(f"{running.url}/#model={model}")
        page.wait_for_selector(part)
        assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert not overlap(page, "#graph-tools", "#graph")
    before, frame = page.locator("#graph svg").bounding_box()["width"], page.locator("#graph").bounding_box()
    screen = page.context.new_cdp_session(page)
    for kind, reach in [("touchStart", 40), *(("touchMove", reach) for reach in range(50, 90, 10))]:
        fingers = [{"x": 160 + side * reach, "y": frame["y"] + 100} for side in (-1, 1)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert page.locator("#graph svg").bounding_box()["width"] == pytest.approx(2 * before, rel=0.02)
    assert page.evaluate("visualViewport.scale") == 1
    expect(page).not_to_have_url(re.compile(r"&e\."))
    page.close()
