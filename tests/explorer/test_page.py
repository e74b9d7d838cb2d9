"""The explorer and /docs, in Chromium."""

import sys
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from beliefd.resources import EXAMPLES

READ_BARS = """() => [...document.querySelectorAll('#graph .state')].map((row) => [
    row.parentNode.dataset.variable, row.dataset.state, Number(row.dataset.probability),
    row.querySelector('.bar').getAttribute('width') / row.querySelector('.track').getAttribute('width')])"""


def test_clicked_evidence_moves_the_bars_to_the_apis_numbers(page, running, data_folder):
    page.goto(running.url)
    page.set_input_files("#file", next(data_folder.glob("networks/alarm.*")))
    page.click("[data-variable=BP] [data-state=LOW]")
    page.wait_for_selector("[data-variable=BP].observed")
    expected = running.post("/v1/models/alarm/posterior", json={"evidence": {"BP": "LOW"}}).json["posteriors"]
    bars = page.evaluate(READ_BARS)
    assert len(bars) == sum(map(len, expected.values()))
    for variable, state, probability, share in bars:
        assert probability == pytest.approx(expected[variable][state], abs=1e-12)
        assert share == pytest.approx(probability, abs=1e-3)
    assert page.errors == []


@pytest.mark.quick
def test_a_link_and_the_keyboard_answer_a_proposition(page, running):
    page.goto(f"{running.url}/#model=burglary&e.JohnCalls=true")
    page.focus("[data-variable=MaryCalls] .heading")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.fill("#event", "Burglary")
    page.keyboard.press("Enter")
    expect(page.locator("#event-probability")).to_contain_text("0.284172")
    assert page.errors == []


def test_markup_in_names_stays_text(page, running):
    names = ["<script>", '"><img>']
    variables = [{"name": name, "states": names, "table": [0.3, 0.7]} for name in names]
    running.put("/v1/models/odd", json={"kind": "network", "variables": variables})
    picture = ElementTree.fromstring(running.get("/v1/models/odd/graph.svg").text)
    assert set(names) <= set(picture.itertext())
    page.goto(f"{running.url}/#model=odd")
    page.click("#graph .state")
    expect(page.locator("#findings")).to_have_text("<script> = <script>")
    assert page.locator("#model :is(script, img)").count() == 0
    assert page.errors == []


def test_it_asks_for_keys_keeps_only_one_that_works_and_offers_the_examples(page, server):
    def enter(key):
        page.fill("#key", key)
        page.keyboard.press("Enter")

    running = server(read_keys="a-long-enough-read-key", write_keys="a-long-enough-write-key")
    page.goto(running.url)
    enter("a-long-enough-read-key")
    page.click("#load-examples")
    enter("a-mistyped-write-key")
    expect(page.locator("#key-reason")).to_contain_text("not one of")
    page.keyboard.press("Escape")
    expect(page.locator("#uploads")).to_contain_text("Unauthorized")
    page.reload()
    page.click("#load-examples")
    expect(page.locator("#key-reason")).to_contain_text("may read and query, but not write")
    enter("a-long-enough-write-key")
    page.wait_for_selector("[data-variable=Burglary]")
    expect(page.locator("#curl")).to_contain_text("$BELIEFD_KEY")
    examples = sorted(path.stem for path in EXAMPLES.iterdir() if path.is_file())
    expect(page.locator("#models span")).to_have_text(examples)
    page.click("#change-key")
    page.click("#forget-key")
    expect(page.locator("#key-reason")).to_contain_text("needs a key")
    assert page.evaluate("sessionStorage.length") == 0


def test_the_reference_runs_an_example(page, running):
    page.goto(f"{running.url}/docs")
    page.click("#operations-queries-query_posterior .opblock-summary-control")
    page.click("button.execute")
    expect(page.locator(".live-responses-table")).to_contain_text("0.28417")
    assert page.errors == []


def test_a_classifiers_form_shows_each_attributes_pull(page, running):
    running.put(
        "/v1/models/sky?target=play&m=0", data="sky,play\nsun,y\nsun,y\nsun,y\nrain,y\nsun,n\nrain,n\n"
    )
    page.goto(f"{running.url}/#model=sky")
    page.get_by_label("sky", exact=True).select_option("sun")
    # The prior odds are 4 to 2, and the likelihoods 3/4 to 1/2.
    expect(page.locator(".pull span")).to_have_text(["×2", "×1.5"])
    expect(page.locator("#verdict")).to_contain_text("75.0%")
    assert page.errors == []


def test_a_refusal_is_shown_in_the_apis_words_until_it_is_taken_back(page, running):
    page.goto(f"{running.url}/#model=burglary&e.Alarm=maybe")
    expect(page.locator("#problem")).to_contain_text("'Alarm' has no state 'maybe'")
    page.click("#findings button")
    expect(page.locator("#problem")).to_be_hidden()
    expect(page.locator("#graph .number").first).to_have_text("0.10%")


@pytest.mark.skipif(sys.platform != "linux", reason="only the Linux wheel loads system libraries")
def test_without_graphvizs_libraries_only_drawing_is_lost(page, server, tmp_path, monkeypatch):
    # The loader finds this empty file before the real library.
    (tmp_path / "libXrender.so.1").touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=":")
    running = server("--examples")
    libraries = "libexpat1 libglib2.0-0 libx11-6 libxext6 libxrender1"
    for send in (running.get, running.post):
        answer = send("/v1/models/burglary/graph.svg")
        assert (answer.status_code, answer.json["code"]) == (501, "not_installed")
        assert libraries in answer.json["detail"] and "libXrender.so.1" in answer.json["detail"]
    page.goto(f"{running.url}/#model=burglary&e.JohnCalls=true&e.MaryCalls=true")
    expect(page.get_by_text(libraries)).to_be_visible()
    page.fill("#event", "Burglary")
    page.keyboard.press("Enter")
    expect(page.locator("#event-probability")).to_contain_text("0.284172")
