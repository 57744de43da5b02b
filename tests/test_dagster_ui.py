"""What a real `cityflow dev` shows is what the home holds, whichever button is pressed."""

from dataclasses import dataclass
from pathlib import Path

import dagster as dg
import pyarrow as pa
import pytest
from daemons import Dev, dev
from homes import SCALES, rewrite, trips, wait_for, write_files
from support import query

from cityflow_assets.defs.instance import open_instance
from cityflow_assets.defs.liveness import UNFINISHED, is_claimed
from cityflow_assets.defs.reporting import MONTHS
from cityflow_assets.home.paths import Home
from cityflow_assets.home.receipts import read_receipt
from cityflow_assets.home.release import current_release
from cityflow_assets.home.settings import Settings
from cityflow_assets.synthetic.month import generate_month
from cityflow_assets.synthetic.schematic import write_schematic
from cityflow_assets.warehouse.user_project import init_project

pytestmark = pytest.mark.slow

ANY_ASSETS = "__ASSET_JOB"


@dataclass
class Shown:
    """Each test has months of its own in one home, as Dagster takes long to start."""

    home: Home
    source: Path
    ui: Dev
    instance: dg.DagsterInstance

    def publish(self, service, month, seed=0):
        return generate_month(service, month, self.source, self.source, SCALES[service], seed)

    def succeeds(self, run_id):
        wait_for(lambda: self.instance.get_run_by_id(run_id).is_finished, "the run", 300)
        return self.instance.get_run_by_id(run_id).is_success

    def build(self, month, *assets, **options):
        return self.ui.launch("build_month", month, assets or None, **options)

    def colour(self, asset, month):
        found = self.instance.get_status_by_partition(dg.AssetKey(asset), [month], MONTHS)
        return found[month].value if found and found[month] else None

    def rows(self, asset, month):
        asked = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=[month])
        [last] = self.instance.fetch_materializations(asked, 1).records
        return last.asset_materialization.metadata["dagster/partition_row_count"].value

    def results(self, asset, check):
        """Whether it passed, each time that it ran, by month and newest first."""
        key = dg.AssetCheckKey(dg.AssetKey(asset), check)
        history = self.instance.event_log_storage.get_asset_check_execution_history(key, 99)
        return [
            (it.partition, it.evaluation.passed) for it in history if it.status.value != "PLANNED"
        ]

    def overview(self):
        last = self.instance.get_latest_materialization_event(dg.AssetKey("service_months"))
        return (
            {name: it.value for name, it in last.asset_materialization.metadata.items()}
            if last
            else {}
        )

    def held(self, service, month):
        return read_receipt(self.home, service, month).committed.audit.clean.rows

    def wait(self, condition, what):
        return wait_for(condition, what, 300, pause=0.5)


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ui")
    home = Home(folder / "home")
    write_schematic(folder / "source")
    home.create()
    Settings(source=str(folder / "source"), schedule="0 0 29 2 *").save(home)
    with dev(home) as ui, open_instance(home) as instance:
        wait_for(ui.monthly_assets, "the UI", pause=1)
        yield Shown(home, folder / "source", ui, instance)


def test_only_what_has_a_file_turns_green_and_a_late_service_adds_to_the_count(shown):
    loaded, absent = "2024-01", "2024-02"
    shown.publish("green", loaded)
    shown.ui.backfill([loaded, absent])
    shown.wait(lambda: shown.colour("fct_trip", loaded) == "MATERIALIZED", "the backfill")
    shown.wait(lambda: shown.instance.get_backfills()[0].status.value != "REQUESTED", "its end")
    for asset in ("raw_yellow", "trips_yellow", "trips_citibike", "rollup_bike_start"):
        assert shown.colour(asset, loaded) is None
    assert {shown.colour(it, absent) for it in ("raw_green", "trips_green", "fct_trip")} == {None}
    assert shown.results("trips_green", "source_equals_clean_plus_quarantine") == [(loaded, True)]
    assert shown.results("trips_yellow", "source_equals_clean_plus_quarantine") == []
    for asset in ("zone_lookup", "dim_zone", "release"):
        shown.wait(
            lambda it=asset: shown.instance.get_latest_materialization_event(dg.AssetKey(it)), asset
        )

    shown.publish("yellow", loaded)
    assert shown.succeeds(shown.build(loaded, "trips_yellow"))
    assert shown.rows("trips_yellow", loaded) > 100
    assert shown.succeeds(shown.build(loaded, "fct_trip"))
    assert shown.rows("fct_trip", loaded) == shown.held("green", loaded) + shown.held(
        "yellow", loaded
    )

    shown.publish("yellow", loaded).unlink()
    assert shown.succeeds(shown.build(loaded, "trips_yellow"))
    assert shown.rows("trips_yellow", loaded) == shown.held("yellow", loaded)

    shown.publish("green", loaded, seed=1)
    shown.wait(
        lambda: shown.overview().get("green: out of date (source changed)") == loaded,
        "the overview",
    )
    assert shown.overview()["yellow: loaded"] == loaded
    stale = """{ assetNodeOrError(assetKey: {path: ["trips_green"]}) {
        ... on AssetNode { staleStatus(partition: "2024-01") } } }"""
    assert shown.ui.ask(stale)["assetNodeOrError"] == {"staleStatus": "STALE"}


def test_checks_alone_run_on_every_month_that_is_held(shown):
    shown.publish("green", month := "2024-03")
    assert shown.succeeds(shown.build(month))
    checks = [
        ("trips_green", "source_equals_clean_plus_quarantine"),
        ("fct_trip", "trip_keys_are_unique"),
    ]
    assert shown.succeeds(shown.ui.launch(ANY_ASSETS, assets=[], checks=checks))
    assert [shown.results(*it).count((month, True)) for it in checks] == [2, 2]


def test_a_mended_file_is_retried_from_failure(shown):
    rewrite(shown.publish("green", month := "2024-04"), lambda rows: rows[:0])
    assert not shown.succeeds(failed := shown.build(month))
    assert not shown.succeeds(shown.build(month, "fct_trip"))
    shown.wait(lambda: shown.colour("trips_fhv", month) is None, "a service with no file to clear")
    assert shown.colour("trips_green", month) == shown.colour("fct_trip", month) == "FAILED"
    shown.wait(lambda: shown.overview().get("green: failed") == month, "the overview")

    shown.publish("green", month)
    assert shown.succeeds(shown.ui.retry(failed))
    assert shown.rows("fct_trip", month) == shown.held("green", month)

    rewrite(shown.publish("green", month), lambda rows: rows[:100])
    assert not shown.succeeds(shown.build(month, "trips_green"))
    forced = {"ops": {"load_month": {"config": {"force": True}}}}
    assert shown.succeeds(shown.build(month, "trips_green", "trips", "fct_trip", config=forced))
    assert shown.rows("fct_trip", month) <= 100


@pytest.mark.parametrize(
    ("month", "strategy"), [("2024-05", "FROM_FAILURE"), ("2024-06", "FROM_ASSET_FAILURE")]
)
def test_a_month_that_fails_a_dbt_test_is_retried_once_mended(shown, month, strategy):
    path = shown.publish("green", month)
    rewrite(path, lambda rows: rows.append_column("airport_fee", pa.repeat(1.0, len(rows))))
    assert not shown.succeeds(failed := shown.build(month))
    assert (month, False) in shown.results("fct_trip", "fees_are_null_where_they_did_not_exist")
    assert month not in dict(shown.results("fct_trip", "rollups_reconcile_with_trips"))
    assert shown.colour("fct_trip", month) == "FAILED"
    shown.publish("green", month)
    assert shown.succeeds(shown.ui.retry(failed, strategy))
    assert shown.colour("fct_trip", month) == "MATERIALIZED"


def test_a_terminated_run_stops_and_can_be_run_again(shown):
    shown.publish("green", month := "2024-07")
    # Ingest needs this lock between writing its files and committing them.
    with shown.home.lock("kind"):
        run_id = shown.build(month)
        shown.wait(lambda: any(shown.home.root.glob(f"staging/{month}/*.parquet")), "the ingest")
        shown.ui.ask(f'mutation {{ terminateRun(runId: "{run_id}") {{ __typename }} }}')
        shown.wait(lambda: not is_claimed(shown.instance, run_id), "its process to end")
    assert shown.instance.get_run_by_id(run_id).status == dg.DagsterRunStatus.CANCELED
    assert shown.colour("trips_green", month) is None
    assert shown.succeeds(shown.ui.retry(run_id, "ALL_STEPS"))
    shown.wait(
        lambda: current_release(shown.home) and ("green", month) in trips(shown.home), "the release"
    )


def test_a_new_project_is_loaded_and_its_failing_test_stops_the_later_steps(shown, tmp_path):
    shown.publish("green", "2024-08")
    assert shown.succeeds(shown.build("2024-08"))
    write_files(
        tmp_path / "mine", {"tests/few_trips.sql": "select 1 from {{ ref('trips_by_month') }}"}
    )
    init_project(shown.home, tmp_path / "mine")
    shown.wait(
        lambda: shown.results("trips_by_month", "few_trips") == [(None, False)],
        "the sensor's release",
    )
    shown.wait(lambda: not shown.instance.get_runs(dg.RunsFilter(statuses=UNFINISHED)), "its end")
    [failed] = shown.instance.get_runs(dg.RunsFilter(job_name="publish_release"), limit=1)
    steps = {
        it.step_key: it.status and it.status.value
        for it in shown.instance.get_run_step_stats(failed.run_id)
    }
    assert {step: it for step, it in steps.items() if it} == {"build_warehouse": "FAILURE"}
    assert not shown.succeeds(shown.ui.launch(ANY_ASSETS, assets=["release"]))

    write_files(
        tmp_path / "mine",
        {"tests/few_trips.sql": "select 1 from {{ ref('trips_by_month') }} where false"},
    )
    assert shown.succeeds(shown.ui.retry(failed.run_id))
    assert query(shown.home, "select count(*) > 0 from trips_by_month") == [(True,)]
