"""Files whose names do not give a service and a month. What is learnt of each is remembered."""

from collections.abc import Collection
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import describe
from cityflow_assets.home.paths import Home, write_atomically
from cityflow_assets.home.stamps import Stamp, digest
from cityflow_assets.sources.files.layouts import LAYOUTS, REVISION, recognise

STRAY_SHARE = 0.01
"""A month with less than this share of an export's largest month holds only its misdated rows."""


class Export(BaseModel):
    version: str
    service: str | None
    """By its columns. None for a file that holds no trips."""
    asked: list[str] = []
    parts: dict[str, Stamp] = {}
    """The file split off for each month that was asked for and has rows."""
    rows: dict[str, int] = {}
    error: str | None = None

    def is_stray(self, month: str) -> bool:
        return self.rows[month] < STRAY_SHARE * max(self.rows.values())

    def remark(self, name: str) -> str | None:
        if self.error or not self.service:
            return self.error
        if not self.asked:
            return f"{name} has no month in its name, so it is left out: give --months to split it."
        outside = {month: rows for month, rows in self.rows.items() if month not in self.parts}
        if not outside:
            return None
        return (
            f"{name} has {sum(outside.values()):,} of its {sum(self.rows.values()):,} rows outside "
            f"{describe(self.asked)}, and they are not loaded "
            f"(most are in {max(outside, key=outside.__getitem__)})."
        )


_INDEX = TypeAdapter(dict[str, Export])


def _version(path: Path) -> str:
    stat = path.stat()
    return digest(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, REVISION, LAYOUTS)


def _identify(path: Path, before: Export | None) -> Export:
    from cityflow_assets.sources.files.reader import column_names

    try:
        match = recognise(column_names(path), path.name)
    except CityflowError as error:
        # Most such files are simply not about trips. One that was is worth a word.
        return Export(
            version=_version(path),
            service=None,
            error=str(error) if before and before.service else None,
        )
    service = None if match.is_mostly_unknown else match.layout.service
    return Export(version=_version(path), service=service)


def _split(home: Home, path: Path, export: Export, months: list[str], staging: Path) -> None:
    from cityflow_assets.sources.files.reader import reading
    from cityflow_assets.sources.files.split import split_by_month

    try:
        with reading(path.name):
            parts, export.rows = split_by_month(path, months, staging)
    except CityflowError as error:
        cause = str(error).splitlines()[0]
        export.error = cause if path.name in cause else f"{path.name} cannot be read: {cause}"
        return
    folder = home.raw / f"split-{digest(str(path))}"
    folder.mkdir(parents=True, exist_ok=True)
    export.asked, export.error = months, None
    export.parts = {
        month: Stamp.of(home, part.replace(folder / f"{path.name}.{part.name}"))
        for month, part in parts.items()
    }


def read_exports(
    home: Home,
    paths: Collection[Path],
    months: Collection[str] = (),
    services: Collection[str] = (),
    again: bool = False,
) -> dict[Path, Export]:
    """What each file holds, after splitting off any of `months` that has not been, or `again`."""
    index = home.root / "receipts" / "exports.json"
    found = {}
    for path in paths:
        with home.staging("exports") as staging:
            known = _INDEX.validate_json(index.read_bytes()) if index.exists() else {}
            before = known.get(str(path))
            is_same = before and before.version == _version(path)
            export = before.model_copy() if before and is_same else _identify(path, before)
            wanted = months and export.service and (not services or export.service in services)
            if wanted and (again or not set(months) <= set(export.asked)):
                _split(
                    home,
                    path,
                    export,
                    sorted({*months, *(before.asked if before else ())}),
                    staging,
                )
            if export != before:
                write_atomically(index, _INDEX.dump_json(known | {str(path): export}).decode())
            found[path] = export
    return found
