"""A release's last step: its draft is sealed, and becomes the current release in one rename."""

import filecmp
import shutil
from contextlib import suppress
from pathlib import Path

from cityflow_assets.core.checks import Outcome
from cityflow_assets.home.inventory import Inventory
from cityflow_assets.home.paths import Home, write_atomically
from cityflow_assets.home.release import CATALOG, KEPT, WAREHOUSE
from cityflow_assets.home.settings import Settings
from cityflow_assets.home.stamps import Stamp
from cityflow_assets.publish.cleanup import clean_up
from cityflow_assets.publish.contents import trips_link
from cityflow_assets.publish.site_tables import is_named_by_content
from cityflow_assets.publish.stage import Draft
from cityflow_assets.statistics.tables import TABLES
from cityflow_assets.warehouse.changes import Changes
from cityflow_assets.warehouse.manifest import RELATIONS, relation
from cityflow_assets.warehouse.metrics.catalogue import FILE, catalogue_path
from cityflow_assets.warehouse.user_project import user_folder


def _share_unchanged(folder: Path, last: Path) -> None:
    """A file of the site that the last release has too takes no more room, where there are hard links."""
    for path in list(folder.glob("site/*/*")):
        twin, link = last / path.relative_to(folder), folder / "link"
        with suppress(OSError):
            if is_named_by_content(str(path.relative_to(folder / "site"))) and filecmp.cmp(
                path, twin, shallow=False
            ):
                link.hardlink_to(twin)
                link.replace(path)


def _link(path: Path, target: str) -> None:
    draft = path.with_name(f".{path.name}.draft")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(path)


def _rebuilt(draft: Draft) -> list[str] | None:
    """None if no release need start from this one, as it has never had a project of the user's."""
    if not (user_folder(draft.home) or draft.has_state):
        return None
    return [
        *(f'"main"."{it.name}"' for it in TABLES),
        *(
            relation(it)
            for it in draft.project.manifest.nodes.values()
            if it["resource_type"] in RELATIONS
            and it["config"]["materialized"] in ("table", "view", "seed", "external")
        ),
    ]


def _seal(draft: Draft) -> Inventory:
    home, folder = draft.home, draft.folder
    with draft.open() as db:
        db.execute("checkpoint warehouse")
    (draft.staging / WAREHOUSE).replace(folder / CATALOG)
    shutil.copyfile(catalogue_path(home), folder / FILE)
    _share_unchanged(folder, home.current)
    paths = filter(Path.is_file, folder.rglob("*"))
    files = {str(path.relative_to(folder)): Stamp.of(home, path) for path in paths}
    inventory = Inventory(
        builds=draft.contents.builds, files=files, rebuilt=_rebuilt(draft), inputs=draft.inputs
    )
    inventory.write(folder)
    shutil.copyfile(folder / CATALOG, folder / WAREHOUSE)
    for build in draft.contents.builds:
        (link := folder / trips_link(build)).parent.mkdir(parents=True)
        # From releases/N/trips/service=S/source_month=M, so that the home can move.
        link.symlink_to(Path(*[".."] * 5, build.files["trips"].path))
    return inventory


def _compare_with_last(home: Home, inventory: Inventory) -> list[str]:
    """What is new. If months were restated or removed, the last release is kept: nothing else has them."""
    try:
        last = Inventory.read(home.current)
    except (FileNotFoundError, ValueError):
        return ["There is no earlier release to compare with."]
    changes = Changes.between(last, inventory)
    lost = changes.months_that_were("restated", "removed")
    if lost and Settings.load(home).keep_restated and all(it.can_model(home) for it in last.builds):
        write_atomically(home.current / KEPT, f"last with {lost} as it was")
    return changes.summary()


def swap(draft: Draft) -> Outcome:
    home, contents, record = draft.home, draft.contents, draft.record
    summary = _compare_with_last(home, _seal(draft))
    record.write(draft.folder)
    home.releases.mkdir(exist_ok=True)
    draft.folder.rename(record.folder(home))
    for name in (WAREHOUSE, "site"):
        _link(home.root / name, f"current/{name}")
    _link(home.current, f"releases/{record.name}")
    clean_up(home)
    figures = {
        "release": record.name,
        "id": record.id,
        "changes": " ".join(summary),
        "citation": record.citation,
        "rows": sum(build.audit.clean.rows for build in contents.builds),
        "service_months": len(contents.builds),
        "failed": ", ".join(" ".join(key) for key in contents.failures) or "none",
        "synthetic": record.synthetic,
    }
    return Outcome({"release": figures})
