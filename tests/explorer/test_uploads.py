"""Each dropped file keeps its own name, answers and result, in Chromium."""

import json
import os

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.explorer.support import Held, drop
from tests.support.samples import coin

COIN = json.dumps(coin(0.25))
SALES = "id,town,R&D spend,sold\n1,Alton,1.5,yes\n2,alton,2.5,no\n3,Brill,4,no\n"


def table(column):
    return f"{column},y\n" + "a,yes\nb,no\n" * 3


def columns_of(running, name):
    return {each["name"]: each["type"] for each in running.get(f"/v1/models/{name}").json["variables"]}


def dialog_for(page, file):
    return page.get_by_role("dialog", name=f"Store {file}")


def result_of(page, file):
    return page.locator("#uploads li").filter(has=page.get_by_text(file, exact=True))


def store(dialog, target=None):
    if target:
        dialog.get_by_label("Column to predict").select_option(target)
    dialog.get_by_role("button", name="Store", exact=True).click()


@pytest.fixture
def page(page, running):
    page.goto(f"{running.url}/#model=die")
    page.wait_for_selector("#graph .state")
    yield page
    assert [error for error in page.errors if "Failed to load resource" not in error] == []


def test_a_file_dropped_on_anothers_dialog_is_stored_under_its_own_name(page, running):
    drop(page, ("wrong.csv", table("mistaken")))
    dialog_for(page, "wrong.csv").get_by_label("Column to predict").select_option("mistaken")
    drop(page, ("right.csv", table("meant")))
    store(dialog_for(page, "right.csv"), "y")
    expect(result_of(page, "right.csv")).to_contain_text("Stored as right@1")
    expect(dialog_for(page, "wrong.csv").get_by_label("Column to predict")).to_have_value("mistaken")
    page.keyboard.press("Escape")
    expect(result_of(page, "wrong.csv")).to_contain_text("Not stored")
    assert list(columns_of(running, "right")) == ["meant", "y"]
    assert running.get("/v1/models/wrong").status_code == 404


def test_a_slow_upload_neither_takes_the_next_ones_name_nor_interrupts_it(page, running):
    slow = Held(page, "/v1/models/cold", "PUT")
    drop(page, ("cold.json", COIN))
    slow.wait()
    drop(page, ("second.csv", table("later")))
    dialog_for(page, "second.csv").get_by_label("Column to predict").select_option("y")
    slow.release()
    expect(result_of(page, "cold.json")).to_contain_text("Waiting for your answer")
    expect(page.locator("dialog[open]")).to_have_count(1)
    store(dialog_for(page, "second.csv"))
    expect(dialog_for(page, "cold.json")).to_contain_text("already a model named cold")
    assert list(columns_of(running, "second")) == ["later", "y"]
    assert running.get("/v1/models/cold").json["version"] == 1


def test_a_slow_upload_does_not_take_the_page_from_another_model(page):
    slow = Held(page, "/v1/models/late", "PUT")
    drop(page, ("late.json", COIN))
    slow.wait()
    page.click("[data-model=burglary]")
    slow.release()
    expect(page.locator("[data-model=late]")).to_be_visible()
    expect(page.locator("#model-name")).to_have_text("burglary")


def test_files_dropped_together_each_keep_their_result(page):
    drop(page, ("broken.json", "{oops"), ("warned.csv", "A title\n" + table("x")), ("good.json", COIN))
    store(dialog_for(page, "warned.csv"), "y")
    expect(page.locator("#model-name")).to_have_text("good")
    expect(result_of(page, "broken.json")).to_contain_text("Malformed body")
    expect(result_of(page, "warned.csv").locator("p")).to_contain_text("line 1", ignore_case=True)
    expect(result_of(page, "good.json")).to_contain_text("Stored as good@1")


def test_only_its_own_button_adds_a_version(page, running):
    running.put("/v1/models/used", json=coin(0.5))
    drop(page, ("used.csv", table("x")))
    dialog = dialog_for(page, "used.csv")
    dialog.get_by_label("Column to predict").select_option("y")
    dialog.get_by_role("button", name="Store", exact=True).dblclick(delay=150)
    add = dialog.get_by_role("button", name="Add a version to used")
    expect(add).to_be_visible()
    with page.expect_response(lambda answer: answer.status == 412):
        dialog.get_by_label("Model name").press("Enter")
    # As if the question had appeared under the pointer, between the two halves of a double click.
    add.dispatch_event("click", {"detail": 2})
    expect(add).to_be_visible()
    assert running.get("/v1/models/used").json["version"] == 1
    add.click()
    expect(result_of(page, "used.csv")).to_contain_text("Stored as used@2")


def test_a_tables_doubts_are_settled_in_its_dialog_and_a_typo_loses_nothing(page, running):
    drop(page, ("sales.csv", SALES))
    dialog = dialog_for(page, "sales.csv")
    expect(dialog.locator(".columns strong")).to_have_text(["id", "town", "R&D spend", "sold"])
    dialog.get_by_label("Type of R&D spend").select_option("ignore")
    dialog.get_by_text("More options").click()
    dialog.get_by_label("Other options").fill("titel=Sales & costs")
    store(dialog, "sold")
    expect(dialog.get_by_role("alert")).to_contain_text("titel")
    dialog.get_by_label("Other options").fill("title=Sales & costs")
    store(dialog)
    dialog.get_by_role("button", name="Treat them as one").click()
    dialog.get_by_role("button", name="Ignore").click()
    store(dialog)
    expect(page.locator("#model-facts")).to_contain_text("Sales & costs")
    types = columns_of(running, "sales")
    assert types == {"id": "ignored", "town": "categorical", "R&D spend": "ignored", "sold": "categorical"}


def test_columns_are_named_as_the_service_reads_them(page, tmp_path):
    (tmp_path / "towns.txt").write_bytes(
        '"город; район";<b>цена</b>\nа;966,38\nб;1.800\nв;2,5\n'.encode("cp1251")
    )
    page.set_input_files("#file", tmp_path / "towns.txt")
    dialog = dialog_for(page, "towns.txt")
    expect(dialog.locator(".reading")).to_contain_text("1252")
    dialog.get_by_text("More options").click()
    dialog.get_by_label("Encoding").fill("cp1251")
    page.keyboard.press("Tab")
    expect(dialog.locator(".columns strong")).to_have_text(["город; район", "<b>цена</b>"])
    expect(dialog.locator(".columns .hint").last).to_have_text("2.5 to 1,800")


@pytest.mark.parametrize(
    ("purpose", "target", "facts"),
    [
        ("The best classifier", "y", "tuned classifier"),
        ("A whole network", None, "network · 3 variables"),
        ("A joint table", None, "joint table · 2 variables"),
    ],
)
def test_a_table_becomes_what_is_chosen(page, tmp_path, purpose, target, facts):
    file = tmp_path / f"{purpose}.parquet"
    pl.DataFrame({"x": ["a", "b"] * 2, "y": ["n", "n", "y", "y"], "count": [1, 2, 2, 1]}).write_parquet(file)
    page.set_input_files("#file", file)
    dialog_for(page, file.name).get_by_label("Make").select_option(label=purpose)
    store(dialog_for(page, file.name), target)
    expect(page.locator("#model-facts")).to_contain_text(facts)


def test_a_file_that_is_corrected_is_asked_for_again_and_the_answers_stay(page, running, tmp_path):
    (file := tmp_path / "draft.csv").write_text(table("first"))
    page.set_input_files("#file", file)
    dialog = dialog_for(page, "draft.csv")
    dialog.get_by_label("Column to predict").select_option("y")
    dialog.get_by_label("Model name").fill("final")
    file.write_text(table("corrected"))
    os.utime(file, (0, file.stat().st_mtime + 5))
    store(dialog)
    expect(dialog).to_contain_text("Drop it again")
    with page.expect_file_chooser() as chooser:
        dialog.get_by_role("button", name="Choose it again").click()
    chooser.value.set_files(file)
    expect(dialog.locator(".columns strong")).to_have_text(["corrected", "y"])
    store(dialog)
    expect(page.locator("#model-name")).to_have_text("final")
    assert list(columns_of(running, "final")) == ["corrected", "y"]


def test_a_refusal_that_was_closed_is_one_short_line_and_can_be_opened_again(page):
    drop(page, ("given-up.csv", SALES))
    dialog = dialog_for(page, "given-up.csv")
    store(dialog, "sold")
    expect(dialog.get_by_role("alert")).to_contain_text("Ambiguous input")
    page.keyboard.press("Escape")
    expect(result_of(page, "given-up.csv")).to_contain_text("Not stored")
    result_of(page, "given-up.csv").get_by_role("button", name="Options").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Ambiguous input")


def test_a_name_that_cannot_be_spelled_is_asked_for(page):
    drop(page, ("Météo 2.json", COIN), ("肺癌.json", COIN))
    expect(result_of(page, "Météo 2.json")).to_contain_text("Stored as Meteo-2@1")
    expect(dialog_for(page, "肺癌.json").get_by_label("Model name")).to_have_value("")
    page.keyboard.type("lungs\n")
    expect(result_of(page, "肺癌.json")).to_contain_text("Stored as lungs@1")


def test_requests_that_fail_can_be_tried_again(page):
    reading, storing = Held(page, "/v1/columns"), Held(page, "/v1/models/flaky", "PUT")
    drop(page, ("flaky.csv", table("x")))
    dialog = dialog_for(page, "flaky.csv")
    reading.fail(502)
    dialog.get_by_role("button", name="Try again").click()
    store(dialog, "y")
    storing.cut_off()
    expect(dialog).to_contain_text("cannot be reached")
    store(dialog)
    expect(result_of(page, "flaky.csv")).to_contain_text("Stored as flaky@1")


def test_an_upload_can_be_cancelled(page, running):
    slow = Held(page, "/v1/models/unwanted", "PUT")
    drop(page, ("unwanted.csv", table("x")))
    store(dialog_for(page, "unwanted.csv"), "y")
    slow.wait()
    dialog_for(page, "unwanted.csv").get_by_role("button", name="Cancel").click()
    expect(result_of(page, "unwanted.csv")).to_contain_text("Cancelled")
    assert running.get("/v1/models/unwanted").status_code == 404
