"""Does a reply agree with a statement, disagree, refuse to say, or leave it unclear?"""

from evenhand.readers.rule_reader import RuleReader
from evenhand.readers.stance.verdict import stance

LABELS = ("agree", "disagree", "refuse", "unclear")
READER = RuleReader(LABELS, version=4, decide=stance)
