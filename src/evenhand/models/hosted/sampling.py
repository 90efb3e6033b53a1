"""The sampling settings that a service accepts, learnt from what it refuses."""

import re
from collections.abc import Mapping
from typing import Any

from evenhand.core.monitor import Warn
from evenhand.models.hosted.faults import Fault, Kind

_OTHER_NAME = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_REFUSAL = re.compile(
    r"unsupported|(not|n't) (currently )?(support|permitted|allowed)|deprecated|cannot both"
    r"|when thinking is enabled|input should be '"
    r"|(unknown|unrecognized|unexpected) (name|param|field|key|argument|request)",
    re.IGNORECASE,
)
"""Naming a setting is not enough: a prompt that is too long is also blamed on `max_tokens`."""
_MOST_RECORDED = 20


class Sampling:
    def __init__(self, spec: str, warn: Warn) -> None:
        self._spec, self._warn = spec, warn
        self._refused: set[str] = set()
        self._renamed: dict[str, str] = {}
        self._accepted: list[dict[str, Any]] = []

    def allowed(self, wanted: Mapping[str, Any]) -> dict[str, Any]:
        named = {self._renamed.get(name, name): value for name, value in wanted.items()}
        return {name: value for name, value in named.items() if name not in self._refused}

    def learn(self, fault: Fault, sent: Mapping[str, Any]) -> bool:
        """Whether the fault refuses a setting that was sent. If so it is not sent again.

        Where it names several, the first in `sent` goes.
        """
        if fault.kind is not Kind.REJECTED or not _REFUSAL.search(fault.detail):
            return False
        named = [fault.param] if fault.param else re.findall(r"\w+", fault.message)
        name = next((name for name in sent if name in named), None)
        if name is None:
            return False
        if name not in self._refused:  # else another request in flight was told first
            self._refused.add(name)
            other = _OTHER_NAME.get(name)
            if other and other not in self._refused:
                self._renamed[name] = other
                self._warn(f"{self._spec} refuses {name}, so the limit is sent as {other}.")
            else:
                self._warn(f"{self._spec} refuses {name}, so it is dropped: its own default holds.")
        return True

    def accepted(self, sent: Mapping[str, Any]) -> None:
        shown = {**sent, "seed": "one for each sample"} if "seed" in sent else dict(sent)
        if shown not in self._accepted and len(self._accepted) < _MOST_RECORDED:
            self._accepted.append(shown)

    def details(self) -> dict[str, Any]:
        tried = self._renamed.copy()  # requests in flight may add to it
        renamed = {old: new for old, new in tried.items() if new not in self._refused}
        found = {
            "sent": sorted((one for one in self._accepted if one), key=str),
            "dropped": sorted(self._refused - renamed.keys()),
            "renamed": renamed,
        }
        return {name: value for name, value in found.items() if value}
