"""The dimensions stage: built once for each zone lookup, and loaded into every later session."""

from cityflow_assets.core.checks import Outcome
from cityflow_assets.core.engine import borrow
from cityflow_assets.core.months import first_day
from cityflow_assets.core.services import SERVICES
from cityflow_assets.core.sql_text import literal, read_parquet
from cityflow_assets.core.zones.facts import LOOKUP_FILE
from cityflow_assets.core.zones.lookup import read_lookup
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import Dimensions
from cityflow_assets.home.stamps import store
from cityflow_assets.sources.zones import sync_zones
from cityflow_assets.warehouse.session import Session
from cityflow_assets.warehouse.versions import dimensions_version


def add_reference(session: Session) -> None:
    lookup = read_lookup(session.home.zones / LOOKUP_FILE)
    session.add_rows("reference.zone_lookup", lookup.to_dicts())
    session.add_rows(
        "reference.services",
        (
            {
                "service": it.name,
                "label": it.label,
                "kind": it.kind,
                "first_month": first_day(it.first_month),
            }
            for it in SERVICES.values()
        ),
    )


def build_dimensions(home: Home) -> Outcome:
    sync_zones(home)
    with home.staging("dimensions") as staging, borrow(staging) as db:
        session, version = Session(home, db), dimensions_version(home)
        add_reference(session)
        checks = session.build("dimensions")
        paths = {
            model["name"]: staging / f"{model['name']}.parquet"
            for model in session.project.models("dimensions")
        }
        for name, path in paths.items():
            session.db.execute(f"copy (from {name} order by 1) to {literal(path)}")
        files = store(home, paths, home.lake("dimensions"))
        Dimensions(version=version, files=files).write(home)
        return Outcome({name: {"rows": session.count(name)} for name in files}, checks)


def ensure_dimensions(home: Home) -> None:
    """A run of a later stage alone finds no dimensions, or old ones."""
    with home.lock("dimensions", shared=True):  # Another run may be building them.
        are_current = Dimensions.are_current(home, dimensions_version(home))
    if not are_current:
        build_dimensions(home)


def load_dimensions(session: Session) -> None:
    with session.home.lock("dimensions", shared=True):
        for name, file in Dimensions.read(session.home).files.items():
            session.db.execute(
                f"create table {name} as from {read_parquet([file.file(session.home)])}"
            )
