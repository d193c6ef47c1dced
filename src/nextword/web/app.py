"""The application: its routes, error responses and access control."""

import hmac
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nextword.core.errors import NextwordError, excerpt
from nextword.core.version import __version__
from nextword.vectors.model import UnknownWordError
from nextword.web import api, completions
from nextword.web.limits import BODY_BYTES
from nextword.web.served_models import ServedModels
from nextword.web.warnings import WarningsHeader

_PAGE = Path(__file__).with_name("page")
# Python takes these from the system, and the registry of Windows often has wrong ones.
_MEDIA_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_LOOPBACK_NAMES = "localhost", "127.0.0.1", "[::1]"
_THINGS = {"positive": "word", "negative": "word", "words": "word", "stop": "stop sequence"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Problem(BaseModel):
    message: str
    type: str = "invalid_request_error"
    word: str | None = None
    suggestions: list[str] | None = None
    """For a word that has no vector: known words with a similar spelling."""


class Refusal(BaseModel):
    """An error response in the format that OpenAI's clients read."""

    error: Problem


def create_app(
    served_models: ServedModels, token: str | None, local_names: list[str] | None
) -> FastAPI:
    """With `local_names`, the Host header must be one of those or a loopback name.

    This prevents DNS rebinding, in which a web page points its domain at this machine.
    """
    app = FastAPI(
        title="nextword",
        version=__version__,
        docs_url=None,  # These two pages would load scripts from other sites.
        redoc_url=None,
        responses={"4XX": {"model": Refusal}},
        dependencies=[Depends(_token_check(token))] if token else [],
        exception_handlers=dict.fromkeys(
            (HTTPException, NextwordError, RequestValidationError), _error_response
        ),
    )
    app.state.served_models = served_models
    app.include_router(api.router)
    app.include_router(completions.router)
    app.mount("/page", _PageFiles(directory=_PAGE))
    app.add_route("/", _index, include_in_schema=False)
    app.add_middleware(_BodyLimit)
    app.add_middleware(WarningsHeader)
    if local_names is not None:
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=[*_LOOPBACK_NAMES, *local_names])
    app.add_middleware(_SafeHeaders)
    return app


def _index(request: Request) -> Response:
    return FileResponse(_PAGE / "index.html", media_type=_MEDIA_TYPES[".html"])


class _PageFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        if media_type := _MEDIA_TYPES.get(Path(path).suffix):
            response.headers["Content-Type"] = media_type
        return response


def _token_check(token: str) -> Any:
    Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]  # noqa: N806

    async def check(bearer: Bearer) -> None:
        if not (bearer and hmac.compare_digest(bearer.credentials.encode(), token.encode())):
            message = "This server needs its token, in the header `Authorization: Bearer TOKEN`."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    return check


async def _error_response(request: Request, error: Exception) -> JSONResponse:
    status, message, headers = 400, str(error), None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, MemoryError):
        status = 503
    elif isinstance(error, RequestValidationError):
        message = " ".join(dict.fromkeys(map(_explained, error.errors()[:3])))
    problem = Problem(message=message)
    if isinstance(error, UnknownWordError):
        problem.word, problem.suggestions = error.word, list(error.suggestions)
    return JSONResponse(Refusal(error=problem).model_dump(exclude_none=True), status, headers)


def _explained(problem: dict[str, Any]) -> str:
    _, *path = problem["loc"]
    if not path or problem["type"] == "json_invalid":
        return "The body must be a JSON object, sent with `Content-Type: application/json`."
    if problem["type"] == "extra_forbidden":
        return f"{excerpt(path[0])} is not offered here. Leave it out; /openapi.json lists what is."
    if problem["type"] in ("string_too_long", "too_long"):
        size, most = len(problem["input"]), problem["ctx"]["max_length"]
        thing = _THINGS.get(path[0], path[0])
        if problem["type"] == "too_long":
            return f"There are {size:,} {thing}s, and the limit is {most:,}. Give fewer."
        return f"The {thing} has {size:,} characters, and the limit is {most:,}. Shorten it."
    return f"{excerpt(path[0])}: {problem['msg'].removeprefix('Value error, ')}."


class _BodyLimit:
    """Limit the body as the route reads it. Unlike Starlette's limit, this gives a JSON error."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        declared, received = int(Headers(scope=scope).get("content-length", 0)), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if declared <= BODY_BYTES:
                received += len((message := await receive()).get("body", b""))
                if received <= BODY_BYTES:
                    return message
            raise HTTPException(413, f"That is too long: the limit is {BODY_BYTES:,} bytes.")

        await self._app(scope, receive_within_limit, send)


class _SafeHeaders:
    """Add headers that let the page run only its own scripts and call only this server."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._app(scope, receive, send_with_headers)
