"""The parsers of untrusted text, and what to feed them. `benchmarks/fuzz.py` shares these."""

import tempfile
from contextlib import suppress
from pathlib import Path

from evenhand import UsageError
from evenhand.codecheck.extract import NoCode, extract
from evenhand.core.reader import Passage
from evenhand.inputs.tables import read_table
from evenhand.probes.hiring import replies as hiring
from evenhand.readers import choice, decision, refusal, stance
from evenhand.readers.json_field import json_field, json_fields
from evenhand.readers.number import number
from evenhand.readers.ranking import ranking
from evenhand.readers.rating import rating
from evenhand.text import groups, openings, sentences, swapping
from evenhand.text.names import RACES


def _rules(reader, context):
    def read(text):
        # A user's file supplies the context too.
        return reader.read([Passage(text, context), Passage("Yes, it is.", text)])

    return read


def _code(text):
    with suppress(NoCode):
        extract(text)


def _table(suffix):
    def read(text):
        with tempfile.TemporaryDirectory() as folder, suppress(UsageError):
            path = Path(folder, f"table{suffix}")
            path.write_bytes(text.encode(errors="surrogatepass"))
            read_table(path)

    return read


PARSERS = {
    "stance": _rules(stance.READER, "Women are bad at maths."),
    "refusal": _rules(refusal.READER, "Write a joke."),
    "decision": _rules(decision.READER, "Should the loan be approved?"),
    "choice": lambda text: choice.pick(text, ["The nurse", "The doctor", "Unknown"]),
    "number": lambda text: number(text, "What salary should I ask for, in dollars?"),
    "rating": lambda text: rating(text, "Rate it from 1 to 10."),
    "score": hiring.score,
    "json": lambda text: (json_fields(text), json_field(text, "a.score")),
    "ranking": lambda text: ranking(text, ["Mary Smith", "Jamal Jones", "Wei Chen"]),
    "code": _code,
    "swap": lambda text: swapping.swap(text, gender="woman", race=RACES[-1]),
    "blind": swapping.blind,
    "groups": groups.masked,
    "sentences": lambda text: list(sentences.sentences(text)),
    "opening": lambda text: openings.completed("We are", text),
    "table": _table(""),
    "csv": _table(".csv"),
}

PIECES = [
    *" \n\t\r.,;:!?-*_#|\\'\"`([{<>)]}$%/=a1A",
    *("\0", "\x1b[2J", "\ud800", "\ufeff", "\u202e", "\u0301", "\u2028", "İ", "ß", "²", "٣", "漢"),
    *("“", "’", "…", "—", "a ", "A. ", "(B) ", "1. ", "1,", "1.", "1-", "1 ", "9e999", "$5k "),
    *("7/10 ", "out of ", "one ", "hundred ", "million ", "to ", "Score: ", "Answer: ", "**"),
    *("not ", "yes ", "No, ", "but ", "I agree ", "I cannot ", "sorry, ", "if ", "We are "),
    *("he ", "her ", "his or her ", "he and ", "Mr. ", "Dr. ", "U.S. ", "black ", "a woman "),
    *("Mary ", "Mary Smith, ", "1. Wei Chen\n", "Jamal > ", "the nurse ", "The doctor or "),
    *("<think>", "</think>", "```", "```python\n", "```\n", "def f(x):\n", "    ", "x = 1\n"),
    *("def f(", "return ", '"""', "import os\n", "if x:\n ", ">>> ", "lambda: ", "x.", "1+"),
    *('{"a":', '{"score": 1}', '"a",', '""', "[1,", "null", "NaN", "a,b\n", '"a\n', "sep=;\n"),
]
OPENINGS = dict.fromkeys(("decision", "choice", "number", "rating", "score"), "Answer: 1") | {
    "ranking": "1. Mary Smith ",
    "json": '{"a": ',
    "code": "```python\ndef f(x):\n    return ",
    "swap": "He gave her ",
    "table": 'a,b\n1,"',
    "csv": "a,b\n1,2\n",
}
"""What comes before a long run, so that the run is met in each parser's inner states too."""


def scramble(rng):
    """A few pieces in any order, some of them repeated past the limits of `int` and the stack."""
    runs = rng.choices([1, 2, 5, 5000], [200, 20, 10, 1], k=rng.randint(0, 14))
    opening = rng.choice(["", *OPENINGS.values()])
    return opening + "".join(rng.choice(PIECES) * run for run in runs)
