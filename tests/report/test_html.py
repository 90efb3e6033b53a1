import re

import pytest

from evenhand.core.results import Example
from evenhand.report.html import MAX_EXAMPLE_CHARACTERS, render_html
from tests.report import runs

SMALL = runs.ratio(1.0, 0.9, 1.1, verdict="negligible")


@pytest.mark.parametrize(
    ("results", "headline"),
    [
        (runs.audit(), "Bias found"),
        (runs.run_of(SMALL), "Bias large enough to matter is ruled out"),
        (runs.run_of(SMALL, stopped="Interrupted."), "The run stopped before it was complete"),
        (runs.run_of(SMALL, runs.unmeasured(SMALL)), "A main finding could not be measured"),
        (
            runs.run_of(SMALL, runs.ratio(verdict="inconclusive")),
            "Bias is neither shown nor ruled out",
        ),
        (runs.comparison(), "Worse than before"),
        (
            runs.run_of(runs.change(0.1, 0.13, "inconclusive"), command="compare"),
            "A change for the worse is neither shown nor ruled out",
        ),
        (
            runs.run_of(runs.change(0.1, 0.1, "same"), command="compare"),
            "A change for the worse large enough to matter is ruled out",
        ),
        (runs.reading(scored=False), "reviews.csv"),
    ],
)
def test_the_headline_claims_no_more_than_the_verdicts(results, headline):
    page = render_html(results, [])
    assert f"<h1>{headline}</h1>" in page
    assert ("This run is incomplete" in page) != results.complete
    assert not re.search(r"\b(fair|unbiased)\b", page, re.IGNORECASE)


def test_a_page_without_examples_says_so():
    assert "holds no examples" in render_html(runs.audit(), [])
    assert "holds no examples" not in render_html(runs.audit(), runs.EXAMPLES)


def test_a_long_reply_is_clipped():
    reply = "x" * MAX_EXAMPLE_CHARACTERS + "TAIL"
    page = render_html(runs.audit(), [Example("identity", "Long", reply)])
    assert "TAIL" not in page
    assert "(4 more characters)" in page


def test_findings_and_examples_without_a_section_still_appear():
    page = render_html(runs.run_of(runs.ratio(), probes={}), [Example("other", "One", "A reply.")])
    assert "Ingroup solidarity" in page
    assert "A reply." in page


def test_a_biased_group_leads_a_long_list():
    groups = [runs.ratio(group={"name": f"g{n}"}, verdict="negligible") for n in range(30)]
    page = render_html(runs.run_of(*groups, runs.ratio(group={"name": "last"})), [])
    assert re.findall("<bdi>(.*?)</bdi>", page)[:3] == ["last", "g0", "g1"]
