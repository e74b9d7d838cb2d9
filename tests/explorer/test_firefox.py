"""What browsers do differently: files, dialogs, history, SVG and downloads.

Playwright cannot open a page in Debian's Firefox, so Selenium drives it.
"""

import json
import os
import time
from xml.etree import ElementTree

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.needs import eventually, program
from tests.support.samples import coin

# Holds back requests for URLs with this in them. `held` then has a function to send each.
HOLD = """const part = arguments[0], { open, send } = XMLHttpRequest.prototype;
    window.held = [];
    XMLHttpRequest.prototype.open = function (method, url) {
        this.isHeld = String(url).includes(part) && !held.length;
        open.call(this, method, url);
    };
    XMLHttpRequest.prototype.send = function (body) {
        if (this.isHeld) held.push((fails) => fails ? this.onerror() : send.call(this, body));
        else send.call(this, body);
    };"""
TOP_DIALOG = "dialog.upload:last-of-type"


class Firefox(webdriver.Firefox):
    def visit(self, url):
        self.get("about:blank")
        self.get(url)

    def find(self, selector, text=""):
        """Waits until it is shown, with that text in it."""

        def shown(_):
            parts = self.find_elements(By.CSS_SELECTOR, selector)
            return next((part for part in parts if part.is_displayed() and text in part.text), None)

        wait = WebDriverWait(self, 20, 0.05, [StaleElementReferenceException])
        return wait.until(shown, f"no {selector} with {text!r}")

    def choose(self, file):
        self.find_element(By.ID, "file").send_keys(str(file))

    def store(self, file, target):
        self.find(f"{TOP_DIALOG} h2", file.name)
        self.find(f"{TOP_DIALOG} .columns strong", target)
        Select(self.find(f"{TOP_DIALOG} [name=target]")).select_by_value(target)
        self.find(f"{TOP_DIALOG} [name=store]").click()

    def let_go(self, *, fails=False):
        eventually(lambda: self.execute_script("return held.length"))
        self.execute_script("held[0](arguments[0])", fails)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    options, downloads = webdriver.FirefoxOptions(), tmp_path_factory.mktemp("downloads")
    options.binary_location = program("firefox-esr")
    for argument in ("--headless", "--width=1280", "--height=900"):
        options.add_argument(argument)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    with Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as firefox:
        firefox.downloads = downloads
        yield firefox


def table(folder, name, column):
    (file := folder / name).write_text(f"{column},y\n1.5,yes\n2.5,no\n1.25,yes\n2.75,no\n")
    return file


def first_column(running, name):
    return running.get(f"/v1/models/{name}").json["variables"][0]["name"]


def test_a_click_is_answered_after_a_failure_and_the_picture_is_saved(firefox, running):
    firefox.visit(f"{running.url}/#model=burglary&event=Burglary&e.JohnCalls=true")
    firefox.find("#graph .observed")
    firefox.find("#event").send_keys(" and Earthquake")
    firefox.execute_script(HOLD, "graph.svg")
    firefox.find("[data-variable=MaryCalls] [data-state=true] .label").click()
    firefox.find("#event-probability", "0.284172")
    firefox.find("#event-probability .label", "P(Burglary | JohnCalls = true, MaryCalls = true)")
    assert not firefox.find("#save-picture").is_enabled()
    firefox.let_go(fails=True)
    firefox.find("#problem button", "Try again").click()
    firefox.find("[data-variable=MaryCalls].observed")
    firefox.find("#save-picture").click()
    saved = firefox.downloads / "burglary-1.svg"
    eventually(lambda: saved.exists() and saved.stat().st_size)
    row = ElementTree.parse(saved).find("*[@data-variable='Burglary']/*[@data-state='true']")
    assert float(row.get("data-probability")) == pytest.approx(0.284172, abs=1e-6)
    assert "burglary@1" in firefox.current_url


def test_files_keep_their_own_names_while_one_is_slow(firefox, running, tmp_path):
    firefox.visit(f"{running.url}/#model=die")
    firefox.find("#graph .state")
    firefox.execute_script(HOLD, "models/slow")
    (slow := tmp_path / "slow.json").write_text(json.dumps(coin(0.25)))
    firefox.choose(slow)
    firefox.choose(table(tmp_path, "wrong.csv", "mistaken"))
    firefox.choose(right := table(tmp_path, "right.csv", "meant"))
    firefox.let_go()
    firefox.store(right, "y")
    firefox.find("#uploads li", "Stored as right@1")
    firefox.find("#uploads li", "Stored as slow@1")
    assert (first_column(running, "right"), first_column(running, "slow")) == ("meant", "Coin")
    assert running.get("/v1/models/wrong").status_code == 404


def test_a_double_click_adds_no_version(firefox, running, tmp_path):
    firefox.visit(f"{running.url}/#model=die")
    firefox.choose(file := table(tmp_path, "cold.csv", "x"))
    firefox.store(file, "y")
    firefox.find(".doubt", "already a model named cold")
    webdriver.ActionChains(firefox).double_click(firefox.find("[name=store]")).perform()
    firefox.find(".doubt", "already a model named cold")
    assert running.get("/v1/models/cold").json["version"] == 1


@pytest.mark.parametrize("column", ["a_longer_name", "x", "FIRST", "renamed"])
def test_a_corrected_file_is_stored_whole_or_asked_for_again(firefox, running, tmp_path, column):
    firefox.visit(f"{running.url}/#model=die")
    firefox.choose(file := table(tmp_path, f"draft-{column}.csv", "first"))
    firefox.find(".columns strong", "first")
    if column == "renamed":  # as many editors save
        file.rename(tmp_path / "backup")
    table(tmp_path, file.name, column)
    os.utime(file, (0, file.stat().st_mtime + 5))
    firefox.store(file, "y")
    if "Drop it again" in firefox.find(".outcome .problem, #uploads :is(.stored, .warned)").text:
        firefox.choose(file)
        firefox.store(file, "y")
    firefox.find("#model-name", file.stem)
    rows = running.get(f"/v1/models/{file.stem}/rows?format=csv").text
    assert rows == file.read_text()


def test_typing_does_not_follow_the_back_button(firefox, running, tmp_path):
    for name in ("earlier", "later"):
        running.put(f"/v1/models/{name}?target=y", data=table(tmp_path, name, "x").read_text())
    firefox.visit(f"{running.url}/#model=earlier")
    firefox.find("#model-name", "earlier")
    firefox.find("[data-model=later]").click()
    firefox.find("#model-name", "later")
    firefox.execute_script("addEventListener('input', () => history.back(), { once: true })")
    firefox.find("#attributes input").send_keys("7")
    firefox.find("#model-name", "earlier")
    # Past the pause after which typing is sent.
    time.sleep(0.5)
    assert firefox.current_url.endswith("#model=earlier@1")
    assert firefox.find("#attributes input").get_property("value") == ""


def test_the_keyboard_skips_to_the_graph_and_observes(firefox, running):
    firefox.visit(f"{running.url}/#model=appendicitis")
    firefox.find("#graph .state")
    webdriver.ActionChains(firefox).send_keys(Keys.TAB, Keys.ENTER, Keys.DOWN, Keys.ENTER).perform()
    firefox.find("#graph .observed")


def test_a_table_is_edited_a_file_of_readings_plotted_and_a_classifier_scored(firefox, running, tmp_path):
    running.put("/v1/models/tossed", json=coin(0.5))
    firefox.visit(f"{running.url}/#model=tossed&show=table")
    firefox.find("#sheets input").send_keys(Keys.BACKSPACE, "25")
    firefox.find("#store-edits").click()
    firefox.find("#edit-notes", "Stored as tossed@2")
    assert running.get("/v1/models/tossed/export").json["variables"][0]["table"] == [0.25, 0.75]
    firefox.visit(f"{running.url}/#model=weather&show=time")
    firefox.find(".plot")
    (days := tmp_path / "days.csv").write_text("day,Umbrella\nMon,true\nTue,true\n")
    firefox.find_element(By.ID, "readings-file").send_keys(str(days))
    firefox.find("#plots h2", "Rain in slice 1 (Tue)")
    firefox.find("#plots .legend", "88.3%")
    firefox.visit(f"{running.url}/#model=xyz&show=scores")
    firefox.find("#scores .plot")
