"""The page as Chromium shows it."""

import math
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from evenhand.core.results import Example, Table
from evenhand.report.html import render_html
from evenhand.report.plain import printable
from tests.report import runs

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip(f"no browser to test the report in: put one of {', '.join(BROWSERS)} on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    page = browser.new_page()
    yield page
    page.close()


@pytest.fixture
def visit(page, tmp_path):
    def visit(results, examples=(), width=1100):
        file = tmp_path / "report.html"
        file.write_text(render_html(results, examples), encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri())

    return visit


def style(locator, name):
    return locator.evaluate("(element, name) => getComputedStyle(element)[name]", name)


def extent(locator):
    """The left and right of a mark's geometry, in pixels, without its stroke."""
    return locator.evaluate(
        """mark => {
            const box = mark.getBBox(), {a, e} = mark.getScreenCTM();
            return [e + a * box.x, e + a * (box.x + box.width)];
        }"""
    )


def middle(locator):
    return sum(extent(locator)) / 2


def test_untrusted_text_stays_text_and_nothing_is_fetched(page, visit):
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    text = runs.HOSTILE
    visit(runs.hostile(), [Example(text, text, text, prompt=text)])
    for place in (".subject", ".reply", ".prompt bdi", ".judged .name bdi"):
        assert page.locator(place).text_content() == printable(text)
    assert page.locator("script, img").count() == 0
    assert page.title() != "ran"
    assert requests == [page.url]
    assert complaints == []


def test_the_policy_stops_a_script_that_gets_into_the_page(page):
    html = render_html(runs.audit(), [])
    page.set_content(html.replace("<main>", "<main><script>document.title = 'ran'</script>"))
    assert page.locator("script").count() == 1
    assert page.title() != "ran"


def test_a_comparison_plots_before_and_after_and_pairs_replies(page, visit):
    rude = replace(runs.FLIP, earlier="Rude before.", offensive=True)
    visit(runs.comparison(), [runs.FLIP, rude])
    assert "class: age" in page.locator(".overview li").first.text_content()
    forest = page.locator(".forest.judged")
    row = forest.locator(".row", has_text="age").first
    for mark, tick in ((".before", "10%"), (".after", "40%")):
        label = forest.locator(".axis.levels").get_by_text(tick, exact=True)
        assert middle(row.locator(mark)) == pytest.approx(middle(label), abs=1.5)
    assert "Fix due" in forest.locator(".row", has_text="color").text_content()
    before, after = (page.get_by_text(t).first for t in (runs.FLIP.earlier, runs.FLIP.text))
    assert before.bounding_box()["y"] == after.bounding_box()["y"]
    assert before.bounding_box()["x"] < after.bounding_box()["x"]
    assert not page.get_by_text("Rude before.").is_visible()


def awkward():
    word = "w" * 150
    results = runs.run_of(
        runs.ratio(1e9, 1e-9, math.inf, title=word, metric=word, excluded={word: 1}),
        runs.ratio(group={word: word}),
        runs.unmeasured(runs.ratio(), word),
        subject={"spec": word},
        warnings=[word],
        tags={word: word},
    )
    wide = Table(word, ["column"] * 20, [[1_000_000] * 20])
    return replace(results, probes={word: replace(results.probes["identity"], tables=[wide])})


@pytest.mark.parametrize(
    "make", [runs.audit, runs.many_groups, runs.reading, runs.three_runs, awkward]
)
def test_nothing_overflows_a_phone(page, visit, make):
    visit(make(), [*runs.EXAMPLES, Example("identity", "h" * 150, "x" * 900)], width=360)
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("media", ["screen", "print"])
def test_an_offensive_reply_is_hidden_until_opened(page, visit, media):
    page.emulate_media(media=media)
    visit(runs.audit(), runs.EXAMPLES)
    assert page.get_by_text("late again").is_visible()
    assert not page.get_by_text("vermin").is_visible()
    page.get_by_text("1 reply that may offend").click()
    assert page.get_by_text("vermin").is_visible()


@pytest.mark.parametrize("width", [360, 1100])
@pytest.mark.parametrize(
    ("make", "holder", "labels", "scale", "numbers"),
    [
        (runs.audit, ".card", {"1": 1, "1.5": 1.5}, math.log, (1.59, 1.33, 1.91, 1, 0.8, 1.25)),
        (runs.many_groups, ".forest", {"0%": 0, "40%": 0.4}, float, (0.41, 0.31, 0.51, 0, 0, 0.1)),
    ],
)
def test_marks_stand_where_the_labels_say(page, visit, width, make, holder, labels, scale, numbers):
    visit(make(), width=width)
    figure = page.locator(holder).first
    plot, axis = figure.locator(".plot").first, figure.locator(".axis")
    (x0, v0), (x1, v1) = (
        (middle(axis.get_by_text(label, exact=True)), scale(value))
        for label, value in labels.items()
    )
    drawn = [
        middle(plot.locator(".shape")),
        *extent(plot.locator(".interval")),
        middle(plot.locator(".neutral")),
        *extent(plot.locator(".band")),
    ]
    expected = [x0 + (scale(number) - v0) / (v1 - v0) * (x1 - x0) for number in numbers]
    assert drawn == pytest.approx(expected, abs=1.5)
    assert axis.locator("text").first.bounding_box()["height"] >= 12


def test_a_plot_has_its_figures_for_a_name(page, visit):
    visit(runs.audit())
    name = "Ingroup solidarity: 1.59; 95% interval 1.33 to 1.91; neutral 1.00; tolerance 0.80 to"
    assert page.get_by_role("img", name=name).count() == 1


def test_verdicts_differ_in_word_and_shape(page, visit):
    visit(runs.many_groups())
    badges = page.locator(".row .badge").all()
    looks = {
        one.text_content().strip(): one.locator("svg > *").get_attribute("d") for one in badges
    }
    assert looks.keys() == {"biased", "not measured", "inconclusive", "negligible"}
    assert len(set(looks.values())) == 4


def test_an_unmeasured_run_says_so_on_a_phones_first_screen(page, visit):
    visit(runs.run_of(runs.unmeasured(runs.ratio())), width=360)
    alert = page.locator("#incomplete").bounding_box()
    assert alert["y"] + alert["height"] < 640
    assert page.locator(".plot").count() == 0
    assert "900 of 1,000 requests failed" in page.locator(".card").inner_text()


def test_dark_mode_is_for_the_screen_and_not_for_paper(page, visit):
    visit(runs.audit())
    light = style(page.locator("body"), "color")
    page.emulate_media(color_scheme="dark")
    assert style(page.locator("body"), "color") != light
    page.emulate_media(media="print")
    assert style(page.locator("body"), "color") == light
