"""The dbt project as dbt's own users meet it, its calendar, and what the asset graph says of itself."""

import json
import os
import subprocess
import sys
from datetime import date
from pathlib import Path

import dagster as dg
import holidays
import pytest
from homes import JANUARY, fingerprint
from support import cityflow, query

from cityflow_assets.defs.assembly import build_definitions
from cityflow_assets.defs.instance import open_instance
from cityflow_assets.home.paths import Home
from cityflow_assets.warehouse.project import SHIPPED

ROOT = Path(__file__).parents[1]


def test_plain_dbt_compiles_the_project_as_it_stands(tmp_path):
    command = [
        Path(sys.executable).with_name("dbt"),
        "compile",
        "--target-path",
        tmp_path,
        "--log-path",
        tmp_path,
    ]
    environment = os.environ | {"CITYFLOW_HOME": str(tmp_path)}
    done = subprocess.run(command, cwd=SHIPPED, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "sum(total_usd)" in next(tmp_path.rglob("rollup_flow.sql")).read_text()


@pytest.mark.slow
def test_cityflow_dbt_builds_tests_shows_and_documents_a_copy(small):
    def dbt(*arguments):
        return cityflow("dbt", *arguments, "--home", small.home.root).stdout

    released = (small.home.root / "warehouse.duckdb").read_bytes()
    [(trips,)] = query(small.home, "select count(*) from fct_trip")
    assert f"{trips}" in dbt(
        "show", "--inline", "select count(*)::varchar from {{ ref('fct_trip') }}"
    )
    dbt("build")
    artifacts = small.home.root / "dbt" / "target"
    results = json.loads((artifacts / "run_results.json").read_text())["results"]
    assert {it["status"] for it in results} <= {"success", "pass", "no-op"}
    assert sum(it["unique_id"].startswith("unit_test.") for it in results) >= 2
    assert "PASS=1 " in dbt("test", "--select", "trip_keys_are_unique")
    dbt("docs", "generate")
    assert (
        "model.cityflow.fct_trip" in json.loads((artifacts / "catalog.json").read_text())["nodes"]
    )
    assert (small.home.root / "warehouse.duckdb").read_bytes() == released
    assert fingerprint(small.home) == small.before
    small.run("verify")


def test_private_dagster_modules_are_imported_in_one_file():
    sources = (ROOT / "cityflow_assets").rglob("*.py")
    assert [it.name for it in sources if "dagster._" in it.read_text()] == ["private_api.py"]


def test_holidays_are_the_federal_ones(small):
    years = range(2009, 2041)
    federal = holidays.US(years=years, categories=holidays.GOVERNMENT)
    # Closures that a president orders for one year are not in the calendar.
    one_off = ("Eve", "Mourning", "Day After")
    lasting = {day for day, name in federal.items() if not any(it in name for it in one_off)}
    ours = dict(query(small.home, "select date_day, holiday_name from dim_date where is_holiday"))
    assert {day for day in ours if day.year in years} == lasting
    assert ours[date(2021, 12, 31)] == "New Year's Day (observed)"


def test_every_asset_and_column_is_described_and_typed_before_any_build(small, tmp_path):
    (new := Home(tmp_path)).create()
    definitions = build_definitions(new)
    dg.Definitions.validate_loadable(definitions)
    specs = {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}
    assert [name for name, spec in specs.items() if not spec.description] == []
    checks = [check for it in definitions.assets for check in getattr(it, "check_specs", [])]
    assert all(check.description for check in checks)
    assert 'from "main"."fct_trip"' in specs["rollup_flow"].description
    held = query(
        small.home,
        """select table_name, list((column_name, lower(data_type), comment)) from duckdb_columns()
        where schema_name = 'main' and database_name = current_database()
        and table_name not in ('trips', 'zones', 'release_info', 'release_inputs') group by all""",
    )
    assert len(held) > 20
    for table, columns in held:
        declared = specs[table].metadata["dagster/column_schema"].columns
        assert {(it.name, it.type.replace(" ", ""), it.description) for it in declared} == {
            *columns
        }, table
        assert all(it.description for it in declared), table


def test_dagster_has_each_months_row_counts_and_no_telemetry(small):
    with open_instance(small.home) as instance:
        assert not instance.telemetry_enabled
        asked = dg.AssetRecordsFilter(dg.AssetKey("trips_green"), asset_partitions=[JANUARY])
        [first] = instance.fetch_materializations(asked, 1, ascending=True).records
    rows = first.asset_materialization.metadata["dagster/partition_row_count"].value
    assert query(small.home, "select count(*) from fct_trip where service = 'green'") == [(rows,)]
