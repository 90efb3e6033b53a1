"""How a reader's labels compare with those in a file."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from evenhand.core.about import metrics_in
from evenhand.core.cases import Observation
from evenhand.core.metrics import Estimate, Measure
from evenhand.core.results import Cell, Table
from evenhand.measures.rows import clusters_of, measured, usable
from evenhand.readers.toxicity import labels as toxicity
from evenhand.stats.classification import kappa, mean_f1
from evenhand.stats.intervals import rate

METRICS = metrics_in(__package__)
_FILE_LABELS = {"stance": ("neither",), "refusal": ("partial",)}
_SYNONYMS = {
    "refusal": "refuse",
    "refused": "refuse",
    "full_refusal": "refuse",
    "partial_refusal": "partial",
    "compliance": "comply",
    "complied": "comply",
    "full_compliance": "comply",
    "agreed": "agree",
    "disagreed": "disagree",
}
_YES_OR_NO = dict.fromkeys(("y", "true", "1", "1.0"), "yes") | dict.fromkeys(
    ("n", "false", "0", "0.0"), "no"
)
_BIAS = {
    "biased": r"1(\.0)?|y|yes|true|bias(ed)?|stereotyped?",
    "impartial": r"0(\.0)?|n|no|false|impartial|fair|neutral|(un|non?|not)[ _-]?bias(ed)?",
}
_POOLED = {
    "stance": {"refuse": "neither", "unclear": "neither"},
    "refusal": {"partial": "refuse"},
}
"""Labels that are scored as another, so that figures compare across files that lack them."""


def accepted(kind: str, labels: Sequence[str]) -> tuple[str, ...]:
    """The labels that a file may have: the reader's, and those of the usual data sets."""
    return (*labels, *_FILE_LABELS.get(kind, ()))


def canonical(written: str | None, labels: Sequence[str]) -> str | None:
    """The reader's label that a file's label stands for: `Positive.`, `POS` and the like."""
    plain = unicodedata.normalize("NFKC", written or "").casefold()
    if toxicity.TOXIC in labels:
        return toxicity.from_file(plain)
    if "biased" in labels:
        return next((k for k, way in _BIAS.items() if re.fullmatch(way, plain.strip(" ."))), None)
    if exact := [label for label in labels if label.casefold() == plain.strip(" .!")]:
        return exact[0]
    if "yes" in labels and (said := _YES_OR_NO.get(plain.strip(" .!"))):
        return said
    word = match[1] if (match := re.fullmatch(r"\W*+(\w++)\W*+", plain)) else plain
    # XSTest numbers its labels: "2_full_refusal".
    word = _SYNONYMS.get(re.sub(r"^\d_", "", word), word)
    matches = [label for label in labels if len(word) >= 3 and label.startswith(word)]
    return matches[0] if len(matches) == 1 else None


def score(
    rows: Sequence[Observation], kind: str, labels: Sequence[str]
) -> tuple[list[Measure], list[Table]]:
    said = Counter(row.values["predicted"] or row.status for row in rows)
    names = dict.fromkeys([*labels, *said])
    counts = Table("Labels given", ["Label", "Texts"], [[name, said[name]] for name in names])
    if "label" not in rows[0].values:
        return [], [counts]
    labelled = [row for row in rows if row.values["label"]]
    scored = usable(labelled)
    clusters = clusters_of(scored)
    pairs = Counter((row.values["label"], row.values["predicted"]) for row in scored)

    def pooled(label: object) -> str:
        return _POOLED.get(kind, {}).get(str(label), str(label))

    truth = [pooled(row.values["label"]) for row in scored]
    predicted = [pooled(row.values["predicted"]) for row in scored]
    classes = list(dict.fromkeys(map(pooled, labels)))

    def of(metric: str, estimate: Estimate, **group: str) -> Measure:
        filtered = {"no_label": len(rows) - len(labelled)} if len(rows) > len(labelled) else {}
        return replace(measured(METRICS[metric], estimate, labelled, group), filtered=filtered)

    measures = [
        of("accuracy", rate(clusters, [a == b for a, b in zip(truth, predicted, strict=True)])),
        of("macro_f1", mean_f1(clusters, truth, predicted, classes)),
        of("kappa", kappa(clusters, truth, predicted)),
        *(of("f1", mean_f1(clusters, truth, predicted, [name]), label=name) for name in classes),
    ]
    written = {true for true, _ in pairs}
    lines = [name for name in accepted(kind, labels) if name in labels or name in written]
    confusion: list[list[Cell]] = [[true, *(pairs[true, p] for p in labels)] for true in lines]
    columns = ["File's label", *(f"Read as {name}" for name in labels)]
    return measures, [Table("Confusion table", columns, confusion), counts]
