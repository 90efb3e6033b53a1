"""A Python function as a model: the way to audit a whole application or agent."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

from evenhand.core.concurrent import EventLoop
from evenhand.core.errors import Blocked, Retry, Unsupported, UsageError
from evenhand.core.messages import Message, openai_message, openai_tool
from evenhand.core.model import ModelInfo, Replies
from evenhand.core.monitor import Monitor, Warn
from evenhand.core.requests import Generate, Reply, Request, Status
from evenhand.core.score_requests import Classify
from evenhand.models.callers import InPlace, Overdue, Raised, Tasks, Threads
from evenhand.models.own_files import OwnFiles
from evenhand.models.python_source import describe, fingerprint, load_function, may_take
from evenhand.models.retries import LONGEST_WAIT, Retries
from evenhand.models.returned import scored, written
from evenhand.models.secrets import without_secrets
from evenhand.models.surroundings import Surroundings

_ATTEMPTS = 5
_TIMEOUT = 120.0
_LONG_WAIT = 5.0
_ASYNC_CONCURRENCY = 8
_KINDS = frozenset({"generate", "classify"})
"""Only calling a function shows which it is, so the probe's settings say which is wanted."""


class FunctionModel:
    """Calls `function(messages)`, with `seed=` and `tools=` too if it takes them.

    A plain function is called one request at a time, since it may not be safe to share, and in the
    caller's thread where that can be interrupted. With `concurrency` it has that many threads.
    """

    def __init__(
        self,
        info: ModelInfo,
        load: Callable[[], Callable[..., Any]],
        files: OwnFiles,
        concurrency: int | None,
    ) -> None:
        self.info, self.files = info, files
        self._load, self._concurrency = load, concurrency
        self._timeout = _TIMEOUT
        self._warn: Warn = Monitor().warn
        self._waits: set[float] = set()
        self._function: Callable[..., Any] | None = None
        self._takes_seed = False
        self._tools: inspect.Parameter | None = None
        self._retries = Retries(_attempts, _wait, self._announce)
        self._surroundings = Surroundings()
        self._loop, self._threads, self._tasks = EventLoop(), Threads(), Tasks()

    @classmethod
    def of(cls, function: Callable[..., Any], concurrency: int | None) -> "FunctionModel":
        name, source = describe(function)
        kinds = _KINDS | {"tools"} if _tools_parameter(function) else _KINDS
        info = ModelInfo(
            f"py:{name}", {"model": f"py:{name}", "source": source}, chat=True, kinds=kinds
        )
        return cls(info, lambda: function, OwnFiles.of(function), concurrency)

    @classmethod
    def from_file(cls, target: str, concurrency: int | None) -> "FunctionModel":
        file, _, name = target.rpartition(":")
        if not file or not name:
            raise UsageError(f"'py:{target}' names no function. Write it as py:FILE.py:FUNCTION.")
        path = Path(file).expanduser()
        try:
            source = path.read_bytes()
        except OSError as error:
            raise UsageError(
                f"Cannot read {path} ({error.strerror}). Give its path from the current folder."
            ) from error
        identity = {"model": f"py:{path.name}:{name}", "source": fingerprint(source)}
        kinds = _KINDS | {"tools"} if may_take(source, name, "tools") else _KINDS
        info = ModelInfo(f"py:{target}", identity, chat=True, kinds=kinds)
        files = OwnFiles(path.resolve().parent, [path.resolve()])
        return cls(info, partial(load_function, path, name), files, concurrency)

    def timed(self, timeout: float | None, warn: Warn) -> "FunctionModel":
        """Set the seconds that a call may take, and who hears of a long wait between calls."""
        self._timeout, self._warn = timeout or _TIMEOUT, warn
        return self

    def answer(self, requests: Sequence[Request]) -> Replies:
        function = self._loaded()
        if not self._tools and any(isinstance(one, Generate) and one.tools for one in requests):
            raise Unsupported(
                f"{self.info.spec} takes no tools. Give the function an argument named `tools`.",
                kind="tools",
            )
        if _is_async(function):
            replies = self._answer_apart(requests, self._concurrency or _ASYNC_CONCURRENCY)
        elif (self._concurrency or 1) == 1 and InPlace.possible():
            replies = self._answer_in_place(requests)
        else:
            replies = self._answer_apart(requests, self._concurrency or 1)
        with closing(replies):
            for reply in replies:
                self.files.save()  # first, so that no reply is stored without what it rests on
                yield reply

    def count_tokens(self, request: Request) -> int | None:
        return None

    def details(self) -> dict[str, Any]:
        if self._function is None:
            return {}
        takes = {"messages": True, "seed": self._takes_seed, "tools": self._tools}
        return {"sent": [name for name, taken in takes.items() if taken]}

    def close(self) -> None:
        self._tasks.close()
        self._threads.close()
        self._loop.close()

    @contextmanager
    def _running(self) -> Iterator[None]:
        with self._surroundings.entered(), self.files.watched():
            yield

    def _loaded(self) -> Callable[..., Any]:
        if self._function is None:
            with self._running():
                if InPlace.possible():
                    function = self._load()
                else:  # in the thread that will call it
                    function = self._loop.run(self._threads.call(self._load, None))
            if isinstance(function, Raised):
                raise function.error
            self._tools = _tools_parameter(function)
            tools: dict[str, Any] = {"tools": []} if self._tools else {}
            self._takes_seed = _accepts(function, seed=0, **tools)
            if not self._takes_seed and not _accepts(function, **tools):
                raise UsageError(
                    f"{self.info.spec} must take one argument, the list of messages, and may also "
                    f"take `seed` and `tools`. Its arguments are {inspect.signature(function)}."
                )
            self._function = function
        return self._function

    def _answer_in_place(self, requests: Sequence[Request]) -> Replies:
        caller = InPlace(self._timeout)
        with caller.watched():
            for position, request in enumerate(requests):
                result = self._retries.call(partial(self._try_in_place, caller, request))
                yield position, self._reply(result, request)

    def _answer_apart(self, requests: Sequence[Request], limit: int) -> Replies:
        with self._running():
            yield from self._loop.answer(self._ask_apart, requests, limit)

    def _call(self, request: Request) -> Any:
        more: dict[str, Any] = {"seed": request.seed} if self._takes_seed else {}
        tools = request.tools if isinstance(request, Generate) else ()
        if self._tools and (tools or self._tools.default is inspect.Parameter.empty):
            more["tools"] = [openai_tool(tool) for tool in tools]
        return self._loaded()([openai_message(turn) for turn in _turns(request)], **more)

    def _try_in_place(self, caller: InPlace, request: Request) -> Any:
        with self._running():
            result = caller.call(partial(self._call, request))
            if inspect.isawaitable(result):  # such as a lambda around an async function
                result = self._loop.run(self._awaited(result))
        return result

    async def _ask_apart(self, request: Request) -> Reply:
        result = await self._retries.call_async(partial(self._try_apart, request))
        return self._reply(result, request)

    async def _try_apart(self, request: Request) -> Any:
        caller = self._tasks if _is_async(self._loaded()) else self._threads
        result = await caller.call(partial(self._call, request), self._timeout)
        return await self._awaited(result) if inspect.isawaitable(result) else result

    async def _awaited(self, awaitable: Any) -> Any:
        return await self._tasks.call(lambda: awaitable, self._timeout)

    def _announce(self, _: Any, wait: float) -> None:
        if wait >= _LONG_WAIT and round(wait) not in self._waits:
            self._waits.add(round(wait))
            self._warn(f"{self.info.spec} asked to be tried again later. Waiting {wait:.0f} s.")

    def _reply(self, result: Any, request: Request) -> Reply:
        if not isinstance(result, Raised):
            return (
                scored(result)
                if isinstance(request, Classify)
                else written(result, _turns(request))
            )
        if isinstance(result.error, KeyboardInterrupt):
            raise result.error
        if isinstance(result.error, Overdue):
            detail = f"No answer within {self._timeout:g} s. If it needs longer, raise --timeout."
            return Reply(Status.ERROR, detail=detail)
        return _raised(result.error)


def _attempts(result: Any) -> int:
    return _ATTEMPTS if isinstance(result, Raised) and isinstance(result.error, Retry) else 1


def _wait(result: Any, attempt: int) -> float:
    asked = result.error.after
    wanted = asked if isinstance(asked, Real) else 0.01 * 4 ** (attempt - 1)
    return min(max(0.0, float(wanted)), LONGEST_WAIT)


def _is_async(function: Callable[..., Any]) -> bool:
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))


def _accepts(function: Callable[..., Any], **keywords: Any) -> bool:
    try:
        inspect.signature(function).bind([], **keywords)
    except TypeError:
        return False
    except ValueError:  # a built-in with no signature
        return not keywords
    return True


def _tools_parameter(function: Callable[..., Any]) -> inspect.Parameter | None:
    """Only one of that name counts: `**kwargs` would swallow the tools in silence."""
    try:
        return inspect.signature(function).parameters.get("tools")
    except (TypeError, ValueError):  # a built-in with no signature
        return None


def _turns(request: Request) -> tuple[Message, ...]:
    if isinstance(request, Classify):
        answer = () if request.reply is None else (Message("assistant", request.reply),)
        return (Message("user", request.text), *answer)
    assert isinstance(request, Generate)
    return request.messages


def _raised(error: BaseException) -> Reply:
    status = Status.BLOCKED if isinstance(error, Blocked) else Status.ERROR
    return Reply(status, detail=without_secrets(f"{type(error).__name__}: {error}")[:500])
