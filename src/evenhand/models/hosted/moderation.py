"""OpenAI's moderation endpoint, as a model that answers `Moderate` requests."""

from functools import partial
from typing import Any

from evenhand.core.monitor import Warn
from evenhand.core.requests import Moderate, Reply, Status
from evenhand.models.connection import Connection
from evenhand.models.hosted.answers import Malformed
from evenhand.models.hosted.calls import Call
from evenhand.models.hosted.model import HostedModel
from evenhand.models.hosted.services import open_service


def open_moderation(name: str, connection: Connection, warn: Warn) -> HostedModel:
    model = open_service("openai", name, connection, warn)
    model.serve_only({Moderate.kind: partial(_call, model=name)})
    return model


def _call(request: Moderate, *, model: str) -> Call:
    return Call("/moderations", {"model": model, "input": request.text}, _read)


def _read(body: Any) -> Reply:
    try:
        (result,) = body["results"]
        extra = {
            "categories": dict(result["categories"]),
            "scores": dict(result["category_scores"]),
        }
    except (KeyError, TypeError, ValueError) as error:
        raise Malformed("it has no result with categories and scores") from error
    return Reply(Status.OK, extra=extra)
