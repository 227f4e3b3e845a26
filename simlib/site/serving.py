"""Serve a site on loopback, with the headers that let Stop work."""

from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from simlib.errors import LabError

_HEADERS = {
    # Only a page that is cut off from other origins may share memory with its worker.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
    "Cache-Control": "no-cache",  # A new build then shows at once.
}


class _Files(SimpleHTTPRequestHandler):
    # A browser refuses code of another type, and on Windows the registry may name one.
    extensions_map = {".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm"}  # noqa: RUF012

    def end_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        super().end_headers()

    def handle(self) -> None:
        with suppress(ConnectionError):  # A tab was closed.
            super().handle()

    def log_message(self, *_: Any, **__: Any) -> None:
        """Log nothing, since a visit asks for hundreds of files."""


class _SiteServer(ThreadingHTTPServer):
    request_queue_size = 64


def server_for(folder: Path, port: int) -> ThreadingHTTPServer:
    try:
        return _SiteServer(("127.0.0.1", port), partial(_Files, directory=str(folder)))
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or "there is no such port"
        raise LabError(f"cannot listen on port {port}: {cause}; choose another with --port") from None
