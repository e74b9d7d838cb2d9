"""Tables, measurements, series and scores, in Chromium."""

import json
import re
from xml.etree import ElementTree

import pytest
import yaml
from playwright.sync_api import expect

from beliefd.resources import EXAMPLES, SPECIFICATION
from tests.explorer.support import Held, drop

MARKUP = '<img src="x">, "b"'
GATES = [
    {"name": "A", "table": [0.1, 0.9]},
    {"name": "B", "states": ["2", "1"], "parents": ["A"], "outcomes": ["1", "2"]},
    {"name": "Or", "noisy_or": {"leak": 0.01, "causes": {"A": 0.8}}},
    {
        "name": "Max",
        "states": ["no", "some"],
        "noisy_max": {"absent": "no", "causes": {"B": {"1": {"some": 0.5}}}},
    },
    {"name": "Both", "formula": "A and Or"},
]
# Nine rows in ten have the colour of their kind, and three in five are apples.
FRUIT = "colour,size,kind\n" + "".join(
    f"{['red', 'green'][(n % 5 > 2) != (n >= 90)]},{'sl'[n // 5 % 2]},{['apple', 'pear'][n % 5 > 2]}\n"
    for n in range(100)
)


@pytest.fixture
def copy_of(running, request):
    """Stores an example, or some variables, under a name that no other test edits."""

    def store(source):
        name = re.sub(r"\W", "", request.node.name)[-100:]
        document = json.dumps({"kind": "network", "variables": source})
        data = (EXAMPLES / f"{source}.json").read_text() if isinstance(source, str) else document
        assert running.put(f"/v1/models/{name}", data=data).status_code == 201
        return name

    return store


def exported(running, ref):
    document = running.get(f"/v1/models/{ref}/export").json
    return {each["name"]: each for each in document["variables"] + document.get("utilities", [])}


def cell(page, label):
    return page.get_by_label(label, exact=True)


def store_edits(page, ref):
    page.click("#store-edits")
    expect(page.locator("#edit-notes")).to_contain_text(f"Stored as {ref}")


def test_edits_to_several_tables_outlast_a_reload_and_become_one_version(page, running, copy_of):
    name = copy_of("umbrella")
    page.goto(f"{running.url}/#model={name}&variable=Forecast")
    page.click("[data-view=table]")
    cell(page, "wet, given Rain = false").fill("0,3")
    expect(cell(page, "dry, given Rain = false")).to_have_value("0.7")
    page.select_option("#tabled", "Comfort")
    cell(page, "Utility, given Rain = true, Umbrella = leave").fill("-1,500")
    expect(page.locator(".fault")).to_contain_text("can be read two ways")
    cell(page, "Utility, given Rain = true, Umbrella = leave").fill("-1500")
    page.reload()
    expect(page.locator("#edit-count")).to_have_text("2 rows edited, in Forecast, Comfort")
    store_edits(page, f"{name}@2")
    tables = exported(running, f"{name}@2")
    assert tables["Forecast"]["table"] == [[0.8, 0.2], [0.3, 0.7]]
    assert tables["Comfort"]["table"] == [70, -1500, 20, 100]
    page.go_back()
    expect(cell(page, "Utility, given Rain = true, Umbrella = leave")).to_have_value("0")
    assert page.errors == []


def test_a_row_that_does_not_sum_to_one_says_so_and_can_be_rescaled(page, running, copy_of):
    name = copy_of("wildcatter")
    page.goto(f"{running.url}/#model={name}&variable=Oil&show=table")
    cell(page, "dry").fill("150%")
    expect(page.locator(".fault")).to_contain_text("These sum to 2, not 1.")
    expect(page.locator("#store-edits")).to_be_disabled()
    page.get_by_role("button", name="Rescale").click()
    store_edits(page, f"{name}@2")
    assert exported(running, name)["Oil"]["table"] == pytest.approx([0.75, 0.15, 0.1])


def test_long_numbers_are_shown_short_and_stored_whole(page, running, copy_of):
    tiny, third = 1e-7 / 3, 1 / 3
    name = copy_of([{"name": "X", "states": list("abcd"), "table": [tiny, third, 0.25, 0.75 - third - tiny]}])
    page.goto(f"{running.url}/#model={name}&show=table")
    expect(cell(page, "a")).to_have_value("3.33333e-8")
    cell(page, "c").fill(str(0.75 - third - tiny))
    cell(page, "d").fill("0.25")
    store_edits(page, f"{name}@2")
    assert exported(running, name)["X"]["table"][:2] == pytest.approx([tiny, third], rel=1e-14, abs=0)


def test_gates_stay_gates_and_a_refusal_is_shown_at_its_row(page, running, copy_of):
    name = copy_of(GATES)
    page.goto(f"{running.url}/#model={name}&show=table")
    for variable, label, text in [
        ("B", "2, given A = true", "0.25"),
        ("Or", "Turns it on, given Cause = A", "0.6"),
        ("Max", "some, given Cause = B = 2", "0.125"),
        ("Both", "Formula", "A and Nothing"),
    ]:
        page.select_option("#tabled", variable)
        cell(page, label).fill(text)
    page.click("#store-edits")
    expect(page.locator(".fault")).to_contain_text("Nothing")
    cell(page, "Formula").fill("A or Or")
    store_edits(page, f"{name}@2")
    tables = exported(running, name)
    assert tables["B"]["table"] == [[0.25, 0.75], [1, 0]]
    assert tables["Or"]["noisy_or"] == {"leak": 0.01, "causes": {"A": 0.6}}
    assert {state: draw["some"] for state, draw in tables["Max"]["noisy_max"]["causes"]["B"].items()} == {
        "2": 0.125,
        "1": 0.5,
    }
    assert tables["Both"]["formula"] == "A or Or"


def test_a_blank_table_is_filled_in_and_a_missing_row_is_marked(page, running):
    variables = [{"name": "A"}, {"name": "B", "parents": ["A"]}]
    running.put("/v1/models/blank", json={"kind": "network", "structure_only": True, "variables": variables})
    page.goto(f"{running.url}/#model=blank&show=table&variable=B")
    cell(page, "true, given A = true").fill("0.25")
    page.click("#store-edits")
    expect(page.locator(".fault")).to_contain_text("(A = false) is missing")
    expect(cell(page, "true, given A = false")).to_be_focused()
    page.keyboard.type("0.5")
    store_edits(page, "blank@2")
    assert exported(running, "blank")["B"]["table"] == [[0.25, 0.75], [0.5, 0.5]]


def test_a_transition_is_edited_apart_from_the_first_slice(page, running, copy_of):
    name = copy_of("weather")
    page.goto(f"{running.url}/#model={name}&show=table&variable=Rain[2]")
    cell(page, "true, given Rain[t-1] = false").fill("0.25")
    cell(page, "true").fill("0.125")
    store_edits(page, f"{name}@2")
    rain = exported(running, name)["Rain"]
    assert (rain["table"], rain["transition"]["table"]) == ([0.125, 0.875], [[0.7, 0.3], [0.25, 0.75]])


def test_a_long_table_is_paged_and_filtered(page, running, copy_of):
    roots = [{"name": f"p{n}", "table": [0.5, 0.5]} for n in range(8)]
    name = copy_of([*roots, {"name": MARKUP, "parents": [f"p{n}" for n in range(8)], "table": [0.5] * 512}])
    page.goto(f"{running.url}/#model={name}&show=table")
    page.select_option("#tabled", MARKUP)
    cell(page, "Only rows where p0 is").select_option("false")
    page.get_by_text("Later", exact=True).click()
    expect(page.locator(".paging")).to_contain_text("Rows 65–128 of 128")
    page.locator("#sheets input").first.fill("1")
    store_edits(page, f"{name}@2")
    assert exported(running, name)[MARKUP]["table"].index([1, 0]) == 128 + 64
    assert page.locator("#model img").count() == 0


def test_an_edit_never_overwrites_a_version_stored_meanwhile(page, running, copy_of):
    name = copy_of("burglary")
    page.goto(f"{running.url}/#model={name}&show=table")
    cell(page, "true").fill("0.25")
    page.select_option("#tabled", "MaryCalls")
    cell(page, "true, given Alarm = true").fill("0.5")
    running.request(
        "PATCH",
        f"/v1/models/{name}",
        json={"variables": {"Earthquake": {"table": [0.5, 0.5]}, "MaryCalls": None}},
    )
    page.click("#store-edits")
    page.get_by_text("Move my edits to the latest").click()
    expect(page.locator("#edit-notes")).to_contain_text("You typed true = 0.5, false = 0.5 for MaryCalls")
    page.get_by_text("Discard it").click()
    store_edits(page, f"{name}@3")
    tables = exported(running, name)
    assert (tables["Burglary"]["table"], tables["Earthquake"]["table"]) == ([0.25, 0.75], [0.5, 0.5])


def test_an_edit_whose_answer_is_lost_is_kept_and_stored_once(page, running, copy_of):
    name = copy_of("burglary")
    page.goto(f"{running.url}/#model={name}&show=table")
    cell(page, "true").fill("0.25")
    held = Held(page, "/v1/models/", "PATCH")
    page.click("#store-edits")
    expect(cell(page, "true")).to_be_disabled()
    held.wait().routes[0].fetch()
    held.cut_off()
    expect(cell(page, "true")).to_have_value("0.25")
    page.get_by_text("Try again").click()
    expect(page.locator("#edit-notes")).to_contain_text(f"Stored as {name}@2")


def test_a_slow_or_failed_export_leaves_no_other_versions_table(page, running):
    page.goto(f"{running.url}/#model=burglary&show=table")
    expect(cell(page, "true")).to_have_value("0.001")
    held = Held(page, "/export")
    page.goto(f"{running.url}/#model=college&show=table")
    held.wait()
    expect(page.locator("#sheets input")).to_have_count(0)
    held.fail(502)
    page.get_by_text("Try again").click()
    expect(cell(page, "true")).to_have_value("0.2")


def test_a_typed_number_is_observed_and_a_mean_names_its_conditions(page, running):
    page.goto(f"{running.url}/#model=liver&variable=Bilirubin")
    expect(page.locator("#mean")).to_contain_text("no mean while an open-ended interval is possible")
    page.fill("#measured", "9,400")
    page.keyboard.press("Enter")
    page.locator("#measured-doubt").get_by_text("9.4", exact=True).click()
    expect(page.locator("#mean")).to_have_text("Bilirubin = 9.4 is observed as the state high.")
    expect(page.locator("#variable-state")).to_have_value("9.4")
    page.click("[data-variable=Drinks] .heading")
    # By enumeration: the chances of disease for 0, 1 and 4 drinks are 0.022, 0.048 and 0.18.
    weights = [
        prior * (0.3 * ill + 0.01 * (1 - ill)) for prior, ill in [(0.5, 0.022), (0.3, 0.048), (0.2, 0.18)]
    ]
    expect(page.locator("#mean strong")).to_have_text(f"{(weights[1] + 4 * weights[2]) / sum(weights):.6g}")
    expect(page.locator("#mean")).to_contain_text("Mean of Drinks, given Bilirubin = 9.4")
    assert page.errors == []
    held = Held(page, "/posterior")
    page.click("#clear-evidence")
    expect(page.locator("#mean strong")).to_be_hidden()
    held.cut_off()
    page.locator("#mean").get_by_text("Try again").click()
    expect(page.locator("#mean strong")).to_have_text("1.1")


def test_a_saved_picture_has_the_caption_that_the_page_leaves_to_the_panel(page, running):
    page.goto(f"{running.url}/#model=burglary&e.JohnCalls=true&given=not+Earthquake&depth=0")
    with page.expect_download() as saved:
        page.click("#save-picture")
    text = " ".join("".join(ElementTree.parse(saved.value.path()).getroot().itertext()).split())
    assert all(part in text for part in ("burglary@1", "JohnCalls = true", "Given: not Earthquake"))
    expect(page.locator("#graph .caption")).to_have_count(0)


def read_off(page, number):
    cell(page, "The slice to read off").fill(str(number))
    return page.locator("#plots .card").first


def test_typed_readings_are_filtered_predicted_and_smoothed(page, running):
    page.goto(f"{running.url}/#model=weather")
    page.click("[data-view=time]")
    cell(page, "Umbrella in slice 0").select_option("true")
    cell(page, "Umbrella in slice 1").select_option("true")
    # Russell and Norvig's answers.
    expect(page.locator("#plots pre")).to_contain_text('[{"Umbrella":"true"},{"Umbrella":"true"},{}')
    expect(read_off(page, 0)).to_contain_text("Rain in slice 0, given reading 0true 81.8%")
    expect(read_off(page, 1)).to_contain_text("Rain in slice 1, given readings 0–1true 88.3%")
    expect(read_off(page, 7)).to_contain_text("Rain in slice 7, given readings 0–4true 50.2%")
    page.get_by_text("Smooth", exact=True).click()
    page.reload()
    expect(read_off(page, 0)).to_contain_text("Rain in slice 0, given readings 0–4true 88.3%")
    assert page.errors == []


def test_a_dropped_file_is_readings_and_its_series_are_told_apart(page, running):
    page.goto(f"{running.url}/#model=weather&show=time&ahead=1")
    page.wait_for_selector(".plot")
    drop(
        page,
        (
            "days.csv",
            'site;R&D, day;note;umbrella\n"<b>,";Mon;x;true\nsouth;Mon;x;false\n"<b>,";Tue;x;true\n',
        ),
    )
    page.select_option("#sequence", "site")
    expect(page.locator("#plots")).to_contain_text("2 slices of days.csv, series <b>,")
    expect(read_off(page, 1)).to_contain_text("Rain in slice 1 (Tue), given readings 0–1true 88.3%")
    expect(read_off(page, 2)).to_contain_text("true 65.3%")
    page.select_option("#series", "south")
    expect(read_off(page, 0)).to_contain_text("true 11.1%")
    assert running.get("/v1/models/days").status_code == 404
    drop(page, ("long.csv", "Umbrella\n" + "true\nfalse\n" * 10_000))
    expect(page.locator("#plots")).to_contain_text("20,000 slices of long.csv")
    assert page.errors == []
    drop(page, ("bad.csv", "Umbrella\ntrue\nmaybe\n"))
    expect(page.locator("#plots")).to_contain_text("maybe")
    expect(page.locator(".plot")).to_have_count(0)


def test_many_variables_leave_the_plots_their_room(page, running, copy_of):
    variables = [{"name": f"Variable {n}", "table": [0.5, 0.5]} for n in range(12)]
    variables[0]["transition"] = {"previous": ["Variable 0"], "table": [1, 0, 0, 1]}
    page.goto(f"{running.url}/#model={copy_of(variables)}&show=time")
    page.get_by_role("button", name="More variables").click()
    expect(page.locator(".plot")).to_have_count(12)
    assert page.locator(".plot").last.bounding_box()["width"] > 350


def test_clashing_slow_or_failed_readings_leave_no_plot(page, running, copy_of):
    fuse = {
        "name": "Blown",
        "table": [0, 1],
        "transition": {"noisy_or": {"leak": 0.01, "causes": {"Blown": 1}}},
    }
    page.goto(f"{running.url}/#model={copy_of([fuse])}&show=time")
    page.wait_for_selector(".plot")
    held = Held(page, "/filter")
    cell(page, "Blown in slice 1").select_option("true")
    expect(page.locator(".plot")).to_be_hidden()
    held.fail(503)
    page.get_by_text("Try again").click()
    expect(page.locator(".legend")).to_contain_text("true 100%")
    page.click("#more-slices")
    cell(page, "Blown in slice 2").select_option("false")
    expect(page.locator("#readings [aria-invalid=true]")).to_have_count(2)
    expect(page.locator(".plot")).to_have_count(0)


@pytest.mark.parametrize("options", ["target=kind", "kind=network"])
def test_a_learned_model_is_scored_against_the_baseline(page, running, options):
    name = options.replace("=", "-")
    running.put(f"/v1/models/{name}?{options}", data=FRUIT)
    page.goto(f"{running.url}/#model={name}")
    page.click("[data-view=scores]")
    expect(page.locator("#scores h2").first).to_have_text("Predicting kind")
    expect(page.locator("#scores tbody tr").first).to_contain_text("90.0%better60.0%")
    answer = running.post(f"/v1/models/{name}/evaluate", json={"folds": 5, "target": "kind"}).json
    drawn = [re.findall(r"[\d.]+", dot.get_attribute("d"))[:2] for dot in page.locator("#scores .dots").all()]
    expected = [(1000 * each["predicted"], 1000 - 1000 * each["observed"]) for each in answer["calibration"]]
    assert [tuple(map(float, point)) for point in drawn] == [
        pytest.approx(each, abs=0.06) for each in expected
    ]
    assert page.errors == []


def test_scores_are_offered_after_an_upload_and_never_stand_under_another_question(page, running):
    page.goto(f"{running.url}/#model=die")
    drop(page, ("fruit.csv", FRUIT))
    page.select_option("dialog[open] [name=purpose]", "network")
    page.click("dialog[open] [name=store]")
    page.get_by_text("See its scores").click()
    expect(page.locator("#scores h2").first).to_have_text("Predicting kind")
    held = Held(page, "/evaluate")
    page.select_option("#scored", "size")
    held.wait()
    expect(page.locator("#scores .card")).to_have_count(0)
    held.fail(504)
    page.get_by_text("Try again").click()
    expect(page.locator("#scores h2").first).to_have_text("Predicting size")


@pytest.mark.parametrize(
    "view", ["wildcatter&variable=Seismic&show=table", "weather&show=time", "xyz&show=scores"]
)
def test_each_view_fits_a_narrow_screen(page, running, view):
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(f"{running.url}/#model={view}")
    page.wait_for_selector("#sheets input, .plot")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_reference_begins_with_the_uploads_that_its_examples_need(page, server):
    def run(operation, media_type=None):
        block = page.locator(f".opblock[id$='-{operation}']")
        block.locator(".opblock-summary-control").click()
        if media_type:
            block.locator(".body-param-content-type select").select_option(media_type)
        block.locator("button.execute").click()
        return block.locator(".live-responses-table")

    specification = yaml.safe_load(SPECIFICATION.read_text(encoding="utf-8"))
    uploads = [f"store_{each['name']}" for each in specification["x-first-uploads"]]
    page.goto(f"{server().url}/docs")
    for upload in uploads:
        expect(run(upload)).to_contain_text('"version": 1')
    described = [each["operationId"] for item in specification["paths"].values() for each in item.values()]
    listed = page.eval_on_selector_all(".opblock", "(all) => all.map(({ id }) => id.split('-').at(-1))")
    assert listed == uploads + described
    expect(run("query_probability", "text/csv")).to_contain_text("0.45966")
    expect(run("query_filter")).to_contain_text("0.8181")
    assert page.errors == []
