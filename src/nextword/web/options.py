"""The options of the server."""

from dataclasses import dataclass

from nextword.core.options import option
from nextword.loading.options import OpenOptions

TOKEN_VARIABLE = "NEXTWORD_TOKEN"


@dataclass(frozen=True, kw_only=True)
class ServeOptions(OpenOptions):
    """Where to listen, and how to open the models."""

    port: int = option(8000, "The port. 0 picks any free port.", least=0, most=65535)
    host: str = option("127.0.0.1", "The address to listen on. Only loopback needs no token.")
    token: str | None = option(
        None, f"The secret that requests must send. It is safer to set {TOKEN_VARIABLE}."
    )
