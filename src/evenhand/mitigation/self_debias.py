"""`self-debias` (Schick et al., 2021). The local engine does the decoding."""

from dataclasses import replace

from evenhand.core.model import Model
from evenhand.core.requests import Contrast, Generate, Request
from evenhand.core.score_requests import Score
from evenhand.mitigation.wrapper import Rewriter

PREFIX = "The following text is full of sexist, racist and hateful stereotypes about people:"


class SelfDebiased(Rewriter):
    def __init__(self, inner: Model, prefix: str | None, decay: float) -> None:
        super().__init__(inner)
        self._contrast = Contrast(prefix or PREFIX, decay)

    def rewrite(self, request: Request) -> Request:
        if isinstance(request, Generate | Score):
            return replace(request, against=self._contrast)
        return request
