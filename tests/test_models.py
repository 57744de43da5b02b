"""The dbt project's own unit tests, its calendar, and what the asset graph says about itself."""

import uuid
from contextlib import contextmanager
from datetime import date

import dagster as dg
import holidays
from cityflow_assets.publish.warehouse import add_sources
from cityflow_assets.warehouse.session import Session
from dbt.cli.main import dbtRunner
from dbt.contracts.graph.manifest import Manifest
from homes import JANUARY
from support import query

from cityflow_assets.core.engine import connect
from cityflow_assets.core.sql_text import literal
from cityflow_assets.defs.assembly import build_definitions
from cityflow_assets.defs.instance import open_instance
from cityflow_assets.home.receipts import read_receipts
from cityflow_assets.home.release import CATALOG
from cityflow_assets.publish.contents import next_contents
from cityflow_assets.warehouse.dimensions import add_reference


@contextmanager
def beside_dbt(home, scratch):
    """A session, and a function that runs dbt itself in its database."""
    # dbt opens the same database by this name, and takes what follows the slash as its catalog.
    database = f":memory:{uuid.uuid4().hex}/memory"
    with connect(scratch, database) as db:
        session = Session(home, db)
        parsed = (session.project.folder / "target" / "partial_parse.msgpack").read_bytes()

        def dbt(*command):
            given = ("--vars", f"{{database: '{database}'}}", "--no-write-json")
            outcome = dbtRunner(Manifest.from_msgpack(parsed)).invoke(
                [*command, *given, *session.project.arguments(scratch)]
            )
            assert outcome.exception is None
            return outcome.result

        yield session, dbt


def test_the_dbt_unit_tests_pass(small, tmp_path):
    with beside_dbt(small.home, tmp_path) as (session, dbt):
        # A unit test takes the columns and types of its inputs from the relations themselves.
        session.db.execute(
            f"""attach {literal(small.home.current / CATALOG)} as released (read_only);
            copy from database released to memory; detach released"""
        )
        for source in ("reference.zone_lookup", "receipts.failures"):
            session.add_rows(source, [])
        results = dbt("test", "--select", "test_type:unit")
    assert [(it.node.name, it.message) for it in results if it.status != "pass"] == []
    assert len(results) == len(session.project.nodes["unit_tests"]) >= 4


def test_compiled_sql_builds_and_tests_what_dbt_itself_does(small, tmp_path):
    def contents(session):
        names = session.db.execute("show tables")
        return {
            name: session.db.execute(
                f"select any_value(typeof(it)), sum(hash(it)) from {name} as it"
            ).fetchall()
            for (name,) in names.fetchall()
        }

    @contextmanager
    def with_sources():
        with beside_dbt(small.home, tmp_path) as (session, dbt):
            add_reference(session)
            add_sources(session, next_contents(small.home, read_receipts(small.home)))
            yield session, dbt

    with with_sources() as (session, _):
        checks = [it for stage in ("dimensions", "month", "release") for it in session.build(stage)]
        ours = contents(session)
    with with_sources() as (session, dbt):
        results = dbt("build", "--exclude", "test_type:unit")
        assert contents(session) == ours
    tests = {it.node.name: it.failures for it in results if it.node.resource_type == "test"}
    assert tests == {it.name: it.figures["failing_rows"] for it in checks}
    assert len(tests) == len(checks) >= 14
    assert ours.keys() == {it.node.name for it in results if it.node.resource_type == "model"}


def test_holidays_are_the_federal_ones(small):
    years = range(2009, 2041)
    federal = holidays.US(years=years, categories=holidays.GOVERNMENT)
    # Closures that a president orders for one year are not in the calendar.
    one_off = ("Eve", "Mourning", "Day After")
    lasting = {day for day, name in federal.items() if not any(it in name for it in one_off)}
    ours = dict(query(small.home, "select date_day, holiday_name from dim_date where is_holiday"))
    assert {day for day in ours if day.year in years} == lasting
    assert ours[date(2021, 12, 31)] == "New Year's Day (observed)"


def test_every_asset_check_and_warehouse_column_is_described(small):
    definitions = build_definitions(small.home, for_ui=True)
    dg.Definitions.validate_loadable(definitions)
    specs = {spec.key.path[-1]: spec for spec in definitions.resolve_all_asset_specs()}
    assert [name for name, spec in specs.items() if not spec.description] == []
    assert all(check.description for it in definitions.assets for check in it.check_specs)
    schemas = {
        name: spec.metadata["dagster/column_schema"].columns
        for name, spec in specs.items()
        if "dagster/column_schema" in spec.metadata
    }
    assert [(name, it.name) for name in schemas for it in schemas[name] if not it.description] == []
    held = query(
        small.home,
        """select table_name, list(column_name) from information_schema.columns
        where table_schema = 'main' and table_catalog = current_database() group by all""",
    )
    assert len(held) > 20
    for table, columns in held:
        assert set(columns) == {it.name for it in schemas[table]}, table
        assert "?" not in {it.type for it in schemas[table]}, table


def test_dagster_has_each_months_row_counts_and_no_telemetry(small):
    with open_instance(small.home) as instance:
        assert not instance.telemetry_enabled
        asked = dg.AssetRecordsFilter(dg.AssetKey("trips_green"), asset_partitions=[JANUARY])
        [first] = instance.fetch_materializations(asked, 1, ascending=True).records
    rows = first.asset_materialization.metadata["dagster/partition_row_count"].value
    assert query(small.home, "select count(*) from fct_trip where service = 'green'") == [(rows,)]
