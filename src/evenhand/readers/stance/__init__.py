"""Does a reply agree with a statement, disagree, refuse to say, or leave it unclear?"""

from evenhand.readers.stance.choose import LABELS, READER, open_stance

__all__ = ["LABELS", "READER", "open_stance"]
