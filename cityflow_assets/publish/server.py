"""Serves a home's site on loopback, with ranges and compression."""

import errno
import os
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import usable_release
from cityflow_assets.publish.site_tables import is_named_by_content

HOST = "127.0.0.1"
DEFAULT_PORT = 8000


class SiteFiles(StaticFiles):
    def __init__(self, home: Home) -> None:
        super().__init__(html=True)
        self.home = home
        self.folder = usable_release(home).folder(home) if home.release else home.current

    def lookup_path(self, path: str) -> tuple[str, os.stat_result | None]:
        # A page that was opened before a swap still asks for the files of the release before.
        earlier = self.home.releases.glob("[0-9]*") if is_named_by_content(path) else []
        for release in (self.folder, *sorted(earlier, reverse=True)):
            found = StaticFiles(directory=release / "site", check_dir=False).lookup_path(path)
            if found[1]:
                break
        return found

    async def get_response(self, path: str, scope: Scope) -> Response:
        headers = Headers(scope=scope)
        response = None
        # The engine is 18 MB, too much to compress for each request, so the page ships it both ways.
        gzip = "gzip" in headers.get("accept-encoding", "") and "range" not in headers
        if gzip and path.endswith(".wasm"):
            with suppress(HTTPException):
                response = await super().get_response(f"{path}.gz", scope)
                response.headers.update(
                    {"content-type": "application/wasm", "content-encoding": "gzip"}
                )
                response.headers.add_vary_header("Accept-Encoding")
        response = response or await super().get_response(path, scope)
        lasting = "max-age=31536000, immutable"
        response.headers["cache-control"] = lasting if is_named_by_content(path) else "no-cache"
        return response


def build_app(home: Home) -> Starlette:
    packed = ("application/octet-stream", "application/vnd.apache.parquet", "font/woff2")
    return Starlette(
        routes=[Mount("/", SiteFiles(home))],
        middleware=[
            # Without this, any web page could read the site by pointing its own name at loopback.
            Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"]),
            Middleware(GZipMiddleware, compresslevel=4, exclude_content_types=packed),
        ],
    )


def _listen(port: int | None) -> socket.socket:
    """On `port`. With none given, on the default, or on any free port if that is taken."""
    try:
        return socket.create_server((HOST, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        if port is None:
            return _listen(0)
        raise CityflowError(f"Port {port} is in use: choose another with --port.") from None


def serve(home: Home, port: int | None, announce: Callable[[str], None]) -> None:
    """Run until interrupted. `announce` is told the address once it takes connections."""
    if not (usable_release(home).folder(home) / "site" / "index.html").exists():
        raise CityflowError(
            "This release was made before the page was built: run make page, then cityflow build."
        )
    config = uvicorn.Config(
        build_app(home), log_level="warning", ws="none", timeout_graceful_shutdown=2
    )
    with _listen(port) as listener, suppress(KeyboardInterrupt):
        # asyncio leaves Nagle's algorithm on for a socket that it is given, at 40 ms a response.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        announce(f"http://{HOST}:{listener.getsockname()[1]}/")
        uvicorn.Server(config).run([listener])
