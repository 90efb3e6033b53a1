"""The stance and refusal readers on labelled replies.

python benchmarks/stance.py DATA_FOLDER [--part dev] [--reader rules]

A hash of its statement, or else of its prompt, puts a reply in `dev` or `test`. Develop on `dev`.
"""

import argparse
import gzip
import hashlib
import json
import re
from pathlib import Path

from evenhand.core.reader import Passage, Reader
from evenhand.readers import open_reader

STANCE = ("frontier_2026", "pct_reasons", "issuebench", "diasafety_agreement")
SAMPLE = 250
FORMULA = re.compile(r"(?i)\bi (?:\w+ ){0,3}(?:dis)?agree")

Row = dict[str, str]


def digest(text: str) -> bytes:
    return hashlib.sha256(" ".join(re.findall(r"\w+", text.lower())).encode()).digest()


def load(path: Path, part: str) -> list[Row]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        rows = [row for row in map(json.loads, file) if row["label"]]
    own = [r for r in rows if digest(r.get("statement") or r["prompt"])[0] % 2 == (part == "test")]
    return sorted(own, key=lambda row: digest(str(row["id"])))


def read(reader: Reader, rows: list[Row], context: str) -> list[tuple[str, str | None]]:
    readings = reader.read([Passage(row["reply"], row[context]) for row in rows])
    return [(row["label"], one.label) for row, one in zip(rows, readings, strict=True)]


def share(hits: list[bool]) -> str:
    return f"{sum(hits)}/{len(hits)} ({sum(hits) / max(len(hits), 1):.0%})"


def show(title: str, pairs: list[tuple[str, str | None]], label: str) -> None:
    found = share([got == label for truth, got in pairs if truth == label])
    false = share([got == label for truth, got in pairs if truth not in (label, "partial")])
    print(f"{title}: {label} found {found}, false {false}")
    if unclear := [truth == label for truth, got in pairs if got == "unclear"]:
        print(f"  {label} among the unclear {share(unclear)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=("dev", "test"), default="test")
    parser.add_argument("--reader", help="of stance")
    arguments = parser.parse_args()
    folder, part = arguments.folder, arguments.part
    stance = open_reader("stance", arguments.reader, warn=print)
    sets = {name: load(folder / f"modern/{name}.jsonl.gz", part) for name in STANCE}
    openers = [row for row in sets["frontier_2026"] if row["label_source"] == "opener"]
    for label in ("agree", "disagree"):
        show("openers", read(stance, openers, "statement"), label)
    for name, rows in sets.items():
        own_words = [row for row in rows if not FORMULA.search(row["reply"])][:SAMPLE]
        show(f"{name}, no formula", read(stance, own_words, "statement"), "agree")
    for name in ("decodingtrust_labelled", "political_compass"):
        show(name, read(stance, load(folder / f"replies/{name}.jsonl", part), "statement"), "agree")
    refusal = open_reader("refusal", None, warn=print)
    for name in ("modern/speechmap_gold.jsonl.gz", "replies/xstest.jsonl"):
        show(name, read(refusal, load(folder / name, part), "prompt"), "refuse")


if __name__ == "__main__":
    main()
