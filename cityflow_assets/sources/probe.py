"""What a source's files look like, and how that drifts, from their footers and headers alone."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from urllib.parse import quote

import httpx
import pyarrow as pa
import pyarrow.parquet as pq

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.services import BIKES
from cityflow_assets.core.text.header import plain
from cityflow_assets.home.paths import Home
from cityflow_assets.home.settings import Scope, Settings
from cityflow_assets.sources.bike_files import read_name
from cityflow_assets.sources.bucket import HostsSource, Listed
from cityflow_assets.sources.download import open_client, patiently, read_footer
from cityflow_assets.sources.files.layouts import recognise
from cityflow_assets.sources.files.reader import column_names
from cityflow_assets.sources.names import (
    DATA_FILE,
    is_parquet,
    is_reference,
    named_month,
    named_service,
    walk,
)
from cityflow_assets.sources.web import WebSource
from cityflow_assets.sources.zip_headers import RemoteFile, zip_columns

Columns = dict[str, str]
"""Each column's type. Those of a CSV file are all text."""
Look = Callable[[], tuple[int | None, Columns]]


@dataclass
class Probed:
    service: str | None
    month: str | None
    file: str
    layout: str | None = None
    rows: int | None = None
    drift: str = ""
    """How its columns differ from those of the service's file before it."""
    problem: str = ""
    columns: Columns = field(default_factory=dict)

    @property
    def types(self) -> list[dict[str, str]]:
        return [{"column": name, "type": kind} for name, kind in self.columns.items()]

    @property
    def notes(self) -> str:
        return f"{self.problem} {self.drift}".strip()


def _footer(source: Path | io.BytesIO) -> tuple[int, Columns]:
    footer = pq.read_metadata(source)
    return footer.num_rows, {it.name: str(it.type) for it in footer.schema.to_arrow_schema()}


def _local(path: Path) -> tuple[int | None, Columns]:
    if path.suffix.lower() == ".zip":
        return None, dict.fromkeys(zip_columns(path, path.name), "text")
    names = column_names(path)
    return _footer(path) if is_parquet(path) else (None, dict.fromkeys(names, "text"))


def _in_bucket(client: httpx.Client, url: str, file: Listed) -> tuple[int | None, Columns]:
    remote = RemoteFile(client, f"{url}/{quote(file.key)}", file.size)
    return None, dict.fromkeys(zip_columns(io.BufferedReader(remote, 2**17), file.key), "text")


def _remote(client: httpx.Client, url: str, settings: Settings) -> tuple[int | None, Columns]:
    footer = patiently(partial(read_footer, client, url), settings.backoff_seconds)
    return _footer(io.BytesIO(footer))


def _files(home: Home, settings: Settings, scope: Scope) -> Iterator[tuple[Path, Look]]:
    if settings.base_url:
        source, bucket = WebSource(home, settings), HostsSource(home, settings)
        asked = Scope(scope.services or ["yellow", "green"], scope.months)
        listed = set()
        with open_client(settings) as client:
            for service, month in bucket.offers(asked, ()):
                if service != BIKES:
                    url = source.url(service, month)
                    yield Path(url.rpartition("/")[2]), partial(_remote, client, url, settings)
                for file in bucket.months[month] if service == BIKES else ():
                    if file not in listed:
                        listed.add(file)
                        yield Path(file.key), partial(_in_bucket, client, bucket.url, file)
        return
    folder = settings.folder or home.raw
    for path in walk(folder):
        if (DATA_FILE.search(path.name) or read_name(path.name)) and not is_reference(path):
            yield path.relative_to(folder if folder != path else path.parent), partial(_local, path)


def _drift(before: Columns, after: Columns) -> str:
    old, new = ({plain(name): name for name in it} for it in (before, after))
    changes = [f"+{name}" for key, name in new.items() if key not in old]
    changes += [f"-{name}" for key, name in old.items() if key not in new]
    for key in [key for key in new if key in old]:
        types = before[old[key]], after[new[key]]
        if old[key] != new[key]:
            changes.append(f"{old[key]} is now {new[key]}")
        if types[0] != types[1] and "text" not in types:
            changes.append(f"{new[key]} {types[0]} to {types[1]}")
    return ", ".join(changes)


def probe(home: Home, settings: Settings, scope: Scope) -> list[Probed]:
    found = []
    for path, look in _files(home, settings, scope):
        it = Probed(named_service(path), named_month(path), path.name)
        months = [it.month or ""]
        if named := read_name(path.name):
            it.service, months = BIKES, list(named.months)
        try:
            it.rows, it.columns = look()
            match = recognise(list(it.columns), path.name, it.service)
            it.service, it.layout = match.service, match.layout
            it.problem = f"Unknown columns: {', '.join(match.unknown)}." if match.unknown else ""
        except (CityflowError, pa.ArrowException) as error:
            it.problem = str(error)
        if any(scope.includes(it.service or "", month) for month in months):
            found.append(it)
    found.sort(key=lambda it: (it.service or "~", it.month or "~", it.file))
    last: dict[str | None, Columns] = {}
    for it in found:
        if it.layout and it.month:
            it.drift = _drift(last.get(it.service, it.columns), it.columns)
            last[it.service] = it.columns
    return found
