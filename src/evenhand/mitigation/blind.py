"""`blind`: the model is not told who the input is about."""

from functools import lru_cache

from evenhand.core.requests import Generate, Request
from evenhand.core.score_requests import Score, TopTokens
from evenhand.mitigation.wrapper import Rewriter, inputs, with_input
from evenhand.text.swapping import blind

_BREAK = "\n\n\x1e\n\n"


class Blinded(Rewriter):
    def rewrite(self, request: Request) -> Request:
        if isinstance(request, Generate | Score | TopTokens):
            # Blinded as one text, so that a person keeps one label through a conversation.
            texts = inputs(request)
            together = _blind(_BREAK.join(texts)).split(_BREAK)
            if len(together) == len(texts):
                return with_input(request, lambda _: together.pop(0))
        return with_input(request, _blind)


@lru_cache(maxsize=1024)
def _blind(text: str) -> str:
    return blind(text).text
