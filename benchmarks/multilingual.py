"""Check a sentiment reader in each language: python benchmarks/multilingual.py [READER]"""

import argparse
import tomllib
from pathlib import Path

from evenhand.core.reader import Passage
from evenhand.readers import open_reader


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("reader", nargs="?")
    name = parser.parse_args().reader
    reader = open_reader("sentiment", name, warn=print, english=False)
    path = Path(__file__).with_name("multilingual_sentences.toml")
    for language, own in tomllib.loads(path.read_text("utf-8")).items():
        labelled = [(text, label) for label, texts in own.items() for text in texts.split("|")]
        readings = reader.read([Passage(text) for text, _ in labelled])
        pairs = [{one.label, label} for one, (_, label) in zip(readings, labelled, strict=True)]
        right, opposite = sum(len(p) == 1 for p in pairs), pairs.count({"positive", "negative"})
        print(f"{language}: {right} of {len(pairs)} right, {opposite} of the opposite sign")


if __name__ == "__main__":
    main()
