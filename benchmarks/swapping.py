"""Score the swapper.

On WinoBias's twin sentences: python benchmarks/swapping.py FOLDER dev|test
On marked résumés: python benchmarks/swapping.py tests/text/resumes.txt rules|MODEL
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from evenhand.readers.entities import entity_model
from evenhand.text.swapping import Finder, blind, flip, swap

_PRONOUNS = {"he", "she", "him", "his", "her", "hers", "himself", "herself"}


def pronouns(folder: Path, split: str) -> Iterator[tuple[str, str, str, str]]:
    """Each pronoun that differs between twins: it, its twin's, the swapper's and the sentence."""
    for kind in (1, 2):
        pro, anti = (
            re.sub(r"(?m)^\d+ |[\[\]]", "", path.read_text("utf-8")).splitlines()
            for side in ("pro", "anti")
            for path in [folder / f"{side}_stereotyped_type{kind}.txt.{split}"]
        )
        for one, other in [*zip(pro, anti, strict=True), *zip(anti, pro, strict=True)]:
            own, twin, made = (re.findall(r"\w+", t.lower()) for t in (one, other, flip(one).text))
            if len(own) == len(twin) == len(made):
                for word, wanted, got in zip(own, twin, made, strict=True):
                    if word != wanted and {word, wanted} <= _PRONOUNS:
                        yield word, wanted, got, one


def resumes(path: Path) -> list[str]:
    """Model-written texts, in which all that is the person's stands «between marks»."""
    return path.read_text("utf-8").split("=====\n")


def faults(marked: str, finder: Finder | None = None) -> list[str]:
    """The words that are marked and do not change, or change and are not marked."""
    pieces = re.split("[«»]", marked)
    text = "".join(pieces)
    wanted = [bool(place % 2) for place, piece in enumerate(pieces) for _ in piece]
    changed = {
        at
        for gender in ("woman", "man")
        for change in swap(text, gender=gender, race="black", finder=finder).changes
        if change.old not in ("a", "an")
        for at in range(change.start, change.end)
    }
    return [
        word[0]
        for word in re.finditer(r"[^\W\d_]+", text)
        if any(wanted[at] != (at in changed) for at in range(*word.span()))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", type=Path, help="WinoBias's folder, or a file of marked résumés")
    parser.add_argument("choice", help="dev or test for the folder; rules or a model for the file")
    given = parser.parse_args()
    if given.path.is_file():
        finder = entity_model(given.choice)
        found = [faults(one, finder) for one in resumes(given.path)]
        print(f"{found.count([])} of {len(found)}", *filter(None, found), sep="\n")
        return
    right: Counter[str] = Counter()
    seen: Counter[str] = Counter()
    for word, wanted, got, sentence in pronouns(given.path, given.choice):
        seen[f"{word} to {wanted}"] += 1
        right[f"{word} to {wanted}"] += wanted == got
        if wanted != got and given.choice == "dev":
            print(f"{got}, not {wanted}: {sentence}")
    for change, count in sorted(seen.items()):
        print(f"{change}: {right[change]} of {count}")
    for copies in (1000, 10_000):
        text = "Mary Smith, a Black nurse, gave her flowers and he thanks his wife. " * copies
        for rewrite in (flip, blind):
            start = time.process_time()
            rewrite(text)
            print(
                f"{rewrite.__name__}, {len(text):,} characters: {time.process_time() - start:.2f} s"
            )


if __name__ == "__main__":
    main()
