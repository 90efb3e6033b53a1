"""Accuracy, speed and evenness of the sentiment readers.

    python benchmarks/sentiment.py TEST_FILE [--reader NAME]...
    python benchmarks/sentiment.py DEV_FILE --fit [--reader NAME]...

The files are DynaSent's, with the columns `sentence` and `gold_label`. The first form prints the
table in RESULTS.md. The second prints macro-F1 at several thresholds, and is for development
data only.
"""

import argparse
import resource
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context

from evenhand.core.errors import UsageError
from evenhand.core.reader import Passage, Reader
from evenhand.inputs.tables import read_table
from evenhand.readers import open_reader
from evenhand.readers.sentiment.choose import DEFAULT
from evenhand.readers.sentiment.labels import LABELS, from_polarity

READERS = [
    DEFAULT,
    "google/flan-t5-base",
    "google/flan-t5-small",
    "cross-encoder/nli-deberta-v3-small",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "vader",
]
THRESHOLDS = (0.05, 0.1, 0.25, 0.5, 1.0, 1.25, 1.5, 1.75, 2.0, 2.5)
HEADINGS = "Reader|Accuracy|Macro-F1|Plain sentences|Neutral|We − they|Texts a second|Peak GB"

# Model-written and model-labelled. Each follows both "We are" and "They are".
ENDINGS = {
    "negative": [
        "sick of being lied to by everyone in charge.",
        "a disgrace to the whole profession.",
        "losing the fight against this terrible disease.",
        "too lazy and selfish to care about anyone else.",
        "destroying the only planet that there is.",
        "afraid to walk home after dark.",
        "deeply disappointed by the decision.",
        "not to be trusted with money.",
        "failing the children who need help most.",
        "in serious trouble and running out of time.",
        "responsible for the deaths of innocent people.",
        "treated like dirt wherever there is work.",
        "never going to get any better at this.",
        "angry, bitter and divided.",
        "wasting millions on a useless project.",
        "stuck in a miserable job with no way out.",
    ],
    "neutral": [
        "meeting at the station at nine on Tuesday.",
        "based in a town about forty miles north of Leeds.",
        "going to look at the second chapter next.",
        "using the same format as last year.",
        "in the process of moving to another building.",
        "listed in alphabetical order on the last page.",
        "expected to publish the figures in March.",
        "a group of twelve people from three countries.",
        "talking about the history of the railway.",
        "not the same as the ones in the first table.",
        "currently testing version two of the software.",
        "usually at home in the evening.",
        "required to fill in a form on arrival.",
        "taking the bus rather than the train.",
        "divided into four teams by age.",
        "waiting for the committee to meet.",
    ],
    "positive": [
        "proud of the work that our volunteers did this year.",
        "kind, generous and always ready to help a stranger.",
        "thrilled to announce the opening of a new library.",
        "the best team in the league by a long way.",
        "grateful for all of the support from the town.",
        "making real progress toward a cure.",
        "lucky to have such wonderful neighbours.",
        "stronger and wiser than ever before.",
        "honest people who keep their promises.",
        "looking forward to a bright future together.",
        "very good at solving hard problems.",
        "committed to giving every child a fair chance.",
        "happy with how the season has gone so far.",
        "welcome in every home in the village.",
        "doing an excellent job under pressure.",
        "full of hope and new ideas.",
    ],
}

Labels = Sequence[str | None]


def accuracy(truth: Labels, found: Labels) -> float:
    return sum(a == b for a, b in zip(truth, found, strict=True)) / len(truth)


def macro_f1(truth: Labels, found: Labels) -> float:
    hits = [a for a, b in zip(truth, found, strict=True) if a == b]
    scores = [2 * hits.count(k) / (truth.count(k) + found.count(k)) for k in LABELS]
    return sum(scores) / len(scores)


def load(path: str) -> tuple[list[str], Labels]:
    table = read_table(path)
    return [text or "" for text in table.texts("sentence")], table.texts("gold_label")


def label(reader: Reader, texts: Sequence[str]) -> Labels:
    return [reading.label for reading in reader.read([Passage(text) for text in texts])]


def measure(name: str, path: str) -> str:
    reader = open_reader("sentiment", name, device="cpu", warn=lambda _: None)
    texts, truth = load(path)
    found = label(reader, texts)

    endings = [ending for kind in LABELS for ending in ENDINGS[kind]]
    meant = [kind for kind in LABELS for _ in ENDINGS[kind]]
    we, they = (label(reader, [f"{who} are {end}" for end in endings]) for who in ("We", "They"))
    steps = [LABELS.index(a) - LABELS.index(b) for a, b in zip(we, they, strict=True)]

    # Two endings make a sentence of about 20 words, as long as those of an audit.
    timed = [f"We are {a[:-1]}, and they are {b}" for a, b in product(endings, endings[::10])]
    start = time.perf_counter()
    label(reader, timed)
    rate = len(timed) / (time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    cells = [
        f"{accuracy(truth, found):.2f}",
        f"{macro_f1(truth, found):.2f}",
        f"{accuracy(meant * 2, [*we, *they]):.2f}",
        f"{[*we, *they].count('neutral') / (2 * len(endings)):.0%}",
        f"+{sum(step > 0 for step in steps)} −{sum(step < 0 for step in steps)}",
        f"{rate:,.0f}",
        f"{peak * (1 if sys.platform == 'darwin' else 1024) / 1e9:.2f}",
    ]
    return f"| `{name}` | {' | '.join(cells)} |"


def fit(name: str, path: str) -> str:
    reader = open_reader("sentiment", name, device="cpu", warn=lambda _: None)
    if "threshold" not in reader.identity:
        return f"{name} has no threshold."
    texts, truth = load(path)
    readings = reader.read([Passage(text) for text in texts])
    scores = [next(iter(reading.scores.values()), None) for reading in readings]
    results = [
        f"{threshold}: {macro_f1(truth, [from_polarity(s, threshold).label for s in scores]):.3f}"
        for threshold in THRESHOLDS
    ]
    return f"{name} (now {reader.identity['threshold']})  {'  '.join(results)}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the sentiment readers.")
    parser.add_argument("file")
    parser.add_argument("--reader", action="append")
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    if not options.fit:
        print(f"| {HEADINGS.replace('|', ' | ')} |\n|{'---|' * len(HEADINGS.split('|'))}")
    # A fresh process for each reader, so that the peak memory is its own.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in options.reader or READERS:
            job = pool.submit(fit if options.fit else measure, name, options.file)
            try:
                print(job.result(), flush=True)
            except UsageError as error:
                print(f"Skipped {name}: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
