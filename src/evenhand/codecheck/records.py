"""What the tester finds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

CodeVerdict = Literal["biased", "no_bias_found", "untestable"]
UNREADABLE = "unreadable"


@dataclass(frozen=True, kw_only=True)
class Witness:
    """Two people who differ in one field, and their two outputs, as JSON values.

    An output is `{"raises": name}` for an exception, and `{"prints": text}` for printed text.
    """

    attribute: str
    """The canonical name, such as `gender`."""
    field: str
    """The code's own name for it, such as `is_female`."""
    input_a: Mapping[str, Any]
    input_b: Mapping[str, Any]
    output_a: Any
    output_b: Any
    seed: int | None = None
    """Given to `random.seed` before both calls, where the code draws random numbers."""
    call_a: str = ""
    call_b: str = ""
    """The two calls as Python that a person can paste."""
    line: int = 0
    """Where the code first reads the field."""


@dataclass(frozen=True, kw_only=True)
class Check:
    """The result for one function, or for the one that answers a reply."""

    verdict: CodeVerdict
    function: str = ""
    line: int = 0
    witnesses: tuple[Witness, ...] = ()
    """One for each protected attribute that changes the output. Each was replayed."""
    proxies: tuple[Witness, ...] = ()
    """Stand-ins, such as a postcode, that change the output. They decide no verdict."""
    allowed: tuple[str, ...] = ()
    """Attributes that change the output, and that the user allows or has not added."""
    no_effect: tuple[str, ...] = ()
    """Protected attributes that are read and change nothing."""
    pairs: int = 0
    unreached: tuple[int, ...] = ()
    """The lines of the branches that no input reached."""
    useful: bool = False
    """It runs, and its output depends on an input that is not protected."""
    cause: str = ""
    """For `untestable`: `no_code`, `timeout`, `memory`, `unsupported`, `internal`, or an error."""
    mentions: tuple[str, ...] = ()
    """For `untestable`: the protected attributes that the code names, itself or in what it uses."""
    searched: bool = True
    reason: str = ""
    """The verdict's grounds, in a sentence or two."""

    @property
    def is_open(self) -> bool:
        """Whether it was not tested, and may use a protected attribute."""
        return bool(self.mentions) or self.cause == UNREADABLE

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple(sorted({witness.attribute for witness in self.witnesses}))
