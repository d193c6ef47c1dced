"""Starting the server."""

import errno
import ipaddress
import os
import socket
from typing import Any, Unpack

import uvicorn

from nextword.core.errors import NextwordError
from nextword.core.options import takes
from nextword.core.progress import log
from nextword.keywords import ServeKeywords
from nextword.loading.load import Models
from nextword.web.app import create_app
from nextword.web.connections import ImpatientProtocol
from nextword.web.limits import CONNECTIONS
from nextword.web.options import TOKEN_VARIABLE, ServeOptions
from nextword.web.served_models import ServedModels
from nextword.web.warnings import keep_for_client

_SHORTEST_TOKEN = 8
# By default, PyTorch's matrix library caches code for 1,024 input shapes, which uses much memory.
_KERNEL_CACHES = "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"


@takes(ServeOptions)
def serve(models: Models, **options: Unpack[ServeKeywords]) -> None:
    """Serve the playground and the API until Ctrl-C. `ServeOptions` lists the options."""
    settings = ServeOptions.from_keywords(options)
    for name in _KERNEL_CACHES:
        os.environ.setdefault(name, "32")
    family, address = _address(settings)
    is_local = ipaddress.ip_address(address[0]).is_loopback
    token = _token(settings, is_local)
    with (
        _listening(family, address) as listener,
        ServedModels.of(models, settings) as served_models,
    ):
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        app = create_app(served_models, token, [host.lower()] if is_local else None)
        config = uvicorn.Config(
            app,
            log_level="warning",
            lifespan="off",
            http=ImpatientProtocol,
            ws="none",
            limit_concurrency=CONNECTIONS,
            timeout_graceful_shutdown=30,
        )
        server = uvicorn.Server(config)
        app.state.is_stopping = lambda: server.should_exit
        names = ", ".join(each.name for each in served_models.served)
        print(f"Serving {names} at http://{host}:{listener.getsockname()[1]}", flush=True)
        log.addFilter(keep_for_client)
        try:
            server.run([listener])
        except KeyboardInterrupt:
            pass  # This is the usual way to stop.
        finally:
            log.removeFilter(keep_for_client)


def _address(settings: ServeOptions) -> tuple[socket.AddressFamily, tuple[Any, ...]]:
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise NextwordError(
            f"--host {settings.host!r} is no address. Give one of this machine's, such as "
            "127.0.0.1, or 0.0.0.0 for all."
        ) from None
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    return family, address


def _token(settings: ServeOptions, is_local: bool) -> str | None:
    token = settings.token or os.environ.get(TOKEN_VARIABLE) or None
    advice = (
        f"Set {TOKEN_VARIABLE} to a secret, such as `openssl rand -hex 16` prints, or give --token."
    )
    if token is None and not is_local:
        raise NextwordError(
            f"Other machines can reach --host {settings.host}, so it needs a token. {advice}"
        )
    if token and not (len(token) >= _SHORTEST_TOKEN and all("!" <= each <= "~" for each in token)):
        raise NextwordError(
            f"A token needs {_SHORTEST_TOKEN} or more ASCII characters, and no spaces. {advice}"
        )
    return token


def _listening(family: socket.AddressFamily, address: tuple[Any, ...]) -> socket.socket:
    """Open the socket. This is done before loading the models, so that a bad port fails fast."""
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        code = error.errno or 0
        reason = "it is in use" if code == errno.EADDRINUSE else os.strerror(code)
        raise NextwordError(
            f"Cannot listen on port {address[1]} of {address[0]}: {reason}. "
            "Choose another --port; 0 takes any that is free."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit this.
    return listener
