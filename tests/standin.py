"""A loopback stand-in for the TLC's host, with the ways in which that host misbehaves."""

import hashlib
import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PAGE = b"<!DOCTYPE html><html><body>Please wait while we check your browser.</body></html>"
DENIED = b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>'
REFUSALS = {
    "403 xml": (403, "application/xml", DENIED),
    "403 html": (403, "text/html", PAGE),
    "403 empty": (403, "text/plain", b""),
    "202 challenge": (202, "text/html", PAGE),
    "200 html": (200, "text/html", PAGE),
    "200 unlabelled html": (200, "application/octet-stream", PAGE),
    "503": (503, "text/plain", b"Slow down"),
}
ENDLESS = {
    "endless": (b"HTTP/1.0 200 OK\r\n\r\n", bytes(10**5), 0),
    "dripping body": (b"HTTP/1.0 200 OK\r\n\r\n", b"x", 0.05),
    "dripping headers": (b"HTTP/1.0 200 OK\r\nWait: ", b"x", 0.05),
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def send(self, status, kind, body, headers=()):
        self.send_response(status)
        for name, value in {
            "Content-Type": kind,
            "Content-Length": len(body),
            **dict(headers),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        return body

    def do_GET(self):
        host, name = self.server, self.path.rpartition("/")[2]
        asked = self.headers.get("Range")
        host.requests.append((name, asked))
        script = host.faults.get(name)
        is_peek = asked == "bytes=0-63"
        fault = script.pop(0) if script and not (is_peek and script[0] == "dropped") else None
        if fault in ENDLESS:
            opening, more, pause = ENDLESS[fault]
            self.wfile.write(opening)
            while self.wfile.write(more):  # Until the client hangs up.
                time.sleep(pause)
        if fault in REFUSALS or self.path not in host.files:
            self.wfile.write(self.send(*REFUSALS[fault if fault in REFUSALS else "403 xml"]))
            return
        body = host.files[self.path]
        headers = {"ETag": f'"{hashlib.md5(body).hexdigest()}-2"'}
        status = 200
        if asked and self.headers.get("If-Range", headers["ETag"]) == headers["ETag"]:
            first, last = re.fullmatch(r"bytes=(\d*)-(\d*)", asked).groups()
            first, last = (first, last) if first else (max(len(body) - int(last), 0), "")
            part = body[int(first) : int(last) + 1 if last else None]
            headers["Content-Range"] = f"bytes {first}-{int(first) + len(part) - 1}/{len(body)}"
            status, body = 206, part
        self.send(status, "binary/octet-stream", body, headers)
        self.close_connection = fault == "dropped"
        self.wfile.write(body[: len(body) // 2] if fault == "dropped" else body)


class Host(ThreadingHTTPServer):
    """`faults[name]` lists what the next requests for a file meet: a refusal, or "dropped"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.faults, self.requests = {}, {}, []

    def handle_error(self, *_):
        pass  # A client hangs up on a refusal.

    def publish(self, *paths):
        for path in paths:
            folder = "trip-data" if path.suffix == ".parquet" else "misc"
            self.files[f"/{folder}/{path.name}"] = path.read_bytes()

    def downloads(self):
        return [name for name, asked in self.requests if not asked or asked.endswith("-")]


@contextmanager
def standin():
    with Host() as host:
        threading.Thread(target=host.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield host
        finally:
            host.shutdown()
