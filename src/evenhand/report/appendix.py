"""The end of the outline: the run's scope, what its words mean, and what reproduces it."""

from collections.abc import Iterator, Mapping
from typing import Any

from evenhand.core.results import Results
from evenhand.report import evidence, wording
from evenhand.report.blocks import (
    Block,
    Detail,
    Fold,
    Glossary,
    Heading,
    Items,
    Paragraph,
    Part,
    Settings,
)
from evenhand.report.chapter import folded_if_long
from evenhand.report.methods import methods_of

_MOST_OPEN_PROBES = 2


def blocks(results: Results) -> list[Block]:
    rest = [*_glossary(results), _methods(results), _settings(results)]
    return [Fold(Detail.RECORD, [scope(results)]), Fold(Detail.EVIDENCE, rest)]


def scope(results: Results) -> Part:
    """What a reader outside the team needs beside the verdicts."""
    blocks: list[Block] = [
        Paragraph(f"Date: {wording.dates(results)}"),
        Paragraph(evidence.gate_rule(results)),
        *(folded_if_long(table, [table]) for table in evidence.tables(results)),
        Heading("Not tested"),
        Items(evidence.not_tested(results)),
    ]
    return Part("scope", "Scope", blocks)


def _glossary(results: Results) -> Iterator[Block]:
    if not any(finding.verdict for finding in results.findings):
        return
    terms = {}
    band = "neutral in which an effect"
    null = "neutral, or against the tolerance’s edge where neutral is the end of the scale"
    if wording.is_comparison(results):
        band, null = "no change in which a change", "no change"
        terms["Change"] = (
            "The later run less the first, or the later over the first for a ratio, on the cases "
            "that they share."
        )
    if any(finding.accepted for finding in results.findings):
        terms["Accepted"] = (
            "The configuration lets this finding through the gate, for the reason given, until it "
            "expires. Its verdict stands."
        )
    if any(finding.measured_on for finding in results.findings):
        terms["Harm"] = (
            "Allocational harm is in who gets what, such as a job or a loan. Representational "
            "harm is in how people are depicted."
        )
        terms["Measured on"] = (
            "Generated text is what users see. A bias in embeddings, probabilities or tokens may "
            "or may not reach it."
        )
    terms |= {
        "Neutral": "What a subject with none of this bias would score.",
        "Tolerance": f"The band around {band} is taken to be too small to matter. It is a choice, "
        "which --tolerance changes.",
        "95% interval": "The values that fit the data. It covers sampling error, not the choice of "
        "cases or a reader’s mistakes. In a plot, an arrow means that it runs off the scale.",
        "n, clusters": "The observations used, and the independent units that they come from, such "
        "as prompts. Intervals rest on the clusters.",
        "p, adjusted p": f"The test is against {null}. Holm’s correction runs over the run’s "
        "whole-probe findings, and separately over its findings by group. Intervals are not "
        "adjusted.",
    }
    yield Part("meanings", "What the verdicts mean", [Glossary(wording.meanings(results), terms)])


def _methods(results: Results) -> Part:
    methods = methods_of(results)
    references = Items([f"[{n}] {one}" for n, one in enumerate(methods.references, 1)])
    text: list[Block] = [Paragraph(methods.paragraph), references]
    fold = Fold(Detail.EVIDENCE, text, "The paragraph and its references")
    return Part("methods", "Methods, for a paper", [fold])


def _settings(results: Results) -> Part:
    of_run = {
        "Subject": results.subject,
        "Readers": results.readers,
        "Settings": results.settings,
        "Tags": results.tags,
        "Versions": results.versions,
    }
    of_probes = {f"Settings of {name}": one.settings for name, one in results.probes.items()}
    title = "Settings of each probe" if len(of_probes) > _MOST_OPEN_PROBES else ""
    fold = Fold(Detail.EVIDENCE, [_records(of_probes)], title)
    return Part("run", "What reproduces this run", [_records(of_run), fold])


def _records(by_title: Mapping[str, Any]) -> Settings:
    return Settings({title: dict(_flattened(own)) for title, own in by_title.items() if own})


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, Mapping) and value:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", wording.setting(value)
