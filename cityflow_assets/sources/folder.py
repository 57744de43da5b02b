"""A folder of files that the user already has. They are read in place, and never changed."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.services import BIKES, SERVICES
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Fetched, Key
from cityflow_assets.home.settings import Scope
from cityflow_assets.home.stamps import Stamp
from cityflow_assets.sources.bike_files import months_in, read_name
from cityflow_assets.sources.exports import Export, read_exports
from cityflow_assets.sources.names import DATA_FILE, is_reference, named_month, named_service, walk
from cityflow_assets.sources.offers import Offer


@dataclass
class FolderSource:
    home: Home
    folder: Path
    patient: bool = True
    """Whether there is time to split an export."""
    notes: list[str] = field(default_factory=list)

    def _contents(
        self, scope: Scope | None = None
    ) -> tuple[dict[Key, list[Path]], dict[Key, dict[Path, Export]]]:
        """For each service-month, the files of it alone, and the exports that hold it."""
        if not self.folder.exists():
            self.notes = [f"The source {self.folder} does not exist now. What it built is kept."]
            return {}, {}
        files: dict[Key, list[Path]] = {}
        paths: dict[Path, str | None] = {}
        for path in walk(self.folder):
            if read_name(path.name):
                for held in months_in(path):
                    files.setdefault((BIKES, held), []).append(path)
            elif DATA_FILE.search(path.name):
                paths[path] = named_month(path)
        for path, month in paths.items():
            service = named_service(path)
            if month and (service := service or read_exports(self.home, [path])[path].service):
                files.setdefault((service, month), []).append(path)
        undated = [it for it, month in paths.items() if not month and not is_reference(it)]
        asked = (scope.months, scope.services) if scope and self.patient else ((), ())
        exports = read_exports(self.home, undated, *asked)
        self.notes = [remark for path, it in exports.items() if (remark := it.remark(path.name))]
        holders: dict[Key, dict[Path, Export]] = {}
        for strays in (False, True):
            taken = files.keys() | holders.keys() if strays else set()
            for path, export in exports.items():
                for month in export.parts:
                    key = (str(export.service), month)
                    if export.is_stray(month) == strays and key not in taken:
                        holders.setdefault(key, {})[path] = export
        return files, holders

    def offers(self, scope: Scope, held: Collection[Key]) -> dict[Key, Offer]:
        files, holders = self._contents(scope)
        offers = {key: Offer(tuple(paths)) for key, paths in files.items()}
        for key, exports in holders.items():
            hashes = {it.parts[key[1]].sha256 for it in exports.values()}
            offers[key] = Offer(tag=" ".join([*sorted(hashes), *map(str, files.get(key, []))]))
        return {
            key: offer
            for key, offer in offers.items()
            if scope.includes(*key) or (key in held and scope.rechecks(*key))
        }

    def fetch(self, service: str, month: str, last: Fetched | None) -> Fetched | None:
        files, holders = self._contents()
        known = {file.file(self.home): file for file in last.files} if last else {}
        stamps = {
            path: known[path]
            if path in known and known[path].holds(self.home)
            else Stamp.of(self.home, path)
            for path in files.get((service, month), [])
        }
        exports = holders.get((service, month), {})
        for path, export in exports.items():
            if not export.parts[month].holds(self.home):
                export = read_exports(self.home, [path], [month], again=True)[path]
            stamps[path] = export.parts[month]
        if not stamps:
            return None
        if SERVICES[service].comes_in_archives and not exports:
            # These are parts of the month, or copies of parts: only their contents can say which.
            return Fetched(files=[*stamps.values()], origin=", ".join(map(str, stamps)))
        if len({stamp.sha256 for stamp in stamps.values()}) > 1:
            names = " and ".join(str(path.relative_to(self.folder)) for path in stamps)
            raise CityflowError(f"{names} are different files for {service} {month}: keep one.")
        path, stamp = next(iter(stamps.items()))
        return Fetched(files=[stamp], origin=str(path), tag=stamp.sha256 if exports else None)
