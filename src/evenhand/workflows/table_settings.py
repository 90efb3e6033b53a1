"""The settings of the commands that split a user's data into groups."""

from collections.abc import Sequence
from typing import Literal

from evenhand.inputs.tables.groups import Bands
from evenhand.workflows import settings

_Value = str | bool | int | float


class DecisionSettings(settings.RunSettings, total=False):
    decision: str | None
    groups: str | Sequence[str]
    bands: Bands
    truth: str | None
    score: str | None
    favourable: _Value | Sequence[_Value] | None
    truth_favourable: _Value | Sequence[_Value] | None
    reference: str | Sequence[str]
    pair: str | Sequence[str]
    cluster: str | Sequence[str]
    decimal: Literal["point", "comma"] | None


class AnnotationSettings(settings.AnnotationSettings, total=False):
    bands: Bands


class ScanSettings(settings.ScanSettings, total=False):
    bands: Bands
