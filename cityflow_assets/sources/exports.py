"""Files whose names do not give a service and a month. What is learnt of each is remembered."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import describe
from cityflow_assets.home.clocks import Clock
from cityflow_assets.home.paths import Home, write_atomically
from cityflow_assets.home.stamps import Stamp, digest
from cityflow_assets.sources.files.columns import VERSION
from cityflow_assets.sources.files.layouts import NotTrips, recognise
from cityflow_assets.sources.names import name_files

STRAY_SHARE = 0.01
"""A month with less than this share of an export's largest month holds only its misdated rows."""
_FEW_ROWS, _FEW_ROWS_SHARE = 28, 0.1
"""So does one with under a row a day, beside a month that is ten times as large."""


@dataclass(frozen=True)
class Table:
    """A file, or the parts in one folder, with whatever their names say."""

    paths: tuple[Path, ...]
    key: str
    service: str | None
    month: str | None

    @property
    def name(self) -> str:
        return name_files(self.paths)


class Export(BaseModel):
    """`parts` and `rows` are by service and month, as in `green 2024-01`."""

    version: str
    files: list[str] = []
    service: str | None = None
    """By its columns."""
    has_colours: bool = False
    is_other_table: bool = False
    asked: list[str] = []
    parts: dict[str, Stamp] = {}
    """The file split off for each month that was asked for and has rows."""
    rows: dict[str, int] = {}
    clock: str | None = None
    error: str | None = None

    def is_stray(self, key: str) -> bool:
        largest = max(rows for it, rows in self.rows.items() if it.split()[0] == key.split()[0])
        return self.rows[key] < largest * (
            _FEW_ROWS_SHARE if self.rows[key] < _FEW_ROWS else STRAY_SHARE
        )

    def remarks(self, name: str, loaded: Collection[str]) -> list[str]:
        if self.error:
            return [f"Not used: {self.error}"]
        if not self.asked:
            return [f"Not used: {name} must be split into months: give --months to cityflow build."]
        remarks = [f"{name} has times labelled UTC, {self.clock}."] if self.clock else []
        if strays := [it for it in self.parts if it not in loaded]:
            rows = sum(self.rows[it] for it in strays)
            remarks.append(
                f"{name} has {rows:,} stray rows in {', '.join(strays)}: "
                "they are taken to be misdated, and are not loaded."
            )
        if outside := {key: rows for key, rows in self.rows.items() if key not in self.parts}:
            remarks.append(
                f"{name} has {sum(outside.values()):,} of its {sum(self.rows.values()):,} rows outside "
                f"{describe(self.asked)}{' or of neither taxi' * self.has_colours}, and they are not loaded "
                f"(most are {max(outside, key=outside.__getitem__)})."
            )
        return remarks


_INDEX = TypeAdapter(dict[str, Export])


def _identify(table: Table, export: Export) -> None:
    """By its first part that can be read. A damaged part fails when the whole is."""
    from cityflow_assets.sources.files.reader import column_names, reading

    for path in table.paths:
        try:
            with reading(path.name):
                match = recognise(column_names(path), path.name, table.service)
            if match.is_mostly_unknown:
                raise NotTrips(
                    f"{path.name} has mostly unknown columns, such as {match.unknown[0]}."
                )
        except CityflowError as error:
            export.error, export.is_other_table = str(error), isinstance(error, NotTrips)
        else:
            export.service, export.has_colours = match.service, "colour" in match.fields
            export.error, export.is_other_table = None, False
            return


@dataclass
class Exports:
    home: Home
    clock: Clock | None

    @property
    def _path(self) -> Path:
        return self.home.root / "receipts" / "exports.json"

    def _read(self) -> dict[str, Export]:
        """It only saves time, so a damaged one is made again."""
        with suppress(FileNotFoundError, ValueError):
            return _INDEX.validate_json(self._path.read_bytes())
        return {}

    @cached_property
    def _known(self) -> dict[str, Export]:
        return self._read()

    def _save(self, table: Table, export: Export) -> None:
        self._known[table.key] = export
        with self.home.lock("exports.json"):
            write_atomically(
                self._path, _INDEX.dump_json(self._read() | {table.key: export}).decode()
            )

    def identify(self, table: Table) -> Export:
        stats = [(it.st_size, it.st_mtime_ns, it.st_ctime_ns) for it in map(Path.stat, table.paths)]
        version, before = digest(stats, VERSION, self.clock), self._known.get(table.key)
        if before and before.version == version:
            return before
        export = Export(version=version, files=[path.name for path in table.paths])
        if before and before.parts and {*export.files} < {*before.files}:
            gone = min({*before.files} - {*export.files})
            export.error = (
                f"{table.name} lost the part {gone}, so what they built is kept as it is."
            )
            return export
        _identify(table, export)
        self._save(table, export)
        return export

    def split(self, table: Table, months: Collection[str], again: bool = False) -> Export:
        """Split off any of `months` that has not been, or all of them `again`."""
        export = self.identify(table)
        if not export.service or not (again or {*months} - {*export.asked}):
            return export
        from cityflow_assets.sources.files.reader import open_files, reading
        from cityflow_assets.sources.files.split import split_file

        asked = sorted({*months, *export.asked})
        with self.home.staging("exports") as staging:
            try:
                with reading(table.name):
                    source = open_files(
                        table.paths, table.service, asked, table.month, staging, self.clock
                    )
                    parts, rows = split_file(source, table.name, asked, table.month, staging)
            except CityflowError as error:
                return export.model_copy(update={"error": str(error), "parts": {}})
            folder = self.home.raw / f"split-{digest(table.key)}"
            folder.mkdir(parents=True, exist_ok=True)
            name = table.paths[0].name
            export.parts = {
                " ".join(key): Stamp.of(self.home, part.replace(folder / f"{name}.{part.name}"))
                for key, part in parts.items()
            }
            for stale in {*folder.iterdir()} - {it.file(self.home) for it in export.parts.values()}:
                stale.unlink()
            export.rows = {" ".join(key): count for key, count in rows.items()}
            export.asked, export.clock = asked, source.clock
            self._save(table, export)
        return export
