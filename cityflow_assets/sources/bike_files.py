"""Finds a month's rides among Citi Bike's files, whose names and packing vary from year to year.

A month is New York's file and Jersey City's. Each may be in numbered parts, and be loose, in the
month's zip, in the year's zip, or in a zip inside that.
"""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path, PurePosixPath

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.months import span
from cityflow_assets.core.services import BIKES
from cityflow_assets.sources.zips import extract, is_junk, open_zip

MAX_NESTING = 3
MAX_PARTS = 100

_ENDING = re.compile(r"\.(zip|csv|tsv|csv\.gz|tsv\.gz|parquet|pq)$", re.IGNORECASE)
_BRAND = re.compile(r"cit[iy]?[\W_]?bike", re.IGNORECASE)
_DATE = re.compile(r"(?<!\d)(20\d\d)(?:[-_]?(0[1-9]|1[0-2]))?(?!\d)")
_JERSEY = re.compile(r"(?<![a-z])jc(?![a-z])", re.IGNORECASE)
_PART = re.compile(r"(?:data|part|\.csv)[-_ ]?(\d{1,3})\.[a-z]", re.IGNORECASE)


@dataclass(frozen=True)
class Named:
    """What a file's name says that it holds."""

    is_jersey: bool
    months: tuple[str, ...]
    part: int | None = None


def read_name(name: str, inside: Named | None = None) -> Named | None:
    """None if it is not a ride file. A member of a zip need not repeat what the zip's name says."""
    base = PurePosixPath(name).name
    if is_junk(name) or not _ENDING.search(base) or "station" in base.lower():
        return None
    dates, is_ours = _DATE.findall(base), _BRAND.search(base)
    if dates and (inside or is_ours):
        (year, month), (last_year, last_month) = dates[0], dates[-1]
        months = tuple(span(f"{year}-{month or '01'}", f"{last_year}-{last_month or '12'}"))
    elif inside and len(inside.months) == 1:
        months = inside.months
    else:
        return None
    if len(months) != 1 and not _is_zip(base):
        return None
    part = int(found[1]) if (found := _PART.search(base)) else inside and inside.part
    return Named(bool(_JERSEY.search(base) or (inside and inside.is_jersey)), months, part or None)


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def months_in(path: Path) -> list[str]:
    """The months of a file on this machine. A year's zip is asked, as it may lack some."""
    named = read_name(path.name)
    if named is None or len(named.months) == 1:
        return list(named.months) if named else []
    with open_zip(path, path.name) as archive:
        members = [read_name(name, named) for name in archive.namelist()]
    return sorted({month for member in members if member for month in member.months})


def choose_archives(names: Iterable[str]) -> dict[str, list[str]]:
    """From a listing, the files that each month needs. A month's own file is taken over a year's."""
    found: dict[tuple[str, bool], list[tuple[int, str]]] = {}
    for name in names:
        if named := read_name(name):
            for month in named.months:
                found.setdefault((month, named.is_jersey), []).append((len(named.months), name))
    chosen: dict[str, list[str]] = {}
    for (month, _), files in sorted(found.items()):
        narrowest = min(files)[0]
        chosen.setdefault(month, []).extend(it for width, it in sorted(files) if width == narrowest)
    return chosen


@dataclass(frozen=True)
class Part:
    """A file of rides: `path` itself, or a `member` of that zip."""

    named: Named
    path: Path
    member: str | None
    checksum: int | None
    """A member's CRC."""
    origin: Path
    """The source file that it is, or is somewhere inside."""

    @property
    def name(self) -> str:
        return PurePosixPath(self.member or self.path.name).name

    def crc(self) -> int:
        if self.checksum is not None:
            return self.checksum
        with self.path.open("rb") as file:
            blocks = iter(lambda: file.read(1 << 20), b"")
            return reduce(lambda crc, block: zlib.crc32(block, crc), blocks, 0)


def _members(zipped: Part, month: str, scratch: Path, depth: int = 1) -> Iterator[Part]:
    if depth > MAX_NESTING:
        raise CityflowError(f"{zipped.origin.name} has zips nested over {MAX_NESTING} deep.")
    with open_zip(zipped.path, zipped.name) as archive:
        entries = sorted(archive.infolist(), key=lambda it: (it.filename.count("/"), it.filename))
        members = [
            Part(named, zipped.path, entry.filename, entry.CRC, zipped.origin)
            for entry in entries
            if (named := read_name(entry.filename, zipped.named)) and month in named.months
        ]
        if len(members) > MAX_PARTS // depth**3:
            raise CityflowError(f"{zipped.name} has too many files for {month}: {len(members):,}.")
        for number, part in enumerate(members):
            if _is_zip(part.name):
                # A zip is read from its end, which a packed stream cannot do.
                folder = scratch / str(number)
                inner = extract(archive, str(part.member), folder / part.name)
                nested = Part(part.named, inner, None, None, part.origin)
                yield from _members(nested, month, folder, depth + 1)
            else:
                yield part


def _one_copy(copies: list[Part], month: str) -> list[Part]:
    """One system's rides, once. The zips of 2013 and 2018 hold each month whole and in parts."""
    by_number: dict[int, list[Part]] = {}
    for part in copies:
        by_number.setdefault(part.named.part or 0, []).append(part)
    last = max(by_number)
    if 0 not in by_number:
        needed = [*range(1, last + 1)]
    else:
        # With no part 1 beside it, the file with no number is the first part.
        needed = [0] if 1 in by_number else [0, *range(2, last + 1)]
    for number in needed:
        if number not in by_number:
            raise CityflowError(
                f"{by_number[last][0].name} is a part, and part {number} is missing."
            )
        first, *others = by_number[number]
        for other in others:
            is_refiled = other.origin == first.origin and other.name == first.name
            if not is_refiled and other.crc() != first.crc():
                names = " and ".join(str(it.origin / (it.member or "")) for it in (first, other))
                raise CityflowError(
                    f"{names} are different files for {BIKES} {month}: "
                    "if both are parts of it, end their names with _1 and _2."
                )
    return [by_number[number][0] for number in needed]


def unpacked(paths: list[Path], month: str, scratch: Path) -> Iterator[Path]:
    """Each part of the month in turn, New York's first. One from a zip lasts until the next."""
    found: list[Part] = []
    for number, path in enumerate(paths):
        named = read_name(path.name) or Named(False, (month,))
        file = Part(named, path, None, None, path)
        found += _members(file, month, scratch / str(number)) if _is_zip(path.name) else [file]
    if not found:
        raise CityflowError(
            f"{', '.join(path.name for path in paths)} has no CSV file for {month}."
        )
    systems = ([it for it in found if it.named.is_jersey == jersey] for jersey in (False, True))
    for part in [part for copies in systems if copies for part in _one_copy(copies, month)]:
        if part.member is None:
            yield part.path
            continue
        with open_zip(part.path, part.path.name) as archive:
            path = extract(archive, part.member, scratch / "part" / part.name)
        yield path
        if not path.name.lower().endswith((".parquet", ".pq")):  # Those are read in place.
            path.unlink()
