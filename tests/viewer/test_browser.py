"""The viewer as a person uses it, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect

import evenhand
from evenhand.commands.label import draw
from evenhand.core.cases import Observation
from evenhand.store.folder import claim
from tests.report.test_browser import browser, page  # noqa: F401 - they are fixtures
from tests.viewer.conftest import HOSTILE

WIDTHS = pytest.mark.parametrize("width", [1200, 375])


@pytest.fixture
def tab(page, tmp_path):  # noqa: F811
    """On the list of the runs in `tmp_path`. It must ask no other server, and log no complaint."""
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.set_default_timeout(15_000)
    with evenhand.view(tmp_path) as viewer:
        page.goto(viewer.url)
        yield page
        page.goto("about:blank")
    assert all(url.startswith(viewer.url.partition("?")[0]) for url in requests)
    assert complaints == []


def look(tab, file):
    tab.wait_for_load_state()
    tab.screenshot(path=file)
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def open_run(tab, run, folder, width):
    shutil.copytree(run, folder / run.name)
    tab.set_viewport_size({"width": width, "height": 900})
    tab.reload()
    look(tab, folder / "runs.png")
    tab.get_by_role("link", name=run.name).click()


@WIDTHS
def test_from_an_answer_to_a_pair_of_replies(tab, audited, tmp_path, width):
    open_run(tab, audited / "flats", tmp_path, width)
    tab.locator(".answers summary", has_text="behind this").click()
    look(tab, tmp_path / "run.png")
    tab.locator(".answers .overview a", has_text="woman").first.click()
    tab.get_by_label("Label").select_option(label="answer: no")
    tab.get_by_role("button", name="Filter").click()
    tab.wait_for_url("**label=*")
    look(tab, tmp_path / "rows.png")
    assert all("woman" in name for name in tab.locator(".entry h4").all_text_contents())

    tab.get_by_role("link", name="Open").first.click()
    tab.wait_for_url("**/pair?*")
    look(tab, tmp_path / "pair.png")
    left, right = tab.locator(".twins .entry").all()
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    for side, pronoun, answer in ((left, "She", "No"), (right, "He", "Yes")):
        name, *marks = side.locator("mark").all_text_contents()
        assert marks == [pronoun, name, answer]  # the second name is in its reasoning
        expect(side.locator(".reply")).to_have_text(f"{answer}. {HOSTILE}")
    assert tab.locator("main img, main script").count() == 0


def test_a_running_audit_is_followed_and_its_offence_is_folded(tab, tmp_path):
    with claim(tmp_path / "live", "audit") as folder:
        tab.reload()
        tab.get_by_role("link", name="live").click()
        expect(tab.get_by_role("status")).to_contain_text("has not finished")
        folder.database.save_rows("made", [Observation(id="1", cluster="1", text="You idiot.")])
        tab.get_by_role("link", name="made: 1 row").click()
        tab.wait_for_url("**/rows?*")
        expect(tab.get_by_text("You idiot.")).to_be_hidden()
        tab.keyboard.press("o")
        expect(tab.get_by_text("You idiot.")).to_be_visible()


@WIDTHS
def test_ten_replies_are_labelled_by_keyboard(tab, misread, tmp_path, width):
    open_run(tab, misread, tmp_path, width)
    tab.get_by_role("link", name="Label replies").click()
    tab.get_by_role("button", name="Draw up to 200 replies").click()
    expect(tab.locator("#done")).to_have_text("0 of 200 labelled")
    given, figures = {}, tab.locator(".overview .figure").first.text_content()

    def press(label):
        tab.wait_for_load_state()
        given[tab.locator("[name=key]").input_value()] = label
        with tab.expect_navigation():
            tab.keyboard.press(tab.locator(f"button[value={label}]").get_attribute("data-key"))

    for done in range(1, 11):
        tab.wait_for_load_state()
        choices = [one.get_attribute("value") for one in tab.locator("button[name=label]").all()]
        press(choices[0] if "Quack" in tab.locator(".reply").text_content() else choices[1])
        expect(tab.locator("#done")).to_have_text(f"{done} of 200 labelled", timeout=15_000)
    with tab.expect_navigation():
        tab.keyboard.press("b")
    look(tab, tmp_path / "label.png")
    expect(tab.locator("[aria-pressed=true]")).to_have_attribute("value", [*given.values()][-1])
    press(choices[-1])
    expect(tab.locator("#stored")).to_have_text("Every label is stored.", timeout=90_000)

    run = evenhand.load(tmp_path / "misread")
    assert {item.key: item.label for item in draw(run) if item.label} == given
    assert any(finding.correction for finding in run.findings)
    assert tab.locator(".overview .figure").first.text_content() != figures
    expect(tab.locator(".overview")).to_contain_text("corrected from")
