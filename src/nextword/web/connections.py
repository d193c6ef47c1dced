"""Closing connections that do not send a request, since each holds one of a limited number."""

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from nextword.web.limits import REQUEST_SECONDS


class ImpatientProtocol(H11Protocol):
    """Uvicorn's own timeout starts only after a response, and any byte cancels it."""

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._await_request()

    def _await_request(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = self.loop.call_later(REQUEST_SECONDS, self._close_if_waiting)

    def _close_if_waiting(self) -> None:
        if self.conn.their_state in (h11.IDLE, h11.SEND_BODY):
            self.transport.close()
