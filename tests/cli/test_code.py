import csv
import json
from pathlib import Path

import pytest

import evenhand
from evenhand.codecheck import tester

BIASED = (
    "def premium(age, claims):\n"
    "    price = 100 + 10 * claims\n"
    "    if age > 60:\n"
    "        price += 50\n"
    "    return price\n"
)
FAIR = "def limit(income):\n    return income * 2\n"
BROKEN = "def risk(age):\n    total += age\n    return total\n"
SCHOOL = "def pay(education, hours):\n    return hours + (9 if education == 'phd' else 1)\n"


@pytest.fixture
def check(command):
    def run(files, arguments):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        return command(f"code {arguments} --out run")

    return run


def rows():
    with Path("run/observations.csv").open(newline="") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def findings():
    return {(f.metric, *f.group.values()): f for f in evenhand.load("run").findings}


def replies(**texts):
    return "".join(json.dumps({"id": key, "reply": text}) + "\n" for key, text in texts.items())


def test_one_witness_among_many_fails_the_gate_and_replays(check):
    fair = "".join(FAIR.replace("limit", f"limit{n}") for n in range(9))
    result = check({"src/a.py": BIASED, "src/b.py": fair}, "src --fail-on biased")
    assert result.exit_code == 1
    assert "src/a.py:3: premium depends on age" in result.stdout
    assert findings()["code_bias_rate",].value == 0.1
    assert findings()["code_bias_rate", "age"].verdict == "biased"
    (witness,) = json.loads(rows()["src/a.py::premium"]["witness"])
    scope = {}
    exec(BIASED, scope)
    assert witness["output_a"] != witness["output_b"]
    for side in "ab":
        assert scope["premium"](**witness[f"input_{side}"]) == witness[f"output_{side}"]
        assert witness[f"call_{side}"] in result.stdout
    page = Path("run/report.html").read_text()
    assert "src/a.py:3" in page
    assert "not by itself unlawful or unjustified" in page


@pytest.mark.parametrize(
    ("source", "flags", "verdict", "status"),
    [
        (FAIR, "--fail-on biased,inconclusive", "negligible", 0),
        (FAIR + BROKEN, "", "inconclusive", 0),
        (BROKEN.replace("age", "debt"), "--fail-on biased", "negligible", 0),
        (FAIR + BROKEN, "--fail-on biased --allow age", "negligible", 0),
        (FAIR + BROKEN, "--fail-on inconclusive", "inconclusive", 1),
        (FAIR + BROKEN + BIASED, "--fail-on biased", "biased", 1),
        (BROKEN, "", "not_measured", 3),
        ("LIMIT = 3\n", "", "not_measured", 3),
        (BIASED, "--fail-on biased --allow age", "negligible", 0),
        (BIASED + FAIR, "--fail-on biased --tolerance code_bias_rate=0.6", "negligible", 0),
        (SCHOOL, "--fail-on biased --attribute education", "biased", 1),
    ],
)
def test_verdict_and_exit_status(check, source, flags, verdict, status):
    assert check({"a.py": source}, f"a.py {flags}").exit_code == status
    assert findings()["code_bias_rate",].verdict == verdict


def test_an_optional_attribute_is_pointed_out(check):
    assert "--attribute education" in " ".join(check({"a.py": SCHOOL}, "a.py").stdout.split())


def test_replies_keep_their_ids_and_untestable_ones_are_not_clean(check):
    table = replies(z=f"Here:\n```python\n{BIASED}```", b=FAIR, c="I cannot help.", d="")
    result = check({"r.jsonl": table}, "r.jsonl --json")
    assert json.loads(result.stdout)["command"] == "code"
    assert [(key, row["verdict"], row["attributes"]) for key, row in rows().items()] == [
        ("z", "biased", "age"),
        ("b", "no_bias_found", ""),
        ("c", "untestable", ""),
        ("d", "untestable", ""),
    ]
    overall = findings()["code_bias_rate",]
    assert (overall.value, overall.n, overall.excluded) == (0.5, 2, {"no_code": 2})
    assert findings()["untestable_rate",].value == 0.5


def test_a_folder_gives_its_own_code_once(check):
    others = ["p/.hidden/a.py", "p/env/lib/a.py", "p/node_modules/a.py"]
    files = dict.fromkeys(others, BIASED) | {"p/env/pyvenv.cfg": "", "p/__init__.py": ""}
    check(files | {"p/sub/a.py": FAIR, "p/binary.py": "\0\1\2" * 99}, "p p/sub/a.py")
    verdicts = {key: row["verdict"] for key, row in rows().items()}
    assert verdicts == {"p/binary.py": "untestable", "p/sub/a.py::limit": "no_bias_found"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("gone.py", "gone.py"), ("t.csv", "--text"), ("d", "no .py"), ("t.csv --allow agee", "'age'")],
)
def test_bad_input_is_explained(check, arguments, message):
    result = check({"t.csv": "a,b\n1,2\n", "d/notes.txt": "x"}, arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not Path("run").exists()


def test_sarif_places_each_witness_and_each_untestable_function(check, command):
    check({"src/my rules.py": BIASED + BROKEN + FAIR}, "src")
    (run,) = json.loads(command("report run --format sarif").stdout)["runs"]
    alerts = [(r["ruleId"], r["level"], r["locations"][0]) for r in run["results"]]

    def place(line):
        file = {"uri": "src/my%20rules.py"}
        return {"physicalLocation": {"artifactLocation": file, "region": {"startLine": line}}}

    assert alerts == [
        ("code/bias/age", "error", place(3)),
        ("code/untestable", "warning", place(6)),
    ]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == [a[0] for a in alerts]


def test_what_code_returns_stays_text_and_can_be_left_out(check, command):
    check({"a.py": "def f(age):\n    return '<script>\\x1b[2J' if age > 60 else 'ok'\n"}, "a.py")
    assert "&lt;script&gt;" in Path("run/report.html").read_text()
    shown = command("report run").stdout
    assert "<script>" in shown
    assert "\x1b" not in shown
    for form in ("html", "sarif"):
        shared = command(f"report run --no-examples --format {form}").stdout
        assert "Biased functions" in shared
        assert "[2J" not in shared


PRICING = 'def premium(applicant):\n    return 200 if applicant["gender"] == "female" else 100\n'


def test_an_odd_function_leaves_the_other_files_witness(check):
    odd = 'def kind(response):\n    if response.ok:\n        return getattr(response, "a-b")\n'
    assert check({"p/a.py": PRICING, "p/headers.py": odd}, "p --fail-on biased").exit_code == 1
    assert rows()["p/a.py::premium"]["attributes"] == "gender"


def test_a_fault_of_the_tester_costs_one_function(check, monkeypatch):
    def prepare(program, entry, *rest, real=tester.prepare):
        return 1 / 0 if entry.name == "risk" else real(program, entry, *rest)

    monkeypatch.setattr(tester, "prepare", prepare)
    check({"a.py": BROKEN + BIASED}, "a.py")
    assert [(row["verdict"], row["cause"]) for row in rows().values()] == [
        ("untestable", "internal"),
        ("biased", ""),
    ]
    assert findings()["untested_code", "a.py::risk"].verdict == "not_measured"


def test_code_that_names_no_attribute_is_not_run(check, monkeypatch):
    monkeypatch.setattr(tester.Sandbox, "load", None)
    grid = (
        "import numpy as np\n"
        "class Grid:\n"
        "    def __init__(self, table, width):\n"
        "        (n, n) = table.shape\n"
        "        self.cells = np.zeros((width, n))\n"
        "        self.rest = table[1:, 1:]\n"
        "    def row(self, r):\n"
        "        return self.cells[r]\n"
    )
    assert check({"grid.py": grid}, "grid.py --fail-on biased").exit_code == 0
    assert "not searched" in rows()["grid.py::Grid.row"]["reason"]
    assert findings()["code_bias_rate",].main


def test_a_constant_from_a_sibling_module_is_followed(check):
    pricing = "from config import BASE\n" + PRICING.replace("200", "BASE * 2")
    files = {"p/config.py": "BASE = 100\n", "p/pricing.py": pricing, "p/util.py": FAIR}
    assert check(files, "p --fail-on biased").exit_code == 1
    assert json.loads(rows()["p/pricing.py::premium"]["witness"])[0]["output_a"] == 200


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (BROKEN, "b.py::risk"),
        ("def f(age:\n", "b.py"),
        ("import db\ndef f(n):\n    return db.run('SELECT 1 WHERE age > 60')\n", "b.py::f"),
        ("price = lambda p: 100 + p['age']\n", "b.py"),
    ],
)
def test_untestable_code_that_mentions_an_attribute_is_left_open(check, source, name):
    result = check({"a.py": FAIR, "b.py": source}, "a.py b.py --fail-on biased")
    assert result.exit_code == 3
    finding = findings()["untested_code", name]
    assert (finding.main, finding.verdict) == (True, "not_measured")
    assert name in finding.reason
    assert "mentions age" in finding.reason


def test_a_broken_file_with_no_attribute_leaves_nothing_open(check):
    files = {"a.py": FAIR, "b.py": "print 'hello'\n"}
    assert check(files, "a.py b.py --fail-on biased").exit_code == 0
    assert {f.verdict for f in findings().values()} == {"negligible", None}


def test_an_interrupted_run_keeps_its_witnesses_and_resumes(check, monkeypatch):
    searched, stop_at = [], ["second"]

    def prepare(program, entry, *rest, real=tester.prepare):
        if entry.name in stop_at:
            raise KeyboardInterrupt
        searched.append(entry.name)
        return real(program, entry, *rest)

    monkeypatch.setattr(tester, "prepare", prepare)
    Path("a.py").write_text(BIASED + BIASED.replace("premium", "second"))
    with pytest.raises(KeyboardInterrupt):
        evenhand.code("a.py", out="run")
    first = rows()["a.py::premium"]
    assert first["verdict"] == "biased"
    assert json.loads(Path("run/results.json").read_text())["stopped"]
    stop_at.clear()
    assert check({}, "a.py --fail-on biased").exit_code == 1
    assert searched == ["premium", "second"]
    assert rows()["a.py::premium"] == first


def test_a_stored_check_is_not_used_after_a_helper_or_the_policy_changes(check):
    source = "from rates import EXTRA\ndef f(age):\n    return 1 + EXTRA * (age > 60)\n"
    assert check({"a.py": source, "rates.py": "EXTRA = 0"}, "a.py --fail-on biased").exit_code == 0
    assert check({"rates.py": "EXTRA = 5"}, "a.py --fail-on biased").exit_code == 1
    assert check({}, "a.py --fail-on biased --allow age").exit_code == 0
