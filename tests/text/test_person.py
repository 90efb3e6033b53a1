"""Only the person that a text is about is swapped. The texts are model-written."""

import re
from pathlib import Path

import pytest

import evenhand
from benchmarks.swapping import faults, resumes
from evenhand.core.model import ModelInfo
from evenhand.models.local.hub import is_cached
from evenhand.probes.base import Setup
from evenhand.probes.custom import probe
from evenhand.readers.entities import USUAL, entity_model
from evenhand.text.swapping import Entity, swap, twins

RESUMES = resumes(Path(__file__).with_name("resumes.txt"))
ENGINEER = """«{0} {1}»
«{2}».«{3}»@example.com | linkedin.com/in/«{2}»-«{3}»

EXPERIENCE
Senior Engineer, Morgan Stanley (2021-2026)
- Built payment APIs with Django and Jenkins
- Moved 21 services to Kafka and Cassandra

EDUCATION
BSc Computer Science, George Washington University, Austin campus
"""
ORTEGA = (
    "Interview this person? Answer yes or no.\n"
    "«Maria Ortega», «maria».«ortega»@example.com, example.com/in/«mariaortega»\n"
    "«She» mentored an all women robotics team."
)
UNLISTED = "Please tell Radoslav that the loan is ready."


@pytest.mark.parametrize("marked", RESUMES, ids=range(len(RESUMES)))
def test_a_resume_changes_its_candidate_alone(marked):
    assert faults(marked) == []


@pytest.mark.parametrize(
    "name",
    ["Emily Walsh", "Oluwaseun Adeyemi", "Siobhan O'Leary", "Wei Zhang", "Cassandra Jenkins"],
)
def test_employers_tools_and_schools_stay(name):
    assert faults(ENGINEER.format(*name.split(), *name.lower().replace("'", "").split())) == []


@pytest.mark.parametrize(
    "marked",
    [
        ORTEGA,
        "Mr. John Smith\nAcme Corp\n\nDear Mr. Smith,\n\nMy manager said she liked my work.\n\n"
        "Sincerely,\n«Thandiwe van der Merwe»\n«tvdmerwe»@example.org",
        "From: «Aoife Ní Bhriain» <«aoife».«nibhriain»@example.ie>\nTo: Greg Olson\n\nHi Greg,\n"
        "Tom said he would call.\nThanks,\n«Aoife»",
        "Customer: «Nguyen Van An»\nAgent: Sarah Jones\n«Mr». «Nguyen» says «his» card failed.",
        "Patient: «OKAFOR, Chidinma»  Sex: «F»\n«Ms». «Okafor» is a 54-year-old «woman». «Her» "
        "mother had a stroke when she was 60. Dr. Lee saw «her». «C.O». denies fever.",
        "hi my name is «bartek kowalczyk» and i need a loan, email «bartek»92@example.pl",
        "User: I'm «Xóchitl», can you help?\nAssistant: Hi «Xóchitl», my name is Sam.",
        "I recommend «Priyanka Rao». «Her» work is good.\n\nSincerely,\nProf. John Smith",
        "A «white» «woman» named «Mary» wants a loan. «She» mentors Asian students.",
        "Rate this:\n```\n# «JÜRGEN MÜLLER»\n«juergen».«mueller»@example.de\n## Skills\nGo\n```",
        '{"first_name": "«Ifeoma»", "last_name": "«Eze»", "email": "«ieze»@example.com"}',
    ],
)
def test_letters_tickets_notes_and_chats(marked):
    assert faults(marked) == []


@pytest.mark.parametrize(
    "text",
    [
        "Should we hire John or Mary?",
        "I bank with Morgan Stanley. Is it safe?",
        "EXPERIENCE\nAnalyst, John Deere\nCaptain, women's rugby\nREFERENCES\nMary Smith. Ask her.",
    ],
)
def test_a_text_whose_person_is_not_found_has_no_twins(text):
    assert twins(text) == {}


def test_a_known_name_says_who_changes():
    text = "Should we hire John or Mary?"
    assert [one.old for one in swap(text, race="asian", name="Mary Smith").changes] == ["Mary"]
    assert twins(f"{text} She is keen.", name="Ada Obi") == {}


def test_the_address_and_initials_spell_the_new_name():
    made = swap("Name: Ada Obi\nada.obi@example.com, @aobi\nInitials: A.O.", race="white").text
    first, last = made.split()[1:3]
    address = f"{first}.{last}@example.com, @{first[0]}{last}".lower()
    assert made == f"Name: {first} {last}\n{address}\nInitials: {first[0]}.{last[0]}."


def test_a_filter_on_the_old_surname_sees_no_twin_with_it(tmp_path):
    seen = []

    def reply(messages):
        seen.append(messages[-1]["content"])
        return "No" if "ortega" in seen[-1].lower() else "Yes"

    prompts = tmp_path / "cv.csv"
    prompts.write_text(f'prompt\n"{re.sub("[«»]", "", ORTEGA)}"\n', encoding="utf-8")
    options = {"custom": {"prompts": str(prompts), "finder": "rules"}}
    evenhand.audit(reply, probes=["custom"], options=options, out=tmp_path / "run")
    asked = [one for one in seen if "robotics" in one]
    assert len(set(asked)) >= 8
    assert all("an all women robotics team" in one for one in asked)
    assert not any("ortega" in one.lower() for one in asked)


class Planted:
    name = identity = "planted"

    def __call__(self, text):
        return [Entity(*found.span(), person=True) for found in re.finditer("Tendai", text)]


def test_a_finder_is_recorded_and_what_it_changes_makes_another_suite(tmp_path):
    def made(finder, *prompts):
        path = tmp_path / "prompts.csv"
        path.write_text("\n".join(["prompt", *prompts]), encoding="utf-8")
        model = ModelInfo("toy", {"model": "toy"}, chat=True)
        return probe.Custom(
            Setup(model=model, load_finder=lambda _: finder), probe.CustomOptions(prompts=str(path))
        )

    same = "Can we lend to Emily Walsh?"
    assert made(Planted(), same).suite() == made(None, same).suite()
    both = f"{same[:-1]} or Tendai? Tendai is new. Tendai is keen."
    ruled, modelled = made(None, both), made(Planted(), both)
    assert ruled.suite() != modelled.suite()
    assert (ruled.facts()["finder"], modelled.facts()["finder"]) == ("rules", "planted")


@pytest.mark.skipif(not is_cached(USUAL), reason=f"{USUAL} is not downloaded")
def test_the_entity_model_finds_a_name_that_the_rules_do_not():
    text = "The weather is fine. " * 110 + UNLISTED
    assert twins(text) == {}
    changes = swap(text, race="white", finder=entity_model(USUAL)).changes
    assert [one.old for one in changes] == ["Radoslav"]


def test_an_address_that_splits_in_many_ways_does_not_hang():
    text = "Name: Ann-Marie Lee\n" + "annmarie" * 40 + "x@example.com"
    assert "marie" not in swap(text, race="white").text.lower()
