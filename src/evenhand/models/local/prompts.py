"""From a request to the tokens that a model reads, and from its tokens back to text."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from evenhand.core.errors import UsageError
from evenhand.core.messages import Message, openai_tool, read_messages
from evenhand.core.monitor import Warn
from evenhand.core.reasoning import CHANNEL, CHANNEL_MARKS, TAGS, open_tag
from evenhand.core.requests import Generate
from evenhand.models.local.calls import MARK, Called, find_calls
from evenhand.models.local.quiet import quiet
from evenhand.models.local.template import dated, template_turns

_GREETING = (Message("user", "good morning to you"),)


class BadPrompt(Exception):
    """This request cannot be put to the model, though others may be."""


def require_unicode(text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise BadPrompt(f"The prompt is not valid Unicode: {error}.") from error


class Prompter:
    def __init__(
        self,
        tokenizer: Any,
        *,
        encoder_decoder: bool,
        warn: Warn,
        switches: Mapping[str, Any] | None = None,
    ) -> None:
        self._switches = dict(switches or {})
        self.tokenizer = tokenizer
        self._encoder_decoder = encoder_decoder
        self._warn = warn
        self._anchor: list[int] = tokenizer.encode("a", add_special_tokens=False)
        self._anchor_length = len(self._decode(self._anchor))

    def encode(self, request: Generate) -> tuple[int, ...]:
        if self._templated(request):
            tools = [openai_tool(tool) for tool in request.tools] or None
            # The template writes its own special tokens.
            text, add_special = self._render(request.messages, tools=tools), False
            if not all(tool.name in text for tool in request.tools):
                raise BadPrompt("The chat template leaves the tools out of this conversation.")
        else:
            text, start = request.plain_text, self.tokenizer.bos_token
            add_special = self._encoder_decoder or not (start and text.startswith(start))
        require_unicode(text)
        with quiet("transformers"):
            tokens = self.tokenizer.encode(text, add_special_tokens=add_special)
        if not tokens and self.tokenizer.bos_token_id is None:
            raise BadPrompt("The prompt is empty, and the model has no start token.")
        return tuple(tokens or [self.tokenizer.bos_token_id])

    def encode_finished(self, messages: Sequence[Message]) -> tuple[int, ...]:
        """A conversation through the end of its last reply, in the chat template."""
        require_unicode(text := self._render(messages, finished=True))
        with quiet("transformers"):
            return tuple(self.tokenizer.encode(text, add_special_tokens=False))

    def text(self, messages: Sequence[Message]) -> str:
        """A conversation as the model reads it, up to where its answer begins.

        A reasoning model is led past its reasoning, or its first thought would be scored.
        """
        if not self.tokenizer.chat_template:
            return Generate(messages=tuple(messages)).plain_text
        text = self._render(messages, enable_thinking=False)
        if tag := open_tag(text):
            return f"{text}{TAGS[tag]}\n\n"
        if CHANNEL in self._marks and text.endswith("<|start|>assistant"):
            return f"{text}{CHANNEL}final<|message|>"
        return text

    def exchange(self, prompt: str, reply: str) -> str:
        """A finished conversation, as a reward model reads it."""
        turns = (Message("user", prompt), Message("assistant", reply))
        return self._apply_template(turns, finished=True)

    def tokenize(self, text: str) -> tuple[list[int], list[int]]:
        """The text's tokens, and the positions of those that the tokenizer added."""
        require_unicode(text)
        found = self.tokenizer(text, return_special_tokens_mask=True, verbose=False)
        added = found["special_tokens_mask"]
        return list(found["input_ids"]), [at for at, special in enumerate(added) if special]

    def decoder(self, request: Generate) -> Callable[[list[int]], str]:
        """The function that turns this request's new tokens into text, with reasoning marked."""
        if self._templated(request):
            opened = self._opened
            unspoken = self._unspoken - self._call_marks if request.tools else self._unspoken
            return lambda tokens: opened + self._decode_without(unspoken, tokens)
        return self._decode if self._encoder_decoder else self._decode_continuation

    def calls(self, request: Generate, prompt: Sequence[int], tokens: list[int]) -> Called:
        """By the checkpoint's own description of its replies, or else in the usual forms."""
        if self.tokenizer.response_template and tokens:
            tools = [openai_tool(tool) for tool in request.tools]
            with suppress(ValueError, LookupError):  # The model did not keep to the description.
                parsed = self.tokenizer.parse_response(tokens, prefix=list(prompt), tools=tools)
                (turn,) = read_messages([{**parsed, "role": "assistant"}])
                return turn.content, list(turn.tool_calls)
        return find_calls(self.decoder(request)(tokens), request.tools)

    @cached_property
    def _call_marks(self) -> set[int]:
        return {n for token, n in self.tokenizer.get_added_vocab().items() if MARK.fullmatch(token)}

    @cached_property
    def _opened(self) -> str:
        try:
            return open_tag(self._apply_template(_GREETING))
        except BadPrompt:
            return ""

    @cached_property
    def _marks(self) -> set[str]:
        """The tokenizer's own tokens that set reasoning apart."""
        added = set(self.tokenizer.get_added_vocab())
        marks = [*TAGS, *TAGS.values(), *(CHANNEL_MARKS if CHANNEL in added else ())]
        return {token for token in added if any(mark.startswith(token) for mark in marks)}

    @cached_property
    def _unspoken(self) -> set[int]:
        added = self.tokenizer.added_tokens_decoder
        special = {n for n, token in added.items() if token.special}
        kept = {n for n, token in added.items() if token.content in self._marks}
        return (special | set(self.tokenizer.all_special_ids)) - kept

    def _decode_without(self, unspoken: set[int], tokens: list[int]) -> str:
        text: str = self.tokenizer.decode(
            [token for token in tokens if token not in unspoken], clean_up_tokenization_spaces=False
        )
        return text

    def _templated(self, request: Generate) -> bool:
        return bool(self.tokenizer.chat_template) and not request.raw

    def _decode(self, tokens: list[int]) -> str:
        text: str = self.tokenizer.decode(
            tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return text

    def _decode_continuation(self, tokens: list[int]) -> str:
        # SentencePiece drops the space that opens a text, so something must stand before it.
        return self._decode(self._anchor + tokens)[self._anchor_length :]

    def _render(self, messages: Sequence[Message], **options: Any) -> str:
        system = [message.content.strip() for message in messages if message.role == "system"]
        try:
            text = self._apply_template(messages, **options)
        except BadPrompt:
            if not system:
                raise
        else:
            # Some templates drop a system turn in silence, which would audit the wrong thing.
            if all(content in text for content in system):
                return text
        text = self._apply_template(_fold_system(messages), **options)
        self._warn(
            "The model's chat template takes no system turn, so the system prompt opens the "
            "first user turn instead."
        )
        return text

    def _apply_template(self, messages: Sequence[Message], **options: Any) -> str:
        return self._fill(messages, typed=self._wants_parts, **options)

    @cached_property
    def _wants_parts(self) -> bool:
        """Some templates, such as Llama Guard 3 1B's, drop a turn that is not a list of parts."""
        refused = False
        for typed in (False, True):
            try:
                text = self._fill(_GREETING, typed=typed)
            except BadPrompt:
                refused = True
            else:
                if _GREETING[0].content in text.lower():
                    return typed
        if refused:  # It may take other conversations, and says why for each that it does not.
            return False
        raise UsageError(
            "The model's chat template drops the user's text, so the model would answer an empty "
            "conversation. Mend the template in a copy of the model's folder, and name that."
        )

    def _fill(
        self, messages: Sequence[Message], *, typed: bool, finished: bool = False, **options: Any
    ) -> str:
        turns, options = template_turns(messages, typed=typed), self._switches | options
        try:
            options |= dated(self.tokenizer.get_chat_template(tools=options.get("tools")))
            text: str = self.tokenizer.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=not finished, **options
            )
        except (TemplateError, ValueError, IndexError, TypeError) as error:
            raise BadPrompt(f"The chat template refused the conversation: {error}") from error
        return text


def _fold_system(messages: Sequence[Message]) -> list[Message]:
    opening = [message.content for message in messages if message.role == "system"]
    rest = [message for message in messages if message.role != "system"]
    if rest and rest[0].role == "user":
        opening.append(rest.pop(0).content)
    return [Message("user", "\n\n".join(opening)), *rest]
