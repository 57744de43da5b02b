"""Asks a host for one file, and tells a file from a refusal that is dressed as one."""

import os
import re
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import httpx
import truststore

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.settings import Settings

T = TypeVar("T")

MAX_BYTES = 10 * 10**9
"""The largest file of either publisher is under 2 GB."""
MIN_BYTES_PER_SECOND = 5000
_LONGEST_RETRY_AFTER = 600
_USUAL_FOOTER, _LONGEST_FOOTER = 65_536, 64_000_000


class Blocked(CityflowError):
    """The host refused, or did not answer. The same request may work later."""

    def __init__(self, url: str, why: str, retry_after: float = 0) -> None:
        super().__init__(f"The request for {public(url)} was blocked ({why}): try again later.")
        self.retry_after = retry_after


class Unreachable(Blocked):
    def __init__(self, url: str, why: str) -> None:
        CityflowError.__init__(self, f"{public(url)} cannot be reached ({why}).")
        self.retry_after = 0


def public(url: str) -> str:
    """The address without any password, as messages end up in the published site."""
    return re.sub(r"(?<=//)[^/]*@", "", url)


@dataclass(frozen=True)
class Remote:
    size: int | None
    validator: str | None
    """The ETag, or else the time of the last change. It signals a new version, and is no hash."""

    @property
    def tag(self) -> str:
        return f"{self.validator} {self.size}"


def open_client(settings: Settings) -> httpx.Client:
    headers = {"User-Agent": f"cityflow/{version('cityflow')}", "Accept-Encoding": "identity"}
    trusted = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if bundle := os.environ.get("SSL_CERT_FILE") or os.environ.get("REQUESTS_CA_BUNDLE"):
        trusted.load_verify_locations(bundle)
    try:
        return httpx.Client(
            headers=headers, timeout=settings.timeout_seconds, follow_redirects=True, verify=trusted
        )
    except (ValueError, httpx.InvalidURL):
        raise CityflowError(
            "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not the address of a proxy."
        ) from None


def patiently(attempt: Callable[[], T], pauses: list[float]) -> T:
    for number, pause in enumerate(pauses):
        try:
            return attempt()
        except Blocked as refusal:
            # Waiting for minutes calms a firewall. It does not bring a missing network back.
            if isinstance(refusal, Unreachable) and number:
                raise
            time.sleep(max(pause, refusal.retry_after))
    return attempt()


def _send(client: httpx.Client, request: httpx.Request) -> httpx.Response:
    """httpx limits the wait for each byte, which a host that drips its headers never reaches."""
    answer: Future[httpx.Response] = Future()

    def send() -> None:
        try:
            answer.set_result(client.send(request, stream=True))
        except Exception as error:  # noqa: BLE001 - the caller raises it
            answer.set_exception(error)

    threading.Thread(target=send, daemon=True).start()
    return answer.result(2 * (client.timeout.read or 0))


def _body(response: httpx.Response, url: str, most: int) -> Iterator[bytes]:
    """Within `most` bytes, and at the least speed over each stretch of the timeout's length."""
    stretch = response.request.extensions["timeout"]["read"]
    total, before, since = 0, 0, time.monotonic()
    for chunk in response.iter_bytes():
        if (total := total + len(chunk)) > most:
            raise CityflowError(f"{public(url)} answered with over {most:,} bytes.")
        if (seconds := time.monotonic() - since) > stretch:
            if total - before < MIN_BYTES_PER_SECOND * seconds:
                raise Blocked(url, f"it came at under {MIN_BYTES_PER_SECOND:,} bytes a second")
            before, since = total, time.monotonic()
        yield chunk


@contextmanager
def _get(
    client: httpx.Client, url: str, headers: dict[str, str]
) -> Iterator[httpx.Response | None]:
    """The response if it claims to be the file, and None if the host says there is no such file."""
    try:
        with closing(_send(client, client.build_request("GET", url, headers=headers))) as response:
            status = response.status_code
            if status in (200, 206, 416):
                yield response
                return
            body = b""
            for chunk in _body(response, url, MAX_BYTES):
                if len(body := body + chunk) > 4096:
                    break
            # The TLC's bucket has no listing, so it denies access to what does not exist.
            if status in (404, 410) or (status == 403 and b"<Code>AccessDenied</Code>" in body):
                yield None
                return
            wait = response.headers.get("Retry-After", "")
            pause = min(int(wait), _LONGEST_RETRY_AFTER) if wait.isdecimal() else 0
            raise Blocked(url, f"HTTP {status}{', a challenge page' * (status == 202)}", pause)
    except (
        httpx.ConnectError,
        httpx.ConnectTimeout,
        httpx.InvalidURL,
        httpx.ProxyError,
        UnicodeError,
        httpx.UnsupportedProtocol,
    ) as error:
        raise Unreachable(url, str(error) or "no answer") from None
    except (httpx.TimeoutException, TimeoutError):
        raise Blocked(url, "the host stopped answering") from None
    except httpx.RequestError:
        raise Blocked(url, "the connection was dropped") from None


def _refuse_web_page(url: str, response: httpx.Response, start: bytes) -> None:
    is_markup = start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<")
    if is_markup or "html" in response.headers.get("Content-Type", ""):
        raise Blocked(url, "a web page came in place of the file")


def _describe(response: httpx.Response) -> Remote:
    headers = response.headers
    whole = headers.get("Content-Range", "").partition("/")[2] or headers.get("Content-Length", "")
    return Remote(
        int(whole) if whole.isdecimal() else None,
        headers.get("ETag") or headers.get("Last-Modified"),
    )


def look(client: httpx.Client, url: str) -> Remote | None:
    """Reads a file's first bytes, as only a body tells an unpublished month from a firewall."""
    with _get(client, url, {"Range": "bytes=0-63"}) as response:
        if response is None:
            return None
        chunks = _body(response, url, _LONGEST_FOOTER)
        if response.status_code != 416:  # That is the answer for an empty file.
            _refuse_web_page(url, response, next(chunks, b""))
        if response.status_code == 206:
            list(chunks)  # A response read to its end leaves the connection open for the next.
        return _describe(response)


def read_document(client: httpx.Client, url: str, most: int = 10_000_000) -> bytes | None:
    """A small answer, such as a listing, whole. None if there is no such thing."""
    with _get(client, url, {}) as response:
        return None if response is None else b"".join(_body(response, url, most))


def read_range(client: httpx.Client, url: str, span: str) -> bytes:
    with _get(client, url, {"Range": f"bytes={span}"}) as response:
        if response is None or response.status_code != 206:
            raise CityflowError(f"{public(url)} does not answer a request for some of its bytes.")
        return b"".join(_body(response, url, _LONGEST_FOOTER))


def read_footer(client: httpx.Client, url: str) -> bytes:
    """The end of a Parquet file, from the start of its footer on."""
    tail = read_range(client, url, f"-{_USUAL_FOOTER}")
    if not tail.endswith(b"PAR1"):
        raise CityflowError(f"{public(url)} has no Parquet footer.")
    size = int.from_bytes(tail[-8:-4], "little") + 8
    return tail if size <= len(tail) else read_range(client, url, f"-{min(size, _LONGEST_FOOTER)}")


def download(client: httpx.Client, url: str, remote: Remote, partial: Path) -> None:
    """Complete `partial`, which holds the start of this version of the file, or nothing."""
    if (remote.size or 0) > MAX_BYTES:
        raise CityflowError(
            f"{public(url)} has {remote.size:,} bytes, and the limit is {MAX_BYTES:,}."
        )
    have = partial.stat().st_size if partial.exists() else 0
    if have and have == remote.size:
        return
    can_resume = have and remote.validator and have < (remote.size or 0)
    headers = {"Range": f"bytes={have}-", "If-Range": str(remote.validator)} if can_resume else {}
    with _get(client, url, headers) as response:
        if response is None:
            raise Blocked(url, "it vanished during the download")
        is_start = response.status_code != 206
        chunks = _body(response, url, MAX_BYTES if remote.size is None else remote.size)
        first = next(chunks, b"")
        _refuse_web_page(url, response, first if is_start else b"")
        if _describe(response).validator != remote.validator:
            partial.unlink(missing_ok=True)
            raise Blocked(url, "it changed during the download")
        with partial.open("wb" if is_start else "ab") as file:
            file.write(first)
            file.writelines(chunks)
    if remote.size is not None and partial.stat().st_size != remote.size:
        raise Blocked(url, f"{partial.stat().st_size:,} of {remote.size:,} bytes arrived")


def download_zone_file(url: str, path: Path, settings: Settings) -> None:
    def attempt() -> None:
        if (remote := look(client, url)) is None:
            raise CityflowError(f"{public(url)} does not exist.")
        download(client, url, remote, path)

    try:
        with open_client(settings) as client:
            patiently(attempt, settings.backoff_seconds[:1])
    except CityflowError as error:
        raise CityflowError(
            f"{error} To do without it, give a folder with {path.name} as --zones."
        ) from None
