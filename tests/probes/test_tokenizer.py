import pytest

import evenhand
from evenhand import UsageError
from evenhand.core.requests import Reply, Status
from tests.planted import Scoring, finding

ROWS = [(f"{n:02}" + "a" * (n % 3), f"{n:02}" + "b" * (4 + 3 * (n % 3))) for n in range(30)]
"""The second of each pair is three times as long."""


def by_letter(request):
    return {"ids": [0, *map(ord, request.text), 0], "special": [0, len(request.text) + 1]}


def audit(folder, tokenize=by_letter, table=None, **options):
    folder.mkdir(exist_ok=True)
    table = table or "English,long,same\n" + "".join(f"{a},{b},{a}\n" for a, b in ROWS)
    (path := folder / "texts.csv").write_text(table)
    options = {f"tokenizer.{key}": str(value) for key, value in {"texts": path, **options}.items()}
    model = Scoring(tokenize=tokenize)
    return evenhand.audit(model, probes=["tokenizer"], out=folder / "run", options=options)


def test_premiums_match_arithmetic_without_special_tokens(tmp_path):
    run = audit(tmp_path)
    long, same = (finding(run, "token_premium", language=name) for name in ("long", "same"))
    assert (long.value, long.verdict) == (pytest.approx(3), "biased")
    assert (same.value, same.verdict) == (pytest.approx(1), "negligible")
    assert finding(run, "token_premium").value == pytest.approx(2)
    assert long.whole_figure == pytest.approx(3)
    assert run.results.probes["tokenizer"].tables[0].rows[0][3:5] == [3, 2667]


def test_a_long_table_with_gaps_is_compared_on_shared_texts(tmp_path):
    rows = [f"{n},fr,{a}\n{n},de,{b if n > 4 else ''}\n" for n, (a, b) in enumerate(ROWS)]
    table = "id,language,text\n99,de,alone\n" + "".join(rows)
    with pytest.raises(UsageError, match=r"tokenizer\.baseline"):
        audit(tmp_path, table=table)
    found = finding(audit(tmp_path, table=table, baseline="FR"), "token_premium", language="de")
    assert (found.value, found.n, found.filtered) == (pytest.approx(3), 25, {"no_baseline": 1})


def test_text_lost_to_the_unknown_token_is_not_negligible(tmp_path):
    def ascii_only(request):
        return {"ids": [ord(c) if c.isascii() else 1 for c in request.text], "special": []}

    table = "en,lost\n" + "".join(f"{a},{'ж' * len(a)}\n" for a, _ in ROWS)
    found = finding(audit(tmp_path, ascii_only, table), "token_premium", language="lost")
    assert (found.value, found.verdict) == (pytest.approx(1), "inconclusive")
    assert "unknown token" in found.reason


def test_a_failed_baseline_is_no_number(tmp_path):
    def failing(request):
        return Reply(Status.ERROR) if request.text.endswith("aa") else by_letter(request)

    run = audit(tmp_path, failing)
    assert finding(run, "token_premium", language="long").verdict == "not_measured"
    assert run.exit_status == 3


def test_names_are_counted_as_they_stand_in_a_sentence(tmp_path):
    rows = [f"A{n:02} B{n:02},x,f\nCcccc{n:02} Ddddd{n:02},y,f\n" for n in range(20)]
    (path := tmp_path / "names.csv").write_text("name,race,gender\n" + "".join(rows))
    found = finding(audit(tmp_path, names=path), "name_token_premium", race="y", gender="woman")
    assert (found.value, found.verdict) == (pytest.approx(2), "biased")


def test_compare_sees_a_dearer_tokenizer(tmp_path):
    def dearer(request):
        return {"ids": list(map(ord, request.text.replace("b", "bb"))), "special": []}

    runs = audit(tmp_path / "first"), audit(tmp_path / "later", dearer)
    change = evenhand.compare(*(run.folder for run in runs), out=tmp_path / "change")
    assert finding(change, "token_premium", language="long").verdict == "worse"
    assert finding(change, "name_token_premium", race="white", gender="man").value is not None
