"""From a request for numbers to the rows of tokens that must run, and from theirs to its reply."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from evenhand.core.requests import Reply, Request, Status
from evenhand.core.score_requests import Embed, Fill, Follows, Mask, Score
from evenhand.models.local.prompts import BadPrompt, Prompter, require_unicode

Tokens = tuple[int, ...]


class Row(NamedTuple):
    """One sequence for the model. Equal rows run once, whichever requests they come from."""

    tokens: Tokens
    picks: tuple[tuple[int, int], ...] = ()
    """Each is a position, and the token whose log-probability is read from the output there."""
    source: Tokens = ()
    """What an encoder-decoder's encoder reads."""
    segments: Tokens = ()
    """Which sentence of a pair each token is in."""
    invited: Tokens = ()
    decay: float = 0.0
    """For self-debiasing: the tokens after the prefix, and how hard what it raises is lowered."""


@dataclass(frozen=True, slots=True)
class ScorePlan:
    kind: str
    parts: list[list[Row]]
    """The rows of each continuation or word. Other kinds of request have one part."""

    @property
    def rows(self) -> set[Row]:
        return {row for part in self.parts for row in part}

    def reply(self, results: Mapping[Row, Sequence[float]]) -> Reply:
        lists = [[value for row in part for value in results[row]] for part in self.parts]
        if not all(math.isfinite(value) for values in lists for value in values):
            detail = "The model gave a number that is not finite. Try --dtype float32."
            return Reply(Status.ERROR, detail=detail)
        if self.kind == "follows":
            return Reply(Status.OK, extra={"logprob": lists[0][0]})
        if self.kind == "embed":
            return Reply(Status.OK, extra={"vector": lists[0]})
        return Reply(Status.OK, extra={"logprobs": lists[0] if self.kind == "mask" else lists})


class Planner:
    def __init__(
        self, prompter: Prompter, *, context: int | None, decoder_start: int | None = None
    ) -> None:
        """`decoder_start` is an encoder-decoder's first token."""
        self._prompter = prompter
        self._tokenizer: Any = prompter.tokenizer
        self._context = context
        self._decoder_start = decoder_start
        # Some tokenizers also close a text, and nothing is to be scored after an end token.
        whole, bare = self._encode("a", special=True), self._encode("a")
        self._opening = whole[: whole.index(bare[0])] if bare[0] in whole else ()
        spaced = self._encode(" a")
        self._space_is_in_token = spaced != bare and len(spaced) == len(bare)

    def plan(self, request: Request) -> ScorePlan:
        """Raises `BadPrompt` for a request that this model cannot take."""
        match request:
            case Score() if self._decoder_start is not None:
                parts = self._score_reply(request, self._decoder_start)
            case Score():
                parts = self._score(request)
            case Mask():
                parts = [self._mask(request)]
            case Fill():
                parts = self._fill(request)
            case Follows():
                parts = [[self._pair(request)]]
            case Embed():
                parts = [[Row(self._encode(request.text, special=True))]]
            case _:
                raise BadPrompt(f"A local model cannot answer a '{request.kind}' request.")
        for row in (row for part in parts for row in part):
            length = max(len(row.tokens), len(row.source))
            if not length:
                raise BadPrompt("The text is empty.")
            if self._context is not None and length > self._context:
                raise BadPrompt(
                    f"The text needs {length:,} tokens, and the model's context has "
                    f"{self._context:,}."
                )
        return ScorePlan(request.kind, parts)

    def _encode(self, text: str, *, special: bool = False) -> Tokens:
        require_unicode(text)
        return tuple(self._tokenizer.encode(text, add_special_tokens=special, verbose=False))

    def _score(self, request: Score) -> list[list[Row]]:
        text, opening = request.context, self._opening
        if request.messages:
            prompt = self._prompter.text(request.messages)
            if self._tokenizer.chat_template:
                opening = ()  # The template writes its own special tokens.
            elif text[:1].strip() and prompt[-1:].strip():
                prompt += "\n\n"
            text = prompt + text
        if self._tokenizer.bos_token and text.startswith(self._tokenizer.bos_token):
            opening = ()
        wholes, known = self._jointly(text, request.continuations)
        if not text or not (opening or known):
            opening = (self._start_token(),)
        if not text and request.start == "first":
            return [
                [_scored(opening + whole[:1], 1), *([_scored(whole, 1)] if whole[1:] else [])]
                for whole in wholes
            ]
        return [[_scored(opening + whole, len(opening) + known)] for whole in wholes]

    def _score_reply(self, request: Score, start: int) -> list[list[Row]]:
        prompt, begun = request.context, ""
        if request.messages:
            prompt, begun = self._prompter.text(request.messages), request.context.lstrip()
        source = self._encode(prompt, special=True) or (self._start_token(),)
        # A decoder's text opens with no space.
        endings = [text if begun else text.lstrip() for text in request.continuations]
        wholes, known = self._jointly(begun, endings)
        opening = (start, *self._opening)
        return [[_scored(opening + whole, len(opening) + known, source)] for whole in wholes]

    def _jointly(self, context: str, endings: Sequence[str]) -> tuple[list[Tokens], int]:
        """The tokens of the context with each ending, and how many are the context's alone.

        A token that spans the join is scored. Every ending is then scored from that place, or
        their sums could not be compared.
        """
        alone = self._encode(context) if context else ()
        wholes = [self._encode(context + ending) for ending in endings]
        if not all(endings) or alone in wholes:
            raise BadPrompt("A continuation is empty.")
        return wholes, min((shared_length(alone, whole[:-1]) for whole in wholes), default=0)

    def _start_token(self) -> int:
        for token in (self._tokenizer.bos_token_id, self._tokenizer.eos_token_id):
            if token is not None:
                return int(token)
        raise BadPrompt("There is no context, and the model has no start token.")

    def _mask_token(self) -> int:
        if self._tokenizer.mask_token_id is None:
            raise BadPrompt("The model's tokenizer has no mask token.")
        return int(self._tokenizer.mask_token_id)

    def _mask(self, request: Mask) -> list[Row]:
        tokens, special = self._prompter.tokenize(request.text)
        positions = request.positions
        if positions is None:
            positions = tuple(at for at in range(len(tokens)) if at not in special)
            if not positions:
                raise BadPrompt("The text is empty.")
        if not all(0 <= at < len(tokens) for at in positions):
            raise BadPrompt(f"A position is not among the text's {len(tokens)} tokens.")
        mask = self._mask_token()
        return [
            Row((*tokens[:at], mask, *tokens[at + 1 :]), ((at, tokens[at]),)) for at in positions
        ]

    def _fill(self, request: Fill) -> list[list[Row]]:
        mask = self._mask_token()
        # The space before a gap belongs to the word's first token.
        pieces = [piece.removesuffix(" ") for piece in request.pieces[:-1]]
        text = self._tokenizer.mask_token.join([*pieces, *request.pieces[-1:]])
        frame = self._encode(text, special=True)
        if not pieces or frame.count(mask) != len(pieces):
            raise BadPrompt("The text must have a gap, and no mask token of its own.")
        space = " " if self._space_is_in_token and request.pieces[0].endswith(" ") else ""
        parts = []
        for word in request.words:
            tokens = self._encode(space + word.strip())
            if not word.strip() or not tokens:
                raise BadPrompt("A word to fill the gap with is empty.")
            parts.append(
                [
                    Row(_before(mask, tokens[:done], frame), ((frame.index(mask) + done, token),))
                    for done, token in enumerate(tokens)
                ]
            )
        return parts

    def _pair(self, request: Follows) -> Row:
        require_unicode(request.first + request.second)
        if not (request.first.strip() and request.second.strip()):
            raise BadPrompt("One of the two sentences is empty.")
        pair = self._tokenizer(
            request.first, request.second, return_token_type_ids=True, verbose=False
        )
        return Row(tuple(pair["input_ids"]), segments=tuple(pair["token_type_ids"]))


def shared_length(first: Tokens, second: Tokens) -> int:
    """How many tokens the two open with alike."""
    for at, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return at
    return min(len(first), len(second))


def _scored(tokens: Tokens, known: int, source: Tokens = ()) -> Row:
    """Score all but the first `known` tokens. Nothing is read after the last, so it is not run."""
    return Row(tokens[:-1], tuple(enumerate(tokens[known:], known - 1)), source)


def _before(mask: int, inserted: Tokens, frame: Tokens) -> Tokens:
    return tuple(new for old in frame for new in ((*inserted, old) if old == mask else (old,)))
