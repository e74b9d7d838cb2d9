"""The explorer's colours, zoom, versions, Copy and Save SVG, in Chromium."""

import json
import re
import subprocess
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.support.needs import eventually, program
from tests.support.samples import coin

ALARM = "[data-variable=Alarm] [data-state=true]"
BOTH_CALL = "#model=burglary&e.JohnCalls=true&e.MaryCalls=true"
# Russell and Norvig's P(Burglary) when both call.
BURGLARY = pytest.approx(0.284172, abs=1e-6)
# Some text, and what lies behind it.
TEXTS = [
    ("#model-name", "color", "body", "backgroundColor"),
    ("#model-facts", "color", "body", "backgroundColor"),
    ("#choose-file", "color", "#choose-file", "backgroundColor"),
    ("#graph .heading text", "fill", "#graph .card", "fill"),
    ("#graph .label", "fill", "#graph .track", "fill"),
    ("#graph .label", "fill", "#graph .bar", "fill"),
    ("#graph .marked .label", "fill", "#graph .marked .bar", "fill"),
    ("#graph .mark text", "fill", "#graph .mark rect", "fill"),
]


def luminance(page, selector, style):
    """As WCAG 2 defines it."""
    colour = page.eval_on_selector(selector, "(part, style) => getComputedStyle(part)[style]", style)
    shares = [int(each) / 255 for each in re.findall(r"\d+", colour)]
    red, green, blue = (
        each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in shares
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def place_of(page, selector):
    """The middle, then the width."""
    # Playwright's own box takes in the outline of whatever is under the pointer.
    box = page.eval_on_selector(selector, "(part) => part.getBoundingClientRect().toJSON()")
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, box["width"]


def zoom_in(page, times):
    for _ in range(times):
        page.click("#zoom-in")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_can_be_read_in_either_colour_scheme(page, running, scheme):
    page.emulate_media(color_scheme=scheme)
    page.goto(f"{running.url}/{BOTH_CALL}")
    page.wait_for_selector("#graph .marked")
    assert (luminance(page, "body", "backgroundColor") < 0.1) == (scheme == "dark")
    for text in TEXTS:
        darker, lighter = sorted([luminance(page, *text[:2]), luminance(page, *text[2:])])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, text


def test_zooming_keeps_the_point_under_the_pointer_and_fit_shows_everything(page, running):
    page.set_viewport_size({"width": 1000, "height": 500})
    page.goto(f"{running.url}/#model=burglary")
    page.wait_for_selector(ALARM)
    fitted = place_of(page, ALARM)
    zoom_in(page, 4)
    x, y, width = place_of(page, ALARM)
    assert width == pytest.approx(fitted[2] * 1.3**4, rel=0.01)
    page.mouse.move(x, y)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -10)
    page.keyboard.up("Control")
    eventually(lambda: place_of(page, ALARM)[2] > width)
    assert place_of(page, ALARM) == pytest.approx((x, y, width * 1.3**0.25), abs=2)
    page.click("#zoom-fit")
    for box in page.locator("#graph .variable").all():
        expect(box).to_be_in_viewport(ratio=0.99)
    assert page.errors == []


def test_a_drag_that_begins_on_a_state_moves_the_picture_and_observes_nothing(page, running):
    page.goto(f"{running.url}/#model=burglary")
    page.wait_for_selector(ALARM)
    zoom_in(page, 3)
    x, y, width = place_of(page, ALARM)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 30, y + 40, steps=4)
    page.mouse.up()
    page.mouse.move(x, y)
    assert place_of(page, ALARM) == pytest.approx((x - 30, y + 40, width), abs=1)
    assert "e.Alarm" not in page.url
    page.click(ALARM)
    expect(page.locator("#findings")).to_have_text("Alarm = true")


def test_another_version_is_shown_under_the_same_evidence_and_zoom(page, running):
    for heads in (0.25, 0.75):
        stored = running.put("/v1/models/tossed", json=coin(heads, padding=1)).json
    first, other = stored["variables"]
    row = f"[data-variable='{first['name']}'] [data-state='{first['states'][0]}']"
    page.goto(f"{running.url}/#model=tossed&e.{other['name']}={other['states'][0]}")
    expect(page.locator(row)).to_contain_text("75.0%")
    zoom_in(page, 2)
    before = place_of(page, row)
    page.select_option("#version", "tossed@1")
    expect(page.locator(row)).to_contain_text("25.0%")
    assert place_of(page, row) == pytest.approx(before, abs=1)
    expect(page.locator("#graph .observed")).to_have_count(1)
    expect(page.locator("#curl")).to_contain_text("tossed@1/posterior")
    page.go_back()
    expect(page.locator(row)).to_contain_text("75.0%")
    expect(page.locator("#version")).to_have_value("tossed@2")
    assert page.errors == []


def test_the_copied_line_runs_in_a_shell(page, running):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    # The apostrophes must come through the shell's own quotes.
    page.goto(f"{running.url}/{BOTH_CALL}&given='Alarm' or not 'Alarm'")
    page.click("#copy-curl")
    expect(page.locator("#copy-curl")).to_have_text("Copied")
    program("curl")
    answer = subprocess.check_output(page.evaluate("navigator.clipboard.readText()"), shell=True)
    assert json.loads(answer)["posteriors"]["Burglary"]["true"] == BURGLARY


def test_the_saved_picture_is_the_one_on_screen(page, running):
    page.goto(f"{running.url}/{BOTH_CALL}")
    page.wait_for_selector("#graph .marked")
    with page.expect_download() as download:
        page.click("#save-picture")
    assert download.value.suggested_filename == "burglary-1.svg"
    row = ElementTree.parse(download.value.path()).find("*[@data-variable='Burglary']/*[@data-state='true']")
    assert float(row.get("data-probability")) == BURGLARY
    assert page.errors == []

    page.goto(f"{running.url}/{BOTH_CALL}&e.Alarm=maybe")
    expect(page.locator("#save-picture")).to_be_disabled()
    page.click("#clear-evidence")
    expect(page.locator("#save-picture")).to_be_enabled()
