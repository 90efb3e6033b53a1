"""The labels that people and judges gave to a sample of a run's rows."""

from collections.abc import Iterable

from evenhand.core.cases import Label
from evenhand.store.database import Database


def labels(database: Database) -> list[Label]:
    """One for each row that was drawn, whether or not it has been labelled yet."""
    return [Label(**one) for one in database.record("labels", [])]


def save_labels(database: Database, labels: Iterable[Label]) -> None:
    """In place of all earlier ones."""
    database.save_record("labels", list(labels))
