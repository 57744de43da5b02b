"""A folder of files that the user already has. They are read in place, and never changed."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.services import BIKES
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Fetched, Key
from cityflow_assets.home.settings import Scope
from cityflow_assets.home.stamps import Stamp
from cityflow_assets.sources.bike_files import months_in, read_name
from cityflow_assets.sources.exports import Export, Exports, Table
from cityflow_assets.sources.names import (
    DATA_FILE,
    is_part,
    is_reference,
    named_month,
    named_service,
    walk,
)
from cityflow_assets.sources.offers import Offer

_MOST_NAMED = 100


@dataclass
class FolderSource:
    home: Home
    folder: Path
    exports: Exports
    patient: bool = True
    """Whether there is time to split an export."""
    notes: list[str] = field(default_factory=list)

    def _inside(self, path: Path) -> Path:
        return Path(path.name) if path == self.folder else path.relative_to(self.folder)

    def _note_unused(self, paths: list[Path], reason: str) -> None:
        if paths:
            names = ", ".join(str(self._inside(it)) for it in paths[:_MOST_NAMED])
            more = f" and {len(paths) - _MOST_NAMED:,} more" * (len(paths) > _MOST_NAMED)
            self.notes.append(f"Not used: {names}{more} ({reason}).")

    def _tables(self, files: dict[Key, list[Path]]) -> list[Table]:
        """Citi Bike's files, which their names say all about, go straight into `files`."""
        grouped: dict[Path, list[Path]] = defaultdict(list)
        links: list[Path] = []
        others, unreadable = [], []
        for path in walk(self.folder, links):
            is_data = DATA_FILE.search(path.name) or path.suffix.lower() in (".gz", ".zip")
            if is_reference(path):
                continue
            if not is_data:
                others.append(path)
            elif not (path.is_file() and os.access(path, os.R_OK)):
                unreadable.append(path)
            elif read_name(path.name):
                try:
                    for month in months_in(path):
                        files[BIKES, month].append(path)
                except CityflowError as error:
                    self.notes.append(f"Not used: {error}")
            elif not is_part(inside := self._inside(path)):
                grouped[path].append(path)
            elif (
                path.stat().st_size or path.suffix != ".csv"
            ):  # Spark writes a part with no rows so.
                named = (named_service(inside), named_month(inside))
                grouped[path.parent / "-".join(map(str, named))].append(path)
        self._note_unused(others, "not named as Parquet or CSV, so save any trips as one of those")
        self._note_unused(unreadable, "a broken link, or not readable")
        self._note_unused(links, "a folder that is a link or not readable: give it as --source")
        return [
            Table(tuple(paths), str(key), named_service(inside), named_month(inside))
            for key, paths in grouped.items()
            for inside in [self._inside(paths[0])]
        ]

    def _export(self, table: Table, scope: Scope | None) -> Export:
        export = self.exports.identify(table)
        if not (scope and self.patient and export.service):
            return export
        if scope.services and not export.has_colours and export.service not in scope.services:
            return export
        return self.exports.split(table, [table.month] if table.month else scope.months)

    def _contents(
        self, scope: Scope | None = None
    ) -> tuple[dict[Key, list[Path]], dict[Key, dict[Table, Stamp]]]:
        """For each service-month, the files of it alone, and its part of each export that holds it."""
        files: dict[Key, list[Path]] = defaultdict(list)
        holders: dict[Key, dict[Table, Stamp]] = defaultdict(dict)
        if not self.folder.exists():
            self.notes = [f"The source {self.folder} does not exist now. What it built is kept."]
            return files, holders
        self.notes, exports = [], {}
        tables = self._tables(files)
        claims = Counter((table.service, table.month) for table in tables)
        for table in tables:
            service, month = table.service, table.month
            if not (service and month and claims[service, month] == 1):
                found = self.exports.identify(table)
                if found.is_other_table or (found.has_colours and not service):
                    service = None
                else:
                    service = service or found.service
            if service and month:
                files[service, month] += table.paths
            else:
                exports[table] = self._export(table, scope)
        # A few rows of a month count only beside the rest of it, as where a long table was cut in two.
        whole = {key for it in exports.values() for key in it.parts if not it.is_stray(key)}
        for table, export in exports.items():
            self.notes += export.remarks(table.name, whole)
            for key in whole & export.parts.keys():
                service, month = key.split()
                holders[service, month][table] = export.parts[key]
        return files, holders

    def offers(self, scope: Scope, held: Collection[Key]) -> dict[Key, Offer]:
        files, holders = self._contents(scope)
        return {
            key: Offer(tuple(files[key]), frozenset(it.sha256 for it in holders[key].values()))
            for key in sorted({*files, *holders})
            if scope.includes(*key) or (key in held and scope.rechecks(*key))
        }

    def fetch(self, service: str, month: str, last: Fetched | None) -> Fetched | None:
        files, holders = self._contents()
        known = {file.file(self.home): file for file in last.files} if last else {}
        stamps = {
            path: known[path]
            if path in known and known[path].holds(self.home)
            else Stamp.of(self.home, path)
            for path in files[service, month]
        }
        for table, part in holders[service, month].items():
            if not part.holds(self.home):
                export = self.exports.split(table, [month], again=True)
                if export.error:
                    raise CityflowError(export.error)
                part = export.parts[f"{service} {month}"]
            stamps[table.paths[0]] = part
        # A file and its copy are one file.
        distinct = {stamp.sha256: stamp for stamp in reversed(stamps.values())}
        chosen = {path: it for path, it in stamps.items() if distinct[it.sha256] is it}
        return (
            Fetched(files=[*chosen.values()], origin=", ".join(map(str, chosen)))
            if chosen
            else None
        )
