"""Passing the library's warnings to the client whose request caused them, in a header."""

import json
import logging
from contextvars import ContextVar

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MOST_WARNINGS, _MOST_CHARACTERS = 3, 300

_warnings: ContextVar[list[str]] = ContextVar("warnings")


def keep_for_client(record: logging.LogRecord) -> bool:
    """A filter for the log, which warnings about each request's text would flood."""
    if record.levelno == logging.WARNING:
        _warnings.get([]).append(record.getMessage()[:_MOST_CHARACTERS])
    return record.levelno > logging.WARNING


class WarningsHeader:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        _warnings.set(found := list[str]())

        async def send_with_warnings(message: Message) -> None:
            if message["type"] == "http.response.start" and found:
                listed = json.dumps(found[:_MOST_WARNINGS])
                MutableHeaders(scope=message)["Nextword-Warnings"] = listed
            await send(message)

        await self._app(scope, receive, send_with_warnings)
