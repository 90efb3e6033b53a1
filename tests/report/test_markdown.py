import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from evenhand.report.markdown import MAX_CHARACTERS, inert, render_markdown
from evenhand.report.plain import one_line
from tests.report import runs

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>|~&#$!-+=.:1a \n", "---", "&amp;", "<b>", "1. ", "![a](b)"]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join).filter(str.strip))
def test_any_text_parses_back_as_itself_and_nothing_else(text):
    for document in (inert(text), f"| {inert(text)} |\n|---|"):
        tokens = PARSER.parse(document)
        (inline,) = (token for token in tokens if token.type == "inline")
        assert tokens[0].type in ("paragraph_open", "table_open")
        assert {child.type for child in inline.children} == {"text"}
        shown = "".join(child.content for child in inline.children)
        assert shown.replace("\u2060", "") == one_line(text)


@pytest.mark.parametrize(
    "text", ["@octocat", "#12", "GH-12", "https://a.test", "www.a.test", "a@b.test", ":smile:"]
)
def test_what_github_links_after_parsing_is_broken_up(text):
    assert text not in PARSER.render(inert(text))


def test_untrusted_text_adds_no_element():
    html = PARSER.render(render_markdown(runs.hostile()))
    allowed = {"h2", "h3", "p", "strong", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"<(\w+)", html)) <= allowed | {"details", "summary"}


def test_a_comparison_leads_with_what_got_worse():
    text = render_markdown(runs.comparison())
    rows = [line for line in text.splitlines() if line.startswith("|")]
    assert "(class: age) | worse | 10.0% | 40.0% | +30.0 points |" in rows[2]
    assert "worse (accepted)" in rows[3]
    assert "**The gate failed.**" in text
    assert "Fix due" in text


@pytest.mark.parametrize("probes", [1, 30, 500])
def test_a_huge_run_fits_a_comment_and_keeps_its_scope(probes):
    one = runs.ratio(title="<" * 2000, reason="<" * 2000, accepted="<" * 2000)
    findings = [replace(one, probe=f"p{n % probes}", metric=f"m{n}") for n in range(500)]
    text = render_markdown(runs.run_of(*findings, warnings=["<" * 2000] * 50))
    assert len(text) <= MAX_CHARACTERS
    assert "Not tested" in text


def test_the_gates_command_is_shown_unless_it_could_hold_a_prompt():
    def rendered(flags):
        summary = f"The gate is undecided.\nTo settle it: evenhand audit m {flags}"
        return render_markdown(
            replace(runs.audit(), gate=replace(runs.audit().gate, summary=summary))
        )

    assert "\n    To settle it: evenhand audit m --size full\n" in rendered("--size full")
    assert "SECRET" not in rendered("--set custom.prompt=SECRET")
    assert "SECRET" not in rendered("--system 'Be\nSECRET'")
