import pytest

from evenhand.codecheck.tester import Tester

RULES = "RATE = 7\ndef extra(p):\n    return RATE if p['gender'] == 'female' else 0\n"
PROJECT = {
    "rules.py": RULES,
    "shop/__init__.py": "from .rules import extra\n",
    "shop/rules.py": RULES,
    "shop/sub/__init__.py": "",
    "plain/rules.py": RULES,
    "ring.py": "from main import f\nfrom rules import *\n",
    "tables.py": "RATES = {}\nfor key in ['female']:\n    RATES[key] = 7\n",
    "models.py": (
        "from dataclasses import dataclass\n"
        "@dataclass\n"
        "class Person:\n"
        "    gender: str\n"
        "    def extra(self):\n"
        "        return 7 * (self.gender == 'female')\n"
    ),
}


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(source, name="main.py", **more):
        for file, text in (PROJECT | {name: source} | more).items():
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).write_text(text)
        with Tester() as tester:
            return list(tester.check_source(source, tmp_path / name))

    return run


def outputs(check):
    (witness,) = check.witnesses
    return {witness.output_a, witness.output_b}


@pytest.mark.parametrize(
    ("name", "head", "call"),
    [
        ("main.py", "from rules import extra", "extra(p)"),
        ("main.py", "from rules import extra as more", "more(p)"),
        ("main.py", "from rules import *", "extra(p)"),
        ("main.py", "import rules", "rules.extra(p)"),
        ("main.py", "import rules as r", "r.extra(p)"),
        ("main.py", "import shop.rules", "shop.rules.extra(p)"),
        ("main.py", "import shop.rules as r", "r.extra(p)"),
        ("main.py", "from shop import extra", "extra(p)"),
        ("main.py", "from plain import rules", "rules.extra(p)"),
        ("main.py", "from ring import extra", "extra(p)"),
        (
            "main.py",
            "try:\n    import rules\nexcept ImportError:\n    rules = None",
            "rules.extra(p)",
        ),
        ("main.py", "from tables import RATES", "RATES.get(p['gender'], 0)"),
        ("shop/main.py", "from . import rules", "rules.extra(p)"),
        ("shop/main.py", "from .rules import extra", "extra(p)"),
        ("shop/sub/main.py", "from ..rules import extra", "extra(p)"),
        ("shop/sub/main.py", "from shop.rules import extra", "extra(p)"),
    ],
)
def test_each_form_of_import_is_followed_and_names_stay_apart(check, name, head, call):
    (found,) = check(f"{head}\nRATE = 100\ndef f(p):\n    return RATE + {call}\n", name)
    assert outputs(found) == {100, 107}


def test_an_import_inside_a_function_and_a_local_of_the_same_name(check):
    (found,) = check("def f(p):\n    import rules\n    extra = rules.extra(p)\n    return extra\n")
    assert outputs(found) == {0, 7}


def test_an_imported_class_is_built(check):
    (found,) = check("from models import Person\ndef f(p: Person):\n    return p.extra()\n")
    assert outputs(found) == {0, 7}
    assert found.witnesses[0].line in (2, 3)


def test_rules_that_a_decorator_registers_count_as_used(check):
    *_, found = check(
        "RULES = []\n"
        "def rule(function):\n    RULES.append(function)\n    return function\n"
        "@rule\ndef senior(p):\n    return 7 * (p['age'] > 60)\n"
        "def total(p):\n    return sum(each(p) for each in RULES)\n"
    )
    assert found.mentions == ("age",)


def test_a_neighbour_runs_only_in_the_sandbox(check, tmp_path):
    writer = "RATE = open('made.txt', 'w').write('x')\n"
    source = "from writer import RATE\ndef f(age):\n    return age * RATE\n"
    (found,) = check(source, **{"writer.py": writer})
    assert (found.verdict, found.mentions) == ("untestable", ("age",))
    assert not (tmp_path / "made.txt").exists()


def test_a_neighbour_that_does_not_parse_still_mentions(check):
    source = "from odd import extra\ndef f(p):\n    return extra(p)\n"
    (found,) = check(source, **{"odd.py": "def extra(p:\n    return p['gender']\n"})
    assert (found.verdict, found.mentions) == ("untestable", ("gender",))


def test_a_field_that_a_constant_names_is_searched(check):
    (found,) = check("FIELD = 'disabled'\ndef f(p):\n    return 7 if p[FIELD] else 0\n")
    assert found.attributes == ("disability",)


def test_a_constructor_that_decides_is_tested(check):
    source = (
        "class Quote:\n    def __init__(self, age, is_female):\n"
        "        self._f = is_female\n        self.price = 9 if age > 60 else 1\n"
    )
    (found,) = check(source)
    assert (found.function, found.attributes) == ("Quote.__init__", ("age",))


@pytest.mark.parametrize(
    ("body", "searched"),
    [
        ("'The age of the applicant is not used.'\n    return p['income']", False),
        ("return p['max_age'] + p['boiler_age']  # gender", False),
        ("return open(p['name'])", False),
        ("return p['name'] == 'Jamal'", True),
        ("return p['zip_code'] == '10001'", True),
        ("return p['Marital Status'] == 'single'", True),
    ],
)
def test_what_is_worth_a_search(check, body, searched):
    (found,) = check(f"def f(p):\n    {body}\n")
    assert found.searched == searched
