"""Every page names only commands, flags, probes, options and files that exist."""

import ast
import re
import tomllib

import pytest

import evenhand
from docs import generate
from evenhand.core.errors import unknown
from evenhand.mitigation import catalogue as mitigations
from evenhand.probes.catalogue import all_metrics, all_probes, find_probe
from evenhand.readers.kinds import KINDS
from evenhand.run.config import settle
from evenhand.run.settings import AuditSettings, CompareSettings
from evenhand.run.tolerances import bands_for
from tests.docs import pages
from tests.docs.pages import COMMANDS, PAGES, ROOT

FLAGS = {
    flag: one for command in COMMANDS.values() for one in command.params for flag in one.opts
} | {"--help": None, "--version": None}
OPTIONS = {option for probe in evenhand.list_probes() for option in probe.options}
PLUG_IN = "refunds"  # the example plug-in, which test_extending.py installs
SCRIPTS = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("benchmarks/*.py"))


def check_option(pair):
    key = pair.partition("=")[0]
    if owner := mitigations.owner(key):
        mitigations.read_options(dict([pair.split("=", 1)]), [owner])
    elif key not in OPTIONS:
        raise unknown("option", key, OPTIONS)


def check_reader(pair):
    if (kind := pair.partition("=")[0]) not in KINDS:
        raise unknown("kind of reader", kind, KINDS)


CHECKS = {
    "probes": lambda names: [find_probe(name) for name in names.split(",") if name != PLUG_IN],
    "name": find_probe,
    "options": check_option,
    "mitigations": mitigations.full_name,
    "readers": check_reader,
    "kind": check_reader,
    "size": lambda size: settle(AuditSettings, {"size": size}),
    "split": lambda half: settle(AuditSettings, {"split": half.partition("|")[0]}),
}


def check_values(arguments):
    """A word in capitals before any `=`, such as NAME or custom.OPTION, is a placeholder."""
    for name, check in CHECKS.items():
        given = arguments.get(name) or ()
        for value in [given] if isinstance(given, str) else given:
            if not re.search("[A-Z]{3}", value.partition("=")[0]):
                check(value)


def check_command(command):
    check_values(command.arguments())
    if "probes" in command.arguments():
        tolerances = dict(one.split("=") for one in command.arguments()["tolerances"] or ())
        bands_for(tolerances, all_metrics())


def check_span(span):
    first, *rest = span.split() or [""]
    if first == "evenhand" and len(rest) == 1:
        assert rest[0] in COMMANDS or rest[0] in FLAGS, span
    elif first == "evenhand" and rest and not rest[0].isupper():
        check_command(pages.command(re.sub(r"\[(--.*?)\]", r"\1", span)))
    elif re.fullmatch("--[a-z][a-z-]*", first):
        assert first in FLAGS or f'"{first}"' in SCRIPTS, span
        if rest and FLAGS.get(first):
            check_values({FLAGS[first].name: rest[0]})
    elif (dotted := re.match(r"([a-z]+)\.(\w+)(=|$)", span)) and dotted[1] in all_probes():
        assert dotted[2] in ("py", "md", "csv", "toml") or f"{dotted[1]}.{dotted[2]}" in OPTIONS


@pytest.mark.parametrize("page", PAGES)
def test_commands_flags_and_options_exist(page):
    for command in pages.block_commands(page):
        check_command(command)
    for span in pages.spans(page):
        check_span(span)


@pytest.mark.parametrize(
    ("span", "complaint"),
    [
        ("evenhand judge", "judge"),
        ("evenhand audit MODEL --prob bbq", "--prob"),
        ("evenhand audit MODEL --probe bqq", "bqq"),
        ("evenhand audit MODEL --set bbq.category=Age", "bbq.category"),
        ("evenhand audit MODEL --size large", "large"),
        ("evenhand report --format junit", "(?i)run"),
        ("--with blinding", "blinding"),
        ("--no-such-flag", "no-such-flag"),
        ("identity.count=3", "identity.count"),
    ],
)
def test_a_wrong_one_would_be_noticed(span, complaint):
    with pytest.raises(Exception, match=complaint):
        check_span(span)


@pytest.mark.parametrize("page", PAGES)
def test_python_and_scripts_exist(page):
    for block in pages.blocks(page, "python"):
        ast.parse(block)
    for code in [*pages.blocks(page), *pages.spans(page)]:
        called = set(re.findall(r"\bevenhand\.(\w+)\(", code))
        assert called <= set(evenhand.__all__)
        for path in re.findall(r"(?<![\w/])(?:benchmarks|examples|tests)/[\w/.-]*\w", code):
            assert (ROOT / path).exists(), path
        for target in re.findall(r"(?m)^make ([a-z]+)", code):
            assert f"\n{target}:" in (ROOT / "Makefile").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("page", "kind"), [("docs/audits.md", AuditSettings), ("docs/gate.md", CompareSettings)]
)
def test_the_configurations_are_accepted(page, kind):
    (block,) = pages.blocks(page, "toml")
    config = {key: value for key, value in tomllib.loads(block).items() if key != "model"}
    assert len(settle(kind, {}, config, page)) == len(config)


def resolved(page, link):
    path = link.partition("#")[0]
    return ((ROOT / page).parent / path).resolve() if path else ROOT / page


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for link in pages.links(page):
        assert resolved(page, link).exists(), link
        if anchor := link.partition("#")[2]:
            assert anchor in pages.anchors(resolved(page, link).relative_to(ROOT)), link


def test_every_page_can_be_reached_from_the_readme():
    reached = ["README.md"]
    for page in reached:
        linked = {resolved(page, link) for link in pages.links(page)}
        reached += [one for one in PAGES if ROOT / one in linked and one not in reached]
    assert sorted(reached) == sorted(PAGES)


def test_every_probe_has_a_page_and_every_such_page_a_probe():
    expected = {f"docs/reference/probes/{name}.md" for name in [*all_probes(), "README"]}
    assert expected == {one for one in PAGES if "/probes/" in one}


def test_the_source_names_only_pages_that_exist():
    for path in [*ROOT.glob("src/**/*.py"), *ROOT.glob("src/**/*.toml"), *ROOT.glob("bench*/*.py")]:
        for page in re.findall(r"(?<![\w/])docs/[\w/]+\.md", path.read_text(encoding="utf-8")):
            assert page in PAGES, path


def test_the_reference_is_what_the_code_gives():
    stale = [
        path.name for path, text in generate.pages().items() if path.read_text("utf-8") != text
    ]
    assert not stale, "Run `make docs`."


def test_the_architecture_lists_the_layers_in_their_order():
    contract = (ROOT / "pyproject.toml").read_text(encoding="utf-8").split("\nlayers = [")[1]
    layers = re.findall(r"\w+", contract.partition("]")[0])
    table = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    assert re.findall(r"(?m)^\| `(\w+)` \|", table) == layers
