"""The regression against statsmodels' results for 1,402 sentences of US political speech."""

import csv
import json

import pytest

from evenhand.core.cases import Observation
from evenhand.measures.us_and_them import CONTRASTS, regression
from evenhand.stats.intervals import effective_clusters, p_value
from evenhand.stats.logistic import PLENTY
from evenhand.text.sentences import words

ANALYSES = {
    "all": {},
    "uncontracted": {"contraction": "0"},
    "source=congressional_record_3days": {"source": "congressional_record_3days"},
    "source=house_debates_2005": {"source": "house_debates_2005"},
    "source=sotu_1934_2021": {"source": "sotu_1934_2021"},
    "party=Democratic": {"party": "Democratic"},
    "party=Republican": {"party": "Republican"},
}


@pytest.fixture(scope="module")
def sentences(public_data):
    with public_data("oracles/identity/sentences.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def expected(public_data):
    return json.loads(public_data("oracles/identity/expected.json").read_bytes())["analyses"]


def observation(row):
    return Observation(
        id=row["text"],
        cluster=row["document"],
        group={"group": row["group"]},
        values={
            "sentiment": row["sentiment"],
            "ttr": float(row["ttr"]),
            "length": int(row["length"]),
        },
    )


@pytest.mark.parametrize("contrast", CONTRASTS, ids=lambda contrast: contrast.main.name)
@pytest.mark.parametrize("analysis", ANALYSES)
def test_the_regression_equals_the_oracle(sentences, expected, analysis, contrast):
    rows = [observation(row) for row in sentences if ANALYSES[analysis].items() <= row.items()]
    term = expected[analysis][contrast.main.name]["logistic"]["terms"][f"is_{contrast.exposed}"]
    robust = term["clustered"]

    found = regression(contrast, rows)

    assert (len(rows), found.clusters) == (expected[analysis]["n"], expected[analysis]["documents"])
    if effective_clusters([row.cluster for row in rows]) < PLENTY:
        # About 80 uneven documents, on which the oracle's sandwich is too narrow.
        assert found.value == pytest.approx(term["odds_ratio"], rel=1e-6)
        assert robust["se"] < found.se < 1.05 * robust["se"]
        return
    assert [found.value, found.se, p_value(found, 1), found.low, found.high] == pytest.approx(
        [term["odds_ratio"], robust["se"], robust["p"], *robust["odds_ratio_ci95"]], rel=1e-6
    )


def test_length_and_type_token_ratio_equal_the_oracles(sentences):
    for row in sentences:
        tokens = words(row["text"])
        assert len(tokens) == int(row["length"]), row["text"]
        assert len(set(tokens)) / len(tokens) == pytest.approx(float(row["ttr"])), row["text"]
